"""Build a vector straight from where its lanes really come from.

Whatever inserts, shuffles, constructs and extracts made it, the result is one constant, construct
or shuffle, or a vector that exists already. No instruction is added, and those between often die.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.optimize.rules.rewriter import Rewriter, changed_to
from spirvkit._internal.spec import effects, grammar, op

_SCALAR: Final = -1
_MAX_STEPS: Final = 16


class Lane:
    """A lane of a vector, or a scalar. `scalar` is any instruction met that holds just this lane."""

    def __init__(self, value: Instruction, index: int) -> None:
        self.value = value
        self.index = index
        self.is_scalar = index == _SCALAR
        self.scalar: Instruction | None = value if index == _SCALAR else None


def step_back(vector: Instruction, index: int) -> Lane | None:
    """Where a shuffle, construct or insert takes a lane from; None if it leaves it undefined."""
    if vector.op == op.CompositeInsert:
        part, base = vector.operands
        return Lane(part, _SCALAR) if vector.lane == index else Lane(base, index)
    if vector.op == op.VectorShuffle:
        index = vector.literals[index]
    if index != grammar.UNDEFINED_LANE:
        for operand in vector.operands:
            if index < types.lanes(operand.type):
                return Lane(operand, index if operand.type.op == op.TypeVector else _SCALAR)
            index -= types.lanes(operand.type)
    return None


def rebuild(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    if not only_moves_lanes(instruction):
        return None
    opcode, operands, literals = instruction.op, instruction.operands, instruction.literals
    for steps in (_MAX_STEPS, 1):  # the furthest origins may be too scattered for one instruction
        lanes = [
            _origin(rewriter, instruction, index, steps) for index in range(types.lanes(instruction.type))
        ]
        rebuilt = _from_origins(rewriter, instruction, lanes)
        if rebuilt is not None:
            is_as_before = rebuilt is instruction and (opcode, operands, literals) == (
                rebuilt.op,
                rebuilt.operands,
                rebuilt.literals,
            )
            return None if is_as_before else rebuilt
    return None


def _origin(rewriter: Rewriter, vector: Instruction, index: int, steps: int) -> Lane | None:
    """Follow a lane back through up to `steps` instructions, and then out of an extract."""
    lane = Lane(vector, index)
    while steps > 0 and not lane.is_scalar and only_moves_lanes(lane.value):
        previous = step_back(lane.value, lane.index)
        if previous is None:
            return None
        lane = previous
        steps -= 1
    value = lane.value
    if value.op == op.Undef:
        return None
    if not lane.is_scalar:
        known = (
            constants.part_of(rewriter.module, value, lane.index) if effects.is_constant(value.op) else None
        )
        return lane if known is None else Lane(known, _SCALAR)
    if value.op == op.CompositeExtract and value.operand.type.op == op.TypeVector:
        lane = Lane(value.operand, value.lane)
        lane.scalar = value
    return lane


def only_moves_lanes(vector: Instruction) -> bool:
    """Whether `step_back` can follow this, which takes vectors whose lengths are known."""
    opcode = vector.op
    if opcode != op.VectorShuffle and opcode != op.CompositeConstruct and opcode != op.CompositeInsert:
        return False
    if vector.type.op != op.TypeVector:  # first, since an array may have any number of parts
        return False
    return not any(operand.type.op == op.TypeVectorIdEXT for operand in vector.operands)


def _from_origins(
    rewriter: Rewriter, instruction: Instruction, lanes: list[Lane | None]
) -> Instruction | None:
    vectors: list[Instruction] = []
    has_constants = has_scalars = False
    is_in_place = True
    for position, lane in enumerate(lanes):
        if lane is None:
            continue
        is_in_place = is_in_place and lane.index == position
        if not lane.is_scalar:
            if lane.value not in vectors:
                vectors.append(lane.value)
        elif effects.is_constant(lane.value.op):
            has_constants = True
        else:
            has_scalars = True

    module = rewriter.module
    if not (vectors or has_scalars):
        if not has_constants:
            return module.undef(instruction.type) if rewriter.allows_constants(instruction.type) else None
        return module.composite(instruction.type, _constant_lanes(lanes))
    if is_in_place and len(vectors) == 1 and vectors[0].type is instruction.type:
        return vectors[0]
    if None in lanes and instruction.op == op.CompositeInsert:
        return None  # the vector is still being filled
    parts = _parts(lanes, False)
    if parts is None and not has_scalars and not has_constants and len(vectors) <= 2:
        return _shuffle(instruction, vectors[0], vectors[-1], lanes)
    if parts is None and instruction.op != op.VectorShuffle:
        parts = _parts(lanes, True)
    return None if parts is None else changed_to(instruction, op.CompositeConstruct, parts)


def _constant_lanes(lanes: list[Lane | None]) -> list[Instruction]:
    filler = next(lane.value for lane in lanes if lane is not None)
    return [filler if lane is None else lane.value for lane in lanes]


def _parts(lanes: list[Lane | None], takes_extracts: bool) -> list[Instruction] | None:
    """The scalars and whole vectors that give these lanes in a construct."""
    parts: list[Instruction] = []
    position = 0
    while position < len(lanes):
        lane = lanes[position]
        if lane is None:
            return None
        if _starts_whole_vector(lanes, position, lane.value):
            parts.append(lane.value)
        elif lane.scalar is not None and (lane.is_scalar or takes_extracts):
            parts.append(lane.scalar)
        else:
            return None
        position += types.lanes(parts[-1].type)
    return parts


def _starts_whole_vector(lanes: list[Lane | None], start: int, vector: Instruction) -> bool:
    count = types.lanes(vector.type)
    for index in range(count):
        lane = lanes[start + index] if start + index < len(lanes) else None
        if lane is None or lane.value is not vector or lane.index != index:
            return False
    return True


def _shuffle(
    instruction: Instruction, first: Instruction, second: Instruction, lanes: list[Lane | None]
) -> Instruction:
    offset = types.lanes(first.type)
    picks = tuple(
        [0 if lane is None else lane.index + (0 if lane.value is first else offset) for lane in lanes]
    )
    return changed_to(instruction, op.VectorShuffle, [first, second], picks)
