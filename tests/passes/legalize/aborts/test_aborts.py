import struct as packing

import pytest

from spirvkit._internal.base.errors import InvalidModuleError, UnsupportedError, UsageError
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver.linking import link
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.formats.text.disassembler import disassemble
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.report.aborts import trace
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import op
from spirvkit.build import ModuleBuilder, array, boolean, f32, f64, i32, u32, u64, vector
from support.running import printf_messages, run_buffers, run_compute
from support.tools import compile_glsl, opcodes, run_passes, spirv_dis, transform, validate

FULL = "debug-printf+inputs+backtrace"
BOUNDS = "index out of bounds: the len is %u but the index is %u"


def three_calls_deep():
    """Each invocation sums three elements, chosen by words 4 and up, into word `id.x`."""
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)

    f = get = module.function("demo::get", [u32], u32)
    (index,) = f.parameters
    f.at("src/util.rs", 12, 8)
    with f.when(index >= f.length(data)):
        f.abort(BOUNDS, f.length(data), index)
    f.ret(f.load(data[index]))

    f = follow = module.function("demo::follow", [u32], u32)
    f.at("src/lib.rs", 21, 4)
    f.ret(f.call(get, f.load(data[f.parameters[0]])))

    f = shade = module.function("demo::shade", [u32], u32)
    total, step, top = f.local(u32, 0), f.local(u32, 0), f.label()
    f.enter(top)
    with f.when(f.load(step) < 3):
        f.at("src/lib.rs", 30, 13)
        f.store(total, f.load(total) + f.call(follow, 4 + 3 * f.parameters[0] + f.load(step)))
        f.store(step, f.load(step) + 1)
        f.branch(top)
    f.ret(f.load(total))

    f = module.compute("main", (2, 1, 1))
    me = f.load(module.built_in("GlobalInvocationId", name="id"))[0]
    f.at("src/lib.rs", 41, 4)
    f.store(data[me], f.call(shade, me))
    return module.to_bytes()


GOOD = [0, 0, 100, 20, 2, 3, 3, 2, 2, 2]
BAD = [0, 0, 100, 20, 2, 3, 3, 2, 77, 2]
MESSAGE = """
[Rust panicked at src/util.rs:12:9]
 index out of bounds: the len is 16 but the index is 77
      in demo::get
        called at src/lib.rs:21:5
      by demo::follow
        called at src/lib.rs:30:14
      by demo::shade
        called at src/lib.rs:41:5
      by main(id = vec3(1, 0, 0))
"""


def formats(spirv, strategy=FULL, env="vulkan1.1"):
    module = read(run_passes(spirv, env=env, level="O0", abort_strategy=strategy))
    code = [each for function in module.functions for each in function.instructions()]
    return [each.operands[0].text for each in code if each.op == op.DebugPrintf]


def aborting(write_body, stage="compute"):
    module = ModuleBuilder()
    write_body(module, getattr(module, stage)("main"))
    return module.to_bytes()


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize("strategy", ["return", "buffer", "debug-printf"])
def test_an_abort_ends_its_invocation_and_no_other(strategy, level):
    spirv = run_passes(three_calls_deep(), level=level, abort_strategy=strategy)
    assert run_compute(spirv, GOOD)[:2] == [140, 300]
    assert run_compute(spirv, BAD)[:2] == [140, 0]


def test_unreachable_keeps_the_calls():
    spirv = run_passes(three_calls_deep(), level="O0", abort_strategy="unreachable")
    assert (opcodes(spirv)["OpFunctionCall"], opcodes(spirv)["OpUnreachable"]) == (3, 1)
    assert run_compute(spirv, GOOD)[:2] == [140, 300]


@pytest.mark.parametrize("level", ["O0", "O"])
def test_the_validation_layer_prints_the_message_and_backtrace(level):
    spirv = run_passes(three_calls_deep(), level=level, abort_strategy=FULL)
    assert printf_messages(spirv, GOOD) == []
    assert [each.strip() for each in printf_messages(spirv, BAD)] == [MESSAGE.strip()]


@pytest.mark.parametrize(("api", "target"), [("vulkan", None), ("webgpu", "webgpu")])
def test_the_buffer_reports_the_same(api, target):
    spirv, report = transform(three_calls_deep(), abort_strategy="buffer", target_env=target)
    validate(spirv)
    report = Report.from_dict(report.to_dict())
    place = report.aborts["set"], report.aborts["binding"]
    assert (place, report.aborts["size"]) == ((0, 1), 28)
    assert trace(report, run_buffers(spirv, GOOD, api=api)[place]) is None
    record = run_buffers(spirv, BAD, api=api)[place]
    assert trace(report, record) == trace(report, memoryview(record).cast("I")) == MESSAGE


def test_the_buffer_holds_one_whole_record_however_many_abort():
    def body(module, f):
        me = f.load(module.built_in("GlobalInvocationId"))[0]
        with f.when(me % 2 == 0):
            f.abort("even %u %u", me, me + 1000)
        f.abort("odd %u %u", me, me + 1000)

    spirv, report = transform(aborting(body), abort_strategy="buffer", abort_binding=(1, 5))
    buffer = run_buffers(spirv, groups=(50, 1, 1))[1, 5]
    assert packing.unpack_from("I", buffer) == (50,)
    parity, first, second = trace(report, buffer).splitlines()[2].split()
    assert (parity, int(second)) == (["even", "odd"][int(first) % 2], int(first) + 1000)


def test_trace_formats_as_the_validation_layer_does():
    def body(module, f):
        values = [
            (i32, -5),
            (u32, 255),
            (f32, 1.5),
            (vector(f32, 2), (0.25, -2)),
            (u64, 2**40),
            (f32, 1234.5),
        ]
        f.abort("%i %08x %f (%1.2v2f) %lu %e 100%%", *[f.constant(*each) for each in values])

    printed = printf_messages(run_passes(aborting(body), abort_strategy=FULL))
    spirv, report = transform(aborting(body), abort_strategy="buffer", abort_binding=(0, 1))
    traced = trace(report, run_buffers(spirv)[0, 1])
    assert " -5 000000ff 1.500000 (0.25, -2.00) 1099511627776 1.234500e+03 100%\n" in traced
    assert [each.strip() for each in printed] == [traced.strip()]


def test_booleans_and_doubles_reach_the_buffer():
    raw = aborting(lambda module, f: f.abort("%u %.10lf", f.constant(boolean, True), f.constant(f64, 0.1)))
    spirv, report = transform(raw, abort_strategy="buffer", abort_binding=(0, 1))
    validate(spirv)
    assert " 1 0.1000000000\n" in trace(report, run_buffers(spirv)[0, 1])


def test_trace_refuses_what_does_not_belong_together():
    report = transform(three_calls_deep(), abort_strategy="buffer").report
    with pytest.raises(UsageError, match="asks for 28"):
        trace(report, bytes(8))
    with pytest.raises(UsageError, match="another module's"):
        trace(report, bytes([1] * 28))
    with pytest.raises(UsageError, match="lists no aborts"):
        trace(Report(), bytes(28))
    del report.aborts["sites"]
    with pytest.raises(UsageError, match="damaged"):
        trace(report, bytes([1] * 28))


RUST_GPU = """
    OpCapability Shader
    %rust = OpExtInstImport "Rust.rustc_codegen_spirv.0_10_0.27bf7c44931bdc5f7dac04afcc1229f2"
    %older = OpExtInstImport "Rust.rustc_codegen_spirv.0_9_0.1"
    OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %main "main_cs" %id %flags %weight
    %lib = OpString "src/lib.rs"
    %util = OpString "src/util.rs"
    %shade = OpString "demo::shade"
    %get = OpString "demo::get"
    %panic = OpString "panic"
    %text = OpString "index out of bounds: the len is %u but the index is %u"
    OpName %id "id"
    OpDecorate %id Location 0
    OpDecorate %flags Location 2
    OpDecorate %weight Location 1
    OpDecorateString %main UserTypeGOOGLE "Lsrc/lib.rs:40:0-43:1"
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %uvec3 = OpTypeVector %uint 3
    %n4 = OpConstant %uint 4
    %n8 = OpConstant %uint 8
    %n12 = OpConstant %uint 12
    %n13 = OpConstant %uint 13
    %n30 = OpConstant %uint 30
    %n41 = OpConstant %uint 41
    %row = OpTypeArray %uint %n4
    %p_uvec3 = OpTypePointer Input %uvec3
    %p_row = OpTypePointer Input %row
    %p_float = OpTypePointer Input %float
    %id = OpVariable %p_uvec3 Input
    %flags = OpVariable %p_row Input
    %weight = OpVariable %p_float Input
    %main = OpFunction %void None %fn
    %entry = OpLabel
    %1 = OpExtInst %void %rust SetDebugSrcLoc %lib %n41 %n41 %n4 %n30
    %2 = OpExtInst %void %rust PushInlinedCallFrame %shade
    %3 = OpExtInst %void %older SetDebugSrcLoc %lib %n30 %n30 %n13 %n30
    %4 = OpExtInst %void %rust PushInlinedCallFrame %get
    %5 = OpExtInst %void %rust SetDebugSrcLoc %util %n12 %n12 %n8 %n13
    %6 = OpExtInst %void %rust Abort %panic %text %n4 %n8
    %7 = OpExtInst %void %rust PopInlinedCallFrame
    OpUnreachable
    OpFunctionEnd
"""
HEADING = f"\n[Rust panicked at src/util.rs:12:9]\n {BOUNDS}\n"
FRAMES = """\
      in demo::get
        called at src/lib.rs:30:14
      by demo::shade
        called at src/lib.rs:41:5
      by """


@pytest.mark.parametrize(
    ("strategy", "ending"),
    [
        ("debug-printf", "      in main_cs()\n"),
        ("debug-printf+inputs", "      in main_cs(id = vec3(%v3u), %f)\n"),
        ("debug-printf+backtrace", FRAMES + "main_cs()\n"),
        ("debug-printf+inputs+backtrace", FRAMES + "main_cs(id = vec3(%v3u), %f)\n"),
        ("debug-printf+backtrace+inputs", FRAMES + "main_cs(id = vec3(%v3u), %f)\n"),
    ],
)
def test_the_exact_format(strategy, ending):
    assert formats(RUST_GPU, strategy, "vulkan1.3") == [HEADING + ending]


def test_nothing_private_remains():
    text = spirv_dis(run_passes(RUST_GPU, env="vulkan1.3", level="O0"))
    assert "Rust." not in text
    assert "UserTypeGOOGLE" not in text
    assert " 12 8\n" in text.partition("OpLine")[2]


def test_an_abort_without_operands():
    early = RUST_GPU.replace("Abort %panic %text %n4 %n8", "Abort")
    assert formats(early, "debug-printf", "vulkan1.3") == [
        "\n[Rust aborted at src/util.rs:12:9]\n \n      in main_cs()\n"
    ]


@pytest.mark.parametrize(
    ("old", "new", "error", "words"),
    [
        ("%text %n4 %n8", "%text %n4", InvalidModuleError, "has 1 arguments, but .* takes 2"),
        ("Abort %panic", "Abort %n4", InvalidModuleError, "needs an OpString"),
        ("%rust PopInlinedCallFrame", "%rust 9", InvalidModuleError, "9"),
        ('"Lsrc/lib.rs:40:0-43:1"', '"Zu128 is unsupported"', UnsupportedError, "u128 is unsupported"),
    ],
)
def test_refusals(old, new, error, words):
    with pytest.raises(error, match=words):
        transform(RUST_GPU.replace(old, new), abort_strategy=FULL)


def test_a_deferred_error_in_dead_code_is_dropped():
    text = RUST_GPU.replace(
        "%void = ", 'OpDecorateString %huge UserTypeGOOGLE "Zu128"\n%huge = OpTypeInt 128 0\n%void = ', 1
    )
    assert "OpTypeInt 128" not in spirv_dis(run_passes(text, env="vulkan1.3", level="O0"))


def test_percent_signs_newlines_and_unknown_call_sites():
    def body(module, f):
        f.load(module.built_in("LocalInvocationIndex", name="n%"))
        with f.inlined("outer%"), f.inlined("inner"):
            f.at("100%.rs", 1)
            f.abort("two\nlines, 5%%", kind="trap%")

    assert formats(aborting(body)) == [
        "\n[Rust trap%%ed at 100%%.rs:1:1]\n two\n lines, 5%%\n"
        "      in inner\n      called by outer%%\n      called by main(n%% = %u)\n"
    ]


def test_shared_functions_report_the_entry_point_that_ran():
    module = ModuleBuilder()
    fail = module.function("fail")
    fail.abort("no")
    for name in ("first", "second"):
        module.compute(name).call(fail)
    raw = disassemble(module.to_bytes())
    raw = raw.replace("OpExecutionMode", 'OpEntryPoint GLCompute %second "third"\nOpExecutionMode', 1)
    spirv = run_passes(raw, abort_strategy=FULL)
    for name in ("first", "second", "third"):
        (message,) = printf_messages(spirv, entry=name)
        assert message.strip().endswith(f"in fail\n      called by {name}()")


LOOP = """#version 450
layout(binding = 0) buffer Io { uint d[]; };
void fail() { d[15] = 1; }
uint next(uint i) {
    if (i == d[0]) fail();
    return i + 1;
}
void main() {
    for (uint i = 0; i < 5; i = next(i)) { if (i == 1) continue; d[1] += 10; }
    d[2] = 1;
}"""


def with_abort(spirv):
    """The function `fail` aborts, where it returned."""
    module = read(spirv)
    (block,) = [each.entry for each in module.functions if each.name == "fail("]
    block.terminator = Instruction(
        op.Abort, module.void_type(), [module.string("panic")], (), block.body[-1].location
    )
    return write(module)


@pytest.mark.parametrize("strategy", ["return", "buffer", FULL])
def test_an_abort_in_a_continue_construct(strategy):
    spirv = run_passes(with_abort(compile_glsl(LOOP)), level="O0", abort_strategy=strategy)
    assert run_compute(spirv, [2])[:3] == [2, 20, 0]
    assert run_compute(spirv, [9])[:3] == [9, 40, 1]


@pytest.mark.parametrize("flag", ["-g", "-gV"])
def test_any_kind_of_location_counts(flag):
    (text,) = formats(with_abort(compile_glsl(LOOP, flags=(flag,))))
    assert [line.rsplit(":", 2)[1] for line in text.splitlines() if "shader.comp" in line] == ["3", "5", "9"]


def doubling_tree(depth):
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    f = module.function("leaf", [], u32)
    f.store(data[1], f.load(data[1]) + 1)
    with f.when(f.load(data[1]) == f.load(data[0])):
        f.abort("enough")
    f.ret(1)
    for level in range(depth):
        callee, f = f, module.function(f"level{level}", [], u32)
        f.ret(f.call(callee) + f.call(callee))
    main = module.compute("main")
    main.store(data[2], main.call(f))
    return module.to_bytes()


def test_returns_never_grow_exponentially():
    assert len(run_passes(doubling_tree(24), level="O0")) < 20_000
    with pytest.raises(UnsupportedError, match="--abort-strategy return"):
        transform(doubling_tree(24), abort_strategy="buffer")


def test_returning_through_callers_without_inlining():
    module = ModuleBuilder()
    data = module.storage_buffer(array(u32), binding=0)
    f = check = module.function("check", [u32], u32)
    with f.when(f.parameters[0] == f.load(data[0])):
        f.abort("no")
    for _ in range(4000):  # too large to inline eight times; the driver drops it at once
        f.parameters[0] + 1
    f.ret(f.parameters[0])
    f = module.compute("main")
    for number in range(1, 9):
        f.store(data[number], f.call(check, number))
    spirv = run_passes(module.to_bytes(), level="O0")
    assert opcodes(spirv)["OpFunctionCall"] == 8
    assert run_compute(spirv, [4])[:6] == [4, 1, 2, 3, 0, 0]
    assert run_compute(spirv, [0])[:9] == list(range(9))


def test_a_library_keeps_its_aborts_until_it_is_linked():
    library, program = ModuleBuilder(), ModuleBuilder()
    f = library.function("fail", export=True)
    f.at("lib.rs", 2)
    f.abort("no")
    f = program.compute("main")
    f.call(program.import_function("fail"))
    kept = link([library.to_bytes()], Options(), create_library=True)
    assert "until the last link" in kept.report.warnings[0]
    spirv = link([program.to_bytes(), kept.data], Options(abort_strategy=FULL)).data
    assert printf_messages(spirv)[0].strip().startswith("[Rust panicked at lib.rs:2:1]\n no\n      in fail\n")


def test_the_buffer_avoids_the_binding_asked_for_push_constants():
    raw = aborting(lambda module, f: f.abort("%u", f.load(module.push_constants(u32))))
    report = transform(raw, abort_strategy="buffer", target_env="webgpu", push_constant_binding=(0, 0)).report
    assert report.aborts["binding"] == 1


def test_stages_and_targets_that_cannot_report():
    vertex = aborting(lambda module, f: f.abort("no"), "vertex")
    assert "vertexPipelineStoresAndAtomics" in transform(vertex, abort_strategy="buffer").report.warnings[0]
    with pytest.raises(UnsupportedError, match="WebGPU lets no vertex shader write"):
        transform(vertex, abort_strategy="buffer", target_env="webgpu")
    with pytest.raises(UnsupportedError, match="--abort-strategy buffer"):
        transform(three_calls_deep(), abort_strategy="debug-printf", target_env="webgpu")
    with pytest.raises(UnsupportedError, match="binding 0 is taken"):
        transform(three_calls_deep(), abort_strategy="buffer", abort_binding=(0, 0))
