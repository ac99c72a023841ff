"""What could stall or crash a GPU is kept from it. lavapipe plays the GPU here."""

from operator import attrgetter
from unittest.mock import patch

import pytest

from spirvkit._internal.device.job import Binding, Dispatch, Job, Resource
from spirvkit._internal.verify.compare.pairs import Pair, Request
from spirvkit._internal.verify.instrument.probing.probes import Probes
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from spirvkit._internal.verify.search.finder import Finder
from support import random_constructs
from support.running import run_job
from support.snippets import compute
from support.tools import spirv_as, validate
from support.variants import OUTPUT, kernel, shader


def on_a_gpu(before, after, seen=attrgetter("push_constants"), **request):
    """The verdict, and the data of each run of `before` itself."""
    runs = []

    def run(job):
        if job.shaders[-1].code == before:
            runs.append(seen(job))
        return run_job(job)

    pair = Pair(Runnable(before), Runnable(after), Finder(run, is_contained=False))
    return pair.verify(Request(**request)), runs


def with_push_constants(stage, members, body):
    output = OUTPUT if stage == "comp" else "layout(location = 0) out vec4 f;"
    return shader(stage, f"{output} layout(push_constant) uniform P {{ {members} }};", body)


@pytest.mark.parametrize("stage", ["comp", "frag"])
def test_a_gpu_gets_no_data_on_which_an_array_is_overrun(stage):
    source = with_push_constants(stage, "uint i; float x;", "float a[3] = {x, 2.0, 3.0}; f[0] = $ * a[i];")
    result, runs = on_a_gpu(source("50.0"), source("25.0 * 2.0 * sign(2.0 + x * x)"))
    assert result, result
    assert {int.from_bytes(each[:4], "little") for each in runs} == {0, 1, 2}


def test_a_gpu_does_not_get_a_loop_that_never_ends():
    source = kernel(OUTPUT, "for (uint k = 1; k != 0; k |= 2) f[0] += $;")
    with patch("spirvkit._internal.verify.search.search._PATIENT_TURNS", 61_000):  # lavapipe stops at 65,535
        result, runs = on_a_gpu(source("1.0"), source("2.0"))
    assert "may stall a GPU" in result.reason and not runs


@pytest.mark.parametrize(("step", "verdict"), [("|= 2", "not comparable"), ("<<= 8", "different")])
def test_a_glance_spares_a_gpu_too(step, verdict):
    source = kernel(OUTPUT, f"for (uint k = 1; k != 0; k {step}) f[0] += $;")
    result, runs = on_a_gpu(source("1.0"), source("2.0"), is_glance=True)
    assert (result.verdict, bool(runs)) == (verdict, verdict == "different")


def test_a_gpu_does_get_a_long_loop():
    source = kernel(OUTPUT, "float sum = 0.0; for (uint k = 0; k < 62000; k++) sum += $; f[0] = sum;")
    assert on_a_gpu(source("1.0"), source("2.0"))[0].verdict == "different"


def test_a_gpu_does_not_get_data_on_which_only_helper_invocations_loop_too_long():
    body = "o = 50.0; do o++; while (o < $); if (gl_HelperInvocation && mode == 1) do o++; while (o < 0);"
    declarations = "layout(location = 0) out float o; layout(push_constant) uniform P { uint mode; };"
    source = shader("frag", declarations, body)
    # lavapipe ends a loop soon after the last real invocation has left it, so the ration must be tiny.
    with patch.multiple(
        "spirvkit._internal.verify.instrument.probing.rations", _LEAST_TURNS=1, _MOST_TURNS=1
    ):
        result, runs = on_a_gpu(source("1.0"), source("2.0"))
    assert result, result
    assert (1).to_bytes(4, "little") not in runs


@pytest.mark.parametrize(("wait", "is_broken"), [("", True), ("barrier();", False)])
def test_a_gpu_gets_no_kernel_with_steps_left_out_whose_invocations_wait_for_each_other(wait, is_broken):
    runnable = Runnable(kernel(OUTPUT, f"f[g] = g * 3; {wait}", 8)())
    entry = Entry(runnable)
    assert Probes(entry, 1, {}, is_contained=True).steps
    assert bool(Probes(entry, 1, {}, is_contained=False).steps) == is_broken


@pytest.mark.parametrize(
    ("stage", "body"),
    [
        ("comp", "f[0] = 50.0; for (uint k = 0; k < (12 / n & 7); k++) f[1] += $;"),
        ("comp", "f[0] = 50.0; for (uint k = 0; k < (12 >> n - 1 & 7); k++) f[1] += $;"),
        ("comp", "f[0] = 50.0 + $ * (12 / n);"),
        ("frag", "f[0] = 50.0 + $ * (12 / n);"),
    ],
)
def test_a_gpu_gets_no_data_that_divides_by_zero_or_leaves_a_loop_bound_undefined(stage, body):
    source = with_push_constants(stage, "uint n;", body)
    result, runs = on_a_gpu(source("2.0"), source("2.0 * sign(2.0 + n)"))
    assert result, result
    assert runs and bytes(4) not in runs


def maybe_null(otherwise):
    """Loads through a pointer that a function returns and a variable holds."""
    return spirv_as(f"""
        OpCapability Shader OpCapability VariablePointers OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %words ArrayStride 4 OpMemberDecorate %Block 0 Offset 0 OpDecorate %Block Block
        OpDecorate %w DescriptorSet 0 OpDecorate %w Binding 0
        %void = OpTypeVoid %bool = OpTypeBool %uint = OpTypeInt 32 0
        %0u = OpConstant %uint 0 %1u = OpConstant %uint 1 %2u = OpConstant %uint 2 %3u = OpConstant %uint 3
        %added = OpConstant %uint 50 %words = OpTypeArray %uint %3u %Block = OpTypeStruct %words
        %to_block = OpTypePointer StorageBuffer %Block %w = OpVariable %to_block StorageBuffer
        %pointer = OpTypePointer StorageBuffer %uint %holder = OpTypePointer Function %pointer
        %null = OpConstantNull %pointer %action = OpTypeFunction %void %getter = OpTypeFunction %pointer
        %choose = OpFunction %pointer None %getter %start = OpLabel
        %first = OpAccessChain %pointer %w %0u %0u %second = OpAccessChain %pointer %w %0u %1u
        %flag = OpLoad %uint %first %is_set = OpINotEqual %bool %flag %0u
        %chosen = OpSelect %pointer %is_set %second {otherwise} OpReturnValue %chosen OpFunctionEnd
        %main = OpFunction %void None %action %entry = OpLabel %held = OpVariable %holder Function
        %got = OpFunctionCall %pointer %choose OpStore %held %got %source = OpLoad %pointer %held
        %value = OpLoad %uint %source %sum = OpIAdd %uint %value %added
        %result = OpAccessChain %pointer %w %0u %2u OpStore %result %sum OpReturn OpFunctionEnd""")


@pytest.mark.parametrize(("otherwise", "is_avoided"), [("%null", True), ("%first", False)])
def test_a_gpu_gets_no_data_on_which_a_null_pointer_is_followed(otherwise, is_avoided):
    code = maybe_null(otherwise)
    result, flags = on_a_gpu(code, code, lambda job: job.bindings[0].resources[0].buffer[:4])
    assert result, result
    assert (bytes(4) not in flags) == is_avoided


def probed(code, is_contained, ration):
    """What the probes report of one workgroup of 8, and the first 8 words that it writes."""
    runnable = Runnable(code)
    probes = Probes(Entry(runnable), 1, {}, is_contained)
    output = Binding(0, 0, "storage-buffer", (Resource(bytes(32)),), "read-write")
    job = Job((probes.entry.shader(),), (output, probes.binding(ration)), Dispatch((1, 1, 1), 8))
    resources = run_job(job).resources
    return probes.read(resources), list(memoryview(resources[0, 0, 0]).cast("I"))


def test_the_probes_do_not_follow_a_null_pointer():
    reading, words = probed(maybe_null("%null"), False, 1)
    assert (reading.strays, words[2]) == (1, 50)


def test_the_probes_for_a_gpu_do_not_divide_by_zero():
    code = kernel("layout(binding = 0) buffer O { uint u[]; };", "u[g] = 840 / g;", 8)()
    assert probed(code, False, 1)[1] == [840, 840, 420, 280, 210, 168, 140, 120]


@pytest.mark.parametrize(
    "inner",
    [
        "for (uint j = 0; j < g; j++) u[g]++;",
        "uint j = 0; do u[g]++; while (++j < g);",
        "count();",
        "for (uint j = 0; j < g && u[g] != 7777; j++) u[g]++;",
        "for (uint j = 0;; j++) { if (j >= g) break; u[g]++; }",
    ],
)
def test_on_a_gpu_invocations_that_run_out_of_turns_still_meet_at_barriers(inner):
    declarations = """layout(binding = 0) buffer O { uint u[]; };
        void count() { for (uint j = 0; j < gl_LocalInvocationIndex; j++) u[gl_LocalInvocationIndex]++; }"""
    code = kernel(declarations, f"for (uint k = 0; k < 1000; k++) {{ {inner} barrier(); }}", 8)()
    reading, _ = probed(code, False, 50)
    assert not reading.is_finished
    assert (reading.waits, reading.ended) == (8 * 50, 8)


@pytest.mark.parametrize("is_contained", [True, False])
def test_the_probes_leave_unusual_control_flow_valid(is_contained):
    for seed in range(25):
        runnable = Runnable(random_constructs.shader(seed, "vulkan1.2"))
        probes = Probes(Entry(runnable), 1, {}, is_contained)
        validate(probes.entry.runnable.code, "vulkan1.2")


@pytest.mark.parametrize(
    ("code", "strays"),
    [
        ("%p = OpPtrAccessChain %to_word %slot1 %back %x = OpLoad %uint %p", 0),
        ("%p = OpPtrAccessChain %to_word %slot0 %back %x = OpLoad %uint %p", 1),
        ("%p = OpPtrAccessChain %to_word %slot6 %u1 OpCopyMemory %slot0 %p", 0),
        ("%p = OpPtrAccessChain %to_word %slot7 %u1 OpCopyMemory %slot0 %p", 1),
        ("%p = OpLoad %to_word %held %x = OpLoad %uint %p", 1),
        ("%call = OpFunctionCall %void %set %held %p = OpLoad %to_word %held %x = OpLoad %uint %p", 0),
    ],
)
def test_the_probes_tell_a_stray_pointer_from_a_good_one(code, strays):
    module = compute(
        code,
        header="OpCapability VariablePointers OpCapability Int16",
        decorations="OpDecorate %to_word ArrayStride 4",
        declarations="""%short = OpTypeInt 16 1 %back = OpConstant %short -1 %null = OpConstantNull %to_word
            %holder = OpTypePointer Function %to_word %setter = OpTypeFunction %void %holder""",
        variables="%held = OpVariable %holder Function %null",
        functions="""%set = OpFunction %void None %setter %out = OpFunctionParameter %holder %start = OpLabel
            %word = OpAccessChain %to_word %io %u0 %u1 OpStore %out %word OpReturn OpFunctionEnd""",
    )
    assert probed(module, False, 1)[0].strays == strays
