"""Stage inputs and outputs cut into scalars and vectors, so that modules match however they group them."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from spirvkit._internal.analysis.layout import array_length
from spirvkit._internal.analysis.stage_variables import StagePart, location_count, stage_parts
from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import enums, grammar, op

SlotKey = int | tuple[str, tuple[int, ...]]
"""A location, or a built-in or the payload and the element within it."""

PAYLOAD = "payload"
EACH = -1  # In a path, it stands for every index of an array: that of vertices, or the first in a payload.

_MAX_LOCATIONS = 128
_INTERPOLATION = (
    enums.Decoration.Flat,
    enums.Decoration.NoPerspective,
    enums.Decoration.Centroid,
    enums.Decoration.Sample,
)
_PAYLOAD_MODELS = {
    enums.StorageClass.Input: enums.ExecutionModel.MeshEXT,
    enums.StorageClass.Output: enums.ExecutionModel.TaskEXT,
}
# In a mesh shader. Compilers often leave these undecorated.
_OF_A_PRIMITIVE = (
    *("PrimitivePointIndicesEXT", "PrimitiveLineIndicesEXT", "PrimitiveTriangleIndicesEXT"),
    *("PrimitiveId", "Layer", "ViewportIndex", "CullPrimitiveEXT", "PrimitiveShadingRateKHR"),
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
    elements: int = 1  # how many indices EACH stands for
    is_per_primitive: bool = False

    @property
    def stream(self) -> int | None:
        """Names its generated values; None for what the draw or the dispatch decides."""
        if isinstance(self.key, int):
            return self.key
        is_generated = EACH in self.path or self.builtin in (PAYLOAD, "TessLevelOuter", "TessLevelInner")
        return _MAX_LOCATIONS + zlib.crc32(repr(self.key).encode()) if is_generated else None

    @property
    def location(self) -> int | None:
        return self.key if isinstance(self.key, int) else None

    @property
    def builtin(self) -> str | None:
        return None if isinstance(self.key, int) else self.key[0]

    @property
    def is_off_centre(self) -> bool:
        """Where it is interpolated, if a pixel has several samples."""
        return (
            enums.Decoration.Sample in self.interpolation or enums.Decoration.Centroid in self.interpolation
        )

    def lanes(self) -> slice:
        return slice(self.component, self.component + self.count)

    def where(self) -> str:
        if isinstance(self.key, int):
            return f"location {self.key}" + (f" ({self.name})" if self.name else "")
        builtin, path = self.key
        return builtin + _subscripts(path)


def find_slots(module: Module, entry_point: EntryPoint, storage_class: int) -> list[Slot]:
    """A payload counts as an output of a task shader, and as an input of a mesh shader."""
    slots: list[Slot] = []
    for part in stage_parts(entry_point, storage_class):
        if location_count(part.single_type) > _MAX_LOCATIONS:
            raise CannotRunError(f"the stage variable {part.name!r} has more than {_MAX_LOCATIONS} locations")
        builtin = part.value(enums.Decoration.BuiltIn)
        name = None if builtin is None else grammar.label("BuiltIn", builtin)
        if name not in _DORMANT or _DORMANT[name] in module.capabilities:
            slots += _slots_of(part, name)
    if entry_point.model == _PAYLOAD_MODELS[storage_class]:
        for variable in entry_point.interface:
            if variable.storage_class == enums.StorageClass.TaskPayloadWorkgroupEXT:
                slots += _payload_slots(variable)
    return slots


def _slots_of(part: StagePart, builtin: str | None) -> Iterator[Slot]:
    if builtin is None and part.location is None:
        raise CannotRunError(f"the stage variable {part.name!r} has no location")
    held, start = part.variable.type.pointee, () if part.member == WHOLE else (part.member,)
    if start and types.is_array(held.element if part.is_arrayed else held):
        raise CannotRunError(
            f"the stage variable {part.name!r} is in an array of blocks, which is not supported"
        )
    location = part.location or 0
    for path, leaf, _ in _leaves(part.single_type, (), 1, may_loop=False):
        yield Slot(
            location if builtin is None else (builtin, path),
            part.name + _subscripts(path),
            part.value(enums.Decoration.Component) or 0,
            *_shape(leaf),
            tuple(kind for kind in _INTERPOLATION if kind in part.decorations),
            part.value(enums.Decoration.Index) or 0,
            part.variable,
            (EACH,) * part.is_arrayed + start + path,
            array_length(held) or 0 if part.is_arrayed else 1,
            enums.Decoration.PerPrimitiveEXT in part.decorations or builtin in _OF_A_PRIMITIVE,
        )
        location += location_count(leaf)


def _payload_slots(variable: Instruction) -> Iterator[Slot]:
    for path, leaf, elements in _leaves(variable.type.pointee, (), 1, may_loop=True):
        yield Slot((PAYLOAD, path), "", 0, *_shape(leaf), (), 0, variable, path, elements)


def _shape(leaf: Instruction) -> tuple[int, str, int]:
    scalar = types.scalar_of(leaf)
    is_signed = scalar.op == op.TypeInt and scalar.signed
    kind = "float" if scalar.op == op.TypeFloat else "int" if is_signed else "uint"
    return types.lanes(leaf), kind, 32 if scalar.op == op.TypeBool else scalar.width


def _leaves(
    value_type: Instruction, path: tuple[int, ...], elements: int, may_loop: bool
) -> Iterator[tuple[tuple[int, ...], Instruction, int]]:
    if types.is_scalar(types.scalar_of(value_type)):
        yield path, value_type, elements
        return
    if types.is_pointer(value_type):
        raise CannotRunError("addresses that pass between stages are not supported")
    count = array_length(value_type) or 0 if types.is_array(value_type) else types.part_count(value_type)
    if may_loop and types.is_array(value_type):
        yield from _leaves(value_type.element, (*path, EACH), count, may_loop=False)
        return
    for index in range(count):
        yield from _leaves(types.part_type(value_type, index), (*path, index), elements, may_loop)


def _subscripts(path: tuple[int, ...]) -> str:
    return "".join("[]" if index == EACH else f"[{index}]" for index in path)
