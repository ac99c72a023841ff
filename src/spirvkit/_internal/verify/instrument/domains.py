"""The operands for which an operation has no defined result."""

from collections.abc import Callable

from spirvkit._internal.emit import glsl
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.scalars import F32, U32
from spirvkit._internal.emit.values import Value
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import effects, op


def has_domain(operation: Instruction) -> bool:
    """The parts of a cooperative matrix cannot be tested one by one."""
    return operation.op in DOMAINS and types.scalar_of(operation.type).op in (op.TypeInt, op.TypeFloat)


def emit_is_defined(builder: Builder, operation: Instruction) -> Instruction:
    """For its result, or for each lane of that. The operation `has_domain`."""
    width = types.scalar_of(operation.type).width
    return DOMAINS[operation.op](width, *Code(builder).values(operation.operands)).instruction


def _field_fits(width: int, *operands: Value) -> Value:
    offset, count = (each.unsigned.to(U32) for each in operands[-2:])
    return glsl.max(offset + count, glsl.max(offset, count)) <= width  # The sum may wrap around.


def _is_number(value: Value) -> Value:
    return value.test(op.FOrdEqual, value)


_LARGEST_EXPONENTS = {16: 16, 32: 128, 64: 1024}
_SHIFTS = (op.ShiftLeftLogical, op.ShiftRightLogical, op.ShiftRightArithmetic)

# Each takes the width of the result, and the operands.
DOMAINS: dict[int, Callable[..., Value]] = {
    **dict.fromkeys((*effects.INTEGER_DIVISIONS, op.FRem, op.FMod), lambda _, __, divisor: divisor != 0),
    **dict.fromkeys(_SHIFTS, lambda width, _, count: count.unsigned < width),
    **dict.fromkeys((op.BitFieldInsert, op.BitFieldSExtract, op.BitFieldUExtract), _field_fits),
    **dict.fromkeys((op.GlslLog, op.GlslLog2, op.GlslInverseSqrt), lambda _, x: x > 0),
    **dict.fromkeys((op.GlslAsin, op.GlslAcos), lambda _, x: abs(x) <= 1),
    **dict.fromkeys((op.GlslFMin, op.GlslFMax), lambda _, x, y: _is_number(x) & _is_number(y)),
    op.ConvertFToS: lambda width, x: (x >= -(2.0 ** (width - 1))) & (x < 2.0 ** (width - 1)),
    op.ConvertFToU: lambda width, x: (x > -1) & (x < 2.0**width),
    op.GlslLdexp: lambda width, _, exponent: exponent.signed.to(F32) <= _LARGEST_EXPONENTS[width],
    op.GlslSqrt: lambda _, x: x >= 0,
    op.GlslAcosh: lambda _, x: x >= 1,
    op.GlslPow: lambda _, base, exponent: (base > 0) | ((base == 0) & (exponent > 0)),
    op.GlslFClamp: lambda _, x, low, high: (low <= high) & _is_number(x),
    op.GlslSClamp: lambda _, __, low, high: low.signed <= high,
    op.GlslUClamp: lambda _, __, low, high: low.unsigned <= high,
    op.GlslSmoothStep: lambda _, low, high, __: low < high,
}
