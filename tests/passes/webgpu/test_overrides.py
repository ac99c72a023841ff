"""A host that sets every specialization constant of the input gets a pipeline."""

import pytest

from support import dawn
from support.exact import exact_case
from support.wgsl import to_wgsl


@pytest.mark.parametrize("level", ["O0", "O", "Os"])
def test_an_unused_override_can_still_be_set(level):
    spirv, _, words, expected = exact_case("unused-override.comp")
    assert dawn.run_compute(to_wgsl(spirv, level), words, constants={"0": 4, "1": 9})[:1] == expected


def test_constants_that_the_user_freezes_go():
    assert "override" not in to_wgsl(exact_case("unused-override.comp").spirv, freeze_spec_constants=True)
