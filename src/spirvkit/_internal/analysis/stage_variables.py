"""The inputs and outputs of a stage, with the location or built-in that each part has."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.layout import array_length, scalar_size
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Decoration, Instruction, diagnose
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, op

INTERPOLATION: Final = (
    *(enums.Decoration.Flat, enums.Decoration.NoPerspective),
    *(enums.Decoration.Centroid, enums.Decoration.Sample),
)
_LOCATION_BYTES: Final = 16
MOST_LOCATIONS: Final = 1024  # far above any device's limit
_OF_A_VERTEX: Final = (
    *(enums.BuiltIn.Position, enums.BuiltIn.PointSize),
    *(enums.BuiltIn.ClipDistance, enums.BuiltIn.CullDistance),
)
_READ_PRIMITIVES: Final = (
    enums.ExecutionModel.TessellationControl,
    enums.ExecutionModel.TessellationEvaluation,
    enums.ExecutionModel.Geometry,
)

Cell = tuple[int, int]  # a location and a component


class StagePart:
    """A variable, or one member of a variable that is a block. `member` is WHOLE for the former."""

    def __init__(self, variable: Instruction, member: int, part_type: Instruction, name: str) -> None:
        self.variable = variable
        self.member = member
        self.type = part_type
        self.name = name
        self.decorations: dict[int, Decoration] = {each.kind: each for each in variable.decorations}
        self.location = self.value(enums.Decoration.Location)
        self.is_arrayed = False  # The variable has an element for each vertex or primitive.

    @property
    def single_type(self) -> Instruction:
        """Its type for one vertex or primitive."""
        return self.type.element if self.is_arrayed and self.member == WHOLE else self.type

    def value(self, kind: int) -> int | None:
        """Of a decoration on the member or, failing that, on the variable."""
        decoration = self.decorations.get(kind)
        return None if decoration is None else decoration.value

    def cells(self) -> dict[Cell, tuple[int, int]]:
        """The opcode and the width of the number in each component that it takes."""
        location, first = self.location or 0, self.value(enums.Decoration.Component) or 0
        if location_count(self.single_type) > MOST_LOCATIONS:
            raise UnsupportedError(
                diagnose("too-many-locations", self.variable, "no device has so many locations")
            )
        found: dict[Cell, tuple[int, int]] = {}
        pending = [self.single_type]
        while pending:
            held = pending.pop()
            scalar = types.scalar_of(held)
            if types.is_scalar(scalar) or types.is_pointer(scalar):
                width = 64 if types.is_pointer(scalar) else scalar_size(scalar) * 8
                for word in range(first, first + types.lanes(held) * max(width // 32, 1)):
                    found[location + word // 4, word % 4] = (scalar.op, width)
                location += location_count(held)
            else:
                count = array_length(held) or 0 if types.is_array(held) else types.part_count(held)
                pending += [types.part_type(held, index) for index in reversed(range(count))]
        return found


def stage_parts(entry_point: EntryPoint, storage_class: int) -> list[StagePart]:
    """The Input or the Output parts, in the order of the interface list."""
    parts: list[StagePart] = []
    for variable in dict.fromkeys(entry_point.interface):
        if variable.op == op.Variable and variable.storage_class == storage_class:
            parts += _parts_of(variable)
    for part in parts:
        part.is_arrayed = types.is_array(part.variable.type.pointee) and _is_arrayed(part, entry_point.model)
    return parts


def all_stage_parts(module: Module) -> list[list[StagePart]]:
    """For each entry point, its inputs and then its outputs."""
    sides = (enums.StorageClass.Input, enums.StorageClass.Output)
    return [stage_parts(entry_point, side) for entry_point in module.entry_points for side in sides]


def _is_arrayed(part: StagePart, model: int) -> bool:
    is_input = part.variable.storage_class == enums.StorageClass.Input
    if model in (enums.ExecutionModel.MeshEXT, enums.ExecutionModel.MeshNV):
        return not is_input and enums.Decoration.PerTaskNV not in part.decorations
    if not (model in _READ_PRIMITIVES if is_input else model == enums.ExecutionModel.TessellationControl):
        return enums.Decoration.PerVertexKHR in part.decorations
    builtin = part.value(enums.Decoration.BuiltIn)
    return enums.Decoration.Patch not in part.decorations if builtin is None else builtin in _OF_A_VERTEX


def _parts_of(variable: Instruction) -> list[StagePart]:
    # A block is in an array where the stage sees several vertices, which all share its locations.
    block = types.without_arrays(variable.type.pointee)
    if block.op != op.TypeStruct or not _places_members(block):
        return [StagePart(variable, WHOLE, variable.type.pointee, variable.name or "")]
    names = block.member_names or {}
    prefix = f"{variable.name}." if variable.name else ""
    parts = [
        StagePart(variable, index, member_type, prefix + names.get(index, str(index)))
        for index, member_type in enumerate(block.operands)
    ]
    for decoration in block.decorations:
        if decoration.member != WHOLE:
            parts[decoration.member].decorations[decoration.kind] = decoration
    following = variable.decoration_value(enums.Decoration.Location)
    for part in parts:
        part.location = part.value(enums.Decoration.Location)
        if part.decorations.get(enums.Decoration.Location) is variable.decoration(enums.Decoration.Location):
            part.location = following
        following = None if part.location is None else part.location + location_count(part.type)
    return parts


def _places_members(struct: Instruction) -> bool:
    for decoration in struct.decorations:
        if decoration.kind in (enums.Decoration.Block, enums.Decoration.BuiltIn, enums.Decoration.Location):
            return True
    return False


def location_count(value_type: Instruction) -> int:
    return _location_count(value_type, {})


def _location_count(held: Instruction, of_structs: dict[Instruction, int]) -> int:
    if held.op == op.TypeStruct:
        if held not in of_structs:
            of_structs[held] = sum([_location_count(member, of_structs) for member in held.operands])
        return of_structs[held]
    if types.is_array(held):
        return (array_length(held) or 0) * _location_count(held.element, of_structs)
    if held.op == op.TypeMatrix:
        return types.part_count(held) * _location_count(held.element, of_structs)
    return 2 if types.lanes(held) > 2 and types.lanes(held) * scalar_size(held) > _LOCATION_BYTES else 1
