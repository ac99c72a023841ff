"""Taking composites apart and putting them together. `lanes` has the rules for building vectors."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.optimize.rules import lanes
from spirvkit._internal.passes.optimize.rules.rewriter import Rewriter, Rule, changed_to
from spirvkit._internal.spec import effects, op

_MAX_INSERTS_SKIPPED: Final = 32
_MAX_PARTS_COPIED: Final = 16  # each insert into a constant makes a new one


def _extract(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    source = instruction.operand
    path = instruction.literals
    skipped = 0
    while path and skipped < _MAX_INSERTS_SKIPPED:
        opcode = source.op
        if opcode == op.CompositeInsert:
            part, base = source.operands
            place = source.literals
            if path[: len(place)] == place:
                source, path = part, path[len(place) :]
            elif place[: len(path)] == path:
                break
            else:
                source = base
                skipped += 1
        elif opcode == op.CompositeExtract:
            source, path = source.operand, source.literals + path
        elif opcode == op.CopyLogical and types.type_at(source.operand.type, path) is instruction.type:
            source = source.operand
        elif lanes.only_moves_lanes(source):
            lane = lanes.step_back(source, path[0])
            if lane is None:
                return rewriter.module.undef(instruction.type)
            source, path = lane.value, () if lane.is_scalar else (lane.index,)
        elif opcode == op.CompositeConstruct and len(source.operands) == types.part_count(source.type):
            source, path = source.operands[path[0]], path[1:]
        else:
            known = (
                constants.part_of(rewriter.module, source, path[0])
                if _has_values(rewriter, instruction)
                else None
            )
            if known is None:
                break
            source, path = known, path[1:]
    if not path:
        return source
    return (
        None
        if source is instruction.operand or skipped == _MAX_INSERTS_SKIPPED
        else changed_to(instruction, op.CompositeExtract, [source], path)
    )


def _has_values(rewriter: Rewriter, instruction: Instruction) -> bool:
    """Whether a constant or an `OpUndef` may stand for this instruction."""
    return rewriter.allows_constants(instruction.type) and not types.is_pointer(instruction.type)


def _insert(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    part, base = instruction.operands
    path = instruction.literals
    if part.op == op.Undef or (
        part.op == op.CompositeExtract and part.operand is base and part.literals == path
    ):
        return base
    if base.op == op.CompositeInsert and base.literals[: len(path)] == path:
        _, earlier_base = base.operands
        return changed_to(instruction, op.CompositeInsert, [part, earlier_base], path)
    if instruction.type.op == op.TypeVector:
        return lanes.rebuild(rewriter, instruction)
    count = types.part_count(instruction.type)
    if not 0 < count <= _MAX_PARTS_COPIED or not (
        base.op == op.CompositeConstruct or effects.is_constant(base.op)
    ):
        return None
    parts = [
        rewriter.emit(op.CompositeExtract, types.part_type(base.type, at), [base], (at,))
        for at in range(count)
    ]
    old = parts[path[0]]
    parts[path[0]] = rewriter.emit(op.CompositeInsert, old.type, [part, old], path[1:]) if path[1:] else part
    return changed_to(instruction, op.CompositeConstruct, parts)


def _construct(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    parts = instruction.operands
    if instruction.type.op == op.TypeVector:
        return lanes.rebuild(rewriter, instruction)
    if not parts or len(parts) != types.part_count(instruction.type):
        return None
    if all(effects.is_constant(part.op) for part in parts):
        return rewriter.module.composite(instruction.type, parts.copy())
    first = parts[0]
    if first.op != op.CompositeExtract:
        return None
    whole, prefix = first.operand, first.literals[:-1]
    for index, part in enumerate(parts):
        if part.op != op.CompositeExtract or part.operand is not whole or part.literals != (*prefix, index):
            return None
    if types.type_at(whole.type, prefix) is not instruction.type:
        return None
    return changed_to(instruction, op.CompositeExtract, [whole], prefix) if prefix else whole


def _dynamic_lane(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    vector, *inserted, index = instruction.operands
    lane = constants.index_into(vector.type, index)
    if lane == types.UNKNOWN:
        return None
    opcode = op.CompositeInsert if inserted else op.CompositeExtract
    return changed_to(instruction, opcode, [*inserted, vector], (lane,))


def _copy(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    value = instruction.operand
    if instruction.op == op.CopyObject or value.type is instruction.type:
        return value
    return changed_to(instruction, op.CopyLogical, [value.operand]) if value.op == op.CopyLogical else None


def _transpose(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    inner = instruction.operand
    return inner.operand if inner.op == op.Transpose else None


RULES: Final[dict[int, Rule]] = {
    op.CompositeExtract: _extract,
    op.CompositeInsert: _insert,
    op.CompositeConstruct: _construct,
    op.VectorShuffle: lanes.rebuild,
    op.VectorExtractDynamic: _dynamic_lane,
    op.VectorInsertDynamic: _dynamic_lane,
    op.CopyObject: _copy,
    op.CopyLogical: _copy,
    op.Transpose: _transpose,
}
