"""The names from `typing` that the start of a command needs.

Importing `typing` takes longer than optimizing a small shader does. A process that has not paid for it
gets stand-ins, which do at run time what the originals do. The library always has the originals.

Interpreted modules on the way of `spirvkit opt` import from here. Compiled ones need not: see setup.py.
"""

import sys
from collections import namedtuple

__all__ = [
    "TYPE_CHECKING",
    "Any",
    "ClassVar",
    "Final",
    "NamedTuple",
    "NoReturn",
    "NotRequired",
    "Self",
    "TypedDict",
    "dataclass_transform",
]

TYPE_CHECKING = False

if TYPE_CHECKING or "typing" in sys.modules:
    from typing import (
        Any,
        ClassVar,
        Final,
        NamedTuple,
        NoReturn,
        NotRequired,
        Self,
        TypedDict,
        dataclass_transform,
    )
else:

    class Any:
        def __class_getitem__(cls, _):
            return cls

    ClassVar = Final = NoReturn = NotRequired = Self = Any

    class _TupleMaker(type):
        def __new__(cls, name, bases, body):
            fields = body["__annotations__"]  # as text, by `from __future__ import annotations`
            made = namedtuple(name, fields, defaults=[body[each] for each in fields if each in body])
            for key in body.keys() - fields.keys():
                setattr(made, key, body[key])
            return made

        def __call__(cls, name, fields):
            return namedtuple(name, [field for field, _ in fields])

    NamedTuple = type.__new__(_TupleMaker, "NamedTuple", (), {})

    class TypedDict(dict):
        def __init_subclass__(cls, total=True):
            pass

    def dataclass_transform(**_):
        return lambda cls: cls
