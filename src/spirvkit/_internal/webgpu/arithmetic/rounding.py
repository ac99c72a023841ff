"""Round in code where a conversion to halves names a rounding mode. WGSL may round either way.

The float is first rounded to one that a half holds exactly.

    OpDecorate %h FPRoundingMode RTZ     =>     step = the distance between the halves around x
    %h = OpFConvert %half %x                    %h = OpFConvert %half (trunc(x / step) * step)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.rewriting import find, rewrite
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, FPRoundingMode
from spirvkit._internal.webgpu.arithmetic.non_finite import EXPONENT_MASKS
from spirvkit._internal.webgpu.facts import SAFE_CONSTANTS

_LARGEST_HALF: Final = 65504.0
_LEAST_NORMAL_HALF: Final = constants.float_bits(2.0**-14, 32)
_HALF_PRECISION: Final = 10 << 23  # its bits after the point, as a difference between exponent fields
_RECIPROCAL: Final = 254 << 23  # the sum of the fields of a power of two and its reciprocal
# How each mode rounds to a whole number, and whether it stops at the least and at the largest finite half.
_MODES: Final = {
    FPRoundingMode.RTE: (op.GlslRoundEven, False, False),
    FPRoundingMode.RTZ: (op.GlslTrunc, True, True),
    FPRoundingMode.RTP: (op.GlslCeil, True, False),
    FPRoundingMode.RTN: (op.GlslFloor, False, True),
}


@define("webgpu-rounding", "Round in code where a conversion names a rounding mode", spoils=[SAFE_CONSTANTS])
def round_in_code(module: Module, context: Context) -> bool:
    conversions = {
        each
        for each in find(module, frozenset([op.FConvert]))
        if each.has(Decoration.FPRoundingMode) and types.scalar_of(each.operand.type).width == 32
    }
    return rewrite(module, conversions, _round)


def _round(builder: Builder, conversion: Instruction) -> Instruction:
    module, value = builder.module, conversion.operand
    to_whole, has_least, has_largest = _MODES[conversion.decoration_value(Decoration.FPRoundingMode) or 0]
    words = module.vector_type(module.uint_type(), types.lanes(value.type))
    exponent, least, precision, reciprocal = (
        constants.splat(module, words, each)
        for each in (EXPONENT_MASKS[32], _LEAST_NORMAL_HALF, _HALF_PRECISION, _RECIPROCAL)
    )
    field = builder.binary(op.BitwiseAnd, builder.bitcast(value, words), exponent)
    step = builder.binary(op.ISub, builder.binary(op.GlslUMax, field, least), precision)
    scale = builder.bitcast(builder.binary(op.ISub, reciprocal, step), value.type)
    steps = builder.emit(to_whole, value.type, [builder.binary(op.FMul, value, scale)])
    rounded = builder.binary(op.FMul, steps, builder.bitcast(step, value.type))
    if has_least:
        rounded = builder.binary(op.GlslFMax, rounded, constants.number(module, value.type, -_LARGEST_HALF))
    if has_largest:
        rounded = builder.binary(op.GlslFMin, rounded, constants.number(module, value.type, _LARGEST_HALF))
    conversion.operands = [builder.select(builder.compare(op.IEqual, field, exponent), value, rounded)]
    conversion.undecorate(Decoration.FPRoundingMode)
    return conversion
