"""The builder's types and constants, as declarations of one module."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.analysis.layout import Layouter
from spirvkit._internal.analysis.requirements import ARITHMETIC
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.core import Decoration as Annotation
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass
from spirvkit._internal.tools.building.arguments import word
from spirvkit._internal.tools.building.types import Type, sized, u32

Literal = bool | int | float | Sequence["Literal"]

NO_LAYOUT, STD430, STD140 = range(3)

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
        self._layouters = {STD430: Layouter(), STD140: Layouter(extended=True)}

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
            stride = (
                (Annotation(Decoration.ArrayStride, (self._stride(parts[0], layout),)),) if layout else ()
            )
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
        for member, offset in enumerate(self._layouters[layout].offsets(declared) if layout else []):
            declared.decorate(Decoration.Offset, word("an offset", offset), member=member)
            inner = types.without_arrays(parts[member])
            if inner.op == op.TypeMatrix:
                declared.decorate(Decoration.ColMajor, member=member)
                declared.decorate(Decoration.MatrixStride, self._stride(inner.element, layout), member=member)
        return declared

    def _stride(self, element: Instruction, layout: int) -> int:
        return word("a stride", self._layouters[layout].stride_for(element))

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
