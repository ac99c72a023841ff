"""GLSL's functions, each in the form for its first operand's kind. `Value.apply` gives any other."""

from __future__ import annotations

from spirvkit._internal.base.hints import TYPE_CHECKING
from spirvkit._internal.emit.scalars import BOOL, F32, U32
from spirvkit._internal.emit.values import Operand, Value
from spirvkit._internal.ir import types
from spirvkit._internal.spec import op

if TYPE_CHECKING:
    from typing import Protocol

    class _Function(Protocol):
        def __call__(self, first: Value, /, *others: Operand) -> Value: ...


def _lanewise(**opcodes: int) -> _Function:
    return lambda first, *others: first.apply(opcodes[first.kind], *others)


min = _lanewise(u=op.GlslUMin, i=op.GlslSMin, f=op.GlslFMin)
max = _lanewise(u=op.GlslUMax, i=op.GlslSMax, f=op.GlslFMax)
clamp = _lanewise(u=op.GlslUClamp, i=op.GlslSClamp, f=op.GlslFClamp)
sign = _lanewise(i=op.GlslSSign, f=op.GlslFSign)
floor = _lanewise(f=op.GlslFloor)
ceil = _lanewise(f=op.GlslCeil)
trunc = _lanewise(f=op.GlslTrunc)
round_even = _lanewise(f=op.GlslRoundEven)
fract = _lanewise(f=op.GlslFract)
mix = _lanewise(f=op.GlslFMix)
sqrt = _lanewise(f=op.GlslSqrt)
log = _lanewise(f=op.GlslLog)
log2 = _lanewise(f=op.GlslLog2)
exp2 = _lanewise(f=op.GlslExp2)
bit_count = _lanewise(u=op.BitCount, i=op.BitCount)
find_lsb = _lanewise(u=op.GlslFindILsb, i=op.GlslFindILsb)
find_msb = _lanewise(u=op.GlslFindUMsb, i=op.GlslFindSMsb)


def any(conditions: Value) -> Value:
    return conditions if conditions.lanes == 1 else conditions.code.emit(op.Any, BOOL, conditions)


def all(conditions: Value) -> Value:
    return conditions if conditions.lanes == 1 else conditions.code.emit(op.All, BOOL, conditions)


def dot(left: Value, right: Operand) -> Value:
    return left.code.emit(op.Dot, left.type.element, left, left.like(right))


def length(value: Value) -> Value:
    return value.code.emit(op.GlslLength, types.scalar_of(value.type), value)


def bitfield_extract(value: Value, offset: Operand, count: Operand) -> Value:
    opcode = op.BitFieldSExtract if value.kind == "i" else op.BitFieldUExtract
    return value.code.emit(opcode, value.type, value, offset, count)


def pack_halves(floats: Value) -> Value:
    """One or two 32-bit floats, as halves in a word."""
    return floats.code.emit(op.GlslPackHalf2x16, U32, floats.resized(2))


def unpack_halves(word: Value) -> Value:
    return word.code.emit(op.GlslUnpackHalf2x16, word.code.type(F32, 2), word)
