"""Names that are WGSL identifiers, differ from each other, and stay close to the source's.

shade(vf3;   =>   shade          target   =>   target_          a second color   =>   color_1
"""

from __future__ import annotations

import re
from typing import Final
from unicodedata import ucd_3_2_0

from spirvkit._internal.formats.wgsl.syntax.reserved import KEYWORDS, PREDECLARED

_TAKEN_IN_CODE: Final = KEYWORDS | PREDECLARED
_LETTERS: Final = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"


def identifier(name: str | None) -> str:
    """The nearest thing to a name that has the form of an identifier; "" if nothing of it is left."""
    if not name:
        return ""
    if not name.isascii():
        name = "".join([each if each.isascii() or _is_letter(each) else " " for each in name])
    if not name.isidentifier():
        name = "_".join(re.findall(r"\w+", name.partition("(")[0] or name))  # glslang appends the signature
    if name.startswith("__") or name == "_":
        name = name.lstrip("_")
    return "_" + name if name[:1].isdigit() else name


def _is_letter(character: str) -> bool:
    """By an old Unicode, so that every browser agrees, and every version of Python."""
    return character.isidentifier() and character.isalpha() and ucd_3_2_0.category(character)[0] == "L"


class Names:
    """The names of one scope. With `is_compact`, they are as short as can be."""

    def __init__(self, is_compact: bool, reserved: frozenset[str] = _TAKEN_IN_CODE) -> None:
        self._is_compact = is_compact
        self._reserved = reserved
        self._outer: Names | None = None
        self._taken: set[str] = set()
        self._taken_inside: set[str] = set()
        self._counts: dict[str, int] = {}

    def of_function(self) -> Names:
        """A scope whose names hide none of this one's, whichever is given first."""
        inner = Names(self._is_compact)
        inner._outer = self
        inner._counts[""] = self._counts.get("", 0)
        return inner

    def of_struct(self) -> Names:
        return Names(self._is_compact, KEYWORDS)

    def give(self, name: str | None, stem: str) -> str:
        """A free name like `name`. What has none is numbered: `stem` and 1, 2, and so on."""
        if self._is_compact:
            return self._numbered("")
        wanted = identifier(name)
        return self.keep(wanted) if wanted else self._numbered(stem)

    def keep(self, wanted: str) -> str:
        """A free name like this identifier, even in compact text."""
        name = wanted + "_" if wanted in self._reserved else wanted
        return self._take(name) if self._is_free(name) else self._numbered(wanted + "_")

    def _numbered(self, stem: str) -> str:
        count = self._counts.get(stem, 0)
        while True:
            count += 1
            name = f"{stem}{count}" if stem else _in_letters(count)
            if self._is_free(name):
                self._counts[stem] = count
                return self._take(name)

    def _is_free(self, name: str) -> bool:
        if name in self._taken or name in self._reserved:
            return False
        return name not in (self._taken_inside if self._outer is None else self._outer._taken)

    def _take(self, name: str) -> str:
        self._taken.add(name)
        if self._outer is not None:
            self._outer._taken_inside.add(name)
        return name


def _in_letters(number: int) -> str:
    """a to Z, then aa, ba, and so on."""
    name = ""
    while number:
        number, letter = divmod(number - 1, len(_LETTERS))
        name += _LETTERS[letter]
    return name
