"""Booleans, comparisons and selects."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.optimize.rules.rewriter import Rewriter, Rule, changed_to
from spirvkit._internal.spec import families, op

# The other float comparisons have unordered opposites, which WGSL cannot say.
_OPPOSITE_PAIRS: Final = [
    (op.IEqual, op.INotEqual),
    (op.LogicalEqual, op.LogicalNotEqual),
    (op.ULessThan, op.UGreaterThanEqual),
    (op.UGreaterThan, op.ULessThanEqual),
    (op.SLessThan, op.SGreaterThanEqual),
    (op.SGreaterThan, op.SLessThanEqual),
    (op.FOrdEqual, op.FUnordNotEqual),
]
_OPPOSITES: Final = {**dict(_OPPOSITE_PAIRS), **{second: first for first, second in _OPPOSITE_PAIRS}}


def _negation(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    inner = instruction.operand
    if inner.op == op.LogicalNot:
        return inner.operand
    if inner.op in _OPPOSITES and not inner.decorations:
        return changed_to(instruction, _OPPOSITES[inner.op], inner.operands.copy())
    return None


def _connective(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    left, right = instruction.operands
    if left is right:
        return left
    known = constants.splat_bits(right)
    if known is None:
        return None
    return left if known == int(instruction.op == op.LogicalAnd) else right


def _boolean_comparison(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    left, right = instruction.operands
    known = constants.splat_bits(right)
    if known is None:
        return None
    is_same = known == int(instruction.op == op.LogicalEqual)
    return left if is_same else changed_to(instruction, op.LogicalNot, [left])


def _integer_comparison(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    left, right = instruction.operands
    if left is right and instruction.type.op != op.TypeVectorIdEXT:
        holds = instruction.op in (
            op.IEqual,
            op.ULessThanEqual,
            op.UGreaterThanEqual,
            op.SLessThanEqual,
            op.SGreaterThanEqual,
        )
        return constants.splat(rewriter.module, instruction.type, int(holds))
    if left.op == op.Select and constants.is_scalar(right):
        condition, if_true, if_false = left.operands
        if constants.is_scalar(if_true) and constants.is_scalar(if_false):
            outcomes = [
                rewriter.emit(instruction.op, instruction.type, [each, right]) for each in (if_true, if_false)
            ]
            return changed_to(instruction, op.Select, [condition, *outcomes])
    return None


def _select(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    condition, if_true, if_false = instruction.operands
    if if_true is if_false or if_false.op == op.Undef:
        return if_true
    if if_true.op == op.Undef:
        return if_false
    choices = constants.lane_bits(condition)
    if choices is not None:
        if min(choices) == max(choices):
            return if_true if choices[0] else if_false
        lanes = [lane if choice else lane + len(choices) for lane, choice in enumerate(choices)]
        return changed_to(instruction, op.VectorShuffle, [if_true, if_false], tuple(lanes))
    if condition.op == op.LogicalNot:
        return changed_to(instruction, op.Select, [condition.operand, if_false, if_true])
    for nested in (if_true, if_false):
        if nested.op == op.Select:
            inner_condition, when_true, when_false = nested.operands
            if inner_condition is condition:
                arms = [when_true, if_false] if nested is if_true else [if_true, when_false]
                return changed_to(instruction, op.Select, [condition, *arms])
    is_boolean = types.scalar_of(instruction.type).op == op.TypeBool and condition.type is instruction.type
    return _boolean_select(instruction, condition, if_true, if_false) if is_boolean else None


def _boolean_select(
    instruction: Instruction, condition: Instruction, if_true: Instruction, if_false: Instruction
) -> Instruction | None:
    when_true = 1 if if_true is condition else constants.splat_bits(if_true)
    when_false = 0 if if_false is condition else constants.splat_bits(if_false)
    if when_true == 1:
        return changed_to(instruction, op.LogicalOr, [condition, if_false])
    if when_false == 0:
        return changed_to(instruction, op.LogicalAnd, [condition, if_true])
    if when_true == 0 and when_false == 1:
        return changed_to(instruction, op.LogicalNot, [condition])
    return None


RULES: Final[dict[int, Rule]] = {
    op.LogicalNot: _negation,
    op.LogicalAnd: _connective,
    op.LogicalOr: _connective,
    op.LogicalEqual: _boolean_comparison,
    op.LogicalNotEqual: _boolean_comparison,
    op.Select: _select,
    **dict.fromkeys(families.INTEGER_COMPARISONS, _integer_comparison),
}
