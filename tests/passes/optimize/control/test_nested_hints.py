"""Loops marked `Unroll`, one inside the other."""

import pytest

from support.running import assert_same
from support.tools import compile_glsl, opcodes, run_passes, spirv_dis, transform

NEST = """#version 450
#extension GL_EXT_control_flow_attributes : require
layout(constant_id = 0) const uint N = 4;
layout(binding = 0) buffer B {{ uint data[]; }};
void main() {{
    uint sum = 0;
    [[unroll]] for (uint k = 0; k < 4; k++)
        [[unroll]] for (uint j = {start}; j < {end}; j++) sum += data[k * 16 + j] * (j + 3);
    data[0] = sum;
}}
"""


@pytest.mark.parametrize(
    ("start", "end", "loops"),
    [("0", "N", 2), ("0", "12", 2), ("k", "N", 2), ("0", "3", 0), ("0", "k + 1", 0), ("k", "4", 0)],
)
def test_the_outer_loop_keeps_its_hint_if_the_inner_one_stays(start, end, loops):
    spirv = compile_glsl(NEST.format(start=start, end=end))
    result = run_passes(spirv)
    assert opcodes(result)["OpLoopMerge"] == spirv_dis(result).count(" Unroll") == loops
    assert_same(spirv, result)


def test_it_is_unrolled_where_no_driver_gets_the_hint():
    spirv = compile_glsl(NEST.format(start="0", end="N"))
    assert opcodes(transform(spirv, target_env="webgpu").data)["OpLoopMerge"] == 4
