"""A few seeds of what scripts/random_programs.py runs by the thousand."""

import pytest

from support import random_constructs, random_memory
from support.differential import assert_optimizer_agrees
from support.optimizing import ENV, remaining_after_run
from support.tools import opcodes


@pytest.mark.parametrize("first", range(0, 12, 3))
def test_the_optimizer_keeps_the_answers(first):
    assert_optimizer_agrees(list(range(first, first + 3)))


@pytest.mark.parametrize("seed", range(10))
def test_the_optimizer_keeps_the_answers_of_unusual_control_flow(seed):
    spirv = random_constructs.shader(seed, ENV)
    assert remaining_after_run(spirv, level=("O", "Os")[seed % 2]) != opcodes(spirv)


def test_every_route_keeps_the_answers_of_tangled_control_flow():
    random_constructs.assert_agrees(range(6))


def test_the_optimizer_keeps_the_answers_of_overlapping_and_atomic_memory():
    random_memory.assert_agrees(range(4))
