"""Casts that regroup bits, spelled with shifts and conversions. A cast needs the width that a number had.

u8vec4 bytes = unpack8(word);     =>     u8vec4 bytes = u8vec4(uvec4(word) >> uvec4(0, 8, 16, 24));
"""

from __future__ import annotations

from spirvkit._internal.emit import F32, U32, Code, Value, glsl, vector
from spirvkit._internal.emit.narrow import joined_fields
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.missing import WORD_BITS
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
        words = _to_words(Code(builder).value(cast.operand), missing)
        standing_for(cast, _from_words(words, wanted, missing).instruction).op = op.CopyObject
        return cast

    rewrite_users(module, missing, respell)


def _to_words(value: Value, missing: list[Instruction]) -> list[Value]:
    scalar = types.scalar_of(value.type)
    if types.is_pointer(scalar) or scalar.width > WORD_BITS:
        pairs = [each.bitcast(value.code.type(U32, 2)) for each in value]
        return [each for pair in pairs for each in pair]
    if scalar.width == WORD_BITS:
        return [each.bitcast(U32) for each in value]
    if scalar.op == op.TypeInt:
        value = value.unsigned.to(U32)
    elif scalar in missing:
        value = value.to(F32)
    lanes, count = list(value), WORD_BITS // scalar.width
    groups = [lanes[start : start + count] for start in range(0, len(lanes), count)]
    if scalar.op == op.TypeInt:
        return [joined_fields(each, scalar.width) for each in groups]
    if scalar in missing:
        return [glsl.pack_halves(vector(*each)) for each in groups]
    return [vector(*(each * count)[:count]).bitcast(value.code.type(U32)) for each in groups]


def _from_words(words: list[Value], wanted: Instruction, missing: list[Instruction]) -> Value:
    scalar, count = types.scalar_of(wanted), types.lanes(wanted)
    if types.is_pointer(scalar) or scalar.width > WORD_BITS:
        pairs = [vector(*words[start : start + 2]) for start in range(0, len(words), 2)]
        return vector(*[each.bitcast(scalar) for each in pairs])
    if scalar.width == WORD_BITS:
        return vector(*words).bitcast(wanted)
    per_word = WORD_BITS // scalar.width
    if scalar.op == op.TypeInt:
        spread = vector(*[words[lane // per_word] for lane in range(count)])
        return (spread >> [lane % per_word * scalar.width for lane in range(count)]).to(wanted)
    if scalar in missing:
        return vector(*[each for word in words for each in glsl.unpack_halves(word)][:count]).to(wanted)
    groups = [each.bitcast(each.code.type(scalar, per_word)) for each in words]
    return vector(*[each for group in groups for each in group][:count])
