"""Spell subgroup operations with those that both WGSL and naga have, none of which takes booleans.

Counts and searches of a ballot are bit operations. Clusters, scans other than of sums and products, and
shuffles by a distance that may vary become plain shuffles. A minimum takes its signedness from the type.

    subgroupElect()         =>     subgroupExclusiveAdd(1) == 0
    subgroupAllEqual(x)     =>     subgroupAll(x == subgroupBroadcastFirst(x))
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.edit.rewriting import prepend, rewrite
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.arithmetic import ballots
from spirvkit._internal.passes.webgpu.arithmetic.signedness import with_signedness
from spirvkit._internal.passes.webgpu.arithmetic.subgroup_trees import reduce_in_clusters, scan, shuffle
from spirvkit._internal.passes.webgpu.interface.inputs import built_in_for, built_in_of
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, GroupOperation, Scope
from spirvkit._internal.spec.families import SUBGROUP_MASKS, SUBGROUP_OPCODES

# Those of older extensions, which have no scope.
_OLDER: Final = {
    op.SubgroupBallotKHR: op.GroupNonUniformBallot,
    op.SubgroupFirstInvocationKHR: op.GroupNonUniformBroadcastFirst,
    op.SubgroupReadInvocationKHR: op.GroupNonUniformBroadcast,
    op.SubgroupAllKHR: op.GroupNonUniformAll,
    op.SubgroupAnyKHR: op.GroupNonUniformAny,
    op.SubgroupAllEqualKHR: op.GroupNonUniformAllEqual,
}
_ON_BALLOTS: Final = range(op.GroupNonUniformInverseBallot, op.GroupNonUniformBallotFindMSB + 1)
_QUADS: Final = (op.GroupNonUniformQuadBroadcast, op.GroupNonUniformQuadSwap)
_QUAD: Final = 4
_FROM_ONE: Final = (op.GroupNonUniformBroadcast, op.GroupNonUniformShuffle)
_BY_DISTANCE: Final = {
    op.GroupNonUniformShuffleXor: op.BitwiseXor,
    op.GroupNonUniformShuffleUp: op.ISub,
    op.GroupNonUniformShuffleDown: op.IAdd,
}
_IS_SIGNED: Final = {
    op.GroupNonUniformSMin: True,
    op.GroupNonUniformSMax: True,
    op.GroupNonUniformUMin: False,
    op.GroupNonUniformUMax: False,
}
_VOTES: Final = (op.GroupNonUniformAll, op.GroupNonUniformAny)
_SCANNED: Final = range(op.GroupNonUniformIAdd, op.GroupNonUniformFMul + 1)
_ON_WORDS: Final = {
    op.GroupNonUniformLogicalAnd: op.GroupNonUniformBitwiseAnd,
    op.GroupNonUniformLogicalOr: op.GroupNonUniformBitwiseOr,
    op.GroupNonUniformLogicalXor: op.GroupNonUniformBitwiseXor,
}


def respell_subgroups(module: Module, context: Context) -> bool:
    changed = "subgroups" in context.target.features and _compute_masks(module)
    found = find(module, SUBGROUP_OPCODES)
    for each in found:
        if each.op in _OLDER:
            each.become(_OLDER[each.op], [module.uint(Scope.Subgroup), *each.operands])
            changed = True
    return rewrite(module, set(found), _Respeller(module, found, context).respell) or changed


def _compute_masks(module: Module) -> bool:
    """The built-in masks become private variables, which each entry point fills first."""
    masks = [
        each for each in module.variables() if each.decoration_value(Decoration.BuiltIn) in SUBGROUP_MASKS
    ]
    listed = [(each, [mask for mask in masks if mask in each.interface]) for each in module.entry_points]
    kinds = {each: each.decoration_value(Decoration.BuiltIn) for each in masks}
    make_private(module, masks)
    word = module.uint_type()
    for entry_point, own_masks in listed:
        builder = Builder(module, entry_point.function)
        for mask in own_masks:
            own, size = [
                builder.bitcast(builder.load(built_in_of(module, entry_point, each, word)), word)
                for each in (BuiltIn.SubgroupLocalInvocationId, BuiltIn.SubgroupSize)
            ]
            zero, following = module.uint(0), builder.binary(op.IAdd, own, module.uint(1))
            spans = [(own, following), (own, size), (following, size), (zero, following), (zero, own)]
            ballot = ballots.between(builder, *spans[SUBGROUP_MASKS.index(kinds[mask] or 0)])
            builder.store(mask, builder.bitcast(ballot, mask.type.pointee))
        prepend(entry_point.function, builder)
    return len(masks) > 0


class _Respeller:
    def __init__(self, module: Module, found: list[Instruction], context: Context) -> None:
        # naga reads no quads from SPIR-V. Only a fragment's quad may have members that a shuffle misses.
        is_for_naga = context.target.may_meet_naga and not context.target.is_text
        self._lacks_quads = is_for_naga and all(
            each.model == ExecutionModel.GLCompute for each in module.entry_points
        )
        askers = [each for each in found if self._needs_position(each)]
        self._inputs = {
            each: built_in_for(module, askers, each, module.uint_type())
            for each in (BuiltIn.SubgroupLocalInvocationId, BuiltIn.SubgroupSize)
            if askers
        }

    def _needs_position(self, instruction: Instruction) -> bool:
        opcode = instruction.op
        if opcode in _BY_DISTANCE:
            return not _is_invocation(instruction.operands[-1])
        if opcode in _QUADS:
            return self._lacks_quads
        if opcode in _ON_BALLOTS or opcode == op.GroupNonUniformRotateKHR:
            return True
        return any(
            each == GroupOperation.ClusteredReduce
            or (each != GroupOperation.Reduce and opcode not in _SCANNED)
            for each in instruction.literals
        )

    def respell(self, builder: Builder, instruction: Instruction) -> Instruction | None:
        module, opcode = builder.module, instruction.op
        if opcode == op.GroupNonUniformElect:
            operands, exclusive = [instruction.operand, module.uint(1)], (GroupOperation.ExclusiveScan,)
            before = builder.emit(op.GroupNonUniformIAdd, module.uint_type(), operands, exclusive)
            return builder.compare(op.IEqual, before, module.uint(0))
        scope, value, *rest = instruction.operands
        if opcode in _VOTES or opcode == op.GroupNonUniformBallot:
            return None
        if opcode == op.GroupNonUniformAllEqual:
            return _all_equal(builder, scope, _as_number(builder, value))
        rest = [builder.unsigned(each) for each in rest]
        if opcode in _ON_BALLOTS:
            return builder.bitcast(self._on_ballot(builder, instruction, value, rest), instruction.type)
        number = _as_number(builder, value)
        if opcode in _IS_SIGNED:
            number = with_signedness(builder, number, _IS_SIGNED[opcode])
        opcode = _ON_WORDS.get(opcode, opcode)
        if self._needs_position(instruction):
            result = self._by_shuffles(builder, opcode, instruction.literals, number, rest)
        elif opcode in _FROM_ONE and not _is_invocation(rest[0]):
            result = shuffle(builder, number, _in_range(builder, rest[0]))
        elif [number, *rest] == instruction.operands[1:]:
            return None
        else:
            result = builder.emit(opcode, number.type, [scope, number, *rest], instruction.literals)
        if types.scalar_of(instruction.type).op == op.TypeBool:
            return builder.compare(op.INotEqual, result, constants.splat(module, result.type, 0))
        return builder.bitcast(result, instruction.type)

    def _own(self, builder: Builder) -> Instruction:
        return builder.load(self._inputs[BuiltIn.SubgroupLocalInvocationId])

    def _size(self, builder: Builder) -> Instruction:
        return builder.load(self._inputs[BuiltIn.SubgroupSize])

    def _on_ballot(
        self, builder: Builder, instruction: Instruction, ballot: Instruction, rest: list[Instruction]
    ) -> Instruction:
        opcode, ballot = instruction.op, with_signedness(builder, ballot, False)
        if opcode == op.GroupNonUniformInverseBallot or opcode == op.GroupNonUniformBallotBitExtract:
            return ballots.has(builder, ballot, rest[0] if rest else self._own(builder))
        if GroupOperation.ExclusiveScan in instruction.literals:
            end = self._own(builder)
        elif GroupOperation.InclusiveScan in instruction.literals:
            end = builder.binary(op.IAdd, self._own(builder), builder.module.uint(1))
        else:
            end = self._size(builder)
        ballot = ballots.before(builder, ballot, end)
        if opcode == op.GroupNonUniformBallotBitCount:
            return ballots.count(builder, ballot)
        return ballots.search(builder, ballot, opcode == op.GroupNonUniformBallotFindLSB)

    def _by_shuffles(
        self,
        builder: Builder,
        opcode: int,
        literals: tuple[int, ...],
        value: Instruction,
        rest: list[Instruction],
    ) -> Instruction:
        uint, own = builder.module.uint, self._own(builder)
        if GroupOperation.ClusteredReduce in literals:
            return reduce_in_clusters(builder, opcode, value, rest[0], own)
        if literals:
            return scan(builder, opcode, value, GroupOperation.InclusiveScan in literals, own)
        if opcode in _BY_DISTANCE:
            return shuffle(builder, value, builder.binary(_BY_DISTANCE[opcode], own, rest[0]))
        if opcode == op.GroupNonUniformQuadSwap:  # across, down and diagonally are 0, 1 and 2
            return shuffle(builder, value, builder.binary(op.BitwiseXor, own, uint(rest[0].bits + 1)))
        if opcode == op.GroupNonUniformQuadBroadcast:
            within, last = rest[0], uint(_QUAD - 1)
        else:
            delta, *cluster = rest
            within = builder.binary(op.IAdd, own, delta)
            last = builder.binary(op.ISub, cluster[0] if cluster else self._size(builder), uint(1))
        start = builder.binary(op.BitwiseAnd, own, builder.emit(op.Not, last.type, [last]))
        source = builder.binary(op.BitwiseOr, start, builder.binary(op.BitwiseAnd, within, last))
        return shuffle(builder, value, source)


def _is_invocation(value: Instruction) -> bool:
    """WGSL wants a constant for a broadcast, and refuses one that no subgroup has."""
    return constants.is_scalar(value) and value.bits < ballots.LARGEST_SUBGROUP


def _in_range(builder: Builder, source: Instruction) -> Instruction:
    if not effects.is_constant(source.op) and not effects.is_spec_constant(source.op):
        return source
    return builder.binary(op.BitwiseAnd, source, builder.module.uint(ballots.LARGEST_SUBGROUP - 1))


def _as_number(builder: Builder, value: Instruction) -> Instruction:
    if types.scalar_of(value.type).op != op.TypeBool:
        return value
    module = builder.module
    words = module.vector_type(module.uint_type(), types.lanes(value.type))
    return builder.select(value, constants.splat(module, words, 1), constants.splat(module, words, 0))


def _all_equal(builder: Builder, scope: Instruction, value: Instruction) -> Instruction:
    first = builder.emit(op.GroupNonUniformBroadcastFirst, value.type, [scope, value])
    is_float = types.scalar_of(value.type).op == op.TypeFloat
    is_equal = builder.compare(op.FOrdEqual if is_float else op.IEqual, value, first)
    if is_equal.type.op == op.TypeVector:
        is_equal = builder.emit(op.All, is_equal.type.element, [is_equal])
    return builder.emit(op.GroupNonUniformAll, is_equal.type, [scope, is_equal])
