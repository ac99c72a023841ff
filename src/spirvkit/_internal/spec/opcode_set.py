"""A set of opcodes for loops over all instructions. Python's sets would box and hash each number."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from spirvkit._internal.spec import op

if TYPE_CHECKING:
    from mypy_extensions import i64

_NONE: Final = bytes(op.LIMIT // 8)  # a bit for each


class OpcodeSet:
    def __init__(self) -> None:
        self._has = bytearray(_NONE)

    def add(self, opcode: i64) -> None:
        if not self.has(opcode):  # storing a byte is a slow call
            self._has[opcode >> 3] |= 1 << (opcode & 7)

    def has(self, opcode: i64) -> bool:
        return self._has[opcode >> 3] >> (opcode & 7) & 1 != 0

    def has_any(self, opcodes: tuple[int, ...]) -> bool:
        return any(self.has(each) for each in opcodes)
