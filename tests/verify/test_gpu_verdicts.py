"""On a GPU, lavapipe has the last word on a mismatch. lavapipe also plays the GPU here."""

from dataclasses import replace

import pytest

from spirvkit._internal.verify import verifier
from support.variants import OUTPUT, kernel

SOURCE = kernel(OUTPUT, "f[0] = 25.0 * $;")


class Gpu(verifier.Verifier):
    """It has the first word of a buffer wrong in each run of `unlucky`, as if another invocation had won."""

    unlucky = None

    def _is_lavapipe(self):
        return False

    def _run_on_vulkan(self, job):
        outcome = super()._run_on_vulkan(job)
        if job.shaders[0].code != self.unlucky:
            return outcome
        return replace(outcome, resources={(0, 0, 0): bytes(4) + outcome.resources[0, 0, 0][4:]})


@pytest.fixture(scope="module")
def open_gpu():
    with Gpu(timeout=120) as device:
        yield device


@pytest.fixture
def gpu(open_gpu):
    open_gpu.unlucky = None
    return open_gpu


def test_a_difference_that_lavapipe_sees_too_stands(gpu):
    assert gpu.verify(SOURCE("2.0"), SOURCE("3.0")).difference.after == 75


def test_a_mismatch_that_lavapipe_does_not_see_is_only_noted(gpu):
    gpu.unlucky = SOURCE("2.00001")
    result = gpu.verify(SOURCE("2.0"), gpu.unlucky)
    assert result and "did not confirm" in result.notes[0] and "0.0 after" in result.notes[0]


def test_without_lavapipe_a_mismatch_is_unconfirmed(gpu, monkeypatch):
    monkeypatch.setattr(verifier, "_LAVAPIPE", "not installed")
    monkeypatch.setattr(gpu, "_lavapipe", None)
    result = gpu.verify(SOURCE("2.0"), SOURCE("3.0"))
    assert result.verdict == "not comparable" and result.reason.startswith("unconfirmed")
    assert result.difference.after == 75
    assert gpu.verify(SOURCE("2.0"), SOURCE("2.00001"))
