"""What an operation gives for constant operands, one lane at a time, as bits.

The answer is None wherever drivers may disagree: for undefined results, and for float arithmetic
that meets a NaN, an infinity or a denormal. Rounding is to nearest, ties to even.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Final

from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import families, op

Number = int | float


def _truncated_quotient(left: int, right: int) -> int:
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _rank(value: Number) -> tuple[Number, float]:
    """Python finds the two zeros equal. For a minimum or a maximum, the negative one is less."""
    return value, math.copysign(1, value)


def _least(left: Number, right: Number) -> Number:
    return min(left, right, key=_rank)


def _greatest(left: Number, right: Number) -> Number:
    return max(left, right, key=_rank)


def _clamp(value: Number, low: Number, high: Number) -> Number | None:
    return _least(_greatest(value, low), high) if _rank(low) <= _rank(high) else None


def _highest_bit(value: int) -> int:
    return (~value if value < 0 else value).bit_length() - 1


def _sign(value: Number) -> int:
    return int(value > 0) - int(value < 0)


def _periodic(function: Callable[[float], float]) -> Callable[[float], float | None]:
    """Vulkan bounds the error only near zero."""
    return lambda angle: function(angle) if abs(angle) <= 3.2 else None


def _keeping_sign(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda value: math.copysign(function(value), value)


_ON_UNSIGNED: Final[dict[int, Callable[..., Number | None]]] = {
    op.IAdd: operator.add,
    op.ISub: operator.sub,
    op.IMul: operator.mul,
    op.UDiv: operator.floordiv,
    op.UMod: operator.mod,
    op.SNegate: operator.neg,
    op.Not: operator.invert,
    op.BitwiseAnd: operator.and_,
    op.BitwiseOr: operator.or_,
    op.BitwiseXor: operator.xor,
    op.ShiftLeftLogical: operator.lshift,
    op.ShiftRightLogical: operator.rshift,
    op.BitCount: int.bit_count,
    op.UConvert: operator.pos,
    op.ConvertUToF: operator.pos,
    op.LogicalAnd: operator.and_,
    op.LogicalOr: operator.or_,
    op.LogicalNot: operator.not_,
    op.LogicalEqual: operator.eq,
    op.LogicalNotEqual: operator.ne,
    op.IEqual: operator.eq,
    op.INotEqual: operator.ne,
    op.ULessThan: operator.lt,
    op.ULessThanEqual: operator.le,
    op.UGreaterThan: operator.gt,
    op.UGreaterThanEqual: operator.ge,
    op.GlslUMin: min,
    op.GlslUMax: max,
    op.GlslUClamp: _clamp,
    op.GlslFindUMsb: _highest_bit,
    op.GlslFindILsb: lambda value: _highest_bit(value & -value),
}
_ON_SIGNED: Final[dict[int, Callable[..., Number | None]]] = {
    op.SDiv: _truncated_quotient,
    # Vulkan leaves the remainders of negative numbers undefined, and drivers do differ.
    op.SRem: lambda left, right: left % right if left >= 0 and right > 0 else None,
    op.SMod: lambda left, right: left % right if left >= 0 and right > 0 else None,
    op.ShiftRightArithmetic: operator.rshift,
    op.SConvert: operator.pos,
    op.ConvertSToF: operator.pos,
    op.SLessThan: operator.lt,
    op.SLessThanEqual: operator.le,
    op.SGreaterThan: operator.gt,
    op.SGreaterThanEqual: operator.ge,
    op.GlslSAbs: abs,
    op.GlslSSign: _sign,
    op.GlslSMin: min,
    op.GlslSMax: max,
    op.GlslSClamp: _clamp,
    op.GlslFindSMsb: _highest_bit,
}
# A double has more than twice the digits of a float, so rounding twice is as good as rounding once.
_ON_FLOATS: Final[dict[int, Callable[..., Number | None]]] = {
    op.FAdd: operator.add,
    op.FSub: operator.sub,
    op.FMul: operator.mul,
    op.VectorTimesScalar: operator.mul,
    op.FDiv: operator.truediv,
    op.FNegate: operator.neg,
    op.FConvert: operator.pos,
    op.ConvertFToS: math.trunc,
    op.ConvertFToU: math.trunc,
    op.GlslFAbs: abs,
    op.GlslFSign: _keeping_sign(_sign),
    op.GlslFloor: _keeping_sign(math.floor),
    op.GlslCeil: _keeping_sign(math.ceil),
    op.GlslTrunc: _keeping_sign(math.trunc),
    op.GlslRoundEven: _keeping_sign(round),
    op.GlslRound: lambda value: None if value % 1 == 0.5 else math.copysign(round(value), value),
    # Just below zero the difference rounds to 1, which some drivers clamp.
    op.GlslFract: lambda value: None if -(2.0**-10) < value < 0 else value % 1.0,
    op.GlslSqrt: math.sqrt,
    op.GlslFMin: _least,
    op.GlslNMin: _least,
    op.GlslFMax: _greatest,
    op.GlslNMax: _greatest,
    op.GlslFClamp: _clamp,
    op.GlslNClamp: _clamp,
    op.GlslStep: lambda edge, value: float(value >= edge),
}
# The C library's last bit of a double depends on the platform, so these are for narrower floats.
_APPROXIMATED: Final[dict[int, Callable[..., Number | None]]] = {
    op.GlslRadians: math.radians,
    op.GlslDegrees: math.degrees,
    op.GlslSin: _periodic(math.sin),
    op.GlslCos: _periodic(math.cos),
    op.GlslTan: lambda angle: math.tan(angle) if abs(angle) < 1.5 else None,
    op.GlslAsin: math.asin,
    op.GlslAcos: math.acos,
    op.GlslAtan: math.atan,
    op.GlslAtan2: lambda y, x: math.atan2(y, x) if y != 0 else None,
    op.GlslSinh: math.sinh,
    op.GlslCosh: math.cosh,
    op.GlslTanh: math.tanh,
    op.GlslPow: lambda base, power: math.pow(base, power) if base > 0 else None,
    op.GlslExp: math.exp,
    op.GlslExp2: math.exp2,
    op.GlslLog: math.log,
    op.GlslLog2: math.log2,
    op.GlslInverseSqrt: lambda value: 1 / math.sqrt(value),
    op.GlslFMix: lambda start, end, share: start * (1 - share) + end * share,
    op.GlslFma: lambda left, right, addend: left * right + addend,
}
# In the order of the opcodes, where an ordered comparison is followed by its unordered twin.
_FLOAT_COMPARISONS: Final[list[Callable[[float, float], bool]]] = [
    operator.eq,
    operator.ne,
    operator.lt,
    operator.gt,
    operator.le,
    operator.ge,
]
_SMALLEST_NORMAL: Final = {16: 2.0**-14, 32: 2.0**-126, 64: 2.0**-1022}


def evaluate(
    opcode: int, result_type: Instruction, operand_types: list[Instruction], bits: list[int]
) -> int | None:
    """One lane of a lane-wise operation. The types are scalars."""
    if opcode == op.Select:
        condition, if_true, if_false = bits
        return if_true if condition else if_false
    try:
        if operand_types[0].op == op.TypeFloat:
            value = _on_floats(opcode, operand_types[0], bits)
        else:
            value = _on_integers(opcode, operand_types, bits)
    except (ArithmeticError, ValueError):
        return None
    if value is None:
        return None
    if result_type.op == op.TypeFloat:
        return rounded(result_type, value)
    number = int(value)
    if result_type.op == op.TypeBool:
        return number
    limit = 1 << result_type.width
    if opcode == op.ConvertFToU and not 0 <= number < limit:
        return None
    if opcode == op.ConvertFToS and not -limit <= 2 * number < limit:
        return None
    return number % limit


def ordinary_float(float_type: Instruction, bits: int) -> float | None:
    """The value of a zero or a normal number."""
    if not constants.is_ieee(float_type):
        return None
    value = constants.to_float(bits, float_type.width)
    return value if value == 0 or _SMALLEST_NORMAL[float_type.width] <= abs(value) < math.inf else None


def rounded(float_type: Instruction, value: Number) -> int | None:
    """The bits of the nearest float, if that is zero or normal."""
    if not constants.is_ieee(float_type) or (float(value) != value and float_type.width < 64):
        return None
    bits = constants.float_bits(float(value), float_type.width)
    return None if ordinary_float(float_type, bits) is None else bits


def _on_integers(opcode: int, operand_types: list[Instruction], bits: list[int]) -> Number | None:
    width = 1 if operand_types[0].op == op.TypeBool else operand_types[0].width
    if opcode in families.SHIFTS and bits[1] >= width:
        return None
    if opcode in _ON_UNSIGNED:
        return _ON_UNSIGNED[opcode](*bits)
    if opcode in _ON_SIGNED:
        signed = [constants.to_signed(each, operand_types[at].width) for at, each in enumerate(bits)]
        overflows = opcode == op.SDiv and signed == [-(1 << width - 1), -1]
        return None if overflows else _ON_SIGNED[opcode](*signed)
    is_on_fields = opcode in families.BIT_FIELDS or opcode == op.BitReverse
    return _on_bit_fields(opcode, width, bits) if is_on_fields else None


def _on_bit_fields(opcode: int, width: int, bits: list[int]) -> int | None:
    base = bits[0]
    if opcode == op.BitReverse:
        return int(format(base, f"0{width}b")[::-1], 2)
    offset, count = bits[-2:]
    if offset + count > width:
        return None
    mask = (1 << count) - 1
    if opcode == op.BitFieldInsert:
        return base & ~(mask << offset) | (bits[1] & mask) << offset
    field = base >> offset & mask
    return constants.to_signed(field, count) if opcode == op.BitFieldSExtract and count > 0 else field


def _on_floats(opcode: int, float_type: Instruction, bits: list[int]) -> Number | None:
    if not constants.is_ieee(float_type) or opcode == op.GlslLdexp:
        return None
    values = [constants.to_float(each, float_type.width) for each in bits]
    if opcode == op.IsNan:
        return math.isnan(values[0])
    if opcode == op.IsInf:
        return math.isinf(values[0])
    if any(0 < abs(value) < _SMALLEST_NORMAL[float_type.width] for value in values):
        return None
    if opcode in families.FLOAT_COMPARISONS:
        comparison, is_unordered = divmod(opcode - op.FOrdEqual, 2)
        left, right = values
        return (
            is_unordered
            if math.isnan(left) or math.isnan(right)
            else _FLOAT_COMPARISONS[comparison](left, right)
        )
    function = _ON_FLOATS.get(opcode) or (_APPROXIMATED.get(opcode) if float_type.width < 64 else None)
    return function(*values) if function is not None and all(math.isfinite(each) for each in values) else None
