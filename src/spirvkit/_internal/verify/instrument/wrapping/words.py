"""Stage variables as rows of four 32-bit words, in a shader's code."""

from collections.abc import Sequence

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.verify.instrument.slots import Slot

_CONVERSIONS = {"float": op.FConvert, "int": op.SConvert, "uint": op.UConvert}


def narrow(slots: Sequence[Slot]) -> Sequence[Slot]:
    for slot in slots:
        if slot.bits > 32:
            raise CannotRunError(f"{slot.where()}: 64-bit stage inputs and outputs are not supported")
    return slots


def slot_type(module: Module, slot: Slot, bits: int) -> Instruction:
    scalar = module.float_type(bits) if slot.kind == "float" else module.int_type(bits, slot.kind == "int")
    return module.vector_type(scalar, slot.count)


def from_row(builder: Builder, row: Instruction, slot: Slot, held: Instruction) -> Instruction:
    """The slot's lanes of a row, as the type `held`."""
    module = builder.module
    lanes = [builder.extract(row, slot.component + lane) for lane in range(slot.count)]
    raw = (
        builder.construct(module.vector_type(module.uint_type(), slot.count), lanes)
        if lanes[1:]
        else lanes[0]
    )
    if types.scalar_of(held).op == op.TypeBool:
        return builder.compare(op.INotEqual, raw, constants.splat(module, raw.type, 0))
    return _resized(builder, builder.bitcast(raw, slot_type(module, slot, 32)), slot, slot.bits)


def to_words(builder: Builder, value: Instruction, slot: Slot) -> list[Instruction]:
    module = builder.module
    raw = module.vector_type(module.uint_type(), slot.count)
    if types.scalar_of(value.type).op == op.TypeBool:
        value = builder.select(value, constants.splat(module, raw, 1), constants.splat(module, raw, 0))
    value = builder.bitcast(_resized(builder, value, slot, 32), raw)
    return [builder.extract(value, lane) for lane in range(slot.count)] if slot.count > 1 else [value]


def _resized(builder: Builder, value: Instruction, slot: Slot, bits: int) -> Instruction:
    if types.scalar_of(value.type).width == bits:
        return value
    return builder.emit(_CONVERSIONS[slot.kind], slot_type(builder.module, slot, bits), [value])
