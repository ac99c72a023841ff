"""Finding the instruction that says the same as another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from spirvkit._internal.ir.core import Instruction, decoration_set
from spirvkit._internal.spec import effects, op

if TYPE_CHECKING:
    from mypy_extensions import i64

_FEWEST_SLOTS: Final = 32
_WORD: Final = 0xFFFFFFFF


class Twins:
    """A hash table with at most one instruction of each meaning. A dict would need a key made for each."""

    def __init__(self, expected: int) -> None:
        size = _FEWEST_SLOTS
        while size < 2 * expected:
            size *= 2
        self._slots: list[Instruction | None] = [None] * size
        self._count = 0
        self._sought = 0  # the slot at which the last search ended

    def find(self, instruction: Instruction) -> Instruction | None:
        slots = self._slots
        mask: i64 = len(slots) - 1
        at = _hash(instruction) & mask
        found = slots[at]
        while found is not None and not _are_twins(found, instruction):
            at = (at + 1) & mask
            found = slots[at]
        self._sought = at
        return found

    def keep(self, instruction: Instruction) -> None:
        """For the instruction that was last given to `find`. It takes the place of its twin."""
        slots = self._slots
        slots[self._sought] = instruction
        self._count += 1
        if 2 * self._count > len(slots):
            self._slots = [None] * (4 * len(slots))
            for each in slots:
                if each is not None:
                    self.find(each)
                    self._slots[self._sought] = each


def _hash(instruction: Instruction) -> i64:
    """Only the slot depends on addresses, and no result does."""
    found = _mixed(instruction.op, id(instruction.type) >> 4)
    is_ordered = not effects.is_commutative(instruction.op)
    for operand in instruction.operands:
        found = _mixed(found, id(operand) >> 4) if is_ordered else found + _mixed(0, id(operand) >> 4)
    for word in instruction.literals:
        found = _mixed(found, word)
    if _has_telling_decorations(instruction):
        found += hash(decoration_set(instruction.decorations)) & _WORD
    return found


def _mixed(so_far: i64, number: i64) -> i64:
    product = ((so_far ^ number) & _WORD) * 0x61C88647
    return (product ^ product >> 29) & _WORD


def _are_twins(first: Instruction, second: Instruction) -> bool:
    if first.op != second.op or first.type is not second.type or not _have_same_operands(first, second):
        return False
    if first.literals is not second.literals and first.literals != second.literals:
        return False
    if _has_telling_decorations(first) or _has_telling_decorations(second):
        return decoration_set(first.decorations) == decoration_set(second.decorations)
    return True


def _have_same_operands(first: Instruction, second: Instruction) -> bool:
    ours, theirs = first.operands, second.operands
    if len(ours) != len(theirs):
        return False
    for position in range(len(ours)):
        if ours[position] is not theirs[position]:
            return effects.is_commutative(first.op) and ours[0] is theirs[1] and ours[1] is theirs[0]
    return True


def _has_telling_decorations(instruction: Instruction) -> bool:
    """Other types may not be declared twice, however they are decorated."""
    opcode = instruction.op
    return len(instruction.decorations) > 0 and (
        not effects.is_type(opcode)
        or opcode in (op.TypeArray, op.TypeRuntimeArray, op.TypePointer, op.TypeUntypedPointerKHR)
        or opcode == op.TypeNodePayloadArrayAMDX
    )
