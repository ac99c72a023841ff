"""Making composites, taking them apart, and finding places within memory."""

from __future__ import annotations

from spirvkit._internal.formats.wgsl.code.values import Values
from spirvkit._internal.formats.wgsl.constants import lane_bits
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import LANES, Expression
from spirvkit._internal.formats.wgsl.syntax.literals import literal
from spirvkit._internal.formats.wgsl.types import scalar_name
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import effects, op


def composite(instruction: Instruction, values: Values) -> Expression | None:
    """None for an instruction of another kind."""
    opcode = instruction.op
    if effects.is_access_chain(opcode):
        base = instruction.pointer
        return indexed(values.of(base), base.type.pointee, instruction.indices, values)
    if opcode == op.CompositeExtract:
        whole = instruction.operand
        return part_at(values.of(whole), whole.type, instruction.literals, values)
    if opcode == op.CompositeConstruct:
        return _construct(instruction, values)
    if opcode == op.VectorShuffle:
        return _shuffle(instruction, values)
    if opcode == op.VectorExtractDynamic:
        vector, index = instruction.operands
        return indexed(values.of(vector), vector.type, [index], values)
    if opcode == op.ArrayLength:
        block = instruction.pointer
        array = part_at(values.of(block), block.type.pointee, instruction.literals, values)
        return expressions.call("arrayLength", [expressions.address(array)])
    return values.of(instruction.operand) if opcode == op.CopyObject else None


def part_at(whole: Expression, reached: Instruction, path: tuple[int, ...], values: Values) -> Expression:
    for index in path:
        whole = values.types.part(whole, reached, index)
        reached = types.part_type(reached, index)
    return whole


def indexed(
    whole: Expression, reached: Instruction, indices: list[Instruction], values: Values
) -> Expression:
    for index in indices:
        if constants.is_scalar(index):
            whole = values.types.part(whole, reached, index.bits)
            reached = types.part_type(reached, index.bits)
        else:
            whole = values.types.element(whole, reached, values.index(index))
            reached = reached.element
    return whole


def is_splat(construct: Instruction) -> bool:
    parts = construct.operands
    return construct.type.op == op.TypeVector and parts.count(parts[0]) == types.lanes(construct.type)


def _construct(construct: Instruction, values: Values) -> Expression:
    type_name, parts = values.types.name(construct.type), construct.operands
    if construct.type.op != op.TypeVector:
        return expressions.call(type_name, values.types.arguments(construct.type, values.each(parts)))
    if is_splat(construct):
        return expressions.splat(type_name, values.of(parts[0]))
    return expressions.vector(type_name, values.each(parts))


def runs_of(shuffle: Instruction) -> list[tuple[Instruction, list[int]]]:
    """The stretches of a shuffle that come from one vector, each with the lanes that it takes."""
    first, second = shuffle.operands
    count = types.lanes(first.type)
    runs: list[tuple[Instruction, list[int]]] = []
    for lane in shuffle.literals:
        if lane >= count + types.lanes(second.type):  # undefined
            source, lane = runs[-1][0] if runs else first, 0
        elif lane >= count:
            source, lane = second, lane - count
        else:
            source = first
        if runs and runs[-1][0] is source:
            runs[-1][1].append(lane)
        else:
            runs.append((source, [lane]))
    return runs


def _shuffle(shuffle: Instruction, values: Values) -> Expression:
    parts: list[Expression] = []
    for source, lanes in runs_of(shuffle):
        bits = lane_bits(source)
        if bits is not None:
            parts += [literal(scalar_name(source.type), [bits[lane]]) for lane in lanes]
        elif lanes == list(range(types.lanes(source.type))):
            parts.append(values.of(source))
        else:
            parts.append(expressions.swizzle(values.of(source), "".join([LANES[lane] for lane in lanes])))
    return expressions.vector(values.types.name(shuffle.type), parts)
