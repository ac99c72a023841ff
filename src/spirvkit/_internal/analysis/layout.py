"""Where the bytes of explicitly laid-out types are: offsets, strides and sizes.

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
    """Of a number or a buffer address, or of the numbers in a vector or matrix."""
    if types.is_pointer(value_type):
        return ADDRESS_SIZE
    if value_type.op == op.TypeMatrix:
        value_type = value_type.element
    return types.scalar_of(value_type).width // 8


class Sizes:
    """Sizes in bytes, each struct's computed once.

    A size ends with the last byte in use, so it has no trailing padding, and a runtime array counts as
    empty. It is None if a decoration is missing or the type, like bool, has no representation.
    """

    def __init__(self) -> None:
        self._structs: dict[Instruction, int | None] = {}

    def of(self, value_type: Instruction, matrix: MatrixLayout = NO_MATRIX) -> int | None:
        if value_type.op == op.TypeStruct:
            if value_type not in self._structs:
                self._structs[value_type] = self._of_struct(value_type)
            return self._structs[value_type]
        if types.is_array(value_type):
            count = array_length(value_type) or 0
            return _span(count, array_stride(value_type), self.of(value_type.element, matrix))
        if value_type.op == op.TypeMatrix:
            line_size = matrix.line_length(value_type) * scalar_size(value_type)
            return _span(matrix.line_count(value_type), matrix.stride, line_size)
        if types.is_pointer(value_type) or types.scalar_of(value_type).op in (op.TypeInt, op.TypeFloat):
            return types.lanes(value_type) * scalar_size(value_type)
        return None

    def _of_struct(self, struct: Instruction) -> int | None:
        end = 0
        for member in member_layouts(struct):
            size = self.of(member.type, member.matrix)
            if member.offset is None or size is None:
                return None
            end = max(end, member.offset + size)
        return end


def _span(count: int, stride: int | None, last_size: int | None) -> int | None:
    if stride is None or last_size is None:
        return None
    return (count - 1) * stride + last_size if count else 0
