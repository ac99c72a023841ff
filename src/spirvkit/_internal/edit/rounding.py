"""Rounding floats in code to those that a half holds, since packing and converting may round either way.

x     =>     step = the distance between the halves around x;  roundEven(x / step) * step
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import FPRoundingMode

_LARGEST_HALF: Final = 65504.0
_EXPONENT: Final = 0xFF << 23
_LEAST_NORMAL_HALF: Final = constants.float_bits(2.0**-14, 32)
_HALF_PRECISION: Final = 10 << 23  # its bits after the point, as a difference between exponent fields
_RECIPROCAL: Final = 254 << 23  # the sum of the fields of a power of two and its reciprocal
# How each mode rounds to a whole number, and whether it stops at the least and at the largest finite half.
_MODES: Final[dict[int, tuple[int, bool, bool]]] = {
    FPRoundingMode.RTE: (op.GlslRoundEven, False, False),
    FPRoundingMode.RTZ: (op.GlslTrunc, True, True),
    FPRoundingMode.RTP: (op.GlslCeil, True, False),
    FPRoundingMode.RTN: (op.GlslFloor, False, True),
}


def rounded_to_halves(builder: Builder, value: Instruction, mode: int) -> Instruction:
    """Of a scalar or vector of 32-bit floats. What overflows a half is still finite."""
    module = builder.module
    to_whole, has_least, has_largest = _MODES[mode]
    words = module.vector_type(module.uint_type(), types.lanes(value.type))
    exponent, least, precision, reciprocal = [
        constants.splat(module, words, each)
        for each in (_EXPONENT, _LEAST_NORMAL_HALF, _HALF_PRECISION, _RECIPROCAL)
    ]
    field = builder.binary(op.BitwiseAnd, builder.bitcast(value, words), exponent)
    step = builder.binary(op.ISub, builder.binary(op.GlslUMax, field, least), precision)
    scale = builder.bitcast(builder.binary(op.ISub, reciprocal, step), value.type)
    steps = builder.emit(to_whole, value.type, [builder.binary(op.FMul, value, scale)])
    rounded = builder.binary(op.FMul, steps, builder.bitcast(step, value.type))
    if has_least:
        rounded = builder.binary(op.GlslFMax, rounded, constants.number(module, value.type, -_LARGEST_HALF))
    if has_largest:
        rounded = builder.binary(op.GlslFMin, rounded, constants.number(module, value.type, _LARGEST_HALF))
    return builder.select(builder.compare(op.IEqual, field, exponent), value, rounded)


def with_overflow(builder: Builder, value: Instruction) -> Instruction:
    """Make infinite the lanes that are beyond the largest half."""
    module = builder.module
    words = module.vector_type(module.uint_type(), types.lanes(value.type))
    size = builder.emit(op.GlslFAbs, value.type, [value])
    overflows = builder.compare(op.FOrdGreaterThan, size, constants.number(module, value.type, _LARGEST_HALF))
    sign = builder.binary(
        op.BitwiseAnd, builder.bitcast(value, words), constants.splat(module, words, 1 << 31)
    )
    infinity = builder.binary(op.BitwiseOr, sign, constants.splat(module, words, _EXPONENT))
    return builder.select(overflows, builder.bitcast(infinity, value.type), value)
