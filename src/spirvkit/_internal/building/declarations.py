"""The builder's types and constants, as declarations of one module."""

from __future__ import annotations

from collections.abc import Sequence

from spirvkit._internal.analysis.layout import round_up, vector_alignment
from spirvkit._internal.building.types import Type, sized
from spirvkit._internal.errors import UsageError
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Decoration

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
            declared = module.struct_type(parts)
            declared.member_names = dict(enumerate(wanted.names))
            offsets, _ = _placed(wanted, layout) if layout else ([], 0)
            for member, offset in enumerate(offsets):
                declared.decorate(Decoration.Offset, offset, member=member)
            return declared
        if wanted.kind == "array":
            return module.array_type(
                parts[0], wanted.size or None, _stride(wanted, layout) if layout else None
            )
        if wanted.kind == "vector":
            return module.vector_type(parts[0], wanted.size)
        if wanted.kind == "void":
            return module.void_type()
        if wanted.kind == "bool":
            if layout:
                raise UsageError("a buffer cannot hold a boolean; use u32")
            return module.bool_type()
        if wanted.size == 64:
            module.require(Capability.Int64 if wanted.is_integer else Capability.Float64)
        if wanted.is_integer:
            return module.int_type(wanted.size, wanted.kind == "i")
        return module.float_type(wanted.size)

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
        if scalar.parts:
            raise UsageError(f"a specialization constant is a scalar, not {scalar}")
        if spec_id not in self._spec_constants:
            declared = Instruction(_SPECIALIZABLE[default.op], default.type, [], default.literals)
            declared.decorate(Decoration.SpecId, word("id", spec_id))
            self._spec_constants[spec_id] = self.module.declare(declared), default
        declared, first_default = self._spec_constants[spec_id]
        if default is not first_default:
            raise UsageError(f"the specialization constant {spec_id} has another type or default already")
        return declared


def word(what: str, number: int) -> int:
    """The number, if it can be a literal operand."""
    if not isinstance(number, int) or not 0 <= number < 1 << 32:
        raise UsageError(f"{what} must be a whole number from 0 to 2**32 - 1, not {number!r}")
    return number


def _fits(number: int | float, scalar: Type) -> bool:
    if isinstance(number, bool):
        return scalar.kind == "bool"
    if not scalar.is_integer:
        return scalar.kind == "f"
    lowest = -(1 << scalar.size - 1) if scalar.kind == "i" else 0
    return isinstance(number, int) and lowest <= number < lowest + (1 << scalar.size)


def _alignment(of: Type, layout: int) -> int:
    if of.is_aggregate:
        return max(layout, *[_alignment(part, layout) for part in of.parts])
    return vector_alignment(of.scalar.size // 8, of.lanes)


def _size(of: Type, layout: int) -> int:
    if of.kind == "struct":
        _, end = _placed(of, layout)
        return round_up(end, _alignment(of, layout))
    return of.size * _stride(of, layout) if of.kind == "array" else of.scalar.size // 8 * of.lanes


def _stride(array: Type, layout: int) -> int:
    return round_up(_size(array.parts[0], layout), _alignment(array, layout))


def _placed(struct: Type, layout: int) -> tuple[list[int], int]:
    """The offset of each member, and where the last one ends."""
    offsets = []
    end = 0
    for member in struct.parts:
        offsets.append(round_up(end, _alignment(member, layout)))
        end = offsets[-1] + _size(member, layout)
    return offsets, end
