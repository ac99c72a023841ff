"""Identities of wrapping integer arithmetic. Constants of commutative operations stand on the right."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.optimize.rules.rewriter import Rewriter, Rule, changed_to
from spirvkit._internal.spec import effects, families, op

_ALL_ONES: Final = -1
# The right operand that leaves the left one as it is.
_NEUTRAL: Final = {
    op.IAdd: 0,
    op.ISub: 0,
    op.IMul: 1,
    op.UDiv: 1,
    op.SDiv: 1,
    op.BitwiseOr: 0,
    op.BitwiseXor: 0,
    op.BitwiseAnd: _ALL_ONES,
    op.ShiftLeftLogical: 0,
    op.ShiftRightLogical: 0,
    op.ShiftRightArithmetic: 0,
}
# The right operand that is also the result.
_ABSORBING: Final = {op.IMul: 0, op.BitwiseAnd: 0, op.BitwiseOr: _ALL_ONES}


def _as_result(instruction: Instruction, value: Instruction) -> Instruction:
    """Operands may differ from the result in signedness."""
    return value if value.type is instruction.type else changed_to(instruction, op.Bitcast, [value])


def _is_splat_of(value: Instruction, number: int | None) -> bool:
    return number is not None and constants.splat_bits(value) == number % (
        1 << types.scalar_of(value.type).width
    )


def _binary(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    opcode = instruction.op
    left, right = instruction.operands
    if not types.is_scalar(types.scalar_of(instruction.type)):
        return None
    if left is right:
        if opcode == op.ISub or opcode == op.BitwiseXor:
            return constants.splat(rewriter.module, instruction.type, 0)
        if opcode == op.BitwiseAnd or opcode == op.BitwiseOr:
            return _as_result(instruction, left)
    if not effects.is_constant(right.op):
        return _cancel(instruction, left, right) if opcode == op.IAdd or opcode == op.ISub else None
    if _is_splat_of(right, _NEUTRAL.get(opcode)):
        return _as_result(instruction, left)
    if _is_splat_of(right, _ABSORBING.get(opcode)):
        return _as_result(instruction, right)
    if opcode == op.UMod and _is_splat_of(right, 1):
        return constants.splat(rewriter.module, instruction.type, 0)
    if opcode == left.op and opcode in families.SHIFTS:
        return _join_shifts(rewriter, instruction, left, right)
    return _join_constants(rewriter, instruction, left, right)


def _join_shifts(
    rewriter: Rewriter, instruction: Instruction, left: Instruction, right: Instruction
) -> Instruction | None:
    """(x >> 2) >> 3 is x >> 5."""
    value, inner = left.operands
    first, second = constants.splat_bits(inner), constants.splat_bits(right)
    width = min(types.scalar_of(instruction.type).width, 1 << types.scalar_of(right.type).width - 1)
    if first is None or second is None or first + second >= width:
        return None
    return changed_to(
        instruction, instruction.op, [value, constants.splat(rewriter.module, right.type, first + second)]
    )


def _cancel(instruction: Instruction, left: Instruction, right: Instruction) -> Instruction | None:
    is_sum = instruction.op == op.IAdd
    if right.op == op.SNegate:
        return changed_to(instruction, op.ISub if is_sum else op.IAdd, [left, right.operand])
    if left.op == (op.ISub if is_sum else op.IAdd):
        first, second = left.operands
        if second is right:
            return _as_result(instruction, first)
        if first is right and not is_sum:
            return _as_result(instruction, second)
    return None


def _join_constants(
    rewriter: Rewriter, instruction: Instruction, left: Instruction, right: Instruction
) -> Instruction | None:
    """(x + 1) + 2 is x + 3."""
    opcode = instruction.op
    is_additive = op.IAdd in (opcode, left.op) or opcode == left.op == op.ISub
    if is_additive and not (opcode in (op.IAdd, op.ISub) and left.op in (op.IAdd, op.ISub)):
        return None
    if not is_additive and not (opcode == left.op and effects.is_commutative(opcode)):
        return None
    value, inner = left.operands
    if constants.lane_bits(inner) is None or constants.lane_bits(right) is None:
        return None
    joining = (op.IAdd if opcode == left.op else op.ISub) if is_additive else opcode
    return changed_to(instruction, left.op, [value, rewriter.emit(joining, instruction.type, [inner, right])])


def _involution(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    inner = instruction.operand
    return _as_result(instruction, inner.operand) if inner.op == instruction.op else None


def _bitcast(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    value = instruction.operand
    if value.type is instruction.type:
        return value
    if value.op == op.Bitcast and not (types.is_pointer(value.type) or types.is_pointer(value.operand.type)):
        return (
            None
            if types.is_pointer(instruction.type)
            else changed_to(instruction, op.Bitcast, [value.operand])
        )
    return None


def _resize(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    """Narrowing undoes widening."""
    widened = instruction.operand
    if (widened.op == op.UConvert or widened.op == op.SConvert) and widened.operand.type is instruction.type:
        narrow, wide = types.scalar_of(instruction.type), types.scalar_of(widened.type)
        if types.is_scalar(narrow) and wide.width > narrow.width and not instruction.decorations:
            return widened.operand
    return None


RULES: Final[dict[int, Rule]] = {
    **dict.fromkeys([*_NEUTRAL, op.UMod], _binary),
    op.SNegate: _involution,
    op.Not: _involution,
    op.Bitcast: _bitcast,
    op.UConvert: _resize,
    op.SConvert: _resize,
}
