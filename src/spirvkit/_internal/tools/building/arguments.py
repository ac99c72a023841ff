"""Checking what a caller passes, so that a mistake is a `UsageError` at the call."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar, cast

from spirvkit._internal.base.conforming import plain
from spirvkit._internal.base.errors import UsageError

T = TypeVar("T")


def takes_numpy(public: T) -> T:
    """The function, or each public method and operator of the class, gets Python's numbers for NumPy's."""
    if isinstance(public, type):
        for name, member in list(vars(public).items()):
            is_public = name[0] != "_" or (name.endswith("__") and name != "__init__")
            if is_public and isinstance(member, FunctionType):
                setattr(public, name, takes_numpy(member))
        return public
    function = cast(Callable[..., object], public)

    @wraps(function)
    def converting(*unnamed: object, **named: object) -> object:
        return function(*map(_plain, unnamed), **{name: _plain(each) for name, each in named.items()})

    return cast(T, converting)


def _plain(given: Any, depth: int = 8) -> Any:
    """`depth` is that of any sensible literal, and stops at a list that holds itself."""
    if type(given) in (list, tuple) and depth:
        return type(given)([_plain(each, depth - 1) for each in given])
    if type(given) is dict:
        return {plain(key): each for key, each in given.items()}
    if type(given) is slice:
        return slice(plain(given.start), plain(given.stop), plain(given.step))
    return plain(given)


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
