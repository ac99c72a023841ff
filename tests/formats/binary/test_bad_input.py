"""Each bad input gets one line with the file and the cause, exit status 1, and no change to the output."""

import contextlib
import resource
import struct
import subprocess
import tracemalloc

import pytest

from spirvkit import assemble
from spirvkit._internal.base.errors import InternalError, InvalidModuleError, UnsupportedError
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.formats.binary import limits
from spirvkit._internal.formats.text.disassembler import disassemble
from spirvkit._internal.spec import op
from support.command import COMMAND, SHADER, only_error, spirvkit
from support.tools import compile_glsl, replace_pass

GOOD = assemble(SHADER)


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def edited(old, new):
    assert old in SHADER
    return SHADER.replace(old, new, 1).encode()


def with_code(code):
    return edited("OpStore", code + "\nOpStore")


def with_globals(declarations):
    return edited("%data = ", declarations + "\n%data = ")


BAD_INPUTS = {
    "the file is empty": b"",
    "has no instructions": b"; nothing\n",
    "the header is cut off": GOOD[:12],
    "not a whole number of words": GOOD[:-1],
    "the last instruction is cut off": GOOD[:24],
    "has no end; is the file cut off?": GOOD[:-4],
    "no OpMemoryModel": GOOD[:20],
    "word 5: an instruction has a word count of zero": GOOD[:20] + words(0) + GOOD[20:],
    "word 5: unknown opcode 9": GOOD[:20] + words(1 << 16 | 9) + GOOD[20:],
    "unknown opcode 65535": GOOD + words(0x1FFFF),
    "is not SPIR-V 1.0 to 1.6": GOOD[:4] + words(0x20000) + GOOD[8:],
    "%1 is defined twice": GOOD + words(2 << 16 | op.TypeBool, 1),
    "line 32: %nothing is never defined": with_code("%x = OpIAdd %uint %nothing %zero"),
    "OpIAdd %x needs a value, not OpTypeInt %uint": with_code("%x = OpIAdd %uint %uint %zero"),
    "needs a value, not OpLabel %entry": with_code("%x = OpIAdd %uint %entry %zero"),
    "OpConstant %zero is not a type": with_code("%x = OpIAdd %zero %zero %zero"),
    "OpLoad %x needs a pointer, not OpConstant %zero": with_code("%x = OpLoad %uint %zero"),
    "OpConstant %zero is not an OpFunction": with_code("%x = OpFunctionCall %void %zero"),
    "OpConstant %zero is not an OpLabel": edited("OpReturn", "OpBranch %zero"),
    "OpIAdd %x does not dominate its use": with_code("%x = OpIAdd %uint %x %zero"),
    "recursion is not allowed": with_code("%x = OpFunctionCall %void %main"),
    "needs a constant to start from, not OpLoad %x": with_code(
        "%v = OpVariable %UintPointer Function %x %x = OpLoad %uint %v"
    ),
    "OpFunctionCall %x stands outside any function": SHADER.encode() + b"%x = OpFunctionCall %void %unused",
    "has no terminator": edited("OpReturn", ""),
    "needs a scalar type, not OpConstant %zero": with_globals("%v = OpTypeVector %zero 2"),
    "needs an integer constant, not OpTypeInt": with_globals("%a = OpTypeArray %uint %uint"),
    "needs a pointer type, not OpTypeInt": with_globals("%v = OpVariable %uint Private"),
    "uses OpTypeStruct %s before its definition": with_globals("%s = OpTypeStruct %s"),
    "is no pointer type": with_globals("OpTypeForwardPointer %s Private %s = OpTypeStruct %s"),
    "does not point to a struct": with_globals(
        "OpTypeForwardPointer %p Private %p = OpTypePointer Private %p"
    ),
    "has nothing to continue": with_globals("OpTypeStructContinuedINTEL %uint"),
    "GLSL source": b"// Blur\n#version 450\nvoid main() {}\n",
    "WGSL source": b"@compute @workgroup_size(1)\nfn main() {}\n",
    "HLSL or Slang source": b"[numthreads(1, 1, 1)]\nvoid main() {}\n",
    "DXIL": b"DXBC" + bytes(range(60)),
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n",
    "colour codes": disassemble(GOOD, colour=True).encode(),
    "UTF-16": SHADER.encode("utf-16"),
    "list of numbers": b"const uint32_t shader[] = {0x07230203, 0x00010000};",
    "magic number is missing": bytes(64),
}


@pytest.mark.parametrize("cause", BAD_INPUTS)
def test_bad_input_is_refused(cause, tmp_path):
    source, output = tmp_path / "in.spv", tmp_path / "out.spv"
    source.write_bytes(BAD_INPUTS[cause])
    output.write_bytes(b"earlier")
    message = only_error(spirvkit("opt", source, "-o", output))
    assert message.startswith(f"{source}: ")
    assert cause in message
    assert output.read_bytes() == b"earlier"


def test_a_module_cut_off_anywhere_is_refused():
    end_of_main = GOOD.index(words(1 << 16 | op.FunctionEnd)) + 4
    for length in set(range(len(GOOD))) - {end_of_main}:
        if length > 40 or length % 4:  # the first 40 bytes are a whole, empty module
            with pytest.raises(InvalidModuleError):
                runs.optimize(GOOD[:length], Options())


def nested_structs():
    structs = [f"%s{level + 1} = OpTypeStruct %s{level} %s{level}" for level in range(5000)]
    return with_globals("\n".join(["%s0 = OpTypeBool", *structs]))


def doubling_groups():
    groups = [f"%g{n + 1} = OpDecorationGroup OpGroupDecorate %g{n} %g{n + 1} %g{n + 1}" for n in range(60)]
    return edited("%void = ", "\n".join(["OpDecorate %g0 Flat %g0 = OpDecorationGroup", *groups, "%void = "]))


def deep_frames():
    pushes = "\n".join(f"%push{n} = OpExtInst %void %rust PushInlinedCallFrame %name" for n in range(2000))
    imports = '%rust = OpExtInstImport "Rust.rustc_codegen_spirv.0" %name = OpString "f" OpMemoryModel'
    return with_code(pushes).replace(b"OpMemoryModel", imports.encode())


PAST_LIMITS = {
    "255 levels of nested types": nested_structs,
    "4,096 bits": lambda: with_globals("%wide = OpTypeInt 4294967295 0"),
    "1,024 lanes": lambda: with_globals("%long = OpTypeVector %uint 4294967295"),
    "decorations from groups": doubling_groups,
    "1,024 nested inlined frames": deep_frames,
    "1,024 capabilities": lambda: GOOD + b"".join(words(2 << 16 | op.Capability, n) for n in range(2000)),
    "64 MiB": lambda: GOOD + bytes(limits.INPUT_BYTES),
}


def run_capped(data):
    """`opt` with 1 GB of memory, and far less time than quadratic work would take."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    return subprocess.run([*COMMAND, "opt", "-q", "-o", "-"], input=data, capture_output=True, preexec_fn=cap)


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_past_a_limit_the_refusal_needs_little_memory(limit):
    done = run_capped(PAST_LIMITS[limit]())
    (message,) = done.stderr.decode().splitlines()
    assert done.returncode == 1
    assert limit in message


def test_a_huge_id_bound_allocates_nothing():
    done = run_capped(GOOD[:12] + words(0xFFFFFFFF) + GOOD[16:])
    assert done.stdout == runs.optimize(GOOD, Options()).data


def test_types_of_vast_size_cost_nothing():
    structs = [f"%s{level + 1} = OpTypeStruct %s{level} %s{level}" for level in range(100)]
    declarations = [
        "%most = OpConstant %uint 4294967295 %s0 = OpTypeArray %uint %most",
        *structs,
        "%Vast = OpTypePointer Function %s100",
        "%Part = OpTypePointer Function %uint %null = OpConstantNull %s100",
    ]
    code = (
        f"%vast = OpVariable %Vast Function %null %part = OpAccessChain %Part %vast {'%zero ' * 101}"
        "%value = OpLoad %uint %part %slot = "
    )
    source = with_globals("\n".join(declarations)).replace(b"%slot = ", code.encode())
    done = run_capped(source.replace(b"OpStore %slot %setting", b"OpStore %slot %value"))
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    "use",
    [
        "%value = OpCompositeExtract %uint %pair 4294967293",
        "%mixed = OpVectorShuffle %Pair %pair %pair 4294967293 0 %value = OpCompositeExtract %uint %mixed 0",
    ],
)
def test_a_vast_lane_index_allocates_nothing(use):
    source = SHADER.replace("%data = ", "%Pair = OpTypeVector %uint 2 %data = ").replace(
        "OpStore %slot %setting",
        f"%pair = OpCompositeConstruct %Pair %setting %setting {use} OpStore %slot %value",
    )
    tracemalloc.start()
    with contextlib.suppress(InvalidModuleError):
        runs.optimize(source, Options(passes=["dead-lanes"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 << 20


def test_a_vast_component_allocates_nothing():
    spirv = compile_glsl(
        """#version 450
        layout(location = 0, component = 2) out float late;
        void main() { late = 1; gl_Position = vec4(0); }""",
        "vert",
    )
    source = disassemble(spirv).replace("Component 2", "Component 4294967294")
    with pytest.raises(UnsupportedError, match="more than four components"):
        runs.optimize(source, Options(target_env="webgpu"))


def failing_pass(module, context):
    raise IndexError("surprise")


def test_a_fault_on_a_valid_module_is_ours_and_names_the_pass(monkeypatch):
    replace_pass(monkeypatch, "dead-code", failing_pass)
    with pytest.raises(InternalError, match="a fault in spirvkit, during the pass dead-code: IndexError"):
        runs.optimize(GOOD, Options())


BLAMED_INPUTS = {
    "OpFAdd %x cannot give OpTypeInt": with_code("%x = OpFAdd %uint %zero %zero"),
    "the operand OpAccessChain %slot of OpIAdd %x has the wrong type": with_code(
        "%x = OpIAdd %uint %slot %zero"
    ),
    "the types of OpLoad %x": with_code("%x = OpLoad %float %slot"),
    "the types of OpCompositeExtract %x": with_code("%x = OpCompositeExtract %uint %zero 0"),
    "the types of OpAccessChain %x": with_code("%x = OpAccessChain %UintPointer %data %setting"),
    "the types of OpFunctionCall %x": with_code("%x = OpFunctionCall %void %unused %zero"),
    "OpImageFetch %x and its image": with_code("%x = OpImageFetch %float %zero %zero"),
    "does not return the type": edited("OpReturn", "OpReturnValue %zero"),
    "cannot have 7 bits": with_globals("%odd = OpTypeInt 7 1"),
    "SpecId cannot decorate": edited("%setting SpecId", "%uint SpecId"),
    "OpAccessChain %x cannot give OpTypeUntypedPointerKHR": with_code(
        "%x = OpAccessChain %Any %data"
    ).replace(b"%data = ", b"%Any = OpTypeUntypedPointerKHR StorageBuffer %data = "),
    "4294967295 is out of range": edited("Binding 0", "Binding 4294967295"),
    "the types of OpAtomicLoad %x": with_code("%x = OpAtomicLoad %uint %slot %zero %data"),
    "BuiltIn cannot decorate": edited("%setting SpecId 3", "%uint BuiltIn SampleId"),
    "has no member 5": edited("%Data 0 Offset", "%Data 5 Offset"),
    "Binding of OpVariable %data has the wrong operands": edited("%data Binding 0", "%data !33"),
}


@pytest.mark.parametrize("cause", BLAMED_INPUTS)
def test_a_fault_on_a_malformed_module_is_blamed_on_the_input(cause, monkeypatch):
    replace_pass(monkeypatch, "dce", failing_pass)
    with pytest.raises(InvalidModuleError, match=cause):
        runs.optimize(BLAMED_INPUTS[cause], Options(passes=["dce"]))


@pytest.mark.parametrize("cause", ["has no member 5", "Binding of OpVariable %data has the wrong operands"])
def test_reflection_names_the_broken_rule(cause):
    assert cause in only_error(spirvkit("reflect", "-", stdin=BLAMED_INPUTS[cause]))
