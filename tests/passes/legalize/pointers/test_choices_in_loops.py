"""A choice of pointers becomes a branch, which cuts the block that it is in."""

import pytest

from support.running import run_compute
from support.snippets import compute
from support.tools import run_passes

# Adds 1 to `other` on the first turn, and to the buffer's second word on the rest.
ONE_BLOCK_LOOP = """
    %other = OpAccessChain %to_word %second %u0 %u0
    OpBranch %loop
    %loop = OpLabel
    %turn = OpPhi %uint %u0 %entry %next %loop
    %is_first = OpIEqual %bool %turn %u0
    %chosen = OpSelect %to_word %is_first %other %slot1
    %old = OpLoad %uint %chosen
    %new = OpIAdd %uint %old %u1
    OpStore %chosen %new
    %next = OpIAdd %uint %turn %u1
    %goes_on = OpULessThan %bool %next %a
    OpLoopMerge %after %loop None
    OpBranchConditional %goes_on %loop %after
    %after = OpLabel"""


@pytest.mark.parametrize("level", ["O0", "O"])
def test_a_loop_of_one_block_gets_a_continue_target_of_its_own(level):
    source = compute(
        ONE_BLOCK_LOOP,
        header="OpCapability VariablePointers",
        decorations="OpDecorate %second DescriptorSet 0 OpDecorate %second Binding 1",
        declarations="%second = OpVariable %to_Io StorageBuffer",
    )
    lowered = run_passes(source, env="vulkan1.0", target_env="vulkan1.0", level=level)
    assert run_compute(lowered, [5, 10, 0])[:2] == [5, 14]
