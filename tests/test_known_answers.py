"""Whole pipelines give the known answers of tests/cases, and keep the behaviour of the corpus."""

import struct

import pytest

from support.running import run_compute, verdict
from support.tools import CASES, case, corpus, corpus_binary, run_passes

COUNTING = struct.pack("32f", *range(32))
# What a case's opening comments ask for besides its words.
RESOURCES = {
    "push-constants-keep-offsets.comp": {"push": COUNTING},
    "uniform-two-row-matrix-stride.comp": {"buffers": {1: COUNTING}},
}
SINGLE_MODULES = sorted(path.name for path in CASES.iterdir() if path.suffixes in ([".comp"], [".spvasm"]))
SAMPLE_STEP = 12


@pytest.mark.parametrize("level", ["O0", "O", "Os"])
@pytest.mark.parametrize("name", SINGLE_MODULES)
def test_a_case_gives_its_known_answer(name, level):
    spirv, env, words, expected = case(name)
    result = run_compute(run_passes(spirv, env=env, level=level), words, **RESOURCES.get(name, {}))
    assert expected
    assert result == expected + [0] * (len(result) - len(expected))


@pytest.mark.corpus
def test_a_sample_of_the_corpus_behaves_the_same_after_the_default_pipeline():
    sample = [(path, env) for path, env in corpus() if env.startswith("vulkan")][::SAMPLE_STEP]
    results = {}
    for path, env in sample:
        original = corpus_binary(path, env)
        results[path.name] = verdict(original, run_passes(original, env=env))
    assert {name: str(each) for name, each in results.items() if each.verdict == "different"} == {}
    assert sum(map(bool, results.values())) >= len(sample) // 2
