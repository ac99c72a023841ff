"""The public API is what api.txt lists: no less, and no more."""

import pytest

import spirvkit
from support.public_api import UPDATE, additions, breaks, current, listed


def test_nothing_goes_or_changes():
    assert breaks(listed(), current()) == []


def test_nothing_leaks_or_is_added_unlisted():
    assert additions(listed(), current()) == [], f"if these are to be public for good, run `{UPDATE}`"


def test_a_leak_and_a_loss_are_noticed(monkeypatch):
    monkeypatch.setattr(spirvkit, "helper", len, raising=False)
    monkeypatch.delattr(spirvkit.Verifier, "close")
    assert "spirvkit.helper" in additions(listed(), current())
    assert "spirvkit.Verifier.close was `()`, and is gone" in breaks(listed(), current())


@pytest.mark.parametrize(
    ("now", "is_compatible"),
    [
        ("(a, b=1, d=0, *, c=2)", True),
        ("(a=0, b=1, c=2)", True),
        ("(a, b=1, *, e=0, c=2)", True),
        ("(a, d=0, b=1, *, c=2)", False),
        ("(a, *, b=1, c=2)", False),
        ("(x, b=1, *, c=2)", False),
        ("(a, b=5, *, c=2)", False),
        ("(a, b, *, c=2)", False),
        ("(a, b=1, *, c=2, e)", False),
        ("(a, b=1)", False),
        ("constant", False),
    ],
)
def test_a_signature_may_only_grow(now, is_compatible):
    old, new = {"f": "(a, b=1, *, c=2)"}, {"f": now}
    assert (breaks(old, new) == []) == is_compatible
    assert (additions(old, new) == ["f"]) == is_compatible
