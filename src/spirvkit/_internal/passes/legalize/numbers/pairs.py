"""The arithmetic of 64-bit integers, on pairs of words."""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvkit._internal.emit import U32, Code, Value, glsl, select
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op

ONES: Final = 0xFFFFFFFF
_MANTISSA_BITS: Final = 23
_EXPONENT_BIAS: Final = 127


class Pair(NamedTuple):
    low: Value
    high: Value


def split(words: Value, first: int = 0) -> Pair:
    """Two lanes of a vector of words."""
    return Pair(words[first], words[first + 1])


def signs_of(word: Value) -> Value:
    """All ones if the top bit is set, else zero."""
    return word.signed >> 31


def constant(code: Code, number: int) -> Pair:
    return Pair(code.value(number), code.value(number >> 32))


def from_word(word: Value, signed: bool) -> Pair:
    return Pair(word, signs_of(word) if signed else word.like(0))


def pick(condition: Value, if_true: Pair, if_false: Pair) -> Pair:
    return Pair(select(condition, if_true.low, if_false.low), select(condition, if_true.high, if_false.high))


# Comparisons.


def equal(a: Pair, b: Pair) -> Value:
    return (a.low == b.low) & (a.high == b.high)


def less(a: Pair, b: Pair, signed: bool) -> Value:
    by_high = a.high.read_as(signed) < b.high
    return select(a.high == b.high, a.low < b.low, by_high)


def least(a: Pair, b: Pair, signed: bool) -> Pair:
    return pick(less(b, a, signed), b, a)


def greatest(a: Pair, b: Pair, signed: bool) -> Pair:
    return pick(less(a, b, signed), b, a)


def is_zero(a: Pair) -> Value:
    return a.low | a.high == 0


# Arithmetic.


def add(a: Pair, b: Pair) -> Pair:
    low = a.low + b.low
    return Pair(low, a.high + b.high + (low < a.low).to(U32))


def subtract(a: Pair, b: Pair) -> Pair:
    return Pair(a.low - b.low, a.high - b.high - (a.low < b.low).to(U32))


def with_sign(a: Pair, signs: Value) -> Pair:
    """Negated if `signs` is all ones, and as it is if that is zero."""
    return subtract(Pair(a.low ^ signs, a.high ^ signs), Pair(signs, signs))


def magnitude(a: Pair) -> Pair:
    return with_sign(a, signs_of(a.high))


def sign(a: Pair) -> Pair:
    signs = signs_of(a.high)
    return Pair(signs | select(is_zero(a), 0, 1), signs)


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
        signs = signs_of(factor.high)  # a negative factor was taken to be 2^64 larger
        high = subtract(high, Pair(other.low & signs, other.high & signs))
    return high


def _product(a: Value, b: Value, parts_type: Instruction) -> Pair:
    return split(a.code.emit(op.UMulExtended, parts_type, a, b))


# Bits. No word is ever shifted by 32 or more, which would be undefined.


def shift_left(a: Pair, count: Value) -> Pair:
    within = count & 31
    low = a.low << within
    high = a.high << within | a.low >> 1 >> (within ^ 31)
    return pick(count & 32 == 0, Pair(low, high), Pair(low.like(0), low))


def shift_right(a: Pair, count: Value, signed: bool) -> Pair:
    within = count & 31
    high = a.high.read_as(signed) >> within
    low = a.low >> within | a.high << 1 << (within ^ 31)
    return pick(count & 32 == 0, Pair(low, high), from_word(high, signed))


def highest_bit(a: Pair) -> Value:
    """-1 for zero."""
    return select(a.high == 0, glsl.find_msb(a.low), glsl.find_msb(a.high) | 32)


def lowest_bit(a: Pair) -> Value:
    """-1 for zero."""
    return select(a.low == 0, glsl.find_lsb(a.high) | 32, glsl.find_lsb(a.low))


def extract_field(a: Pair, offset: Value, count: Value, signed: bool) -> Pair:
    spare = 64 - count
    field = shift_right(shift_left(a, spare - offset), spare, signed)
    return pick(count == 0, constant(count.code, 0), field)


def insert_field(a: Pair, field: Pair, offset: Value, count: Value) -> Pair:
    mask = shift_left(extract_field(constant(count.code, -1), count.like(0), count, False), offset)
    moved = shift_left(field, offset)
    return Pair(a.low ^ (a.low ^ moved.low) & mask.low, a.high ^ (a.high ^ moved.high) & mask.high)


# Floats.


def to_float(a: Pair, signed: bool, float_type: Instruction) -> Value:
    """Rounded once, as the conversion of a word is. `float_type` has 32 or 64 bits."""
    size = magnitude(a) if signed else a
    if float_type.width == 64:
        low, high = [each.to(float_type) for each in size]
        result = high * 2.0**32 + low
    else:
        # The top 32 bits are converted. The last of them also stands for all below, to break ties.
        dropped = glsl.find_msb(size.high) + 1
        is_exact = (size.high == 0) | (size.low << (32 - dropped & 31) == 0)
        top = shift_right(size, dropped, False).low | select(is_exact, 0, 1)
        scale = (dropped + _EXPONENT_BIAS << _MANTISSA_BITS).bitcast(float_type)
        result = top.to(float_type) * scale
    return select(a.high.signed < 0, -result, result) if signed else result


def from_float(value: Value, signed: bool) -> Pair:
    """Towards zero. Each step is exact. `value` has 32 or 64 bits."""
    size = abs(value) if signed else value
    high = glsl.trunc(size * 2.0**-32)
    result = Pair((size - high * 2.0**32).to(U32), high.to(U32))
    return with_sign(result, select(value < 0, ONES, 0)) if signed else result
