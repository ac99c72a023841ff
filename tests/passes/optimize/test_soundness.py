"""Rewrites that look harmless, pass spirv-val or run right on one driver, and are not allowed."""

import re

import pytest

from support.optimizing import glsl
from support.running import run_compute
from support.snippets import compute
from support.tools import compile_glsl, opcodes, run_passes, spirv_dis, transform


def optimized(declarations, code, stage="comp"):
    source = f"""#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0, std430) buffer Io {{ uint data[]; }};
        {declarations}
        void main() {{ {code} }}"""
    return run_passes(compile_glsl(source, stage, "vulkan1.2"), env="vulkan1.2")


def test_a_branch_around_a_loop_keeps_its_merge():
    spirv = compute(
        """%wanted = OpULessThan %bool %a %b
        OpSelectionMerge %skip None
        OpBranchConditional %wanted %arm %skip
        %arm = OpLabel
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %uint %u0 %arm %next %loop
        %next = OpIAdd %uint %i %u2
        %more = OpULessThan %bool %next %c
        OpLoopMerge %done %loop None
        OpBranchConditional %more %loop %done
        %done = OpLabel
        OpStore %slot0 %next
        OpReturn
        %skip = OpLabel"""
    )
    assert run_compute(run_passes(spirv, ["simplify-cfg"]), [1, 2, 5])[0] == 6


def test_an_overflow_that_the_source_guards_against_does_not_become_undefined():
    spirv = compute(
        """%safe = OpSLessThan %bool %a %u7
        OpSelectionMerge %join None
        OpBranchConditional %safe %add %join
        %add = OpLabel
        %sum = OpIAdd %uint %a %u1
        OpBranch %join
        %join = OpLabel
        %result = OpPhi %uint %sum %add %b %entry
        OpStore %slot0 %result""",
        decorations="OpDecorate %sum NoSignedWrap",
        env="vulkan1.2",
    )
    text = spirv_dis(run_passes(spirv, env="vulkan1.2"))
    assert "OpSelect " in text
    assert "NoSignedWrap" not in text


def test_an_unread_lane_that_must_not_overflow_keeps_its_operands():
    spirv = compute(
        """%mixed = OpCompositeConstruct %uvec2 %a %b
        %other = OpCompositeConstruct %uvec2 %c %u0
        %sum = OpIAdd %uvec2 %mixed %other
        %twice = OpIMul %uvec2 %sum %sum
        %first = OpCompositeExtract %uint %twice 0
        OpStore %slot0 %first""",
        decorations="OpDecorate %sum NoSignedWrap",
        env="vulkan1.2",
    )
    assert opcodes(run_passes(spirv, ["dead-lanes", "dce"], "vulkan1.2"))["OpLoad"] == 3


@pytest.mark.parametrize(
    ("declaration", "condition"),
    [
        ("layout(binding = 1) coherent buffer Flag { uint flag; };", "flag == 0"),
        ("layout(binding = 1) volatile buffer Flag { uint flag; };", "flag == 0"),
        ("layout(binding = 1, r32ui) coherent uniform uimage2D flag;", "imageLoad(flag, ivec2(0)).x == 0"),
    ],
)
def test_a_loop_that_waits_for_another_invocation_stays(declaration, condition):
    spirv = optimized(declaration, f"while ({condition}) {{}} memoryBarrier(); data[0] = data[1];")
    assert opcodes(spirv)["OpLoopMerge"] == 1


def test_a_volatile_parameter_stays_volatile():
    spirv = compute(
        "OpStore %cell %a\n%x = OpFunctionCall %uint %read_twice %cell\nOpStore %slot0 %x",
        decorations="OpDecorate %it Volatile",
        declarations="""%to_cell = OpTypePointer Workgroup %uint
        %cell = OpVariable %to_cell Workgroup
        %reading = OpTypeFunction %uint %to_cell""",
        functions="""%read_twice = OpFunction %uint None %reading
        %it = OpFunctionParameter %to_cell
        %start = OpLabel
        %one = OpLoad %uint %it
        %two = OpLoad %uint %it
        %sum = OpIAdd %uint %one %two
        OpReturnValue %sum
        OpFunctionEnd""",
    )
    assert opcodes(run_passes(spirv))["OpLoad"] == 3


def test_a_copy_of_a_push_constant_array_keeps_taking_the_index():
    """Only the copy may be indexed by a value that differs between invocations."""
    spirv = optimized(
        "layout(push_constant) uniform P { uint table[4]; };",
        "uint copy[4] = table; data[0] = copy[gl_LocalInvocationIndex];",
    )
    assert re.search(r"OpAccessChain %_ptr_Function_uint", spirv_dis(spirv))


def test_a_load_of_full_precision_does_not_reuse_a_relaxed_one():
    spirv = compute(
        "%again = OpLoad %uint %slot0\n%sum = OpIAdd %uint %a %again\nOpStore %slot1 %sum",
        decorations="OpDecorate %a RelaxedPrecision",
    )
    assert opcodes(run_passes(spirv))["OpLoad"] == 2


def test_an_unused_block_with_a_sample_member_still_asks_for_shading_per_sample():
    spirv = optimized("layout(location = 0) in Block { sample vec4 colour; };", "data[0] = 1;", "frag")
    assert re.search(r"OpMemberDecorate \S+ 0 Sample", spirv_dis(spirv))


@pytest.mark.parametrize("width", [8, 16, 64])
def test_a_switch_on_a_negative_constant_of_any_width(width):
    spirv = compute(
        """OpSelectionMerge %end None
        OpSwitch %minus_two %end 2 %wrong -2 %right
        %wrong = OpLabel
        OpStore %slot0 %u1
        OpBranch %end
        %right = OpLabel
        OpStore %slot0 %u7
        OpBranch %end
        %end = OpLabel""",
        header=f"OpCapability Int{width}",
        declarations=f"%sized = OpTypeInt {width} 1\n%minus_two = OpConstant %sized -2",
    )
    assert run_compute(run_passes(spirv))[0] == 7


def test_an_unused_workgroup_block_still_clears_those_that_it_overlaps():
    spirv = compute(
        "%part = OpAccessChain %to_part %used %u0\n%word = OpLoad %uint %part\nOpStore %slot0 %word",
        header="""OpCapability WorkgroupMemoryExplicitLayoutKHR
            OpExtension "SPV_KHR_workgroup_memory_explicit_layout" """,
        interface="%cleared %used",
        decorations="""OpDecorate %View Block
            OpMemberDecorate %View 0 Offset 0
            OpDecorate %cleared Aliased
            OpDecorate %used Aliased""",
        declarations="""%View = OpTypeStruct %uint
            %to_View = OpTypePointer Workgroup %View
            %to_part = OpTypePointer Workgroup %uint
            %zero = OpConstantNull %View
            %cleared = OpVariable %to_View Workgroup %zero
            %used = OpVariable %to_View Workgroup""",
        env="vulkan1.2",
    )
    assert re.search(r"OpVariable %\w+ Workgroup %", spirv_dis(run_passes(spirv, env="vulkan1.2")))


@pytest.mark.parametrize(
    ("declarations", "used", "removed"),
    [
        ("layout(binding = 1) buffer A { float f; }; layout(binding = 1) buffer B { uint u; };", "u", []),
        ("layout(binding = 1) buffer A { float f; }; layout(binding = 2) buffer B { uint u; };", "u", [1]),
        (
            "layout(binding = 1) uniform texture2D flat_; layout(binding = 1) uniform usampler3D deep;",
            "texelFetch(deep, ivec3(0), 0).x",
            [],
        ),
    ],
)
def test_a_binding_counts_as_removed_only_when_its_last_view_goes(declarations, used, removed):
    report = transform(glsl(f"data[0] = {used};", declarations)).report
    assert [each["binding"] for each in report.removed_resources] == removed


def test_a_conversion_that_may_not_fit_stays_under_its_condition():
    code = "float f = uintBitsToFloat(data[0]); uint n = 0u; if (f < 9.0) n = uint(f); data[1] = n;"
    assert opcodes(optimized("", code))["OpSelect"] == 0


@pytest.mark.parametrize(
    ("computation", "expected"),
    [
        ("FMin %f0 %minus0", "-0"),
        ("NMin %minus0 %f0", "-0"),
        ("FMax %minus0 %f0", "0"),
        ("NClamp %minus0 %f0 %f1", "0"),
        ("FClamp %f0 %minus1 %minus0", "-0"),
        ("Fract %minus0", "0"),
        ("Fract %minus1", "0"),
    ],
)
def test_folding_keeps_the_sign_of_a_zero(computation, expected):
    spirv = compute(
        f"%zero = OpExtInst %float %glsl {computation}\n%bits = OpBitcast %uint %zero\nOpStore %slot0 %bits",
        declarations="%minus0 = OpConstant %float -0.0\n%minus1 = OpConstant %float -1",
    )
    assert run_compute(run_passes(spirv), [1])[0] == (2**31 if expected == "-0" else 0)
