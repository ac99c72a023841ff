"""Which explicit layouts a target accepts, and in words why it refuses one.

A module for WebGPU must meet both Vulkan's rules, which Tint has a validator apply, and WGSL's.
"""

from __future__ import annotations

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.layout import LINE, Layouter, MatrixLayout, MemberLayout, vector_alignment
from spirvkit._internal.analysis.requirements import NARROW_STORAGE, with_implied
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer
from spirvkit._internal.passes.legalize.numbers.missing import is_missing
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import StorageClass


class Rules:
    """The rules of a target. Without one, those of the oldest Vulkan that takes the module."""

    def __init__(self, module: Module, target: Target) -> None:
        self._module = module
        self._target = (
            target if target.name else target._replace(has_relaxed_layout=module.version > grammar.V1_0)
        )
        self._uniform = _Offsets(self._target, extended=not target.has_standard_uniforms)
        self._storage = _Offsets(self._target, extended=False)

    def violation(self, buffer: Buffer) -> str | None:
        for part in types.nested_types(buffer.block):
            complaint = self._forbidden_type(part, buffer)
            if complaint is not None:
                return complaint
        return (self._uniform if buffer.is_uniform else self._storage).violation(buffer.block, 0)

    def addressed_violation(self, pointer_type: Instruction) -> str | None:
        """Of a struct that is reached through a buffer address rather than a variable."""
        if pointer_type.storage_class != StorageClass.PhysicalStorageBuffer:
            return None
        struct = pointer_type.pointee
        return self._storage.violation(struct, 0) if struct.op == op.TypeStruct else None

    def base_alignment(self, block: Instruction) -> int:
        return self._storage.layouter.alignment(block)

    def _forbidden_type(self, part: Instruction, buffer: Buffer) -> str | None:
        target = self._target
        if part.op == op.TypeRuntimeArray and buffer.is_uniform:
            return "it holds a runtime array"
        if part.op == op.TypeStruct and not part.operands and target.has_wgsl_layout:
            return "it holds an empty struct"
        if (part.op != op.TypeInt and part.op != op.TypeFloat) or part.width == 32:
            return None
        if target.has_wgsl_layout or is_missing(part, target):
            is_allowed = constants.is_ieee(part) and part.width == 16 and not is_missing(part, target)
        else:
            kind = StorageClass.Uniform if buffer.is_uniform else StorageClass.StorageBuffer
            needed = NARROW_STORAGE[StorageClass.PushConstant if buffer.is_push_constant else kind].get(
                part.width
            )
            is_allowed = needed is None or needed in with_implied(self._module.capabilities)
        return None if is_allowed else f"it holds {part.width}-bit numbers"


def _offset(member: MemberLayout) -> int:
    return member.offset or 0


class _Offsets:
    """The rules on offsets and strides for one kind of block."""

    def __init__(self, target: Target, extended: bool) -> None:
        # Our WGSL states a stride with a struct around the element. Readers of SPIR-V drop it instead.
        self._natural = Layouter() if target.has_wgsl_layout and not target.is_text else None
        self.layouter = Layouter(target.has_scalar_layout, extended)
        self._relaxed = target.has_relaxed_layout
        self._wgsl = target.has_wgsl_layout
        self._verdicts: dict[tuple[Instruction, int], str | None] = {}

    def violation(self, struct: Instruction, start: int) -> str | None:
        """`start` is where the struct begins; only its place within a line matters."""
        key = (struct, start % LINE)
        if key not in self._verdicts:
            has_layout = self.layouter.size(struct) is not None
            self._verdicts[key] = (
                self._of_struct(struct, start) if has_layout else "it has no explicit layout"
            )
        return self._verdicts[key]

    def _of_struct(self, struct: Instruction, start: int) -> str | None:
        members = self.layouter.members(struct)
        free = 0
        for member in members if self._wgsl else sorted(members, key=_offset):
            offset = _offset(member)
            complaint = self._misplaced(member, start) if offset >= free else f"starts before byte {free}"
            complaint = complaint or self._bad_stride(member.type, member.matrix)
            if complaint is not None:
                name = (struct.member_names or {}).get(members.index(member))
                return f"{repr(name) if name else 'the member'} at offset {offset} {complaint}"
            inner = types.without_arrays(member.type)
            if inner.op == op.TypeStruct:
                for position in self._starts(member.type, start + offset):
                    complaint = self.violation(inner, position)
                    if complaint is not None:
                        return complaint
            free = offset + self._extent(member.type, member.matrix)
        return None

    def _misplaced(self, member: MemberLayout, start: int) -> str | None:
        offset = _offset(member)
        is_relaxed = self._relaxed and not self.layouter.scalar and member.type.op == op.TypeVector
        needed = (
            layout.scalar_size(member.type)
            if is_relaxed
            else self.layouter.alignment(member.type, member.matrix)
        )
        if offset % needed:
            return f"needs an alignment of {needed}"
        within = (start + offset) % LINE
        if is_relaxed and within and within + self._extent(member.type, member.matrix) > LINE:
            return "straddles a 16-byte line"
        return None

    def _bad_stride(self, value_type: Instruction, matrix: MatrixLayout) -> str | None:
        while types.is_array(value_type):
            stride = layout.array_stride(value_type) or 0
            needed = self.layouter.alignment(value_type, matrix)
            if stride % needed:
                return f"has an array stride of {stride}, not a multiple of {needed}"
            natural = stride if self._natural is None else self._natural.natural_stride(value_type)
            if stride != natural:
                return f"has an array stride of {stride}, where WGSL's is {natural}"
            value_type = value_type.element
            if stride < self._extent(value_type, matrix):
                return f"has an array stride of {stride}, less than its element"
        if value_type.op != op.TypeMatrix:
            return None
        stride = matrix.stride or 0
        needed = self.layouter.alignment(value_type, matrix)
        if stride % needed:
            return f"has a matrix stride of {stride}, not a multiple of {needed}"
        if self._wgsl and matrix.row_major:
            return "is a row-major matrix"
        column = vector_alignment(layout.scalar_size(value_type), matrix.line_length(value_type))
        if self._wgsl and stride != column:
            return f"has a matrix stride of {stride}, where WGSL's is {column}"
        return None

    def _extent(self, value_type: Instruction, matrix: MatrixLayout) -> int:
        if self._wgsl and types.is_array(value_type):  # the last stride counts in full
            return (layout.array_length(value_type) or 0) * (layout.array_stride(value_type) or 0)
        return self.layouter.extent(value_type, matrix)

    def _starts(self, value_type: Instruction, start: int) -> list[int]:
        """The places within a line where the innermost elements of an array begin."""
        starts = [start % LINE]
        while types.is_array(value_type):
            stride = layout.array_stride(value_type) or 0
            count = min(layout.array_length(value_type) or LINE, LINE)
            starts = sorted({(each + index * stride) % LINE for each in starts for index in range(count)})
            value_type = value_type.element
        return starts
