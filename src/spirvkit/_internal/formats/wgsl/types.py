"""The names of types, and the structs that declare them with every byte at its offset.

WGSL has no offsets or strides. A gap widens the member before it, and an array with gaps gets a struct
around its element. Being atomic is part of a type, so a type is named together with the paths to its atomics.

    float weights[4];  // ArrayStride 16     =>     struct Padded_f32 { @size(16) value: f32 }
                                                    weights: array<Padded_f32, 4>
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import layout
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.config import webgpu
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression
from spirvkit._internal.formats.wgsl.syntax.literals import numeric_type, suffix_of
from spirvkit._internal.formats.wgsl.syntax.names import Names
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Dim, StorageClass

Paths = frozenset[tuple[int, ...]]  # each has a member's number, or 0 for any element, for each step
NO_ATOMICS: Final[Paths] = frozenset()

_DIMS: Final = {Dim.Dim1D: "1d", Dim.Dim2D: "2d", Dim.Dim3D: "3d", Dim.Cube: "cube"}
_PADDED_MEMBER: Final = "value"
_WORD: Final = 4


def scalar_name(value_type: Instruction) -> str:
    """Of a scalar, or of the lanes of a vector."""
    scalar = types.scalar_of(value_type)
    if scalar.op == op.TypeBool:
        return "bool"
    if scalar.op == op.TypeInt and scalar.width == 32:
        return "i32" if scalar.signed else "u32"
    if constants.is_ieee(scalar) and scalar.width <= 32:
        return "f32" if scalar.width == 32 else "f16"
    if not types.is_scalar(scalar):
        raise refusal(
            "instruction", scalar, f"values of {grammar.form(scalar.op).name}", "build a variant without them"
        )
    kind = "integers" if scalar.op == op.TypeInt else "floats"
    raise refusal("number-width", scalar, f"{scalar.width}-bit {kind}", "compute in 32 bits")


def texel_scalar(image: ImageType) -> str:
    """The format decides it for a storage texture, whatever signedness the image type states."""
    if image.is_storage and image.scalar.op == op.TypeInt:
        return "u32" if _format_name(image).endswith("uint") else "i32"
    return scalar_name(image.scalar)


def texture_name(image: ImageType, access: str) -> str:
    shape = _DIMS[image.dim] + ("_array" if image.is_arrayed else "")
    if image.is_storage:
        return f"texture_storage_{shape}<{_format_name(image)}, {access}>"
    if image.is_multisampled:
        shape = "multisampled_" + shape
    return f"texture_depth_{shape}" if image.depth == 1 else f"texture_{shape}<{texel_scalar(image)}>"


def _format_name(image: ImageType) -> str:
    return webgpu.ALL_STORAGE_FORMATS[grammar.label("ImageFormat", image.format)]


class Types:
    """`declarations` gets each struct when it is first named. `lengths` has the overrides."""

    def __init__(self, names: Names, lengths: dict[Instruction, Expression]) -> None:
        self.declarations: list[str] = []
        self.has_halves = False
        self._names = names
        self._lengths = lengths
        self._layouter = layout.Layouter()
        self._plain: dict[Instruction, str] = {}
        self._known: dict[tuple[Instruction, Paths], str] = {}
        self._members: dict[Instruction, list[str]] = {}
        self._structs: dict[object, str] = {}
        self._padded: dict[tuple[str, int], str] = {}

    def name(self, value_type: Instruction) -> str:
        name = self._plain.get(value_type)
        if name is None:
            name = self._plain[value_type] = self.name_with(value_type, NO_ATOMICS)
        return name

    def name_with(self, value_type: Instruction, atomics: Paths) -> str:
        pending = [(value_type, atomics)]
        while pending:
            current = pending.pop()
            if current in self._known:
                continue
            parts = _parts_of(current[0], current[1])
            missing = [each for each in parts if each not in self._known]
            if missing:
                pending.append(current)
                pending += missing[::-1]
            else:
                part_names = [self._known[each] for each in parts]
                self._known[current] = self._spell(current[0], part_names, len(current[1]) > 0)
        return self._known[value_type, atomics]

    def part(self, whole: Expression, whole_type: Instruction, index: int) -> Expression:
        """A member, element, column or lane, of a value or of a place in memory."""
        if whole_type.op == op.TypeStruct:
            return expressions.member(whole, self._member_names(whole_type)[index])
        if whole_type.op == op.TypeVector:
            return expressions.swizzle(whole, expressions.LANES[index])
        return self.element(whole, whole_type, Expression(str(index)))

    def element(self, whole: Expression, whole_type: Instruction, index: Expression) -> Expression:
        element = expressions.element(whole, index)
        return expressions.member(element, _PADDED_MEMBER) if self._wide_stride(whole_type) else element

    def arguments(self, composite: Instruction, parts: list[Expression]) -> list[Expression]:
        """What the constructor of a matrix, array or struct takes, to make it of these parts."""
        if composite.op == op.TypeStruct:
            return [Expression("0"), *parts] if _first_offset(composite) else parts
        stride = self._wide_stride(composite)
        if not stride:
            return parts
        wrapper = self._padded_element(self.name(composite.element), stride)
        return [expressions.call(wrapper, [each]) for each in parts]

    def declare_struct(self, name: str, members: list[str]) -> None:
        self.declarations.append(
            f"struct {name} {{\n" + "".join([f"    {each},\n" for each in members]) + "}"
        )

    def _spell(self, declared: Instruction, parts: list[str], has_atomics: bool) -> str:
        opcode = declared.op
        if opcode == op.TypeStruct:
            return self._struct(declared, parts)
        if types.is_array(declared):
            stride = self._wide_stride(declared)
            element = self._padded_element(parts[0], stride) if stride else parts[0]
            if opcode == op.TypeRuntimeArray:
                return f"array<{element}>"
            length = declared.length
            return (
                f"array<{element}, {length.bits if length.op == op.Constant else self._lengths[length].text}>"
            )
        if opcode == op.TypePointer and declared.storage_class == StorageClass.Function:
            return f"ptr<function, {parts[0]}>"
        scalar = scalar_name(declared.element if opcode == op.TypeMatrix else declared)
        self.has_halves = self.has_halves or scalar == "f16"
        if opcode == op.TypeMatrix:
            return f"mat{types.part_count(declared)}x{types.lanes(declared.element)}{suffix_of(scalar)}"
        return f"atomic<{scalar}>" if has_atomics else numeric_type(scalar, types.lanes(declared))

    def _struct(self, struct: Instruction, parts: list[str]) -> str:
        names = self._member_names(struct)
        members = [f"{names[index]}: {parts[index]}" for index in range(len(parts))]
        offsets = [each.offset for each in layout.member_layouts(struct)]
        for index in range(len(parts) - 1):
            start, following = offsets[index], offsets[index + 1]
            if start is not None and following is not None:
                end = start + self._layouter.padded_size(struct.operands[index])
                if layout.round_up(end, self._layouter.alignment(struct.operands[index + 1])) != following:
                    members[index] = f"@size({following - start}) {members[index]}"
        first = _first_offset(struct)
        if first:
            members.insert(0, f"@size({first}) {names[-1]}: {'f16' if first % _WORD else 'u32'}")
        key = (struct.name, *members)  # compilers repeat a struct for each layout that it has
        if key not in self._structs:
            self._structs[key] = self._names.give(struct.name, "Struct")
            self.declare_struct(self._structs[key], members)
        return self._structs[key]

    def _member_names(self, struct: Instruction) -> list[str]:
        """The last is that of the padding at the start, if there is any."""
        names = self._members.get(struct)
        if names is None:
            scope, given = self._names.of_struct(), struct.member_names or {}
            names = [scope.give(given.get(index), "member") for index in range(len(struct.operands))]
            names.append(scope.give("padding", "member"))
            self._members[struct] = names
        return names

    def _wide_stride(self, array: Instruction) -> int:
        """The stride of an array, if it is not the one that WGSL would give it; else 0."""
        stride = layout.array_stride(array)
        if stride is None:
            return 0
        return 0 if stride == self._layouter.natural_stride(array) else stride

    def _padded_element(self, element: str, stride: int) -> str:
        name = self._padded.get((element, stride))
        if name is None:
            name = self._padded[element, stride] = self._names.give(f"Padded_{element}", "Struct")
            self.declare_struct(name, [f"@size({stride}) {_PADDED_MEMBER}: {element}"])
        return name


def _first_offset(struct: Instruction) -> int:
    return layout.member_layouts(struct)[0].offset or 0


def _parts_of(whole: Instruction, atomics: Paths) -> list[tuple[Instruction, Paths]]:
    if whole.op != op.TypeStruct and whole.op != op.TypePointer and not types.is_array(whole):
        return []
    below: dict[int, list[tuple[int, ...]]] = {}
    for path in atomics:
        below.setdefault(path[0], []).append(path[1:])
    parts = whole.operands if whole.op == op.TypeStruct else [whole.element]
    return [(part, frozenset(below.get(index, []))) for index, part in enumerate(parts)]
