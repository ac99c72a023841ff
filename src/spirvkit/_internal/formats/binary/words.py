"""The bytes of a module as a stream of words."""

import struct
from typing import Final

from spirvkit._internal.base.errors import InvalidModuleError, UnsupportedError
from spirvkit._internal.spec import grammar

_BYTE_ORDERS: Final = {grammar.MAGIC.to_bytes(4, "little"): "<", grammar.MAGIC.to_bytes(4, "big"): ">"}


def is_binary(data: bytes) -> bool:
    return data[:4] in _BYTE_ORDERS


def unpack(data: bytes) -> tuple[int, ...]:
    """The words of a module in either byte order, header included."""
    if not is_binary(data):
        raise InvalidModuleError(
            "word 0: not SPIR-V: the magic number is missing" if data else "the file is empty"
        )
    if len(data) % 4:
        raise InvalidModuleError(f"{len(data)} bytes is not a whole number of words; is the file cut off?")
    if len(data) < 4 * grammar.HEADER_WORDS:
        raise InvalidModuleError("the header is cut off")
    words: tuple[int, ...] = struct.unpack(f"{_BYTE_ORDERS[data[:4]]}{len(data) // 4}I", data)
    version = words[1]
    if version & 0xFF0000FF or not grammar.V1_0 <= version <= grammar.V1_6:
        raise UnsupportedError(f"word 1: version {version:#x} is not SPIR-V 1.0 to 1.6")
    return words


def pack(words: list[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def instruction_end(words: tuple[int, ...], start: int) -> int:
    """The position after the instruction at `start`."""
    end = start + (words[start] >> 16)
    if end == start:
        raise InvalidModuleError("an instruction has a word count of zero")
    if end > len(words):
        raise InvalidModuleError("the last instruction is cut off")
    return end
