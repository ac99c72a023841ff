"""Spell out the operations that WGSL lacks, or lacks for a type, or that a front end gets wrong.

These are the floored integer remainder, arithmetic with a carry or a high word, `modf` and `frexp`,
rounding to half precision, the inverse hyperbolic functions, geometry on scalars, and logic on vectors.
Casts are left to `webgpu-signedness`.

    OpSMod %a %b             =>     r = a % b;  r != 0 && (r ^ b) < 0 ? r + b : r
    Normalize %float %x      =>     FSign %float %x
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.lanes import lanes_of, resized, vector_of
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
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
    return rewrite_opcodes(module, frozenset(opcodes), _expand)


def _expand(builder: Builder, instruction: Instruction) -> Instruction | None:
    opcode = instruction.op
    if opcode in _GEOMETRY:
        return _scalar_geometry(builder, instruction) if instruction.type.op == op.TypeFloat else None
    if opcode in _SPLITTING:
        return _split_float(builder, instruction)
    if opcode in _HYPERBOLIC:
        return _inverse_hyperbolic(builder, opcode, instruction.operand)
    if opcode == op.QuantizeToF16:
        return vector_of(
            builder, [_quantized(builder, each) for each in lanes_of(builder, instruction.operand)]
        )
    left, right = instruction.operands
    if opcode in _LOGIC:
        choices = (right, left) if opcode == op.LogicalAnd else (left, right)
        return builder.select(left, *choices) if left.type.op == op.TypeVector else None
    if opcode == op.SMod:
        return _floored_remainder(builder, builder.bitcast(left, instruction.type), right)
    if opcode in _WIDENING:
        parts = [
            builder.binary(op.IMul, left, right),
            _high_word(builder, left, right, opcode == op.SMulExtended),
        ]
        return builder.construct(instruction.type, parts)
    low = builder.binary(op.IAdd if opcode == op.IAddCarry else op.ISub, left, right)
    wraps = builder.compare(op.ULessThan, low if opcode == op.IAddCarry else left, right)
    carry = builder.select(wraps, _like(builder, left, 1), _like(builder, left, 0))
    return builder.construct(instruction.type, [low, carry])


def _like(builder: Builder, value: Instruction, number: int) -> Instruction:
    return constants.number(builder.module, value.type, number)


def _with(builder: Builder, opcode: int, value: Instruction, number: int) -> Instruction:
    return builder.binary(opcode, value, _like(builder, value, number))


def _floored_remainder(builder: Builder, dividend: Instruction, divisor: Instruction) -> Instruction:
    remainder = builder.binary(op.SRem, dividend, divisor)
    zero = _like(builder, remainder, 0)
    signs_differ = builder.compare(op.SLessThan, builder.binary(op.BitwiseXor, remainder, divisor), zero)
    moved = builder.select(signs_differ, builder.binary(op.IAdd, remainder, divisor), remainder)
    return builder.select(builder.compare(op.IEqual, remainder, zero), zero, moved)


def _high_word(builder: Builder, left: Instruction, right: Instruction, signed: bool) -> Instruction:
    """Long multiplication in half-words, none of whose sums overflows."""
    width = types.scalar_of(left.type).width
    half, mask = width // 2, (1 << width // 2) - 1
    left_low, left_high = (
        _with(builder, op.BitwiseAnd, left, mask),
        _with(builder, op.ShiftRightLogical, left, half),
    )
    right_low = _with(builder, op.BitwiseAnd, right, mask)
    right_high = _with(builder, op.ShiftRightLogical, right, half)
    lowest = _with(builder, op.ShiftRightLogical, builder.binary(op.IMul, left_low, right_low), half)
    first = builder.binary(op.IAdd, builder.binary(op.IMul, left_high, right_low), lowest)
    second = builder.binary(op.IMul, left_low, right_high)
    second = builder.binary(op.IAdd, second, _with(builder, op.BitwiseAnd, first, mask))
    high = builder.binary(op.IMul, left_high, right_high)
    for middle in (first, second):
        high = builder.binary(op.IAdd, high, _with(builder, op.ShiftRightLogical, middle, half))
    for factor, other in [(left, right), (right, left)] if signed else []:
        # A negative factor was taken to be 2^width larger.
        sign = _with(builder, op.ShiftRightArithmetic, factor, width - 1)
        high = builder.binary(op.ISub, high, builder.binary(op.BitwiseAnd, sign, other))
    return high


def _split_float(builder: Builder, instruction: Instruction) -> Instruction:
    value, *pointers = instruction.operands
    if instruction.op == op.GlslModf or instruction.op == op.GlslModfStruct:
        second = builder.emit(op.GlslTrunc, value.type, [value])
        first = builder.binary(op.FSub, value, second)
    else:
        first, exponent = _mantissa_and_exponent(builder, value)
        held = pointers[0].type.pointee if pointers else types.part_type(instruction.type, 1)
        second = builder.bitcast(exponent, held)
    if not pointers:
        return builder.construct(instruction.type, [first, second])
    builder.store(pointers[0], second)
    return first


def _mantissa_and_exponent(builder: Builder, value: Instruction) -> tuple[Instruction, Instruction]:
    """A subnormal number counts as zero, as Vulkan allows."""
    module, lanes = builder.module, types.lanes(value.type)
    floats = module.vector_type(module.float_type(), lanes)
    wide = value if value.type is floats else builder.emit(op.FConvert, floats, [value])
    bits = builder.bitcast(wide, module.vector_type(module.uint_type(), lanes))
    field = _with(builder, op.BitwiseAnd, bits, EXPONENT_MASKS[32])
    zero = _like(builder, bits, 0)
    is_zero = builder.compare(op.IEqual, field, zero)
    exponent = _with(
        builder, op.ISub, _with(builder, op.ShiftRightLogical, field, _MANTISSA_BITS), _EXPONENT_OF_HALF
    )
    scaled = _with(
        builder, op.BitwiseOr, builder.binary(op.BitwiseXor, bits, field), _EXPONENT_OF_HALF << _MANTISSA_BITS
    )
    mantissa = builder.bitcast(
        builder.select(is_zero, _with(builder, op.BitwiseAnd, bits, _SIGN), scaled), floats
    )
    if floats is not value.type:
        mantissa = builder.emit(op.FConvert, value.type, [mantissa])
    return mantissa, builder.select(is_zero, zero, exponent)


def _quantized(builder: Builder, value: Instruction) -> Instruction:
    """To the nearest normal half, or else zero or infinity. On bits, since drivers drop a pack and unpack."""
    bits = builder.bitcast(value, builder.module.uint_type())
    is_odd = _with(builder, op.BitwiseAnd, _with(builder, op.ShiftRightLogical, bits, _LOST_BITS), 1)
    raised = builder.binary(op.IAdd, _with(builder, op.IAdd, bits, (1 << _LOST_BITS - 1) - 1), is_odd)
    rounded = _with(builder, op.BitwiseAnd, raised, (1 << 32) - (1 << _LOST_BITS))
    sign = _with(builder, op.BitwiseAnd, bits, _SIGN)
    magnitude = builder.binary(op.BitwiseXor, bits, sign)
    result = sign
    for least, candidate in (
        (_LEAST_F16, rounded),
        (_BEYOND_F16, _with(builder, op.BitwiseOr, sign, EXPONENT_MASKS[32])),
        (EXPONENT_MASKS[32], bits),
    ):
        reaches = builder.compare(op.UGreaterThanEqual, magnitude, builder.module.uint(least))
        result = builder.select(reaches, candidate, result)
    return builder.bitcast(result, value.type)


def _inverse_hyperbolic(builder: Builder, opcode: int, value: Instruction) -> Instruction:
    """By the formulas from which Vulkan derives their precision."""

    def apply(function: int, argument: Instruction) -> Instruction:
        return builder.emit(function, value.type, [argument])

    one = _like(builder, value, 1)
    if opcode == op.GlslAtanh:
        ratio = builder.binary(
            op.FDiv, builder.binary(op.FAdd, one, value), builder.binary(op.FSub, one, value)
        )
        return _with(builder, op.FDiv, apply(op.GlslLog, ratio), 2)
    square = builder.binary(op.FMul, value, value)
    root = apply(op.GlslSqrt, builder.binary(op.FAdd if opcode == op.GlslAsinh else op.FSub, square, one))
    magnitude = apply(op.GlslLog, builder.binary(op.FAdd, apply(op.GlslFAbs, value), root))
    return builder.binary(op.FMul, apply(op.GlslFSign, value), magnitude)


def _scalar_geometry(builder: Builder, instruction: Instruction) -> Instruction:
    """The same in the plane, on vectors that lie along the x axis."""
    if instruction.op == op.GlslNormalize:
        return builder.emit(op.GlslFSign, instruction.type, instruction.operands)
    vector_count = 2 if instruction.op == op.GlslRefract else len(instruction.operands)
    vectors = [resized(builder, each, 2) for each in instruction.operands[:vector_count]]
    return builder.extract(
        builder.emit(instruction.op, vectors[0].type, vectors + instruction.operands[vector_count:]), 0
    )
