"""A set of opcodes for loops over all instructions. Python's sets would box and hash each number."""

from typing import Final

from spirvkit._internal.spec import op

_NONE: Final = bytes(op.LIMIT)


class OpcodeSet:
    def __init__(self) -> None:
        self._has = bytearray(_NONE)

    def add(self, opcode: int) -> None:
        self._has[opcode] = 1

    def has(self, opcode: int) -> bool:
        return self._has[opcode] != 0

    def has_any(self, opcodes: tuple[int, ...]) -> bool:
        return any(self.has(each) for each in opcodes)
