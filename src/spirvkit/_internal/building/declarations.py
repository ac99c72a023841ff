"""The builder's types and constants, as declarations of one module."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.analysis.layout import round_up, vector_alignment
from spirvkit._internal.analysis.requirements import ARITHMETIC
from spirvkit._internal.building.arguments import word
from spirvkit._internal.building.types import Type, sized, u32
from spirvkit._internal.errors import UsageError
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.core import Decoration as Annotation
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass

Literal = bool | int | float | Sequence["Literal"]

# A layout is named by the least alignment that it gives an array or a struct.
NO_LAYOUT = 0
STD430 = 1
STD140 = 16

_SPECIALIZABLE = {
    op.Constant: op.SpecConstant,
    op.ConstantTrue: op.SpecConstantTrue,
    op.ConstantFalse: op.SpecConstantFalse,
}


class Declarations:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.needs_coherence = False  # a barrier orders the accesses to buffers or images
        self._spec_constants: dict[int, tuple[Instruction, Instruction]] = {}  # each with its default
        self._types: dict[tuple[Type, int], Instruction] = {}

    def type(self, wanted: Type, layout: int = NO_LAYOUT) -> Instruction:
        if (wanted, layout) not in self._types:
            self._types[wanted, layout] = self.new_type(wanted, layout)
        return self._types[wanted, layout]

    def new_type(self, wanted: Type, layout: int) -> Instruction:
        """Like `type`, but a struct is distinct from all others."""
        module = self.module
        parts = [self.type(part, layout) for part in wanted.parts]
        if wanted.kind == "struct":
            return self._struct(wanted, parts, layout)
        if wanted.kind == "array":
            stride = (Annotation(Decoration.ArrayStride, (_stride(wanted, layout),)),) if layout else ()
            if not wanted.size:
                return module.intern(op.TypeRuntimeArray, NO_TYPE, parts, (), stride)
            return module.intern(op.TypeArray, NO_TYPE, [*parts, self.length(wanted)], (), stride)
        if wanted.kind == "vector":
            return module.vector_type(parts[0], wanted.size)
        if wanted.kind == "matrix":
            return module.matrix_type(parts[0], wanted.size)
        if wanted.kind == "pointer":  # each call decides the real class
            return module.pointer_type(StorageClass.Generic, parts[0])
        if wanted.kind == "void":
            return module.void_type()
        if wanted.kind == "bool":
            if layout:
                raise UsageError("a buffer cannot hold a boolean; use u32")
            return module.bool_type()
        if wanted.size != 32:
            module.require(ARITHMETIC[op.TypeInt if wanted.is_integer else op.TypeFloat, wanted.size])
        if wanted.is_integer:
            return module.int_type(wanted.size, wanted.kind == "i")
        return module.float_type(wanted.size)

    def _struct(self, wanted: Type, parts: list[Instruction], layout: int) -> Instruction:
        declared = self.module.struct_type(parts)
        declared.member_names = dict(enumerate(wanted.names))
        offsets, _ = _placed(wanted, layout) if layout else ([], 0)
        for member, offset in enumerate(offsets):
            declared.decorate(Decoration.Offset, word("an offset", offset), member=member)
            inner = wanted.parts[member]
            while inner.kind == "array":
                inner = inner.parts[0]
            if inner.kind == "matrix":
                declared.decorate(Decoration.ColMajor, member=member)
                declared.decorate(Decoration.MatrixStride, _stride(inner, layout), member=member)
        return declared

    def length(self, array: Type) -> Instruction:
        if array.spec_id is None:
            return self.module.uint(array.size)
        return self.spec_constant(u32, array.size, array.spec_id)

    def constant(self, wanted: Type, literal: Literal) -> Instruction:
        """One number stands for every lane of a vector."""
        sized(wanted)
        if isinstance(literal, (list, tuple)):
            members = wanted.members()
            if members and len(literal) == len(members):
                parts = [self.constant(member, each) for member, each in zip(members, literal, strict=True)]
                return self.module.composite(self.type(wanted), parts)
        elif isinstance(literal, (int, float)) and _fits(literal, wanted.scalar):
            return constants.number(self.module, self.type(wanted), literal)
        raise UsageError(f"{literal!r} is not a value of type {wanted}")

    def spec_constant(self, scalar: Type, literal: Literal, spec_id: int) -> Instruction:
        default = self.constant(scalar, literal)
        word("id", spec_id)
        if scalar.parts:
            raise UsageError(f"a specialization constant is a scalar, not {scalar}")
        if spec_id not in self._spec_constants:
            declared = Instruction(_SPECIALIZABLE[default.op], default.type, [], default.literals)
            declared.decorate(Decoration.SpecId, spec_id)
            self._spec_constants[spec_id] = self.module.declare(declared), default
        declared, first_default = self._spec_constants[spec_id]
        if default is not first_default:
            raise UsageError(f"the specialization constant {spec_id} has another type or default already")
        return declared


def _fits(number: int | float, scalar: Type) -> bool:
    if isinstance(number, bool):
        return scalar.kind == "bool"
    if not scalar.is_integer:
        return scalar.kind == "f"
    lowest = -(1 << scalar.size - 1) if scalar.kind == "i" else 0
    return isinstance(number, int) and lowest <= number < lowest + (1 << scalar.size)


def _alignment(of: Type, layout: int) -> int:
    if not of.is_numeric:
        return max(layout, *[_alignment(part, layout) for part in of.parts])
    return vector_alignment(of.scalar.size // 8, of.lanes)


def _size(of: Type, layout: int) -> int:
    if of.kind == "struct":
        _, end = _placed(of, layout)
        return round_up(end, _alignment(of, layout))
    return of.scalar.size // 8 * of.lanes if of.is_numeric else of.size * _stride(of, layout)


def _stride(array: Type, layout: int) -> int:
    return word("a stride", round_up(_size(array.parts[0], layout), _alignment(array, layout)))


def _placed(struct: Type, layout: int) -> tuple[list[int], int]:
    """The offset of each member, and where the last one ends."""
    offsets = []
    end = 0
    for member in struct.parts:
        offsets.append(round_up(end, _alignment(member, layout)))
        end = offsets[-1] + _size(member, layout)
    return offsets, end
