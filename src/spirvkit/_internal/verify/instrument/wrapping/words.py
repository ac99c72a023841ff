"""Stage variables as rows of four 32-bit words, in a shader's code."""

from collections.abc import Sequence

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.emit.scalars import U32, Scalar
from spirvkit._internal.emit.values import Value
from spirvkit._internal.verify.instrument.slots import Slot


def narrow(slots: Sequence[Slot]) -> Sequence[Slot]:
    for slot in slots:
        if slot.bits > 32:
            raise CannotRunError(f"{slot.where()}: 64-bit stage inputs and outputs are not supported")
    return slots


def from_row(row: Value, slot: Slot) -> Value:
    """The slot's lanes of a row, at its own width."""
    return row[slot.lanes()].bitcast(Scalar(slot.kind[0])).to(Scalar(slot.kind[0], slot.bits))


def to_words(value: Value) -> list[Value]:
    return [*value.to(U32 if value.kind == "bool" else Scalar(value.kind)).bitcast(U32)]
