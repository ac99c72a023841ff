"""Opening a device takes longer than most of these tests, so the command borrows one that is open."""

from contextlib import nullcontext

import pytest

from spirvkit import Verifier
from support.running import verifier


@pytest.fixture(autouse=True)
def _lend_the_open_device(monkeypatch):
    """A call with `--device` or `--timeout` opens its own."""

    def lend(**settings):
        is_usual = settings == {"device": None, "timeout": 10}
        return nullcontext(verifier()) if is_usual else Verifier(**settings)

    monkeypatch.setattr("spirvkit._internal.cli.verify.Verifier", lend)
