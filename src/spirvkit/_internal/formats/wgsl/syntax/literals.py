"""Numbers as the shortest literals that give the same bits in every browser."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Final

from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import ABSTRACT, PRIMARY, UNARY, Expression
from spirvkit._internal.ir import constants

_LARGEST: Final = float.fromhex("0x1.fffffep127")
_SMALLEST_NORMAL: Final = 2.0**-126
_LEAST_I32: Final = 0x80000000
_LEAST_IN_HEX: Final = 0xFFFF


def numeric_type(scalar: str, lanes: int) -> str:
    """The name of a scalar or vector type, given that of the scalar."""
    if lanes == 1:
        return scalar
    return f"vec{lanes}<bool>" if scalar == "bool" else f"vec{lanes}{suffix_of(scalar)}"


def suffix_of(scalar: str) -> str:
    return "h" if scalar == "f16" else scalar[0]


def literal(scalar: str, lanes: list[int]) -> Expression:
    """The scalar or vector with these bits. Floats are finite."""
    first = _scalar(scalar, lanes[0])
    if len(lanes) == 1:
        return first
    type_name = numeric_type(scalar, len(lanes))
    if lanes.count(lanes[0]) == len(lanes):
        return expressions.splat(type_name, first)
    return expressions.vector(type_name, [_scalar(scalar, bits) for bits in lanes])


def _scalar(scalar: str, bits: int) -> Expression:
    """An i32 or an f32 needs no suffix, since that is what a bare number becomes."""
    if scalar == "bool":
        return Expression("true" if bits else "false")
    if scalar == "u32":
        return Expression(f"0x{bits:X}u" if bits >= _LEAST_IN_HEX and bits % 1000 else f"{bits}u")
    if scalar == "i32" and bits == _LEAST_I32:  # the minus is an operator, and 2147483648i is too large
        return Expression("i32(-2147483648)")
    text = str(constants.to_signed(bits, 32)) if scalar == "i32" else _float(bits, int(scalar[1:]))
    level = UNARY if text[0] == "-" else PRIMARY
    return Expression(text + "h", level) if scalar == "f16" else Expression(text, level, ABSTRACT, scalar[0])


@lru_cache(maxsize=1024)  # the search is slow, and shaders share most of their numbers
def _float(bits: int, width: int) -> str:
    value = constants.to_float(bits, width)
    assert math.isfinite(value), "WGSL has no such literal"
    if width == 32 and (abs(value) == _LARGEST or 0 < abs(value) < _SMALLEST_NORMAL):
        mantissa, _, exponent = value.hex().partition("p")  # a short decimal lies out of range
        return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"
    digits = 6 if width == 32 else 3  # with fewer, the same text would come out
    while True:
        rounded = float(format(value, f".{digits}g"))
        is_exact = rounded == value or not value.is_integer() or abs(value) >= 1e10
        if is_exact and constants.float_bits(rounded, width) == bits:
            return repr(rounded).replace("e-0", "e-").replace("e+", "e")
        digits += 1
