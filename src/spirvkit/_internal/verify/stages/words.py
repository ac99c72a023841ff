"""Stage variables as rows of four 32-bit words, in the shader's code and on the host."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.data import INPUTS, Data
from spirvkit._internal.verify.judge.observations import Observation
from spirvkit._internal.verify.run.failures import CannotRunError
from spirvkit._internal.verify.run.formats import UNWRITTEN
from spirvkit._internal.verify.stages.slots import Slot

DTYPES = {"float": "f4", "int": "i4", "uint": "u4"}

_CONVERSIONS = {"float": op.FConvert, "int": op.SConvert, "uint": op.UConvert}


def narrow(slots: Sequence[Slot]) -> Sequence[Slot]:
    for slot in slots:
        if slot.bits > 32:
            raise CannotRunError(f"{slot.where()}: 64-bit stage inputs and outputs are not supported")
    return slots


# In the shader.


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


# On the host.


def generated(data: Data, slot: Slot, count: int) -> Array:
    """The words of `count` values, by value and lane."""
    assert slot.stream is not None
    values = data.numbers((INPUTS, slot.stream, slot.component), DTYPES[slot.kind], count * slot.count)
    return values.view("u4").reshape(count, slot.count)


def observe_slot(slot: Slot, rows: Array, name_row: Callable[[int], str], is_open: bool) -> Observation:
    """One slot's part of a column of rows. If `is_open`, what is not written is undefined."""
    part = rows[..., slot.lanes()].ravel()
    return Observation(
        slot.where(),
        part.view(DTYPES[slot.kind]),
        np.full_like(part, UNWRITTEN).view(DTYPES[slot.kind]),
        partial(_name_lane, name_row, slot),
        starts_blank=True,
        undefined_unless_written=is_open,
    )


def _name_lane(name_row: Callable[[int], str], slot: Slot, index: int) -> str:
    row, lane = divmod(index, slot.count)
    return name_row(row) + (f", component {'xyzw'[lane]}" if slot.count > 1 else "")
