"""Barriers under conditions that WGSL cannot prove uniform."""

import pytest

from support import random_barriers
from support.differential import assert_wgsl_agrees


@pytest.mark.parametrize("first", range(0, 20, 10))
def test_random_barriers_give_the_same_words_in_dawn_and_naga(first):
    random_barriers.assert_agrees(range(first, first + 10))


def test_random_programs_give_the_same_words_in_dawn_and_naga():
    assert_wgsl_agrees(list(range(10)))
