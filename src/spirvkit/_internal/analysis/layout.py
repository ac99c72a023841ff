"""Where the bytes of explicitly laid-out types are: offsets, strides, sizes and alignments.

A matrix has no layout of its own. Its stride and majorness come from the nearest enclosing struct
member and pass through arrays, so they travel beside the type as a `MatrixLayout`.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.spec_defaults import default_value
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.spec import enums, op

ADDRESS_SIZE: Final = 8
LINE: Final = 16  # bytes in a vector of four words


class MatrixLayout:
    """`stride` is the distance between columns or, if `row_major`, between rows."""

    def __init__(self, stride: int | None = None, row_major: bool = False) -> None:
        self.stride = stride
        self.row_major = row_major

    def line_count(self, matrix: Instruction) -> int:
        """How many vectors are stored: columns, or rows."""
        return types.lanes(matrix.element) if self.row_major else types.part_count(matrix)

    def line_length(self, matrix: Instruction) -> int:
        """How many scalars each stored vector has."""
        return types.part_count(matrix) if self.row_major else types.lanes(matrix.element)


NO_MATRIX: Final = MatrixLayout()


class MemberLayout:
    def __init__(self, member_type: Instruction) -> None:
        self.type = member_type
        self.offset: int | None = None
        self.matrix = MatrixLayout()


def member_layouts(struct: Instruction) -> list[MemberLayout]:
    """Every member, from one scan of the decorations."""
    members = [MemberLayout(member_type) for member_type in struct.operands]
    for decoration in struct.decorations:
        if decoration.member == WHOLE:
            continue
        member = members[decoration.member]
        if decoration.kind == enums.Decoration.Offset:
            member.offset = decoration.value
        elif decoration.kind == enums.Decoration.MatrixStride:
            member.matrix.stride = decoration.value
        elif decoration.kind == enums.Decoration.RowMajor:
            member.matrix.row_major = True
    return members


def is_address(value_type: Instruction) -> bool:
    return (
        types.is_pointer(value_type) and value_type.storage_class == enums.StorageClass.PhysicalStorageBuffer
    )


def array_stride(array: Instruction) -> int | None:
    return array.decoration_value(enums.Decoration.ArrayStride)


def array_length(array: Instruction) -> int | None:
    """With specialization constants at their defaults; None for a runtime array."""
    return None if array.op == op.TypeRuntimeArray else default_value(array.length)


def scalar_size(value_type: Instruction) -> int:
    """Of a number or a buffer address, or of the numbers in a vector or matrix. A bool counts as a word."""
    if types.is_pointer(value_type):
        return ADDRESS_SIZE
    if value_type.op == op.TypeMatrix:
        value_type = value_type.element
    scalar = types.scalar_of(value_type)
    return 4 if scalar.op == op.TypeBool else scalar.width // 8


class Layouter:
    """Lays types out by one set of rules; by default std430, which is WGSL's too.

    With `scalar`, nothing is aligned to more than its numbers. With `extended`, as for std140, arrays,
    matrices and structs are aligned to a line. It remembers each struct, so none may be edited meanwhile.
    """

    def __init__(self, scalar: bool = False, extended: bool = False) -> None:
        self.scalar = scalar
        self.extended = extended
        self._members: dict[Instruction, list[MemberLayout]] = {}
        self._sizes: dict[Instruction, int | None] = {}
        self._alignments: dict[Instruction, int] = {}
        self._padded_sizes: dict[Instruction, int] = {}

    def members(self, struct: Instruction) -> list[MemberLayout]:
        if struct not in self._members:
            self._members[struct] = member_layouts(struct)
        return self._members[struct]

    def size(self, value_type: Instruction, matrix: MatrixLayout = NO_MATRIX) -> int | None:
        """Up to the last byte in use, whatever the rules; a runtime array counts as empty.

        None if a decoration is missing or the type, like bool, has no representation.
        """
        if value_type.op == op.TypeStruct:
            if value_type not in self._sizes:
                self._sizes[value_type] = self._struct_size(value_type)
            return self._sizes[value_type]
        if types.is_array(value_type):
            count = array_length(value_type) or 0
            return _span(count, array_stride(value_type), self.size(value_type.element, matrix))
        if value_type.op == op.TypeMatrix:
            line_size = matrix.line_length(value_type) * scalar_size(value_type)
            return _span(matrix.line_count(value_type), matrix.stride, line_size)
        if types.is_pointer(value_type) or types.scalar_of(value_type).op in (op.TypeInt, op.TypeFloat):
            return types.lanes(value_type) * scalar_size(value_type)
        return None

    def _struct_size(self, struct: Instruction) -> int | None:
        end = 0
        for member in self.members(struct):
            size = self.size(member.type, member.matrix)
            if member.offset is None or size is None:
                return None
            end = max(end, member.offset + size)
        return end

    def alignment(self, value_type: Instruction, matrix: MatrixLayout = NO_MATRIX) -> int:
        if value_type.op == op.TypeStruct:
            if value_type not in self._alignments:
                members = self.members(value_type)
                self._alignments[value_type] = max([1, *[self.alignment(m.type, m.matrix) for m in members]])
            natural = self._alignments[value_type]
        elif types.is_array(value_type):
            natural = self.alignment(value_type.element, matrix)
        elif self.scalar:
            natural = scalar_size(value_type)
        elif value_type.op == op.TypeMatrix:
            natural = vector_alignment(scalar_size(value_type), matrix.line_length(value_type))
        else:
            return vector_alignment(scalar_size(value_type), types.lanes(value_type))
        return round_up(natural, LINE) if self.extended else natural

    def extent(self, value_type: Instruction, matrix: MatrixLayout = NO_MATRIX) -> int:
        """The size, with the padding at the end where Vulkan lets nothing else start."""
        size = self.size(value_type, matrix) or 0
        if value_type.op == op.TypeMatrix and not (self.scalar and matrix.row_major):
            return matrix.line_count(value_type) * (matrix.stride or 0)
        is_padded = not self.scalar and (types.is_array(value_type) or value_type.op == op.TypeStruct)
        return round_up(size, self.alignment(value_type, matrix)) if is_padded else size

    def padded_size(self, value_type: Instruction) -> int:
        """As WGSL counts: in whole strides, one for a runtime array. Rules fill in for decorations."""
        if value_type.op == op.TypeMatrix or types.is_array(value_type):
            stride = array_stride(value_type) or self.natural_stride(value_type)
            count = (
                array_length(value_type) if value_type.op == op.TypeArray else types.part_count(value_type)
            )
            return max(count or 0, 1) * stride
        if value_type.op != op.TypeStruct:
            return scalar_size(value_type) * types.lanes(value_type)
        if value_type not in self._padded_sizes:
            placed = zip(self.offsets(value_type), value_type.operands, strict=True)
            end = max([0, *[offset + self.padded_size(member) for offset, member in placed]])
            self._padded_sizes[value_type] = round_up(end, self.alignment(value_type))
        return self._padded_sizes[value_type]

    def offsets(self, struct: Instruction) -> list[int]:
        """Of each member: as it is decorated, or else the first place that the rules allow."""
        found: list[int] = []
        end = 0
        for member in self.members(struct):
            found.append(
                round_up(end, self.alignment(member.type)) if member.offset is None else member.offset
            )
            end = max(end, found[-1] + self.padded_size(member.type))
        return found

    def natural_stride(self, array_or_matrix: Instruction) -> int:
        return self.stride_for(array_or_matrix.element)

    def stride_for(self, element: Instruction) -> int:
        alignment = self.alignment(element)
        return round_up(self.padded_size(element), round_up(alignment, LINE) if self.extended else alignment)


def _span(count: int, stride: int | None, last_size: int | None) -> int | None:
    if stride is None or last_size is None:
        return None
    return (count - 1) * stride + last_size if count else 0


def round_up(number: int, multiple: int) -> int:
    return (number + multiple - 1) // multiple * multiple


def vector_alignment(scalar_size: int, lanes: int) -> int:
    return scalar_size * (4 if lanes == 3 else lanes)
