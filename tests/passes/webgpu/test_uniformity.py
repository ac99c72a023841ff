"""Barriers under conditions that WGSL cannot prove uniform."""

import pytest

from support import dawn, random_barriers
from support.differential import assert_wgsl_agrees
from support.webgpu import glsl
from support.wgsl import to_wgsl


@pytest.mark.parametrize("first", range(0, 20, 10))
def test_random_barriers_give_the_same_words_in_dawn_and_naga(first):
    random_barriers.assert_agrees(range(first, first + 10))


def test_random_programs_give_the_same_words_in_dawn_and_naga():
    assert_wgsl_agrees(list(range(10)))


def repaired(body):
    source = f"""layout(local_size_x = 4) in; layout(binding = 0) buffer Io {{ uint data[]; }};
        void main() {{ uint id = gl_LocalInvocationIndex, n = gl_NumWorkGroups.x; {body} }}"""
    return to_wgsl(glsl("comp", source))


ADD = "barrier(); data[id] += k + 1;"


@pytest.mark.parametrize(
    ("body", "words", "votes"),
    [
        (f"for (uint k = 0; k < n + 2; k++) {{ if (k == id) continue; {ADD} }}", [5, 4, 3, 6], "never"),
        (f"if (id == 1) return; for (uint k = 0; k < 20; k++) {{ {ADD} }}", [210, 0, 210, 210], "never"),
        (f"for (uint k = 0; k < 20; k++) {{ {ADD} if (k == id) return; }}", [1, 3, 6, 10], "never"),
        (f"if (id == 1) return; for (uint k = 0; k < n + 2; k++) {{ {ADD} }}", [6, 0, 6, 6], "before"),
        (f"if (data[id] == 0) return; for (uint k = 0; k != n; k += 2) {{ {ADD} }}", [0, 0, 0, 0], "before"),
        (f"for (uint k = 0; k < id; k++) {{ {ADD} }}", [0, 1, 3, 6], "in the loop"),
    ],
)
def test_invocations_vote_on_a_loop_only_if_they_cannot_count_its_trips(body, words, votes):
    text = repaired(body)
    before, _, inside = text.partition("loop {")
    assert ("atomicStore" in before, "atomicStore" in inside) == (votes == "before", votes == "in the loop")
    assert dawn.run_compute(text, [0] * 4)[:4] == words
