"""What a shader prints reaches the console, as C would print it."""

import ctypes
import itertools
import math
import random
import struct

import pytest

import spirvkit
from support.hosting import FULL_SCREEN, host_of
from support.webgpu import glsl
from testkit.host import run_script

EXTENSIONS = ["GL_EXT_debug_printf", "GL_EXT_shader_explicit_arithmetic_types"]
FLAGS = ["", "12", "-9", "+010", " .0", "#", "#.0", "+.3", "#014.2", "-08.20"]
FLOATS = [
    0.0,
    -0.0,
    0.5,
    2.5,
    0.125,
    -1.0,
    9999999.0,
    9.9999995,
    1e6,
    1e-4,
    9.99999e-5,
    3e38,
    1.2e-38,
    1.96875,
]
FLOATS += [
    math.inf,
    -math.inf,
    math.nan,
    *[random.Random(n).uniform(-9, 9) * 10 ** (n - 4) for n in range(9)],
]
INTEGERS = [0, 1, 8, 255, 2**31, 2**32 - 1, 123456789]


def _line(letters):
    return [f"%{flags}{letter}" for flags, letter in itertools.product(FLAGS, letters)]


def _printing(specifiers, value):
    return f"""layout(binding = 0) readonly buffer Given {{ uint count, words[]; }};
    void main() {{
        for (uint n = 0; n < count; n++)
            debugPrintfEXT("{"|".join(specifiers)}", {", ".join([value] * len(specifiers))});
    }}"""


SHADERS = {
    "floats.comp": _printing(_line("fFeEgGaA"), "uintBitsToFloat(words[n])"),
    "integers.comp": _printing(_line("diouxX"), "words[n]"),
    "kinds.comp": r"""layout(push_constant) uniform Push { int n; };
        void say(int times) { for (int i = 0; i < times; debugPrintfEXT("")) i++; }
        void main() {
            debugPrintfEXT("%1.1v3f and %v2d, 100%%", vec3(n, 2, 3), ivec2(-n, n));
            say(n);
            debugPrintfEXT("%lx %ld %d %u %.2f", uint64_t(n) << 40, int64_t(-n), int16_t(-n), n > 0,
                float16_t(n) / 8.0hf);
            debugPrintfEXT("%d %d %s $& </script> %c\x1b[0m", n);
        }""",
    "many.comp": """layout(local_size_x = 50) in;
        void main() { debugPrintfEXT("%u", gl_LocalInvocationIndex); }""",
    "pixels.vert": FULL_SCREEN.replace("uv = ", 'debugPrintfEXT("vertex"); uv = '),
    "pixels.frag": """layout(location = 0) out vec4 o;
        void main() { if (gl_FragCoord.x > 2) discard;
            debugPrintfEXT("%v2g", gl_FragCoord.xy); o = vec4(1); }""",
}
DISPATCH = """const dispatch = async (owner, name, prepare) => {
  const [pipeline, encoder] = [await owner.computePipeline(name), device.createCommandEncoder()];
  const pass = owner.beginComputePass(encoder);
  pass.setPipeline(pipeline); prepare?.(pass, pipeline); pass.dispatch(1); pass.end();
  await owner.submit(encoder);
};"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return host_of(tmp_path_factory.mktemp("printf"), SHADERS, extensions=EXTENSIONS)


def in_c(specifier, value):
    snprintf, text = ctypes.CDLL(None).snprintf, ctypes.create_string_buffer(200)
    snprintf.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    snprintf(text, len(text), specifier.encode(), value)
    return text.value.decode()


@pytest.mark.parametrize(
    ("name", "letters", "code", "values"),
    [("floats", "fFeEgGaA", "f", FLOATS), ("integers", "diouxX", "I", INTEGERS)],
)
def test_numbers_are_spelled_as_in_c(module, name, letters, code, values):
    data = struct.pack(f"<I{len(values)}{code}", len(values), *values)
    script = f"""const Given = program.buffer(new Uint8Array({list(data)}), GPUBufferUsage.STORAGE);
    await dispatch(program, "{name}",
      (pass, own) => pass.setDescriptorSet(0, own.descriptorSet(0, {{ Given }})));
    return printed;"""
    passed = ctypes.c_double if code == "f" else ctypes.c_uint
    stored = struct.unpack_from(f"<{len(values)}{code}", data, 4)
    for line, value in zip(run_script(module, DISPATCH + script), stored, strict=True):
        assert line.split("|") == [in_c(each, passed(value)) for each in _line(letters)], value


def test_messages_come_in_order_once_and_stay_text(module):
    script = """const logged = [], log = console.log, push = (pass) => pass.pushConstants({ n: 2 });
    console.log = (...parts) => logged.push(parts);
    await dispatch(await createProgram(device), "kinds", push);
    console.log = log;
    await dispatch(program, "kinds", push);
    await run(() => {});
    return [printed, logged.at(-1)];"""
    printed, logged = run_script(module, DISPATCH + script)
    last = "2 %d %s $& </script> %c\x1b[0m"
    assert printed == ["2.0, 2.0, 3.0 and -2, 2, 100%", "", "", "20000000000 -2 -2 1 0.25", last]
    assert logged == ["%s", last.replace("\x1b", r"\x1b")]


@pytest.mark.parametrize(("room", "kept"), [(400, 50), (396, 49), (80, 10)])
def test_an_overflow_is_told_and_spoils_no_record(module, room, kept):
    script = f"""const small = await createProgram(device,
      {{ printfBytes: {room}, print: (text) => printed.push(text) }});
    await dispatch(small, "many");
    return printed;"""
    printed = run_script(module, DISPATCH + script)
    assert len(set(printed[:kept]) & set(map(str, range(50)))) == kept
    overflow = f"spirvkit: printf's buffer overflowed, and {50 - kept} messages are lost; raise printfBytes"
    assert printed[kept:] == [overflow] * (kept < 50)


def test_fragments_print_but_no_helper_or_vertex(module):
    script = """const pixels = await program.renderPipeline("pixels",
      { targets: [{ format: "rgba8unorm" }] });
    await run((pass) => { pass.setPipeline(pixels); pass.draw(3); }, texture([3, 1], "rgba8unorm"));
    return printed.sort();"""
    assert run_script(module, script) == ["0.5, 0.5", "1.5, 0.5"]


def test_an_abort_and_a_printf_have_a_buffer_each(tmp_path):
    source = """layout(push_constant) uniform Push { uint at; }; shared uint data[4];
        void main() { debugPrintfEXT("before"); debugPrintfEXT("after %u", data[at]); }"""
    flags = ["--check-bounds", "--abort-strategy", "buffer"]
    script = """await dispatch(program, "both", (pass) => pass.pushConstants({ at: 7 }));
    return printed.sort();"""
    module = host_of(tmp_path, {"both.comp": source}, *flags, extensions=EXTENSIONS)
    abort, before = run_script(module, DISPATCH + script)
    assert "7" in abort and before == "before"


@pytest.mark.parametrize(
    ("stage", "value", "for_host", "is_kept"),
    [
        ("comp", "1", True, True),
        ("comp", "1", False, False),
        ("vert", "1", True, False),
        ("frag", "1", True, False),
        ("comp", "double(gl_WorkGroupID.x)", True, False),
    ],
)
def test_what_is_not_recorded_is_dropped_with_a_warning(stage, value, for_host, is_kept):
    early = "layout(early_fragment_tests) in;" * (stage == "frag")
    spirv = glsl(stage, f'{early} void main() {{ debugPrintfEXT("%u", {value}); }}', extensions=EXTENSIONS)
    report = spirvkit.optimize(spirv, spirvkit.Options(emit="wgsl", for_host=for_host)).report
    assert ("printf-dropped" in [each.code for each in report.diagnostics]) != is_kept
    assert [each["source"]["kind"] for each in report.bindings] == ["printf"] * is_kept
    table = {"sites": [{"id": 1, "format": "%u", "arguments": [{"lanes": 1, "bits": 32}]}]}
    assert spirvkit.Report.from_dict(report.to_dict()).printf == (table if is_kept else None)
