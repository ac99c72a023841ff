"""Rounding floats in code to those that a half holds, since packing and converting may round either way.

x     =>     step = the distance between the halves around x;  roundEven(x / step) * step
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.emit import glsl
from spirvkit._internal.emit.scalars import U32
from spirvkit._internal.emit.values import Value, select
from spirvkit._internal.ir import constants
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


def rounded_to_halves(value: Value, mode: int) -> Value:
    """Of a scalar or vector of 32-bit floats. What overflows a half is still finite."""
    to_whole, has_least, has_largest = _MODES[mode]
    field = value.bitcast(U32) & _EXPONENT
    step = glsl.max(field, _LEAST_NORMAL_HALF) - _HALF_PRECISION
    steps = (value * (_RECIPROCAL - step).bitcast(value.type)).apply(to_whole)
    rounded = steps * step.bitcast(value.type)
    if has_least:
        rounded = glsl.max(rounded, -_LARGEST_HALF)
    if has_largest:
        rounded = glsl.min(rounded, _LARGEST_HALF)
    return select(field == _EXPONENT, value, rounded)


def with_overflow(value: Value) -> Value:
    """Make infinite the lanes that are beyond the largest half."""
    overflows = abs(value) > _LARGEST_HALF
    infinity = value.bitcast(U32) & 1 << 31 | _EXPONENT
    return select(overflows, infinity.bitcast(value.type), value)
