"""Code that converts between a texel's bits and its four values, as a texture unit would."""

from __future__ import annotations

from spirvkit._internal.base.hints import Final
from spirvkit._internal.emit import I32, U32, Value, glsl, vector
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.webgpu.images.formats import Format

_WORD: Final = 32
_HALF: Final = 16


def decoded(words: list[Value], texel_format: Format, scalar: Instruction) -> Value:
    channels: list[Value] = []
    offset = 0
    for width in texel_format.widths:
        word, shift = words[offset // _WORD], offset % _WORD
        channels.append(_from_bits(word >> shift if shift else word, width, texel_format.numeric, scalar))
        offset += width
    return completed(channels)


def encoded(texel: Value, texel_format: Format) -> list[Value]:
    words: list[Value] = []
    offset = 0
    for channel, width in zip(texel.resized(4), texel_format.widths, strict=False):
        bits = _to_bits(channel, width, texel_format.numeric)
        words.append(words.pop() | bits << offset % _WORD if offset % _WORD else bits)
        offset += width
    return words


def as_stored(texel: Value, own: Format, wider: Format) -> Value:
    """What to write to the wider format, so that it reads back as it would from the texel's own."""
    channels = list(texel.resized(len(own.widths)))
    for lane, (channel, width) in enumerate(zip(channels, own.widths, strict=True)):
        if (width, own.numeric) != (wider.widths[0], wider.numeric):
            channels[lane] = _from_bits(
                _to_bits(channel, width, own.numeric), width, own.numeric, channel.type
            )
    return completed(channels)


def completed(channels: list[Value]) -> Value:
    """The channels that a format lacks read as 0, and alpha as 1."""
    return vector(*channels, *(0, 0, 0, 1)[len(channels) :])


def _from_bits(bits: Value, width: int, numeric: str, scalar: Instruction) -> Value:
    """Bits above `width` may hold anything."""
    if width == _WORD:
        return bits.bitcast(scalar)
    is_signed = numeric in ("sint", "snorm")
    field = glsl.bitfield_extract(bits.bitcast(I32 if is_signed else U32), 0, width)
    if numeric.endswith("int"):
        return field.bitcast(scalar)
    if numeric == "float":  # the narrower ones are halves without a sign and without their last digits
        return glsl.unpack_halves(field if width == _HALF else field << 15 - width)[0]
    value = field.to(scalar) / ((1 << width - is_signed) - 1)
    return glsl.max(value, -1) if is_signed else value


def _to_bits(channel: Value, width: int, numeric: str) -> Value:
    if width == _WORD:
        return channel.bitcast(U32)
    if numeric == "float" and width == _HALF:
        bits = glsl.pack_halves(channel)
    elif numeric == "float":
        bits = glsl.pack_halves(glsl.max(channel, 0)) >> 15 - width
    elif numeric.endswith("norm"):
        is_signed = numeric == "snorm"
        bits = glsl.round_even(glsl.clamp(channel, -is_signed, 1) * ((1 << width - is_signed) - 1)).to(I32)
    else:
        bits = channel
    return bits.bitcast(U32) & (1 << width) - 1
