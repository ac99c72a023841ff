import pytest

from support import random_builds


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_a_program_is_refused_or_valid_and_computes_what_the_model_does(first):
    counts = [random_builds.check(seed) for seed in range(first, first + 20)]
    assert counts.count(None) < 5
    assert sum(filter(None, counts)) > 500
