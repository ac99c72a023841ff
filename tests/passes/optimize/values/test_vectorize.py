import re

import pytest

from spirvkit._internal.spec import effects, op
from support.running import run_compute
from support.snippets import compute
from support.tools import opcodes, run_passes, spirv_dis

INPUT = [3, 5, 2]
LANES = """%fa = OpConvertUToF %float %a
    %fb = OpConvertUToF %float %b
    %fc = OpConvertUToF %float %c
    %ic = OpBitcast %int %c
    %uv = OpCompositeConstruct %uvec2 %a %b
    %v = OpCompositeConstruct %vec2 %fa %fb
    %n0 = OpCompositeExtract %uint %uv 0
    %n1 = OpCompositeExtract %uint %uv 1
    %v0 = OpCompositeExtract %float %v 0
    %v1 = OpCompositeExtract %float %v 1"""


def shader(first, second=None, between="", **parts):
    """Two lanes, of which the second is by default the first with `%v1` and `%n1`."""
    second = second or first.replace("%v0", "%v1").replace("%n0", "%n1")
    vector = {"%float": "%vec2", "%uint": "%uvec2", "%int": "%ivec2"}[first.split()[1]]
    code = f"""{LANES}
        %x = {first}
        %y = {second}
        {between}
        %both = OpCompositeConstruct {vector} %x %y
        %bits = OpBitcast %uvec2 %both
        %r0 = OpCompositeExtract %uint %bits 0
        %r1 = OpCompositeExtract %uint %bits 1
        OpStore %slot0 %r0
        OpStore %slot1 %r1"""
    return compute(code, **parts)


def vectorized(before):
    after = run_passes(before, ["vectorize"])
    assert run_compute(after, INPUT) == run_compute(before, INPUT)
    return opcodes(after)


@pytest.mark.parametrize(
    ("lane", "name"),
    [
        ("OpFAdd %float %v0 %fc", "OpFAdd"),
        ("OpFSub %float %fc %v0", "OpFSub"),
        ("OpFNegate %float %v0", "OpFNegate"),
        ("OpUMod %uint %n0 %c", "OpUMod"),
        ("OpBitwiseXor %uint %n0 %u6", "OpBitwiseXor"),
        ("OpShiftLeftLogical %uint %n0 %ic", "OpShiftLeftLogical"),
        ("OpIAdd %int %n0 %ic", "OpIAdd"),
        ("OpExtInst %float %glsl Ldexp %v0 %ic", "Ldexp"),
        ("OpExtInst %float %glsl FClamp %v0 %fc %f4", "FClamp"),
        ("OpFMul %float %fc %v0", "OpVectorTimesScalar"),
    ],
)
def test_lanes_fuse_with_each_operand_in_its_own_type(lane, name):
    assert vectorized(shader(lane))[name] == 1


def test_only_the_lane_wise_functions_of_glsl_fuse():
    expected = [*range(1, 33), *range(37, 47), 48, 49, 50, 53, 73, 74, 75, 79, 80, 81]
    assert [n for n in range(1, 82) if effects.is_lanewise(op.GLSL_BASE + n)] == expected


@pytest.mark.parametrize(
    "call", ["Normalize %v0", "Reflect %v0 %fc", "FaceForward %v0 %fc %v0", "Length %v0"]
)
def test_functions_of_a_whole_vector_stay_scalar(call):
    assert vectorized(shader(f"OpExtInst %float %glsl {call}"))[call.split()[0]] == 2


@pytest.mark.parametrize(
    ("first", "second", "between"),
    [
        ("OpFSub %float %v1 %fc", "OpFSub %float %v0 %fc", ""),
        ("OpFSub %float %fa %fc", "OpFSub %float %fb %fc", ""),
        ("OpFSub %float %v0 %fc", None, "%w = OpConvertFToU %uint %x\nOpStore %slot2 %w"),
        ("OpFSub %float %v0 %fc", None, "OpBranch %next\n%next = OpLabel"),
    ],
    ids=["lanes out of order", "no whole vector", "a second use", "another block"],
)
def test_lanes_that_stay(first, second, between):
    assert vectorized(shader(first, second, between))["OpFSub"] == 2


def test_operands_of_a_subtraction_are_not_swapped():
    vectorized(shader("OpFSub %float %v0 %fc", "OpFSub %float %fc %v1"))


def test_a_construct_from_vectors_has_no_lanes():
    code = f"""{LANES}
        %x = OpFNegate %vec2 %v
        %y = OpFNegate %vec2 %v
        %all = OpCompositeConstruct %vec4 %x %y"""
    assert opcodes(run_passes(compute(code), ["vectorize"]))["OpFNegate"] == 2


@pytest.mark.parametrize(
    ("kind", "on", "survives"),
    [
        ("NoContraction", "x", True),
        ("NonUniform", "y", True),
        ("RelaxedPrecision", "x", False),
        ("RelaxedPrecision", "xy", True),
        ("NoSignedWrap", "y", False),
        ("NoSignedWrap", "xy", True),
    ],
)
def test_decorations(kind, on, survives):
    lane = "OpISub %int %n0 %c" if "Wrap" in kind else "OpFSub %float %v0 %fc"
    decorations = "\n".join(f"OpDecorate %{name} {kind}" for name in on)
    spirv = shader(lane, header="OpCapability ShaderNonUniform", decorations=decorations, env="vulkan1.2")
    text = spirv_dis(run_passes(spirv, ["vectorize"], "vulkan1.2"))
    (fused,) = re.findall(r"(%\w+) = Op[IF]Sub %v2", text)
    assert (f"OpDecorate {fused} {kind}" in text) == survives


def test_other_decorations_must_agree():
    spirv = shader("OpFSub %float %v0 %fc", decorations="OpDecorate %x Uniform")
    assert opcodes(run_passes(spirv, ["vectorize"]))["OpFSub"] == 2


@pytest.mark.parametrize(("decorations", "dots"), [("", 1), ("OpDecorate %sum NoContraction", 0)])
def test_a_sum_of_products_becomes_a_dot_product_unless_it_is_precise(decorations, dots):
    code = f"""{LANES}
        %x = OpFMul %float %v0 %fc
        %y = OpFMul %float %f3 %v1
        %sum = OpFAdd %float %x %y
        %word = OpConvertFToU %uint %sum
        OpStore %slot0 %word"""
    assert vectorized(compute(code, decorations=decorations))["OpDot"] == dots
