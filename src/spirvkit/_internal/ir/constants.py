"""Constants as Python numbers, and back."""

from __future__ import annotations

import math
import struct
from typing import Final

from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import families, op

_FLOAT_FORMATS: Final = {16: "<e", 32: "<f", 64: "<d"}


def is_scalar(value: Instruction) -> bool:
    """Whether `value.bits` is the value, now and after specialization."""
    if value.op == op.ConstantNull:
        return types.is_scalar(value.type)
    return value.op in families.SCALAR_CONSTANTS


def lane_bits(value: Instruction) -> list[int] | None:
    """The bits of a constant scalar, or of each lane of a constant vector."""
    if is_scalar(value):
        return [value.bits]
    if value.type.op != op.TypeVector:
        return None
    if value.op == op.ConstantNull:
        return [0] * types.lanes(value.type)
    if value.op != op.ConstantComposite:
        return None
    bits: list[int] = []
    for lane in value.operands:
        if not is_scalar(lane):
            return None
        bits.append(lane.bits)
    return bits


def splat_bits(value: Instruction) -> int | None:
    """The bits of a constant scalar, or of a constant vector whose lanes are all the same."""
    lanes = lane_bits(value)
    return lanes[0] if lanes is not None and lanes.count(lanes[0]) == len(lanes) else None


def from_lanes(module: Module, value_type: Instruction, bits: list[int]) -> Instruction:
    """The reverse of `lane_bits`."""
    if value_type.op != op.TypeVector:
        return module.constant(value_type, bits[0])
    return module.composite(value_type, [module.constant(value_type.element, lane) for lane in bits])


def splat(module: Module, value_type: Instruction, bits: int) -> Instruction:
    """The scalar or vector with these bits in every lane."""
    return from_lanes(module, value_type, [bits] * types.lanes(value_type))


def to_signed(bits: int, width: int) -> int:
    return bits - (1 << width) if bits >> (width - 1) else bits


def is_ieee(float_type: Instruction) -> bool:
    """Whether this is a half, float or double, rather than bfloat16 or the like."""
    return (
        float_type.op == op.TypeFloat and len(float_type.literals) == 1 and float_type.width in _FLOAT_FORMATS
    )


def to_float(bits: int, width: int) -> float:
    exponent = bits >> 23 & 0xFF
    if width == 32 and 0 < exponent < 0xFF:  # the usual case, for which `struct` is slow
        size = math.ldexp(float(bits & 0x7FFFFF | 0x800000), exponent - 150)
        return -size if bits >> 31 else size
    value: float = struct.unpack(_FLOAT_FORMATS[width], bits.to_bytes(width // 8, "little"))[0]
    return value


def float_bits(value: float, width: int) -> int:
    """Rounds to nearest, ties to even."""
    try:
        return int.from_bytes(struct.pack(_FLOAT_FORMATS[width], value), "little")
    except OverflowError:
        return float_bits(math.copysign(math.inf, value), width)


def number(module: Module, value_type: Instruction, value: int | float) -> Instruction:
    """The scalar or vector with this numeric value in every lane."""
    scalar = types.scalar_of(value_type)
    bits = float_bits(float(value), scalar.width) if scalar.op == op.TypeFloat else int(value)
    return splat(module, value_type, bits)


def index_into(composite_type: Instruction, index: Instruction) -> int:
    """Which part an index picks; `types.UNKNOWN` unless it is constant, in range, and fits a literal."""
    if is_scalar(index) and index.bits < min(types.part_count(composite_type), 1 << 32):
        return index.bits
    return types.UNKNOWN


def path_of(chain: Instruction) -> tuple[int, ...] | None:
    """The indices of an access chain, if all are constant and in range."""
    path: list[int] = []
    reached = chain.pointer.type.pointee
    for index in chain.indices:
        part = index_into(reached, index)
        if part == types.UNKNOWN:
            return None
        path.append(part)
        reached = types.part_type(reached, part)
    return tuple(path)


def part_of(module: Module, composite: Instruction, index: int) -> Instruction | None:
    """A part of a composite that is null, undefined or listed part by part; None for any other."""
    opcode = composite.op
    if opcode == op.ConstantComposite or opcode == op.SpecConstantComposite:
        is_listed = len(composite.operands) == types.part_count(composite.type)
        return composite.operands[index] if is_listed and index < len(composite.operands) else None
    if opcode == op.Undef:
        return module.undef(types.part_type(composite.type, index))
    if opcode == op.ConstantNull:
        return zero(module, types.part_type(composite.type, index))
    return None


def zero(module: Module, value_type: Instruction) -> Instruction:
    return module.constant(value_type, 0) if types.is_scalar(value_type) else module.null(value_type)
