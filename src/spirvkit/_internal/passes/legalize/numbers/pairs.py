"""The arithmetic of 64-bit integers, on pairs of words. Python's operators emit the instructions."""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op

ONES: Final = 0xFFFFFFFF
_MANTISSA_BITS: Final = 23
_EXPONENT_BIAS: Final = 127


class Word:
    """An unsigned 32-bit value, or a condition."""

    def __init__(self, builder: Builder, value: Instruction) -> None:
        self.builder = builder
        self.value = value

    def like(self, other: Word | int) -> Word:
        return other if isinstance(other, Word) else Word(self.builder, self.builder.module.uint(other))

    def apply(self, opcode: int, *others: Word | int) -> Word:
        operands = [self.value, *[self.like(each).value for each in others]]
        return Word(self.builder, self.builder.emit(opcode, self.value.type, operands))

    def test(self, opcode: int, other: Word | int) -> Word:
        return Word(self.builder, self.builder.compare(opcode, self.value, self.like(other).value))

    def equals(self, other: Word | int) -> Word:
        return self.test(op.IEqual, other)

    def pick(self, if_true: Word | int, if_false: Word | int) -> Word:
        chosen = self.builder.select(self.value, self.like(if_true).value, self.like(if_false).value)
        return Word(self.builder, chosen)

    def signs(self) -> Word:
        """All ones if the top bit is set, else zero."""
        return self.apply(op.ShiftRightArithmetic, 31)

    def _is_condition(self) -> bool:
        return self.value.type.op == op.TypeBool

    def __add__(self, other: Word | int) -> Word:
        return self.apply(op.IAdd, other)

    def __sub__(self, other: Word | int) -> Word:
        return self.apply(op.ISub, other)

    def __mul__(self, other: Word | int) -> Word:
        return self.apply(op.IMul, other)

    def __and__(self, other: Word | int) -> Word:
        return self.apply(op.LogicalAnd if self._is_condition() else op.BitwiseAnd, other)

    def __or__(self, other: Word | int) -> Word:
        return self.apply(op.LogicalOr if self._is_condition() else op.BitwiseOr, other)

    def __invert__(self) -> Word:
        return self.apply(op.LogicalNot if self._is_condition() else op.Not)

    def __xor__(self, other: Word | int) -> Word:
        return self.apply(op.BitwiseXor, other)

    def __lshift__(self, count: Word | int) -> Word:
        return self.apply(op.ShiftLeftLogical, count)

    def __rshift__(self, count: Word | int) -> Word:
        return self.apply(op.ShiftRightLogical, count)

    def __lt__(self, other: Word | int) -> Word:
        return self.test(op.ULessThan, other)


class Pair(NamedTuple):
    low: Word
    high: Word


def split(builder: Builder, words: Instruction, first: int = 0) -> Pair:
    """Two lanes of a vector of words."""
    return Pair(
        Word(builder, builder.extract(words, first)), Word(builder, builder.extract(words, first + 1))
    )


def joined(*words: Word) -> Instruction:
    builder = words[0].builder
    vector = builder.module.vector_type(builder.module.uint_type(), len(words))
    return builder.construct(vector, [each.value for each in words])


def constant(builder: Builder, number: int) -> Pair:
    return Pair(Word(builder, builder.module.uint(number)), Word(builder, builder.module.uint(number >> 32)))


def from_word(word: Word, signed: bool) -> Pair:
    return Pair(word, word.signs() if signed else word.like(0))


def pick(condition: Word, if_true: Pair, if_false: Pair) -> Pair:
    return Pair(condition.pick(if_true.low, if_false.low), condition.pick(if_true.high, if_false.high))


# Comparisons.


def equal(a: Pair, b: Pair) -> Word:
    return a.low.equals(b.low) & a.high.equals(b.high)


def less(a: Pair, b: Pair, signed: bool) -> Word:
    by_high = a.high.test(op.SLessThan if signed else op.ULessThan, b.high)
    return a.high.equals(b.high).pick(a.low < b.low, by_high)


def least(a: Pair, b: Pair, signed: bool) -> Pair:
    return pick(less(b, a, signed), b, a)


def greatest(a: Pair, b: Pair, signed: bool) -> Pair:
    return pick(less(a, b, signed), b, a)


def is_zero(a: Pair) -> Word:
    return (a.low | a.high).equals(0)


# Arithmetic.


def add(a: Pair, b: Pair) -> Pair:
    low = a.low + b.low
    return Pair(low, a.high + b.high + (low < a.low).pick(1, 0))


def subtract(a: Pair, b: Pair) -> Pair:
    return Pair(a.low - b.low, a.high - b.high - (a.low < b.low).pick(1, 0))


def with_sign(a: Pair, signs: Word) -> Pair:
    """Negated if `signs` is all ones, and as it is if that is zero."""
    return subtract(Pair(a.low ^ signs, a.high ^ signs), Pair(signs, signs))


def magnitude(a: Pair) -> Pair:
    return with_sign(a, a.high.signs())


def sign(a: Pair) -> Pair:
    signs = a.high.signs()
    return Pair(signs | is_zero(a).pick(0, 1), signs)


def multiply(a: Pair, b: Pair, parts_type: Instruction) -> Pair:
    """`parts_type` is a struct of two words."""
    lows = _product(a.low, b.low, parts_type)
    return Pair(lows.low, lows.high + a.low * b.high + a.high * b.low)


def multiply_high(a: Pair, b: Pair, signed: bool, parts_type: Instruction) -> Pair:
    """The upper half of the 128-bit product, by long multiplication. None of the sums overflows."""
    first = add(
        _product(a.high, b.low, parts_type), from_word(_product(a.low, b.low, parts_type).high, False)
    )
    second = add(_product(a.low, b.high, parts_type), from_word(first.low, False))
    high = _product(a.high, b.high, parts_type)
    high = add(add(high, from_word(first.high, False)), from_word(second.high, False))
    for factor, other in [(a, b), (b, a)] if signed else []:
        signs = factor.high.signs()  # a negative factor was taken to be 2^64 larger
        high = subtract(high, Pair(other.low & signs, other.high & signs))
    return high


def _product(a: Word, b: Word, parts_type: Instruction) -> Pair:
    return split(a.builder, a.builder.emit(op.UMulExtended, parts_type, [a.value, b.value]))


# Bits. No word is ever shifted by 32 or more, which would be undefined.


def shift_left(a: Pair, count: Word) -> Pair:
    within = count & 31
    low = a.low << within
    high = a.high << within | a.low >> 1 >> (within ^ 31)
    return pick((count & 32).equals(0), Pair(low, high), Pair(low.like(0), low))


def shift_right(a: Pair, count: Word, signed: bool) -> Pair:
    within = count & 31
    high = a.high.apply(op.ShiftRightArithmetic if signed else op.ShiftRightLogical, within)
    low = a.low >> within | a.high << 1 << (within ^ 31)
    return pick((count & 32).equals(0), Pair(low, high), from_word(high, signed))


def highest_bit(a: Pair) -> Word:
    """-1 for zero."""
    return a.high.equals(0).pick(a.low.apply(op.GlslFindUMsb), a.high.apply(op.GlslFindUMsb) | 32)


def lowest_bit(a: Pair) -> Word:
    """-1 for zero."""
    return a.low.equals(0).pick(a.high.apply(op.GlslFindILsb) | 32, a.low.apply(op.GlslFindILsb))


def extract_field(a: Pair, offset: Word, count: Word, signed: bool) -> Pair:
    spare = count.like(64) - count
    field = shift_right(shift_left(a, spare - offset), spare, signed)
    return pick(count.equals(0), constant(count.builder, 0), field)


def insert_field(a: Pair, field: Pair, offset: Word, count: Word) -> Pair:
    mask = shift_left(extract_field(constant(count.builder, -1), count.like(0), count, False), offset)
    moved = shift_left(field, offset)
    return Pair(a.low ^ (a.low ^ moved.low) & mask.low, a.high ^ (a.high ^ moved.high) & mask.high)


# Floats.


def to_float(a: Pair, signed: bool, float_type: Instruction) -> Instruction:
    """Rounded once, as the conversion of a word is. `float_type` has 32 or 64 bits."""
    builder = a.low.builder
    size = magnitude(a) if signed else a
    if float_type.width == 64:
        low, high = [builder.emit(op.ConvertUToF, float_type, [each.value]) for each in size]
        result = builder.binary(op.FAdd, _scaled(builder, high, 32), low)
    else:
        # The top 32 bits are converted. The last of them also stands for all below, to break ties.
        dropped = size.high.apply(op.GlslFindUMsb) + 1
        is_exact = size.high.equals(0) | (size.low << ((dropped.like(32) - dropped) & 31)).equals(0)
        top = shift_right(size, dropped, False).low | is_exact.pick(0, 1)
        scale = builder.bitcast(((dropped + _EXPONENT_BIAS) << _MANTISSA_BITS).value, float_type)
        result = builder.binary(op.FMul, builder.emit(op.ConvertUToF, float_type, [top.value]), scale)
    if not signed:
        return result
    is_negative = a.high.test(op.SLessThan, 0)
    return builder.select(is_negative.value, builder.emit(op.FNegate, float_type, [result]), result)


def from_float(builder: Builder, value: Instruction, signed: bool) -> Pair:
    """Towards zero. Each step is exact. `value` has 32 or 64 bits."""
    module = builder.module
    size = builder.emit(op.GlslFAbs, value.type, [value]) if signed else value
    high = builder.emit(op.GlslTrunc, value.type, [_scaled(builder, size, -32)])
    low = builder.binary(op.FSub, size, _scaled(builder, high, 32))
    result = Pair(
        *[Word(builder, builder.emit(op.ConvertFToU, module.uint_type(), [x])) for x in (low, high)]
    )
    if not signed:
        return result
    is_negative = builder.compare(op.FOrdLessThan, value, constants.number(module, value.type, 0))
    return with_sign(result, Word(builder, is_negative).pick(ONES, 0))


def _scaled(builder: Builder, value: Instruction, exponent: int) -> Instruction:
    return builder.binary(op.FMul, value, constants.number(builder.module, value.type, 2.0**exponent))
