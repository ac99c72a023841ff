"""Numbers of 8 and 16 bits as parts of words."""

from __future__ import annotations

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op


def extended(builder: Builder, words: Instruction, width: int, signed: bool) -> Instruction:
    """The low `width` bits of each lane, under zeros or under copies of their sign."""
    module = builder.module
    if not signed:
        return builder.binary(op.BitwiseAnd, words, constants.splat(module, words.type, (1 << width) - 1))
    spare = constants.splat(
        module, module.vector_type(module.uint_type(), types.lanes(words.type)), 32 - width
    )
    return builder.binary(op.ShiftRightArithmetic, builder.binary(op.ShiftLeftLogical, words, spare), spare)


def joined_fields(builder: Builder, fields: list[Instruction], width: int) -> Instruction:
    """One word of fields that have zeros above their `width` bits. The first is the lowest."""
    word = fields[0]
    for position in range(1, len(fields)):
        moved = builder.binary(op.ShiftLeftLogical, fields[position], builder.module.uint(position * width))
        word = builder.binary(op.BitwiseOr, word, moved)
    return word


def packed_halves(builder: Builder, floats: list[Instruction]) -> Instruction:
    """One or two 32-bit floats, as halves in a word."""
    single = builder.module.float_type()
    pair = builder.construct(
        builder.module.vector_type(single, 2), [*floats, builder.module.constant(single, 0)][:2]
    )
    return builder.emit(op.GlslPackHalf2x16, builder.module.uint_type(), [pair])


def halves_in(builder: Builder, word: Instruction) -> Instruction:
    """The two halves in a word, as a vector of 32-bit floats."""
    pair = builder.module.vector_type(builder.module.float_type(), 2)
    return builder.emit(op.GlslUnpackHalf2x16, pair, [word])
