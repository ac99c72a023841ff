"""Working back from a comparison to the input that would turn it the other way."""

import math
import operator
from collections.abc import Callable, Iterator

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.verify.instrument.probing.readings import Event, Site

Number = int | float

# By the end of the opcode's name. The longer endings come first.
_RELATIONS: dict[str, Callable[[Number, Number], bool]] = {
    "NotEqual": operator.ne,
    "LessThanEqual": operator.le,
    "GreaterThanEqual": operator.ge,
    "LessThan": operator.lt,
    "GreaterThan": operator.gt,
    "Equal": operator.eq,
}
_ALL_BITS = -1
_USUAL_DIVISOR = 24  # a guess, where a route divides by something that is not a constant


def compared_values(site: Site, watched: tuple[int, int]) -> list[Number]:
    """The left and the right operand, from the bits that a probe reported."""
    is_signed = grammar.form(site.comparison).name.startswith("OpS")
    values: list[Number] = []
    for operand, reported in zip(site.operands, watched, strict=True):
        scalar = types.scalar_of(operand.type)
        is_known = constants.is_scalar(operand)
        bits = operand.bits if is_known else reported
        if scalar.op == op.TypeFloat:
            values.append(constants.to_float(bits, scalar.width if is_known else 32))
        else:
            values.append(constants.to_signed(bits, scalar.width) if is_signed else bits)
    return values


def wanted_values(site: Site, side: int, other: Number) -> Iterator[Number]:
    """Values of one operand for which the site's event happens, given the other operand."""
    name = grammar.form(site.comparison).name
    holds = next(relation for ending, relation in _RELATIONS.items() if name.endswith(ending))
    if isinstance(other, float):
        steps = [max(abs(other), 1) * each for each in (1 / 4, -1 / 4, 2**-12, -(2**-12), 0)]
        candidates = [other + each for each in steps] if math.isfinite(other) else []
    else:
        candidates = [other + 1, other - 1, other, ~other if name.startswith("OpI") else 4 * other + 3]
    for value in candidates:
        left, right = (other, value) if side else (value, other)
        if holds(left, right) == (site.event is Event.TRUE) and (value >= 0 or not name.startswith("OpU")):
            yield value


def corrected(
    site: Site, side: int, route: list[Instruction], value: Number, before: list[Number], after: list[Number]
) -> Number:
    """The next value to try, given the operands before and after `value`. Other inputs share in them."""
    wanted, missed = next(wanted_values(site, side, after[1 - side]), None), after[side]
    if wanted is None or not math.isfinite(missed):
        return value
    if missed != before[side]:
        return value + undo(route, wanted, 0) - undo(route, missed, 0)
    is_swallowed = wanted > missed and any(each.op in effects.INTEGER_DIVISIONS for each in route)
    return (value + 1) * _USUAL_DIVISOR if is_swallowed else value


def undo(route: list[Instruction], wanted: Number, present: Number) -> Number:
    """The value at the end of a route that gives `wanted` at its start, as far as constants tell.

    Bits that play no part stay as they are in `present`, so that an earlier guard still passes.
    """
    value, mask = wanted, _ALL_BITS
    for step, source in zip(route, route[1:], strict=False):
        known = [each for each in step.operands if each is not source and constants.is_scalar(each)]
        if step.op in (op.ConvertFToS, op.ConvertFToU):
            value = value + 0.5
        elif step.op in (op.ConvertSToF, op.ConvertUToF):
            value = round(value)
        elif step.op == op.Bitcast and _is_word(step, op.TypeInt) and _is_word(source, op.TypeFloat):
            value = constants.to_float(int(value) % 2**32, 32)
            value = value if math.isfinite(value) else 0.0
        elif step.op in (op.SNegate, op.FNegate):
            value = -value
        elif len(step.operands) == 2 and known:
            constant, is_first = known[0], step.operand is source
            if constant.type.op == op.TypeFloat:
                value = _undo_float(
                    step.op, value, constants.to_float(constant.bits, constant.type.width), is_first
                )
            elif constant.type.op == op.TypeInt:
                value, mask = _undo_integer(step.op, int(value), mask, constant, is_first)
    return value if isinstance(value, float) else value & mask | int(present) & ~mask


def _is_word(value: Instruction, kind: int) -> bool:
    return value.type.op == kind and value.type.width == 32


def _undo_float(opcode: int, value: float, constant: float, is_first: bool) -> float:
    if not math.isfinite(constant):
        return value
    if opcode == op.FAdd:
        return value - constant
    if opcode == op.FSub:
        return value + constant if is_first else constant - value
    if opcode == op.FMul and constant:
        return value / constant
    return value * constant if opcode == op.FDiv and is_first else value


def _undo_integer(opcode: int, value: int, mask: int, known: Instruction, is_first: bool) -> tuple[int, int]:
    width = known.type.width
    constant = constants.to_signed(known.bits, width)
    if opcode == op.IAdd:
        return value - constant, mask
    if opcode == op.ISub:
        return (value + constant if is_first else constant - value), mask
    if opcode == op.BitwiseXor:
        return value ^ constant, mask
    if opcode == op.BitwiseAnd:
        return value, mask & constant
    if opcode == op.IMul and constant:
        is_inexact = value % constant and constant % 2 and abs(constant) > abs(value) // 256 > 0
        return (value * pow(constant, -1, 1 << width) if is_inexact else -(-value // constant)), mask
    if not is_first:
        return value, mask
    if opcode in (op.UDiv, op.SDiv):
        return value * constant, _ALL_BITS
    if opcode in (op.ShiftRightLogical, op.ShiftRightArithmetic):
        return value << constant % width, mask << constant % width
    return (
        (value >> constant % width, mask >> constant % width)
        if opcode == op.ShiftLeftLogical
        else (value, mask)
    )
