"""Control flow as statements."""

import pytest

from support.webgpu import compute
from support.wgsl import assert_runs_alike


@pytest.mark.parametrize("level", ["O0", "O"])
def test_a_counted_loop_is_a_for(level):
    spirv = compute("for (uint i = 1; i < data[0]; i++) data[i] += i;")
    assert "for (var i = 1u; i < io.data[0]; i++) {" in assert_runs_alike(spirv, [5], level)
