"""The values of specialization constants: those that the user gives, and the defaults of sizes."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final

from spirvkit.errors import UnsupportedError, UsageError
from spirvkit.ir import constants, types
from spirvkit.ir.core import Instruction
from spirvkit.options import SpecValue
from spirvkit.spec import op

_ON_UNSIGNED: Final[dict[int, Callable[..., int]]] = {
    op.IAdd: operator.add,
    op.ISub: operator.sub,
    op.IMul: operator.mul,
    op.UDiv: lambda left, right: left // right if right else 0,
    op.UMod: lambda left, right: left % right if right else 0,
    op.ShiftLeftLogical: lambda value, count: value << min(count, 64),
    op.ShiftRightLogical: operator.rshift,
    op.BitwiseAnd: operator.and_,
    op.BitwiseOr: operator.or_,
    op.BitwiseXor: operator.xor,
    op.Not: operator.invert,
    op.SNegate: operator.neg,
    op.UConvert: operator.pos,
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
    op.Select: lambda condition, if_true, if_false: if_true if condition else if_false,
}
_ON_SIGNED: Final[dict[int, Callable[..., int]]] = {
    op.SDiv: lambda left, right: int(left / right) if right else 0,
    op.SRem: lambda left, right: left - right * int(left / right) if right else 0,
    op.SMod: lambda left, right: left % right if right else 0,
    op.ShiftRightArithmetic: lambda value, count: value >> max(count, 0),
    op.SConvert: operator.pos,
    op.SLessThan: operator.lt,
    op.SLessThanEqual: operator.le,
    op.SGreaterThan: operator.gt,
    op.SGreaterThanEqual: operator.ge,
}


def spec_number(spec_id: int, value: SpecValue, is_float: bool) -> int | float:
    """A value that the user gave, as a number of the constant's kind. A boolean is 0 or 1."""
    text = {"true": "1", "false": "0"}.get(str(value).lower(), str(value))
    try:
        return float(text) if is_float else int(text, 0)
    except ValueError:
        wanted = "a float" if is_float else "an integer or a boolean"
        raise UsageError(f"specialization constant {spec_id} takes {wanted}, not {value!r}") from None


def default_value(constant: Instruction) -> int:
    """The bits of a scalar, as an unsigned number."""
    values: dict[Instruction, int] = {}
    pending = [constant]
    while pending:
        current = pending[-1]
        inputs = _inputs(current)
        missing = [each for each in inputs if each not in values]
        if missing:
            pending += missing
        else:
            values[current] = _evaluate(current, inputs, [values[each] for each in inputs])
            pending.pop()
    return values[constant]


def _inputs(constant: Instruction) -> list[Instruction]:
    if constant.op != op.SpecConstantOp:
        return []
    opcode, *path = constant.literals
    if opcode != op.CompositeExtract:
        return constant.operands
    part = constant.operand
    for index in path:
        if part.op not in (op.ConstantComposite, op.SpecConstantComposite):
            raise _unknown(constant)
        part = part.operands[index]
    return [part]


def _evaluate(constant: Instruction, inputs: list[Instruction], values: list[int]) -> int:
    if not types.is_scalar(constant.type):
        raise _unknown(constant)
    if constants.is_scalar(constant) or op.SpecConstantTrue <= constant.op <= op.SpecConstant:
        return constant.bits
    opcode = constant.literals[0] if constant.op == op.SpecConstantOp else op.Nop
    if opcode == op.CompositeExtract:
        return values[0]
    if opcode in _ON_SIGNED:
        signed = [
            constants.to_signed(value, each.type.width) for each, value in zip(inputs, values, strict=True)
        ]
        result = int(_ON_SIGNED[opcode](*signed))
    elif opcode in _ON_UNSIGNED:
        result = int(_ON_UNSIGNED[opcode](*values))
    else:
        raise _unknown(constant)
    return result if constant.type.op == op.TypeBool else result % (1 << constant.type.width)


def _unknown(constant: Instruction) -> UnsupportedError:
    return UnsupportedError(f"{constant!r}: cannot compute the default of this size")
