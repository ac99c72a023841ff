"""Stage inputs and outputs cut into scalars and vectors, so that modules match however they group them."""

from collections.abc import Iterator
from dataclasses import dataclass

from spirvkit._internal.analysis.layout import array_length
from spirvkit._internal.analysis.stage_variables import StagePart, location_count, stage_parts
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, grammar, op
from spirvkit._internal.verify.run.failures import CannotRunError

SlotKey = int | tuple[str, tuple[int, ...]]
"""A location, or a built-in and the element within it."""

_MAX_LOCATIONS = 128
_INTERPOLATION = (
    enums.Decoration.Flat,
    enums.Decoration.NoPerspective,
    enums.Decoration.Centroid,
    enums.Decoration.Sample,
)
# glslang declares these in every vertex shader, but only with the capability may they be touched.
_DORMANT = {"ClipDistance": enums.Capability.ClipDistance, "CullDistance": enums.Capability.CullDistance}


@dataclass(frozen=True)
class Slot:
    key: SlotKey
    name: str
    component: int
    count: int
    kind: str  # float, int or uint; a bool, which only built-ins have, passes for uint
    bits: int
    interpolation: tuple[int, ...]  # decorations
    blend_index: int
    variable: Instruction
    path: tuple[int, ...]  # from the variable

    @property
    def location(self) -> int | None:
        return self.key if isinstance(self.key, int) else None

    @property
    def builtin(self) -> str | None:
        return None if isinstance(self.key, int) else self.key[0]

    def lanes(self) -> slice:
        return slice(self.component, self.component + self.count)

    def where(self) -> str:
        if isinstance(self.key, int):
            return f"location {self.key}" + (f" ({self.name})" if self.name else "")
        builtin, path = self.key
        return builtin + "".join(f"[{index}]" for index in path)


def find_slots(module: Module, entry_point: EntryPoint, storage_class: int) -> list[Slot]:
    slots: list[Slot] = []
    for part in stage_parts(entry_point, storage_class):
        if location_count(part.type) > _MAX_LOCATIONS:
            raise CannotRunError(f"the stage variable {part.name!r} has more than {_MAX_LOCATIONS} locations")
        builtin = part.value(enums.Decoration.BuiltIn)
        name = None if builtin is None else grammar.label("BuiltIn", builtin)
        if name not in _DORMANT or _DORMANT[name] in module.capabilities:
            slots += _slots_of(part, name)
    return slots


def _slots_of(part: StagePart, builtin: str | None) -> Iterator[Slot]:
    if builtin is None and part.location is None:
        raise CannotRunError(f"the stage variable {part.name!r} has no location")
    if part.member != WHOLE and types.is_array(part.variable.type.pointee):
        raise CannotRunError(
            f"the stage variable {part.name!r} is in an array of blocks, which is not supported"
        )
    # An array of vertices' values in a fragment shader is one value of the vertex shader.
    per_vertex = enums.Decoration.PerVertexKHR in part.decorations
    location = part.location or 0
    for path, leaf in _leaves(part.type.element if per_vertex else part.type, ()):
        scalar = types.scalar_of(leaf)
        is_signed = scalar.op == op.TypeInt and scalar.signed
        yield Slot(
            location if builtin is None else (builtin, path),
            part.name + "".join(f"[{index}]" for index in path),
            part.value(enums.Decoration.Component) or 0,
            types.lanes(leaf),
            "float" if scalar.op == op.TypeFloat else "int" if is_signed else "uint",
            32 if scalar.op == op.TypeBool else scalar.width,
            tuple(kind for kind in _INTERPOLATION if kind in part.decorations),
            part.value(enums.Decoration.Index) or 0,
            part.variable,
            path if part.member == WHOLE else (part.member, *path),
        )
        location += location_count(leaf)


def _leaves(value_type: Instruction, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Instruction]]:
    if types.is_scalar(types.scalar_of(value_type)):
        yield path, value_type
        return
    count = array_length(value_type) or 0 if types.is_array(value_type) else types.part_count(value_type)
    for index in range(count):
        yield from _leaves(types.part_type(value_type, index), (*path, index))
