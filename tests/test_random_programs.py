"""A few seeds of what scripts/random_programs.py runs by the thousand."""

import pytest

from support.differential import assert_optimizer_agrees


@pytest.mark.parametrize("first", range(0, 12, 3))
def test_the_optimizer_keeps_the_answers(first):
    assert_optimizer_agrees(list(range(first, first + 3)))
