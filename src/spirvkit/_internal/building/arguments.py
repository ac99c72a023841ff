"""Checking what a caller passes, so that a mistake is a `UsageError` at the call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

from spirvkit._internal.errors import UsageError

T = TypeVar("T")


def word(what: str, number: int) -> int:
    """The number, if it can be a literal operand."""
    if not isinstance(number, int) or not 0 <= number < 1 << 32:
        raise UsageError(f"{what} must be a whole number from 0 to 2**32 - 1, not {number!r}")
    return number


def text(what: str, given: str) -> str:
    if not isinstance(given, str) or "\0" in given:
        raise UsageError(f"{what} must be a string without NUL, not {given!r}")
    return given


def optional_name(name: str | None) -> str | None:
    return None if name is None else text("a name", name)


def expect(kind: type[T], given: object) -> T:
    if not isinstance(given, kind):
        raise UsageError(f"a {kind.__name__} is needed here, not {given!r}")
    return given


def chosen(what: str, name: str, choices: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in choices:
        raise UsageError(f"unknown {what} {name!r}; choose from {', '.join(choices)}")
    return choices[name]
