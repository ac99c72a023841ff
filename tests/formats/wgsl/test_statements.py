"""Control flow as statements."""

import pytest

from support.webgpu import compute
from support.wgsl import assert_runs_alike


@pytest.mark.parametrize("level", ["O0", "O"])
def test_a_counted_loop_is_a_for(level):
    spirv = compute("for (uint i = 1; i < data[0]; i++) data[i] += i;")
    assert "for (var i = 1u; i < io.data[0]; i++) {" in assert_runs_alike(spirv, [5], level)


def test_a_long_run_of_updates_to_one_variable_is_cut_into_statements():
    updates = "".join(f"sum ^= data[{step % 4}] * {2 * step + 3}u;" for step in range(600))
    spirv = compute(f"uint sum = data[0]; {updates} data[1] = sum;")
    text = assert_runs_alike(spirv, [3, 5, 7, 11], "O")
    assert max(map(len, text.splitlines())) < 300
