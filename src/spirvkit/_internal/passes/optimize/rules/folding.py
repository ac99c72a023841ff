"""Operations on constants."""

from __future__ import annotations

import math

from spirvkit._internal.analysis import evaluation
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.optimize.rules.rewriter import Rewriter
from spirvkit._internal.spec import effects, enums, op


def fold(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    """The constant that a pure instruction on scalars and vectors gives, if that is known."""
    for operand in instruction.operands:
        if not effects.is_constant(operand.op):
            return None
    known: list[list[int]] = []
    for operand in instruction.operands:
        lanes = constants.lane_bits(operand)
        if lanes is None:
            return None
        known.append(lanes)
    result_type = instruction.type
    scalar = types.scalar_of(result_type)
    if not (known and types.is_scalar(scalar) and rewriter.allows_constants(scalar)):
        return None
    if instruction.op == op.Bitcast:
        bits = _regrouped(known[0], types.scalar_of(instruction.operand.type).width, scalar.width)
    elif _converts_its_own_way(instruction) or (
        scalar.op == op.TypeFloat and not rewriter.rounds_to_nearest(instruction)
    ):
        return None
    elif instruction.op == op.Any or instruction.op == op.All:
        bits = [max(known[0]) if instruction.op == op.Any else min(known[0])]
    else:
        computed = (
            _by_lane(instruction, known)
            if effects.is_lanewise(instruction.op)
            else _geometric(instruction, known)
        )
        bits = [each for each in computed if each is not None]
    is_complete = len(bits) == types.lanes(result_type)
    return constants.from_lanes(rewriter.module, result_type, bits) if is_complete else None


def _converts_its_own_way(instruction: Instruction) -> bool:
    return instruction.has(enums.Decoration.SaturatedConversion) or instruction.has(
        enums.Decoration.FPRoundingMode
    )


def _by_lane(instruction: Instruction, known: list[list[int]]) -> list[int | None]:
    scalar = types.scalar_of(instruction.type)
    operand_types = [types.scalar_of(operand.type) for operand in instruction.operands]
    return [
        evaluation.evaluate(instruction.op, scalar, operand_types, [each[lane % len(each)] for each in known])
        for lane in range(types.lanes(instruction.type))
    ]


def _regrouped(lanes: list[int], old_width: int, new_width: int) -> list[int]:
    whole = 0
    for lane in reversed(lanes):
        whole = whole << old_width | lane
    return [whole >> shift & ((1 << new_width) - 1) for shift in range(0, old_width * len(lanes), new_width)]


def _geometric(instruction: Instruction, known: list[list[int]]) -> list[int | None]:
    scalar = types.scalar_of(instruction.type)
    if scalar is not types.scalar_of(instruction.operands[0].type) or scalar.op != op.TypeFloat:
        return []
    vectors: list[list[float]] = []
    for lanes in known:
        values = [evaluation.ordinary_float(scalar, lane) for lane in lanes]
        # Squares must not leave the range of the type, as they might on the device.
        vectors.append(
            [each for each in values if each is not None and (each == 0 or 0.01 < abs(each) < 100)]
        )
        if len(vectors[-1]) < len(lanes):
            return []
    return [evaluation.rounded(scalar, each) for each in _geometric_values(instruction.op, vectors)]


def _geometric_values(opcode: int, vectors: list[list[float]]) -> list[float]:
    first, last = vectors[0], vectors[-1]
    length = math.sqrt(_dot(first, first))
    if opcode == op.Dot:
        return [_dot(first, last)]
    if opcode == op.GlslLength:
        return [length]
    if opcode == op.GlslNormalize and length > 0:
        return [each / length for each in first]
    if opcode == op.GlslCross:
        return [first[at - 2] * last[at - 1] - first[at - 1] * last[at - 2] for at in range(3)]
    return []


def _dot(left: list[float], right: list[float]) -> float:
    products = [each * right[at] for at, each in enumerate(left)]
    return math.fsum(products) if any(products) else sum(products, -0.0)  # `fsum` loses the sign of zero
