"""Subgroup operations on 64-bit integers, made of the same operations on words."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.emit import I32, U32, Value, select, vector
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.legalize.numbers import pairs
from spirvkit._internal.passes.legalize.numbers.pairs import ONES, Pair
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
_SCANS: Final = (GroupOperation.InclusiveScan, GroupOperation.ExclusiveScan)
_SIGNED: Final = (op.GroupNonUniformSMin, op.GroupNonUniformSMax)


def on_pair(operation: Instruction, number: Pair) -> Pair | None:
    """None for products, whose words cannot be combined apart, and for partitioned minima and maxima."""
    code, opcode = number.low.code, operation.op
    scope, _, *rest = operation.operands

    def across(other_opcode: int, value: Value) -> Value:
        return code.emit(other_opcode, value.type, scope, value, *rest, literals=operation.literals)

    if opcode == op.GroupNonUniformIMul:
        return None
    if opcode == op.GroupNonUniformIAdd:
        # The halves of the low word are summed apart, which leaves room for their carries.
        sums = across(opcode, vector(number.low & 0xFFFF, number.high, number.low >> 16))
        middle = sums[2]
        return pairs.add(pairs.split(sums), Pair(middle << 16, middle >> 16))
    if opcode not in _MINIMA and opcode not in _MAXIMA:
        return pairs.split(across(opcode, vector(*number)))
    if operation.literals[0] in _SCANS:
        return _scan_of_extremes(operation, number)
    if operation.literals[0] not in _REDUCTIONS:
        return None
    # Only the invocations with the winning high word compete for the low one.
    high = across(opcode, number.high.bitcast(I32 if opcode in _SIGNED else U32)).bitcast(U32)
    candidate = select(number.high == high, number.low, ONES if opcode in _MINIMA else 0)
    low = across(op.GroupNonUniformUMin if opcode in _MINIMA else op.GroupNonUniformUMax, candidate)
    return Pair(low, high)


def _scan_of_extremes(scan: Instruction, number: Pair) -> Pair:
    """As an unsigned minimum: of the high word, and then of each half of the low one.

    A half competes only within the run of invocations since the bits above it last fell. So its key starts
    with the number of that run, inverted, which makes the latest run win.
    """

    def across(opcode: int, word: Value, kind: int) -> Value:
        return word.code.emit(opcode, U32, scan.operands[0], word, literals=(kind,))

    low_flips = ONES if scan.op in _MAXIMA else 0
    high_flips = low_flips ^ (1 << 31 if scan.op in _SIGNED else 0)
    own = Pair(number.low ^ low_flips, number.high ^ high_flips)
    key = own.high
    high = before = across(op.GroupNonUniformUMin, key, GroupOperation.ExclusiveScan)
    is_out = before < key
    halves: list[Value] = []
    for half in (own.low >> 16, own.low & 0xFFFF):
        run = across(op.GroupNonUniformIAdd, (key < before).to(U32), GroupOperation.InclusiveScan)
        key = ~run << 16 | select(is_out, 0xFFFF, half)
        before = across(op.GroupNonUniformUMin, key, GroupOperation.ExclusiveScan)
        is_out |= before < key
        halves.append(before & 0xFFFF)
    least = Pair(halves[0] << 16 | halves[1], high)
    if scan.literals[0] == GroupOperation.InclusiveScan:
        least = pairs.least(least, own, False)
    return Pair(least.low ^ low_flips, least.high ^ high_flips)
