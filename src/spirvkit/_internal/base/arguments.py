"""Holding the arguments of a public function to its annotations."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar, get_type_hints

from spirvkit._internal.base.conforming import choices_of, conformed

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def checks_arguments(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    hints = cache(lambda: get_type_hints(function))
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]

    def check(name: str, value: Any) -> Any:
        hint = hints().get(name, Any)
        return value if Any in choices_of(hint) else conformed(name, value, hint)

    @wraps(function)
    def checking(*unnamed: Any, **named: Any) -> Returned:
        leading: Any = [*map(check, positional, unnamed), *unnamed[len(positional) :]]
        rest: Any = {name: check(name, value) for name, value in named.items()}
        return function(*leading, **rest)

    return checking
