"""Random choices of pointers and handles do what a model in Python does."""

import pytest

from support import random_references


@pytest.mark.parametrize("first", range(0, 30, 10))
def test_programs_agree_with_the_model(first):
    random_references.assert_agrees(range(first, first + 10))
