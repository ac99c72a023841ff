"""The operands for which an operation has no defined result."""

from collections.abc import Callable

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import effects, op

# Emits, for an instruction's result or for each lane of it, whether it is defined.
Domain = Callable[[Builder, Instruction], Instruction]


def _compare(builder: Builder, opcode: int, value: Instruction, limit: float) -> Instruction:
    return builder.compare(opcode, value, constants.number(builder.module, value.type, limit))


def _argument_is(opcode: int, limit: float) -> Domain:
    return lambda builder, call: _compare(builder, opcode, call.operand, limit)


def _is_at_most_one(builder: Builder, call: Instruction) -> Instruction:
    return _compare(builder, op.FOrdLessThanEqual, builder.emit(op.GlslFAbs, call.type, [call.operand]), 1)


def _has_divisor(builder: Builder, division: Instruction) -> Instruction:
    _, divisor = division.operands
    is_float = division.op in (op.FRem, op.FMod)
    return _compare(builder, op.FOrdNotEqual if is_float else op.INotEqual, divisor, 0)


def _shifts_within_width(builder: Builder, shift: Instruction) -> Instruction:
    _, count = shift.operands
    return _compare(builder, op.ULessThan, count, types.scalar_of(shift.type).width)


def _field_fits(builder: Builder, access: Instruction) -> Instruction:
    offset, count = map(builder.unsigned, access.operands[-2:])
    end = builder.binary(op.IAdd, offset, count)  # which may wrap around
    largest = builder.emit(op.GlslUMax, end.type, [end, builder.emit(op.GlslUMax, end.type, [offset, count])])
    return _compare(builder, op.ULessThanEqual, largest, types.scalar_of(access.type).width)


def _fits_integer(builder: Builder, conversion: Instruction) -> Instruction:
    count = 2.0 ** types.scalar_of(conversion.type).width
    low, high = (-count / 2, count / 2) if conversion.op == op.ConvertFToS else (-1, count)
    above = op.FOrdGreaterThanEqual if conversion.op == op.ConvertFToS else op.FOrdGreaterThan
    return builder.binary(
        op.LogicalAnd,
        _compare(builder, above, conversion.operand, low),
        _compare(builder, op.FOrdLessThan, conversion.operand, high),
    )


def _has_real_power(builder: Builder, power: Instruction) -> Instruction:
    base, exponent = power.operands
    is_zero = _compare(builder, op.FOrdEqual, base, 0)
    of_zero = builder.binary(op.LogicalAnd, is_zero, _compare(builder, op.FOrdGreaterThan, exponent, 0))
    return builder.binary(op.LogicalOr, _compare(builder, op.FOrdGreaterThan, base, 0), of_zero)


def _has_no_nan(builder: Builder, call: Instruction) -> Instruction:
    first, *others = (builder.compare(op.FOrdEqual, each, each) for each in call.operands)
    for other in others:
        first = builder.binary(op.LogicalAnd, first, other)
    return first


def _ordered_bounds(opcode: int) -> Domain:
    def domain(builder: Builder, clamp: Instruction) -> Instruction:
        _, low, high = clamp.operands
        return builder.compare(opcode, low, high)

    return domain


def _has_float_bounds(builder: Builder, clamp: Instruction) -> Instruction:
    ordered = _ordered_bounds(op.FOrdLessThanEqual)(builder, clamp)
    return builder.binary(op.LogicalAnd, ordered, _has_no_nan(builder, clamp))


def _has_ordered_edges(builder: Builder, step: Instruction) -> Instruction:
    low, high, _ = step.operands
    return builder.compare(op.FOrdLessThan, low, high)


DOMAINS: dict[int, Domain] = {
    **dict.fromkeys((*effects.INTEGER_DIVISIONS, op.FRem, op.FMod), _has_divisor),
    **dict.fromkeys(
        (op.ShiftLeftLogical, op.ShiftRightLogical, op.ShiftRightArithmetic), _shifts_within_width
    ),
    **dict.fromkeys((op.BitFieldInsert, op.BitFieldSExtract, op.BitFieldUExtract), _field_fits),
    **dict.fromkeys((op.ConvertFToS, op.ConvertFToU), _fits_integer),
    **dict.fromkeys((op.GlslLog, op.GlslLog2, op.GlslInverseSqrt), _argument_is(op.FOrdGreaterThan, 0)),
    **dict.fromkeys((op.GlslAsin, op.GlslAcos), _is_at_most_one),
    **dict.fromkeys((op.GlslFMin, op.GlslFMax), _has_no_nan),
    op.GlslSqrt: _argument_is(op.FOrdGreaterThanEqual, 0),
    op.GlslAcosh: _argument_is(op.FOrdGreaterThanEqual, 1),
    op.GlslPow: _has_real_power,
    op.GlslFClamp: _has_float_bounds,
    op.GlslSClamp: _ordered_bounds(op.SLessThanEqual),
    op.GlslUClamp: _ordered_bounds(op.ULessThanEqual),
    op.GlslSmoothStep: _has_ordered_edges,
}
