"""Taking vectors apart and putting them together. A scalar counts as a vector of one lane."""

from __future__ import annotations

from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction


def lanes_of(builder: Builder, value: Instruction) -> list[Instruction]:
    count = types.lanes(value.type)
    return [value] if count == 1 else [builder.extract(value, lane) for lane in range(count)]


def vector_of(builder: Builder, lanes: list[Instruction]) -> Instruction:
    if len(lanes) == 1:
        return lanes[0]
    return builder.construct(builder.module.vector_type(lanes[0].type, len(lanes)), lanes)


def resized(builder: Builder, value: Instruction, count: int) -> Instruction:
    """A scalar or vector cut to `count` lanes, or filled up with zeros."""
    if types.lanes(value.type) == count:
        return value
    if types.lanes(value.type) > count:
        return vector_of(builder, [builder.extract(value, lane) for lane in range(count)])
    zero = builder.module.constant(types.scalar_of(value.type), 0)
    return vector_of(builder, (lanes_of(builder, value) + [zero] * count)[:count])
