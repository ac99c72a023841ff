"""A pointer into a buffer, described by bytes rather than by members.

Workgroup memory may have no explicit layout, and is then laid out as WGSL would.
"""

from __future__ import annotations

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.layout import Layouter, MemberLayout
from spirvkit._internal.analysis.pointers import Reference
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass


class Position:
    """A value of `type` at `offset` plus the sum of each term's index times its stride.

    It counts from the start of `variable`, from an `address` in it, or from the start of a `window` on it.
    """

    def __init__(self, variable: Instruction, value_type: Instruction) -> None:
        self.variable = variable
        self.type = value_type
        self.address: Instruction | None = None
        self.window: Reference | None = None  # where its start and size are, in bytes; it starts at a line
        self.descriptor: list[Instruction] = []  # indices into an array of descriptors
        self.is_inside_block = False
        self.is_non_uniform = False
        self.offset = 0
        self.terms: list[tuple[Instruction, int]] = []
        self.reach: int | None = 0  # the most that the terms add up to, if that is known
        self.matrix = layout.NO_MATRIX
        self.lane_stride = 0  # for a column of a row-major matrix
        self.natural_stride = 0  # for an array or matrix that states none

    def copy(self) -> Position:
        twin = Position(self.variable, self.type)
        twin.address = self.address
        twin.window = self.window
        twin.descriptor = self.descriptor
        twin.is_inside_block = self.is_inside_block
        twin.is_non_uniform = self.is_non_uniform
        twin.offset = self.offset
        twin.terms = self.terms
        twin.reach = self.reach
        twin.matrix = self.matrix
        twin.lane_stride = self.lane_stride
        twin.natural_stride = self.natural_stride
        return twin

    def stride(self) -> int:
        """The distance between the parts of an array, matrix or vector."""
        if types.is_array(self.type):
            return layout.array_stride(self.type) or self.natural_stride
        if self.type.op == op.TypeMatrix and not self.matrix.row_major:
            return self.matrix.stride or self.natural_stride
        return self.lane_stride or layout.scalar_size(self.type)


class Places:
    """Steps from a place to its parts. Each struct's decorations are read once."""

    def __init__(self) -> None:
        self._layouter = Layouter()

    def start(self, variable: Instruction) -> Position:
        place = Position(variable, variable.type.pointee)
        place.is_inside_block = variable.storage_class == StorageClass.Workgroup  # it has no descriptors
        return self._with_natural_stride(place)

    def at_address(self, address: Instruction, heap: Instruction) -> Position:
        place = Position(heap, address.type.pointee)
        place.address, place.is_inside_block, place.reach = address, True, None
        return self._with_natural_stride(place)

    def part(self, whole: Position, index: int) -> Position:
        part = whole.copy()
        part.type = types.part_type(whole.type, index)
        if whole.type.op == op.TypeStruct:
            member = self._members(whole.type)[index]
            part.is_inside_block = True
            part.offset += member.offset or 0
            part.matrix = member.matrix
        else:
            part.offset += index * whole.stride()
            if whole.type.op == op.TypeMatrix and whole.matrix.row_major:
                part.lane_stride = whole.matrix.stride or 0
        return self._with_natural_stride(part)

    def indexed(self, whole: Position, index: Instruction) -> Position:
        count = types.part_count(whole.type)
        if types.is_array(whole.type) and not whole.is_inside_block:
            block = whole.copy()
            block.type = whole.type.element
            block.descriptor = [*whole.descriptor, index]
            return block
        # A constant beyond the end stays an index, so that it is no less valid than it was.
        if constants.is_scalar(index) and index.bits < count:
            return self.part(whole, index.bits)
        part = self.part(whole, 0)
        part.terms = [*whole.terms, (index, whole.stride())]
        is_known = count != types.UNKNOWN and whole.reach is not None
        part.reach = (whole.reach or 0) + (count - 1) * whole.stride() if is_known else None
        return part

    def stepped(self, place: Position, count: Instruction, stride: int) -> Position:
        """The place that is `count` elements further on."""
        if constants.is_scalar(count) and count.bits == 0:
            return place
        moved = place.copy()
        moved.terms = [*place.terms, (count, stride)]
        moved.reach = None
        return moved

    def _with_natural_stride(self, place: Position) -> Position:
        may_lack_one = place.variable.storage_class == StorageClass.Workgroup or place.address is not None
        if may_lack_one and (types.is_array(place.type) or place.type.op == op.TypeMatrix):
            place.natural_stride = self._layouter.natural_stride(place.type)
        return place

    def _members(self, struct: Instruction) -> list[MemberLayout]:
        members = self._layouter.members(struct)
        if members[-1].offset is None:
            for member, offset in zip(members, self._layouter.offsets(struct), strict=True):
                member.offset = offset
        return members
