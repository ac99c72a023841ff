"""Identities of float arithmetic that keep every rounding.

Nothing is reassociated or contracted, and NaNs and infinities still spread: `x * 0` stays. Only the
sign of a zero sum and the flushing of a denormal may change, where the module leaves them open.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import evaluation
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.optimize.rules.rewriter import Rewriter, Rule, changed_to
from spirvkit._internal.spec import effects, op


def _equals(value: Instruction, number: float) -> bool:
    bits = constants.splat_bits(value) if effects.is_constant(value.op) else None
    return bits is not None and evaluation.ordinary_float(types.scalar_of(value.type), bits) == number


def _sum(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    if not rewriter.is_lax(instruction):
        return None
    left, right = instruction.operands
    is_sum = instruction.op == op.FAdd
    if _equals(right, 0):
        return left
    if right.op == op.FNegate:
        return changed_to(instruction, op.FSub if is_sum else op.FAdd, [left, right.operand])
    if is_sum and left.op == op.FNegate:
        return changed_to(instruction, op.FSub, [right, left.operand])
    if not is_sum and _equals(left, 0):
        return changed_to(instruction, op.FNegate, [right])
    return None


def _product(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    left, right = instruction.operands
    if instruction.op == op.FMul and instruction.type.op == op.TypeVector:
        for vector, other in ((left, right), (right, left)):
            scalar = _splatted(other)
            if scalar is not None:
                return changed_to(instruction, op.VectorTimesScalar, [vector, scalar])
    if not rewriter.is_lax(instruction):
        return None
    if _equals(right, 1):
        return left
    if _equals(right, -1):
        return changed_to(instruction, op.FNegate, [left])
    if left.op == op.FNegate and right.op == op.FNegate:
        return changed_to(instruction, instruction.op, [left.operand, right.operand])
    if (
        left.op == op.FNegate
        and effects.is_constant(right.op)
        and _is_negatable(rewriter, instruction, right)
    ):
        negated = rewriter.emit(op.FNegate, right.type, [right])
        return changed_to(instruction, instruction.op, [left.operand, negated])
    return None


def _splatted(vector: Instruction) -> Instruction | None:
    """The scalar that a construct puts in every lane."""
    if vector.op != op.CompositeConstruct:
        return None
    first, *others = vector.operands
    return first if others.count(first) == types.lanes(vector.type) - 1 else None


def _is_negatable(rewriter: Rewriter, instruction: Instruction, constant: Instruction) -> bool:
    lanes = constants.lane_bits(constant)
    scalar = types.scalar_of(constant.type)
    return (
        lanes is not None
        and rewriter.rounds_to_nearest(instruction)
        and all(evaluation.ordinary_float(scalar, lane) is not None for lane in lanes)
    )


def _negation(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    inner = instruction.operand
    return inner.operand if inner.op == op.FNegate and rewriter.is_lax(instruction) else None


def _idempotent(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    inner = instruction.operand
    if inner.op == instruction.op:
        return inner
    if instruction.op == op.GlslFAbs and inner.op == op.FNegate:
        return changed_to(instruction, op.GlslFAbs, [inner.operand])
    return None


RULES: Final[dict[int, Rule]] = {
    op.FAdd: _sum,
    op.FSub: _sum,
    op.FMul: _product,
    op.FDiv: _product,
    op.VectorTimesScalar: _product,
    op.FNegate: _negation,
    **dict.fromkeys([op.GlslFAbs, op.GlslFloor, op.GlslCeil, op.GlslTrunc], _idempotent),
}
