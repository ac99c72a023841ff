"""The bits of a ballot: four words, with one bit for each invocation of a subgroup."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.lanes import lanes_of, vector_of
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Scope

WORD_BITS: Final = 32
LARGEST_SUBGROUP: Final = 128
NO_BIT: Final = 0xFFFFFFFF
_STARTS: Final = list(range(0, LARGEST_SUBGROUP, WORD_BITS))


def active(builder: Builder) -> Instruction:
    module = builder.module
    operands = [module.uint(Scope.Subgroup), module.boolean(True)]
    return builder.emit(
        op.GroupNonUniformBallot, module.vector_type(module.uint_type(), len(_STARTS)), operands
    )


def below(builder: Builder, end: Instruction) -> Instruction:
    """The ballot of the invocations before `end`."""
    ends = vector_of(builder, [end] * len(_STARTS))
    starts = constants.from_lanes(builder.module, ends.type, _STARTS)
    counts = builder.binary(op.ISub, builder.binary(op.GlslUMax, ends, starts), starts)
    ones, last = (constants.splat(builder.module, ends.type, each) for each in (NO_BIT, WORD_BITS - 1))
    beyond = builder.binary(op.ShiftLeftLogical, ones, builder.binary(op.BitwiseAnd, counts, last))
    is_full = builder.compare(op.UGreaterThan, counts, last)
    return builder.select(is_full, ones, builder.emit(op.Not, ends.type, [beyond]))


def before(builder: Builder, ballot: Instruction, end: Instruction) -> Instruction:
    return builder.binary(op.BitwiseAnd, ballot, below(builder, end))


def between(builder: Builder, start: Instruction, end: Instruction) -> Instruction:
    return builder.binary(op.BitwiseXor, below(builder, start), below(builder, end))


def count(builder: Builder, ballot: Instruction) -> Instruction:
    total, *others = lanes_of(builder, builder.emit(op.BitCount, ballot.type, [ballot]))
    for each in others:
        total = builder.binary(op.IAdd, total, each)
    return total


def search(builder: Builder, ballot: Instruction, is_lowest: bool) -> Instruction:
    """The number of the lowest or the highest bit that is set, or NO_BIT."""
    module = builder.module
    within = builder.emit(op.GlslFindILsb if is_lowest else op.GlslFindUMsb, ballot.type, [ballot])
    # An empty word gives all ones, which is the largest unsigned number and the only negative one here.
    found, *others = lanes_of(
        builder, builder.binary(op.BitwiseOr, within, constants.from_lanes(module, ballot.type, _STARTS))
    )
    for each in others:
        found = builder.binary(op.GlslUMin if is_lowest else op.GlslSMax, found, each)
    return found


def word_with(builder: Builder, ballot: Instruction, invocation: Instruction) -> Instruction:
    """The word that has an invocation's bit, shifted so that it is the lowest."""
    uint = builder.module.uint
    which = builder.binary(op.UDiv, invocation, uint(WORD_BITS))
    word = builder.emit(op.VectorExtractDynamic, invocation.type, [ballot, which])
    return builder.binary(
        op.ShiftRightLogical, word, builder.binary(op.BitwiseAnd, invocation, uint(WORD_BITS - 1))
    )


def has(builder: Builder, ballot: Instruction, invocation: Instruction) -> Instruction:
    one = builder.module.uint(1)
    return builder.compare(
        op.IEqual, builder.binary(op.BitwiseAnd, word_with(builder, ballot, invocation), one), one
    )
