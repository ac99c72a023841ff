"""Holding what a caller gives to its annotation, so that a wrong type is a `UsageError` at the call."""

from collections.abc import Callable, Collection, Iterable, Mapping
from os import PathLike
from types import NoneType, UnionType

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Any, Final

_WORDS: Final[dict[object, str]] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    Callable: "a function",
    Mapping: "a table",
    PathLike: "a path",
}


def plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's numbers and lists."""
    return value.tolist() if type(value).__module__ == "numpy" and hasattr(value, "tolist") else value


def shape_of(hint: Any) -> Any:
    """`Mapping` for `Mapping[int, str]`."""
    return getattr(hint, "__origin__", hint)


def parts_of(hint: Any) -> tuple[Any, ...]:
    """`int` and `str` for the same."""
    return getattr(hint, "__args__", ())


def choices_of(hint: Any) -> tuple[Any, ...]:
    is_union = isinstance(hint, UnionType) or getattr(shape_of(hint), "__name__", "") == "Union"
    return parts_of(hint) if is_union else (hint,)


def conformed(name: str, value: Any, hint: Any) -> Any:
    """The value with plain numbers, with a tuple for any list, and a dict for any mapping."""
    choices = choices_of(hint)
    is_open = any(getattr(each, "__name__", "") == "Any" for each in choices)  # typing's, or its stand-in
    if is_open or bytes in choices:  # whoever reads bytes knows best what else would do
        return value
    value = plain(value)
    for choice in choices:
        shape, parts = shape_of(choice), parts_of(choice)
        if not _fits(value, shape):
            continue
        if shape is Mapping:
            return {
                conformed(f"a key of {name}", key, parts[0]): conformed(f"{name}[{key!r}]", each, parts[1])
                for key, each in value.items()
            }
        if not _is_list(shape):
            return value
        items = tuple(value)
        hints = parts if shape is tuple and ... not in parts else parts[:1] * len(items)
        if len(hints) == len(items):
            return tuple([conformed(f"{name}[{at}]", each, hints[at]) for at, each in enumerate(items)])
    wanted = " or ".join([_described(each) for each in choices if each is not NoneType])
    raise UsageError(f"{name}: expected {wanted}, not {value!r:.60}")


def suggestion(word: str, known: Collection[str], likeness: float = 0.0) -> str:
    """The end of a message about a word that is not known."""
    from difflib import get_close_matches

    return "".join([f"; did you mean {each!r}?" for each in get_close_matches(word, known, 1, likeness)])


def _is_list(shape: Any) -> bool:
    is_record = hasattr(shape, "_fields")
    return issubclass(shape, Iterable) and not issubclass(shape, str | Mapping) and not is_record


def _fits(value: object, shape: Any) -> bool:
    if shape in (int, float):
        return isinstance(value, int | shape) and not isinstance(value, bool)
    if _is_list(shape):
        return isinstance(value, Iterable) and not isinstance(
            value, str | bytes | bytearray | memoryview | Mapping
        )
    return isinstance(value, shape)


def _described(hint: Any) -> str:
    shape, parts = shape_of(hint), parts_of(hint)
    if shape is tuple and set(parts) == {int}:
        return f"{len(parts)} whole numbers"
    if _is_list(shape):
        return "a list of modules" if bytes in choices_of(parts[0]) else "a list"
    return _WORDS.get(shape, f"an instance of {shape.__name__}")
