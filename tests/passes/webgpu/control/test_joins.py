"""Paths may meet inside a construct, before its merge block."""

import pytest

from support import snippets
from support.operations import assert_same_on
from support.wgsl import assert_leaves

# Both arms run `shared`, which then goes to $.
JOIN = """%is_one = OpIEqual %bool %a %u1
    OpSelectionMerge %end None
    OpSwitch %u0 %fork
    %fork = OpLabel
    OpSelectionMerge %merge None
    OpBranchConditional %is_one %arm %shared
    %arm = OpLabel
    OpStore %slot2 %u7
    OpBranch %shared
    %shared = OpLabel
    %picked = OpPhi %uint %u3 %arm %u5 %fork
    OpStore %slot1 %picked
    OpBranch $
    %merge = OpLabel
    OpStore %slot3 %u4
    OpBranch %end
    %end = OpLabel"""


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize(("after", "last"), [("%merge", 4), ("%end", 0)])
def test_paths_that_meet_early_share_their_code(after, last, level):
    spirv = snippets.compute(JOIN.replace("$", after))
    assert_leaves(spirv, [1], [1, 3, 7, last, *[0] * 12], level)
    assert_leaves(spirv, [0], [0, 5, 0, last, *[0] * 12], level)
    assert_same_on(spirv, [[0], [1]], level)


def test_paths_may_meet_at_a_loop_of_one_block():
    spirv = snippets.compute(
        """%is_one = OpIEqual %bool %a %u1 OpSelectionMerge %merge None OpBranchConditional %is_one %arm %loop
        %arm = OpLabel OpStore %slot2 %u7 OpBranch %loop
        %loop = OpLabel %old = OpLoad %uint %slot1 %new = OpIAdd %uint %old %u2 OpStore %slot1 %new
        %again = OpULessThan %bool %new %u5
        OpLoopMerge %done %loop None OpBranchConditional %again %loop %done
        %done = OpLabel OpBranch %merge
        %merge = OpLabel"""
    )
    assert_leaves(spirv, [1], [1, 6, 7, *[0] * 13], "O0")
    assert_leaves(spirv, [0], [0, 6, 0, *[0] * 13], "O0")
