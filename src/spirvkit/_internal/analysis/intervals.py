"""Arithmetic on sets of unsigned integers. Each result holds at least all that the operation can give."""

from __future__ import annotations

from spirvkit._internal.spec import families, op


class Range:
    """The numbers from `low` to `high` in which only bits of `possible` are set."""

    def __init__(self, width: int, low: int, high: int, possible: int = -1) -> None:
        self.width = width
        self.possible = possible & ((1 << high.bit_length()) - 1)
        self.high = min(high, self.possible)
        self.low = min(low, self.high)  # an empty set belongs to code that never runs

    def is_exact(self) -> bool:
        return self.low == self.high

    def may_be_negative(self) -> bool:
        return self.high >> self.width - 1 != 0

    def joined(self, other: Range) -> Range:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Range(self.width, low, high, self.possible | other.possible)

    def within(self, other: Range) -> Range:
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Range(self.width, low, high, self.possible & other.possible)


def anything(width: int) -> Range:
    return Range(width, 0, (1 << width) - 1)


def exactly(width: int, value: int) -> Range:
    return Range(width, value, value, value)


def of_operation(opcode: int, width: int, operands: list[Range]) -> Range:
    """`width` is the result's. A select is given without its condition."""
    found: Range | None = None
    if len(operands) == 1:
        found = _of_unary(opcode, width, operands[0])
    elif len(operands) == 2:
        found = _of_binary(opcode, width, operands[0], operands[1])
    elif opcode == op.BitFieldUExtract and operands[1].high + operands[2].high <= width:
        found = Range(width, 0, (1 << operands[2].high) - 1)
    elif (opcode == op.GlslUClamp and operands[1].high <= operands[2].low) or (
        opcode == op.GlslSClamp and operands[1].high <= operands[2].low and not operands[2].may_be_negative()
    ):
        found = Range(width, operands[1].low, operands[2].high)
    return anything(width) if found is None else found


def _wrapped(width: int, low: int, high: int, possible: int) -> Range:
    """Wrapping spoils the bounds, but not the zeros at the low end."""
    fits = low >= 0 and high >> width == 0
    return Range(width, low, high, possible) if fits else Range(width, 0, (1 << width) - 1, possible)


def _lowest_bit(bits: int) -> int:
    return bits & -bits


def _of_unary(opcode: int, width: int, value: Range) -> Range | None:
    if opcode == op.UConvert or (opcode == op.SConvert and not value.may_be_negative()):
        return _wrapped(width, value.low, value.high, value.possible)
    if opcode == op.CopyObject or (opcode == op.Bitcast and value.width == width):
        return value
    if opcode == op.BitCount:
        return _wrapped(width, 0, value.possible.bit_count(), -1)
    return None


def _of_binary(opcode: int, width: int, left: Range, right: Range) -> Range | None:
    either = left.possible | right.possible
    if opcode == op.IAdd:
        possible = either if left.possible & right.possible == 0 else -_lowest_bit(either)
        return _wrapped(width, left.low + right.low, left.high + right.high, possible)
    if opcode == op.ISub:
        return _wrapped(width, left.low - right.high, left.high - right.low, -_lowest_bit(either))
    if opcode == op.IMul:
        is_shift = right.is_exact() and right.low == _lowest_bit(right.low)
        zeros = -_lowest_bit(left.possible) * _lowest_bit(right.possible)
        possible = left.possible * right.low if is_shift else zeros
        return _wrapped(width, left.low * right.low, left.high * right.high, possible)
    if opcode == op.BitwiseAnd:
        return Range(width, 0, min(left.high, right.high), left.possible & right.possible)
    if opcode == op.BitwiseOr or opcode == op.BitwiseXor:
        low = max(left.low, right.low) if opcode == op.BitwiseOr else 0
        return Range(width, low, min(either, left.high + right.high), either)
    if opcode == op.Select:
        return left.joined(right)
    if opcode in families.SHIFTS:
        return _of_shift(opcode, width, left, right) if right.high < width else None
    is_unsigned = not (left.may_be_negative() or right.may_be_negative())
    if opcode == op.GlslUMin or (opcode == op.GlslSMin and is_unsigned):
        return Range(width, min(left.low, right.low), min(left.high, right.high), either)
    if opcode == op.GlslUMax or (opcode == op.GlslSMax and is_unsigned):
        return Range(width, max(left.low, right.low), max(left.high, right.high), either)
    if right.low == 0:  # drivers give all kinds of things for a division by zero
        return None
    if opcode == op.UDiv or (opcode == op.SDiv and is_unsigned):
        return Range(width, left.low // right.high, left.high // right.low)
    if opcode == op.UMod or ((opcode == op.SMod or opcode == op.SRem) and is_unsigned):
        return Range(width, 0, min(left.high, right.high - 1), -_lowest_bit(either))
    return None


def _of_shift(opcode: int, width: int, value: Range, by: Range) -> Range | None:
    if opcode == op.ShiftLeftLogical:
        possible = value.possible << by.low if by.is_exact() else -_lowest_bit(value.possible) << by.low
        return _wrapped(width, value.low << by.low, value.high << by.high, possible)
    if opcode == op.ShiftRightArithmetic and value.may_be_negative():
        return None
    possible = value.possible >> by.low if by.is_exact() else -1
    return Range(width, value.low >> by.high, value.high >> by.low, possible)
