"""The size and alignment of a type in WGSL, which counts the padding at its end."""

from __future__ import annotations

from spirvkit._internal.analysis import layout
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.legalize.alignment import round_up, vector_alignment
from spirvkit._internal.spec import op


class Sizes:
    """Offsets and strides count where a type states them. A runtime array has one element."""

    def __init__(self) -> None:
        self._known: dict[Instruction, tuple[int, int]] = {}

    def of(self, value_type: Instruction) -> int:
        size, _ = self._measured(value_type)
        return size

    def _measured(self, value_type: Instruction) -> tuple[int, int]:
        if value_type not in self._known:
            self._known[value_type] = self._measure(value_type)
        return self._known[value_type]

    def _measure(self, value_type: Instruction) -> tuple[int, int]:
        if value_type.op == op.TypeStruct:
            end, alignment = 0, 1
            for member in layout.member_layouts(value_type):
                size, own = self._measured(member.type)
                end = max(end, (round_up(end, own) if member.offset is None else member.offset) + size)
                alignment = max(alignment, own)
            return round_up(end, alignment), alignment
        if value_type.op == op.TypeMatrix or types.is_array(value_type):
            size, alignment = self._measured(value_type.element)
            stride = layout.array_stride(value_type) or round_up(size, alignment)
            return max(types.part_count(value_type), 1) * stride, alignment
        scalar, lanes = types.scalar_of(value_type), types.lanes(value_type)
        size = 4 if scalar.op == op.TypeBool else layout.scalar_size(scalar)
        return size * lanes, vector_alignment(size, lanes)
