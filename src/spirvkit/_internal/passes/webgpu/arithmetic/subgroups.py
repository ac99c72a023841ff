"""Spell subgroup operations with those that both WGSL and naga have, none of which takes booleans.

Counts and searches of a ballot are bit operations. Clusters, scans other than of sums and products, and
shuffles by a distance that may vary become plain shuffles. A minimum takes its signedness from the type.
An emulation wants less of that: it elects, scans and clusters by itself, but has only the plain shuffle.

    subgroupElect()         =>     subgroupExclusiveAdd(1) == 0
    subgroupAllEqual(x)     =>     subgroupAll(x == subgroupBroadcastFirst(x))
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.config.webgpu import LARGEST_SUBGROUP, QUAD
from spirvkit._internal.context import Context
from spirvkit._internal.emit import (
    BOOL,
    U32,
    Code,
    Value,
    built_in,
    built_in_for,
    compute_inputs,
    glsl,
    replace,
)
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.arithmetic import ballots
from spirvkit._internal.passes.webgpu.arithmetic.signedness import with_signedness
from spirvkit._internal.passes.webgpu.arithmetic.subgroup_trees import reduce_in_clusters, scan, shuffle
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, ExecutionModel, GroupOperation, Scope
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
    changed = context.target.has_subgroups and compute_inputs(module, SUBGROUP_MASKS, _mask)
    found = find(module, SUBGROUP_OPCODES)
    for each in found:
        if each.op in _OLDER:
            each.become(_OLDER[each.op], [module.uint(Scope.Subgroup), *each.operands])
            changed = True
    return replace(module, found, _Respeller(module, found, context).respell) or changed


def _mask(code: Code, entry_point: EntryPoint, which: int) -> Value:
    own = built_in(code, entry_point, BuiltIn.SubgroupLocalInvocationId)
    size = built_in(code, entry_point, BuiltIn.SubgroupSize)
    zero, following = code.value(0), own + 1
    spans = [(own, following), (own, size), (following, size), (zero, following), (zero, own)]
    return ballots.between(*spans[SUBGROUP_MASKS.index(which)])


class _Respeller:
    def __init__(self, module: Module, found: list[Instruction], context: Context) -> None:
        self._is_emulated = context.target.emulates_subgroups
        # naga reads no quads from SPIR-V. Only a fragment's quad may have members that a shuffle misses.
        is_for_naga = context.target.may_meet_naga and not context.target.is_text
        self._lacks_quads = is_for_naga and all(
            each.model == ExecutionModel.GLCompute for each in module.entry_points
        )
        askers = [each for each in found if self._needs_position(each)]
        self._inputs = {
            each: built_in_for(module, askers, each)
            for each in (BuiltIn.SubgroupLocalInvocationId, BuiltIn.SubgroupSize)
            if askers
        }

    def _needs_position(self, instruction: Instruction) -> bool:
        opcode = instruction.op
        if opcode in _BY_DISTANCE:
            return self._is_emulated or not _is_invocation(instruction.operands[-1])
        if opcode in _QUADS:
            return self._is_emulated or self._lacks_quads
        if opcode in _ON_BALLOTS or opcode == op.GroupNonUniformRotateKHR:
            return True
        # The words of a wide product cannot be multiplied apart.
        is_wide_product = opcode == op.GroupNonUniformIMul and types.scalar_of(instruction.type).width > 32
        return not self._is_emulated and any(
            each == GroupOperation.ClusteredReduce
            or is_wide_product
            or (each != GroupOperation.Reduce and opcode not in _SCANNED)
            for each in instruction.literals
        )

    def respell(self, code: Code, instruction: Instruction) -> Value | None:
        opcode, literals = instruction.op, instruction.literals
        if opcode == op.GroupNonUniformElect and not self._is_emulated:
            exclusive = (GroupOperation.ExclusiveScan,)
            return code.emit(op.GroupNonUniformIAdd, U32, instruction.operand, 1, literals=exclusive) == 0
        if opcode in _VOTES or opcode in (op.GroupNonUniformBallot, op.GroupNonUniformElect):
            return None
        scope, value = code.values(instruction.operands[:2])
        rest = code.values([code.builder.unsigned(each) for each in instruction.operands[2:]])
        if opcode in _ON_BALLOTS:
            return self._on_ballot(instruction, _with_signedness(value, False), rest).bitcast(
                instruction.type
            )
        number = value.to(U32) if value.kind == "bool" else value
        if opcode == op.GroupNonUniformAllEqual:
            first = code.emit(op.GroupNonUniformBroadcastFirst, number.type, scope, number)
            return code.emit(op.GroupNonUniformAll, BOOL, scope, glsl.all(number == first))
        if opcode in _IS_SIGNED:
            number = _with_signedness(number, _IS_SIGNED[opcode])
        opcode = _ON_WORDS.get(opcode, opcode)
        if self._needs_position(instruction):
            result = self._by_shuffles(opcode, literals, number, rest)
        elif opcode in _FROM_ONE and not (self._is_emulated or _is_invocation(rest[0].instruction)):
            result = shuffle(number, _in_range(rest[0]))
        elif [each.instruction for each in [scope, number, *rest]] == instruction.operands:
            return None
        else:
            result = code.emit(opcode, number.type, scope, number, *rest, literals=literals)
        return result.to(instruction.type)

    def _own(self, code: Code) -> Value:
        return code.place(self._inputs[BuiltIn.SubgroupLocalInvocationId]).load()

    def _size(self, code: Code) -> Value:
        return code.place(self._inputs[BuiltIn.SubgroupSize]).load()

    def _on_ballot(self, instruction: Instruction, ballot: Value, rest: list[Value]) -> Value:
        opcode, code = instruction.op, ballot.code
        if opcode == op.GroupNonUniformInverseBallot or opcode == op.GroupNonUniformBallotBitExtract:
            return ballots.has(ballot, rest[0] if rest else self._own(code))
        if GroupOperation.ExclusiveScan in instruction.literals:
            ballot &= ballots.below(self._own(code))
        elif GroupOperation.InclusiveScan in instruction.literals:
            ballot &= ballots.below(self._own(code) + 1)
        else:
            ballot &= ballots.below(self._size(code))
        if opcode == op.GroupNonUniformBallotBitCount:
            return glsl.bit_count(ballot).fold(op.IAdd)
        return ballots.search(ballot, opcode == op.GroupNonUniformBallotFindLSB)

    def _by_shuffles(self, opcode: int, literals: tuple[int, ...], value: Value, rest: list[Value]) -> Value:
        own = self._own(value.code)
        if GroupOperation.ClusteredReduce in literals or GroupOperation.Reduce in literals:
            return reduce_in_clusters(opcode, value, rest[0] if rest else self._size(value.code), own)
        if literals:
            return scan(opcode, value, GroupOperation.InclusiveScan in literals, own)
        if opcode in _BY_DISTANCE:
            return shuffle(value, own.apply(_BY_DISTANCE[opcode], rest[0]))
        if opcode == op.GroupNonUniformQuadSwap:  # across, down and diagonally are 0, 1 and 2
            return shuffle(value, own ^ rest[0].instruction.bits + 1)
        if opcode == op.GroupNonUniformQuadBroadcast:
            within, last = rest[0], own.like(QUAD - 1)
        else:
            delta, *cluster = rest
            within, last = own + delta, (cluster[0] if cluster else self._size(value.code)) - 1
        return shuffle(value, own & ~last | within & last)


def _is_invocation(value: Instruction) -> bool:
    """WGSL wants a constant for a broadcast, and refuses one that no subgroup has."""
    return constants.is_scalar(value) and value.bits < LARGEST_SUBGROUP


def _in_range(source: Value) -> Value:
    is_known = effects.is_constant(source.instruction.op) or effects.is_spec_constant(source.instruction.op)
    return source & LARGEST_SUBGROUP - 1 if is_known else source


def _with_signedness(value: Value, signed: bool) -> Value:
    return value.code.value(with_signedness(value.code.builder, value.instruction, signed))
