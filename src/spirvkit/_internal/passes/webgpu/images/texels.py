"""Code that converts between a texel's bits and its four values, as a texture unit would."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.lanes import lanes_of, resized, vector_of
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.webgpu.images.formats import Format
from spirvkit._internal.spec import op

_WORD: Final = 32
_HALF: Final = 16


def decoded(
    builder: Builder, words: list[Instruction], texel_format: Format, scalar: Instruction
) -> Instruction:
    channels: list[Instruction] = []
    offset = 0
    for width in texel_format.widths:
        bits = words[offset // _WORD]
        if offset % _WORD:
            bits = builder.binary(op.ShiftRightLogical, bits, builder.module.uint(offset % _WORD))
        channels.append(_from_bits(builder, bits, width, texel_format.numeric, scalar))
        offset += width
    return completed(builder, channels)


def encoded(builder: Builder, texel: Instruction, texel_format: Format) -> list[Instruction]:
    words: list[Instruction] = []
    offset = 0
    for channel, width in zip(
        lanes_of(builder, resized(builder, texel, 4)), texel_format.widths, strict=False
    ):
        bits = _to_bits(builder, channel, width, texel_format.numeric)
        if offset % _WORD:
            shifted = builder.binary(op.ShiftLeftLogical, bits, builder.module.uint(offset % _WORD))
            bits = builder.binary(op.BitwiseOr, words.pop(), shifted)
        words.append(bits)
        offset += width
    return words


def as_stored(builder: Builder, texel: Instruction, own: Format, wider: Format) -> Instruction:
    """What to write to the wider format, so that it reads back as it would from the texel's own."""
    channels = lanes_of(builder, resized(builder, texel, len(own.widths)))
    for lane, (channel, width) in enumerate(zip(channels, own.widths, strict=True)):
        if (width, own.numeric) != (wider.widths[0], wider.numeric):
            bits = _to_bits(builder, channel, width, own.numeric)
            channels[lane] = _from_bits(builder, bits, width, own.numeric, channel.type)
    return completed(builder, channels)


def completed(builder: Builder, channels: list[Instruction]) -> Instruction:
    """The channels that a format lacks read as 0, and alpha as 1."""
    missing = [constants.number(builder.module, channels[0].type, each) for each in (0, 0, 0, 1)]
    return vector_of(builder, channels + missing[len(channels) :])


def _from_bits(
    builder: Builder, bits: Instruction, width: int, numeric: str, scalar: Instruction
) -> Instruction:
    """Bits above `width` may hold anything."""
    module = builder.module
    if width == _WORD:
        return builder.bitcast(bits, scalar)
    is_signed = numeric in ("sint", "snorm")
    bits = builder.bitcast(bits, module.int_type(_WORD, is_signed))
    extract = op.BitFieldSExtract if is_signed else op.BitFieldUExtract
    field = builder.emit(extract, bits.type, [bits, module.uint(0), module.uint(width)])
    if numeric.endswith("int"):
        return builder.bitcast(field, scalar)
    if numeric == "float":  # the narrower ones are halves without a sign and without their last digits
        half = (
            field if width == _HALF else builder.binary(op.ShiftLeftLogical, field, module.uint(15 - width))
        )
        return builder.extract(builder.emit(op.GlslUnpackHalf2x16, module.vector_type(scalar, 2), [half]), 0)
    whole = builder.emit(op.ConvertSToF if is_signed else op.ConvertUToF, scalar, [field])
    value = builder.binary(op.FDiv, whole, constants.number(module, scalar, (1 << width - is_signed) - 1))
    return builder.binary(op.GlslFMax, value, constants.number(module, scalar, -1)) if is_signed else value


def _to_bits(builder: Builder, channel: Instruction, width: int, numeric: str) -> Instruction:
    module, uint = builder.module, builder.module.uint_type()
    if width == _WORD:
        return builder.bitcast(channel, uint)

    def number(value: int) -> Instruction:
        return constants.number(module, channel.type, value)

    if numeric == "float":
        channel = channel if width == _HALF else builder.binary(op.GlslFMax, channel, number(0))
        bits = builder.emit(op.GlslPackHalf2x16, uint, [vector_of(builder, [channel, number(0)])])
        if width != _HALF:
            bits = builder.binary(op.ShiftRightLogical, bits, module.uint(15 - width))
    elif numeric.endswith("norm"):
        is_signed = numeric == "snorm"
        channel = builder.emit(op.GlslFClamp, channel.type, [channel, number(-is_signed), number(1)])
        scaled = builder.binary(op.FMul, channel, number((1 << width - is_signed) - 1))
        bits = builder.emit(
            op.ConvertFToS, module.int_type(), [builder.emit(op.GlslRoundEven, scaled.type, [scaled])]
        )
    else:
        bits = channel
    return builder.binary(op.BitwiseAnd, builder.bitcast(bits, uint), module.uint((1 << width) - 1))
