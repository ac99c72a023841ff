"""Spell out the operations that WGSL lacks, or lacks for a type, or that a front end gets wrong.

These are the floored integer remainder, arithmetic with a carry or a high word, `modf` and `frexp`,
rounding to half precision, the inverse hyperbolic functions, geometry on scalars, and logic on vectors.
Casts are left to `webgpu-signedness`.

    OpSMod %a %b             =>     r = a % b;  r != 0 && (r ^ b) < 0 ? r + b : r
    Normalize %float %x      =>     FSign %float %x
"""

from __future__ import annotations

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.hints import Final
from spirvkit._internal.context import Context
from spirvkit._internal.emit import F32, U32, Code, Value, glsl, replace, select
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.arithmetic.non_finite import EXPONENT_MASKS
from spirvkit._internal.spec import op

_WITH_CARRY: Final = (op.IAddCarry, op.ISubBorrow)
_WIDENING: Final = (op.UMulExtended, op.SMulExtended)
_SPLITTING: Final = (op.GlslModf, op.GlslModfStruct, op.GlslFrexp, op.GlslFrexpStruct)
_GEOMETRY: Final = (op.GlslNormalize, op.GlslFaceForward, op.GlslReflect, op.GlslRefract)
_HYPERBOLIC: Final = (op.GlslAsinh, op.GlslAcosh, op.GlslAtanh)
_LOGIC: Final = (op.LogicalAnd, op.LogicalOr)
_MANTISSA_BITS: Final = 23
_EXPONENT_OF_HALF: Final = 126
_SIGN: Final = 1 << 31
_LOST_BITS: Final = 13  # of the fraction, from a float to a half
_LEAST_F16: Final = constants.float_bits(2.0**-14, 32)
_BEYOND_F16: Final = constants.float_bits(65520.0, 32)


def expand_arithmetic(module: Module, context: Context) -> bool:
    opcodes = [op.SMod, op.QuantizeToF16, *_WITH_CARRY, *_WIDENING, *_SPLITTING, *_GEOMETRY]
    if not context.target.is_text:  # only the readers of SPIR-V get these wrong
        opcodes += [*_HYPERBOLIC, *_LOGIC]
    found = find(module, frozenset(opcodes))
    return replace(
        module, [it for it in found if it.op not in _GEOMETRY or it.type.op == op.TypeFloat], _expand
    )


def _expand(code: Code, instruction: Instruction) -> Value | None:
    opcode, operands = instruction.op, code.values(instruction.operands)
    if opcode in _GEOMETRY:
        return _scalar_geometry(opcode, operands)
    if opcode in _SPLITTING:
        return _split_float(code, instruction)
    if opcode in _HYPERBOLIC:
        return _inverse_hyperbolic(opcode, *operands)
    if opcode == op.QuantizeToF16:
        return operands[0].map(_quantized)
    left, right = operands
    if opcode in _LOGIC:
        choices = (right, left) if opcode == op.LogicalAnd else (left, right)
        return select(left, *choices) if left.lanes > 1 else None
    if opcode == op.SMod:
        return _floored_remainder(left.bitcast(instruction.type), right)
    if opcode in _WIDENING:
        return code.construct(
            instruction.type, left * right, _high_word(left, right, opcode == op.SMulExtended)
        )
    low = left + right if opcode == op.IAddCarry else left - right
    wraps = (low if opcode == op.IAddCarry else left).unsigned < right
    return code.construct(instruction.type, low, wraps.to(left.type))


def _floored_remainder(dividend: Value, divisor: Value) -> Value:
    remainder = dividend.signed % divisor
    moved = select((remainder ^ divisor).signed < 0, remainder + divisor, remainder)
    return select(remainder == 0, 0, moved)


def _high_word(left: Value, right: Value, signed: bool) -> Value:
    """Long multiplication in half-words, none of whose sums overflows."""
    half, mask = left.width // 2, (1 << left.width // 2) - 1
    left_low, left_high = left & mask, left.unsigned >> half
    right_low, right_high = right & mask, right.unsigned >> half
    lowest = (left_low * right_low).unsigned >> half
    first = left_high * right_low + lowest
    second = left_low * right_high + (first & mask)
    high = left_high * right_high + (first.unsigned >> half) + (second.unsigned >> half)
    if signed:  # a negative factor was taken to be 2^width larger
        high -= left.signed >> left.width - 1 & right
        high -= right.signed >> left.width - 1 & left
    return high


def _split_float(code: Code, instruction: Instruction) -> Value:
    value, pointers = code.value(instruction.operand), instruction.operands[1:]
    if instruction.op == op.GlslModf or instruction.op == op.GlslModfStruct:
        second = glsl.trunc(value)
        first = value - second
    else:
        first, exponent = _mantissa_and_exponent(value)
        held = pointers[0].type.pointee if pointers else types.part_type(instruction.type, 1)
        second = exponent.bitcast(held)
    if not pointers:
        return code.construct(instruction.type, first, second)
    code.place(pointers[0]).store(second)
    return first


def _mantissa_and_exponent(value: Value) -> tuple[Value, Value]:
    """A subnormal number counts as zero, as Vulkan allows."""
    bits = value.to(F32).bitcast(U32)
    field = bits & EXPONENT_MASKS[32]
    is_zero = field == 0
    exponent = (field >> _MANTISSA_BITS) - _EXPONENT_OF_HALF
    scaled = bits ^ field | _EXPONENT_OF_HALF << _MANTISSA_BITS
    return select(is_zero, bits & _SIGN, scaled).bitcast(F32).to(value.type), select(is_zero, 0, exponent)


def _quantized(value: Value) -> Value:
    """To the nearest normal half, or else zero or infinity. On bits, since drivers drop a pack and unpack."""
    bits, infinity = value.bitcast(U32), EXPONENT_MASKS[32]
    is_odd = bits >> _LOST_BITS & 1
    rounded = (bits + ((1 << _LOST_BITS - 1) - 1) + is_odd) & -(1 << _LOST_BITS)
    result = sign = bits & _SIGN
    magnitude = bits ^ sign
    for least, candidate in ((_LEAST_F16, rounded), (_BEYOND_F16, sign | infinity), (infinity, bits)):
        result = select(magnitude >= least, candidate, result)
    return result.bitcast(value.type)


def _inverse_hyperbolic(opcode: int, x: Value) -> Value:
    """By the formulas from which Vulkan derives their precision."""
    if opcode == op.GlslAtanh:
        return glsl.log((1 + x) / (1 - x)) / 2
    root = glsl.sqrt(x * x + 1 if opcode == op.GlslAsinh else x * x - 1)
    magnitude = glsl.log(abs(x) + root)
    return glsl.sign(x) * magnitude


def _scalar_geometry(opcode: int, operands: list[Value]) -> Value:
    """The same in the plane, on vectors that lie along the x axis."""
    if opcode == op.GlslNormalize:
        return glsl.sign(operands[0])
    count = 2 if opcode == op.GlslRefract else len(operands)
    vectors = [each.resized(2) for each in operands[:count]]
    return vectors[0].code.emit(opcode, vectors[0].type, *vectors, *operands[count:])[0]
