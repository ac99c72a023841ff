"""The bytes of a module as a stream of words."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Final

from spirvkit._internal.base.errors import InvalidModuleError, UnsupportedError
from spirvkit._internal.spec import grammar, strings

if TYPE_CHECKING:
    from mypy_extensions import i64

_LITTLE_MAGIC: Final = grammar.MAGIC.to_bytes(4, "little")
_BIG_MAGIC: Final = grammar.MAGIC.to_bytes(4, "big")
_SINGLES: Final[list[tuple[int, ...]]] = [(each,) for each in range(256)]  # most literals, shared
_FIRST_ROOM: Final = 1024  # bytes


def is_binary(data: bytes) -> bool:
    return data[:4] in (_LITTLE_MAGIC, _BIG_MAGIC)


def unpack(data: bytes) -> tuple[int, ...]:
    """The words of a module in either byte order, header included."""
    return struct.unpack(f"<{len(data) // 4}I", Words(data).data)


class Words:
    """The same, read in place: a tuple would need an object for most of them."""

    def __init__(self, data: bytes) -> None:
        if not is_binary(data):
            raise InvalidModuleError(
                "word 0: not SPIR-V: the magic number is missing" if data else "the file is empty"
            )
        if len(data) % 4:
            raise InvalidModuleError(
                f"{len(data)} bytes is not a whole number of words; is the file cut off?"
            )
        if len(data) < 4 * grammar.HEADER_WORDS:
            raise InvalidModuleError("the header is cut off")
        self.count = len(data) // 4
        self.data = (
            pack(list(struct.unpack(f">{self.count}I", data))) if data.startswith(_BIG_MAGIC) else data
        )
        version = self.at(1)
        if version & 0xFF0000FF or not grammar.V1_0 <= version <= grammar.V1_6:
            raise UnsupportedError(f"word 1: version {version:#x} is not SPIR-V 1.0 to 1.6")

    def at(self, position: i64) -> int:
        start = 4 * position
        word: i64 = self.data[start + 3]
        word = word << 8 | self.data[start + 2]
        word = word << 8 | self.data[start + 1]
        return word << 8 | self.data[start]

    def between(self, start: int, end: int) -> tuple[int, ...]:
        if end == start + 1 and self.at(start) < len(_SINGLES):
            return _SINGLES[self.at(start)]
        return tuple([self.at(position) for position in range(start, end)]) if start < end else ()

    def string_end(self, start: int, end: int) -> int:
        """The position after the string at `start`, which must close before `end`."""
        for position in range(start, end):
            if strings.is_last(self.at(position)):
                return position + 1
        raise InvalidModuleError("a string has no closing zero byte")

    def string(self, start: int, end: int) -> str:
        self.string_end(start, end)
        stop: i64 = 4 * start
        while self.data[stop] != 0:
            stop += 1
        return self.data[4 * start : stop].decode("utf-8", "surrogateescape")


class Stream:
    """Words that are being written, likewise in place."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._size: i64 = 0  # in bytes
        self._room: i64 = 0

    def add(self, word: i64) -> None:
        self._set(self.begin(), word)

    def add_all(self, words: tuple[int, ...]) -> None:
        for word in words:
            self.add(word)

    def add_string(self, text: str) -> None:
        word: i64 = 0
        shift: i64 = 0
        for byte in text.encode("utf-8", "surrogateescape"):
            word |= byte << shift
            shift += 8
            if shift == 32:
                self.add(word)
                word = shift = 0
        self.add(word)

    def begin(self) -> int:
        """Leave room for a word, such as the first of an instruction. `end` takes what this gives."""
        if self._size == self._room:
            self._data += bytes(self._room + _FIRST_ROOM)
            self._room = len(self._data)
        self._size += 4
        return self._size - 4

    def end(self, beginning: i64, opcode: int) -> None:
        count = (self._size - beginning) >> 2
        if count > grammar.MAX_WORDS:
            name = grammar.form(opcode).name
            raise UnsupportedError(f"an {name} would have more than {grammar.MAX_WORDS} words")
        self._set(beginning, count << 16 | opcode)

    def put(self, opcode: int, operands: list[int]) -> None:
        """A whole instruction."""
        beginning = self.begin()
        for word in operands:
            self.add(word)
        self.end(beginning, opcode)

    def append(self, other: Stream) -> None:
        if other._size > 0:
            self._data[self._size : self._size + other._size] = other._data[: other._size]
            self._size += other._size
            self._room = len(self._data)

    def to_bytes(self) -> bytes:
        return bytes(self._data[: self._size])

    def _set(self, start: i64, word: i64) -> None:
        """The bytes are zero so far, as the high ones of most words stay."""
        if word >> 32 != 0:
            raise OverflowError(f"{word} is no word")
        while word != 0:
            self._data[start] = word & 0xFF
            word >>= 8
            start += 1


def pack(words: list[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def instruction_end(words: tuple[int, ...], start: int) -> int:
    """The position after the instruction at `start`."""
    return checked_end(start, words[start], len(words))


def checked_end(start: int, first_word: int, word_count: int) -> int:
    end = start + (first_word >> 16)
    if end == start:
        raise InvalidModuleError("an instruction has a word count of zero")
    if end > word_count:
        raise InvalidModuleError("the last instruction is cut off")
    return end
