"""Literal strings: UTF-8, four bytes to a word from the low end, closed by a zero byte."""

import struct

from spirvkit._internal.base.errors import InvalidModuleError


def encode(text: str) -> tuple[int, ...]:
    data = text.encode("utf-8", "surrogateescape")
    data += bytes(4 - len(data) % 4)
    return struct.unpack(f"<{len(data) // 4}I", data)


def decode(words: tuple[int, ...]) -> str:
    """The string that starts at the first word."""
    data = struct.pack(f"<{len(words)}I", *words)
    return data.partition(b"\0")[0].decode("utf-8", "surrogateescape")


def is_last(word: int) -> bool:
    return word < 0x1000000


def skip(words: tuple[int, ...], start: int, end: int) -> int:
    """The position after the string at `start`, which must close before `end`."""
    for position in range(start, end):
        if is_last(words[position]):
            return position + 1
    raise InvalidModuleError("a string has no closing zero byte")
