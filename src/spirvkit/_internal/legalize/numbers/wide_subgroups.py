"""Subgroup operations on 64-bit integers, made of the same operations on words."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.legalize.numbers import pairs
from spirvkit._internal.legalize.numbers.pairs import ONES, Pair, Word
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import GroupOperation

OPCODES: Final = frozenset(
    [
        *(op.GroupNonUniformBroadcast, op.GroupNonUniformBroadcastFirst, op.GroupNonUniformRotateKHR),
        *range(op.GroupNonUniformShuffle, op.GroupNonUniformQuadSwap + 1),
    ]
)
_MINIMA: Final = (op.GroupNonUniformUMin, op.GroupNonUniformSMin)
_MAXIMA: Final = (op.GroupNonUniformUMax, op.GroupNonUniformSMax)
_REDUCTIONS: Final = (GroupOperation.Reduce, GroupOperation.ClusteredReduce)


def on_pair(operation: Instruction, number: Pair) -> Pair | None:
    """None for products, and for scans of minima and maxima: their words cannot be combined apart."""
    builder, opcode = number.low.builder, operation.op
    scope, _, *rest = operation.operands

    def across(other_opcode: int, value: Instruction) -> Instruction:
        return builder.emit(other_opcode, value.type, [scope, value, *rest], operation.literals)

    if opcode == op.GroupNonUniformIMul:
        return None
    if opcode == op.GroupNonUniformIAdd:
        # The halves of the low word are summed apart, which leaves room for their carries.
        sums = across(opcode, pairs.joined(number.low & 0xFFFF, number.high, number.low >> 16))
        middle = Word(builder, builder.extract(sums, 2))
        return pairs.add(pairs.split(builder, sums), Pair(middle << 16, middle >> 16))
    if opcode not in _MINIMA and opcode not in _MAXIMA:
        return pairs.split(builder, across(opcode, pairs.joined(*number)))
    if operation.literals[0] not in _REDUCTIONS:
        return None
    # Only the invocations with the winning high word compete for the low one.
    is_signed = opcode in (op.GroupNonUniformSMin, op.GroupNonUniformSMax)
    own_high = builder.bitcast(number.high.value, builder.module.int_type(signed=is_signed))
    high = Word(builder, builder.bitcast(across(opcode, own_high), number.high.value.type))
    candidate = number.high.equals(high).pick(number.low, ONES if opcode in _MINIMA else 0)
    low = across(op.GroupNonUniformUMin if opcode in _MINIMA else op.GroupNonUniformUMax, candidate.value)
    return Pair(Word(builder, low), high)
