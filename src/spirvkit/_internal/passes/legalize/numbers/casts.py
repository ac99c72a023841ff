"""Casts that regroup bits, spelled with shifts and conversions. A cast needs the width that a number had.

u8vec4 bytes = unpack8(word);     =>     u8vec4 bytes = u8vec4(uvec4(word) >> uvec4(0, 8, 16, 24));
"""

from __future__ import annotations

from spirvkit._internal.edit.lanes import lanes_of, vector_of
from spirvkit._internal.edit.narrow import halves_in, joined_fields, packed_halves
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.missing import WORD_BITS, with_scalar
from spirvkit._internal.passes.legalize.numbers.retyping import rewrite_users, standing_for
from spirvkit._internal.spec import op


def respell_casts(module: Module, missing: list[Instruction]) -> None:
    def respell(builder: Builder, cast: Instruction) -> Instruction | None:
        if cast.op != op.Bitcast:
            return None
        given, wanted = cast.operand.type, cast.type
        is_integral = types.scalar_of(given).op == types.scalar_of(wanted).op == op.TypeInt
        if is_integral and types.lanes(given) == types.lanes(wanted):
            return None
        words = _to_words(builder, cast.operand, missing)
        standing_for(cast, _from_words(builder, words, wanted, missing)).op = op.CopyObject
        return cast

    rewrite_users(module, missing, respell)


def _to_words(builder: Builder, value: Instruction, missing: list[Instruction]) -> list[Instruction]:
    module, scalar = builder.module, types.scalar_of(value.type)
    word = module.uint_type()
    if types.is_pointer(scalar) or scalar.width > WORD_BITS:
        pairs = [builder.bitcast(each, module.vector_type(word, 2)) for each in lanes_of(builder, value)]
        return [each for pair in pairs for each in lanes_of(builder, pair)]
    if scalar.width == WORD_BITS:
        return [builder.bitcast(each, word) for each in lanes_of(builder, value)]
    is_converted = scalar.op == op.TypeInt or scalar in missing
    if is_converted:
        conversion, wide = (
            (op.UConvert, word) if scalar.op == op.TypeInt else (op.FConvert, module.float_type())
        )
        value = builder.emit(conversion, with_scalar(module, value.type, wide), [value])
    lanes, count = lanes_of(builder, value), WORD_BITS // scalar.width
    groups = [lanes[start : start + count] for start in range(0, len(lanes), count)]
    if scalar.op == op.TypeInt:
        return [joined_fields(builder, each, scalar.width) for each in groups]
    if is_converted:
        return [packed_halves(builder, each) for each in groups]
    return [builder.bitcast(vector_of(builder, (each * count)[:count]), word) for each in groups]


def _from_words(
    builder: Builder, words: list[Instruction], wanted: Instruction, missing: list[Instruction]
) -> Instruction:
    module, scalar, count = builder.module, types.scalar_of(wanted), types.lanes(wanted)
    if types.is_pointer(scalar) or scalar.width > WORD_BITS:
        pairs = [vector_of(builder, words[start : start + 2]) for start in range(0, len(words), 2)]
        return vector_of(builder, [builder.bitcast(each, scalar) for each in pairs])
    if scalar.width == WORD_BITS:
        return builder.bitcast(vector_of(builder, words), wanted)
    per_word = WORD_BITS // scalar.width
    if scalar.op == op.TypeInt:
        spread = vector_of(builder, [words[lane // per_word] for lane in range(count)])
        shifts = [lane % per_word * scalar.width for lane in range(count)]
        fields = builder.binary(
            op.ShiftRightLogical, spread, constants.from_lanes(module, spread.type, shifts)
        )
        return builder.emit(op.SConvert if scalar.signed else op.UConvert, wanted, [fields])
    if scalar in missing:
        singles = [each for word in words for each in lanes_of(builder, halves_in(builder, word))]
        return builder.emit(op.FConvert, wanted, [vector_of(builder, singles[:count])])
    groups = [builder.bitcast(each, module.vector_type(scalar, per_word)) for each in words]
    return vector_of(builder, [each for group in groups for each in lanes_of(builder, group)][:count])
