"""Reductions in clusters, and scans of any operation, as trees of shuffles.

A shuffle from an inactive invocation gives nonsense, so the ballot of the active ones chooses each partner.
"""

from __future__ import annotations

import math
from typing import Final

from spirvkit._internal.edit.lanes import vector_of
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.webgpu.arithmetic import ballots
from spirvkit._internal.passes.webgpu.arithmetic.ballots import LARGEST_SUBGROUP, NO_BIT, WORD_BITS
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Scope

_OPERATIONS: Final = {
    op.GroupNonUniformIAdd: op.IAdd,
    op.GroupNonUniformFAdd: op.FAdd,
    op.GroupNonUniformIMul: op.IMul,
    op.GroupNonUniformFMul: op.FMul,
    op.GroupNonUniformSMin: op.GlslSMin,
    op.GroupNonUniformUMin: op.GlslUMin,
    op.GroupNonUniformFMin: op.GlslNMin,
    op.GroupNonUniformSMax: op.GlslSMax,
    op.GroupNonUniformUMax: op.GlslUMax,
    op.GroupNonUniformFMax: op.GlslNMax,
    op.GroupNonUniformBitwiseAnd: op.BitwiseAnd,
    op.GroupNonUniformBitwiseOr: op.BitwiseOr,
    op.GroupNonUniformBitwiseXor: op.BitwiseXor,
}
_LEVELS: Final = [1 << each for each in range(LARGEST_SUBGROUP.bit_length() - 1)]


def shuffle(builder: Builder, value: Instruction, source: Instruction) -> Instruction:
    return builder.emit(
        op.GroupNonUniformShuffle, value.type, [builder.module.uint(Scope.Subgroup), value, source]
    )


def reduce_in_clusters(
    builder: Builder, opcode: int, value: Instruction, size: Instruction, own: Instruction
) -> Instruction:
    """At each level, all active invocations in one half of a cluster hold that half's result."""
    uint = builder.module.uint
    active = ballots.active(builder)
    for half in [each for each in _LEVELS if not constants.is_scalar(size) or each < size.bits]:
        start = builder.binary(op.BitwiseAnd, builder.binary(op.BitwiseXor, own, uint(half)), uint(-half))
        if half < WORD_BITS:
            bits = builder.binary(
                op.BitwiseAnd, ballots.word_with(builder, active, start), uint((1 << half) - 1)
            )
            partner = builder.binary(op.BitwiseOr, start, builder.emit(op.GlslFindILsb, bits.type, [bits]))
        else:
            span = ballots.between(builder, start, builder.binary(op.IAdd, start, uint(half)))
            partner = ballots.search(builder, builder.binary(op.BitwiseAnd, active, span), True)
        exists = builder.compare(op.INotEqual, partner, uint(NO_BIT))
        if not constants.is_scalar(size):
            exists = builder.binary(op.LogicalAnd, exists, builder.compare(op.ULessThan, uint(half), size))
        value = _joined(builder, opcode, value, exists, builder.select(exists, partner, own))
    return value


def scan(
    builder: Builder, opcode: int, value: Instruction, is_inclusive: bool, own: Instruction
) -> Instruction:
    """Each invocation links to the active one before it, and each level doubles the length of the links."""
    none = builder.module.uint(NO_BIT)
    link = ballots.search(builder, ballots.before(builder, ballots.active(builder), own), False)
    if not is_inclusive:
        exists = builder.compare(op.INotEqual, link, none)
        previous = shuffle(builder, value, builder.select(exists, link, own))
        value = _choose(builder, exists, previous, _identity(builder, opcode, value.type))
    for level in _LEVELS:
        exists = builder.compare(op.INotEqual, link, none)
        source = builder.select(exists, link, own)
        value = _joined(builder, opcode, value, exists, source)
        if level != _LEVELS[-1]:
            link = shuffle(builder, link, source)
    return value


def _joined(
    builder: Builder, opcode: int, value: Instruction, exists: Instruction, source: Instruction
) -> Instruction:
    return _choose(
        builder, exists, builder.binary(_OPERATIONS[opcode], value, shuffle(builder, value, source)), value
    )


def _choose(
    builder: Builder, condition: Instruction, if_true: Instruction, if_false: Instruction
) -> Instruction:
    return builder.select(vector_of(builder, [condition] * types.lanes(if_true.type)), if_true, if_false)


def _identity(builder: Builder, opcode: int, held: Instruction) -> Instruction:
    """Of the operations that WGSL cannot scan."""
    sign = 1 << types.scalar_of(held).width - 1
    identities = {
        op.GroupNonUniformSMin: sign - 1,
        op.GroupNonUniformSMax: sign,
        op.GroupNonUniformUMin: -1,
        op.GroupNonUniformBitwiseAnd: -1,
        op.GroupNonUniformFMin: math.inf,
        op.GroupNonUniformFMax: -math.inf,
    }
    return constants.number(builder.module, held, identities.get(opcode, 0))
