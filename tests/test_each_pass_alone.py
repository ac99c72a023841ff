"""Every module of the corpus is valid after each level, and each pass on its own."""

import pytest

from spirvkit._internal.optimize.levels import PASSES
from spirvkit._internal.routes import all_passes
from support.each_pass_alone import failures
from support.tools import corpus, corpus_binary

PARTS = 4
LOWERED_ONE_IN = 5  # a lowering pass brings up to thirty others along


@pytest.mark.corpus
@pytest.mark.parametrize("part", range(PARTS))
def test_corpus(part):
    found = []
    for number, (path, env) in enumerate(corpus()[part::PARTS]):
        names = PASSES if number % LOWERED_ONE_IN else all_passes()
        found += failures({path.name: corpus_binary(path, env)}, env, names)
    assert not found, "\n".join(found)
