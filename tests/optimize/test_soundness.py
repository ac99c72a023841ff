"""Rewrites that look harmless, pass spirv-val or run right on one driver, and are not allowed."""

import re

import pytest

from support.running import run_compute
from support.snippets import compute
from support.tools import compile_glsl, opcodes, run_passes, spirv_dis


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
