"""Every module of the corpus is valid after each level, and each pass on its own."""

import pytest

from spirvkit._internal.passes.registry import nameable_passes
from support.each_pass_alone import failures
from support.tools import corpus, corpus_binary

PARTS = 4


@pytest.mark.corpus
@pytest.mark.parametrize("part", range(PARTS))
def test_corpus(part):
    found, names = [], [each.name for each in nameable_passes()]
    for path, env in corpus()[part::PARTS]:
        found += failures({path.name: corpus_binary(path, env)}, env, names)
    assert not found, "\n".join(found)
