"""What Vulkan and WebGPU demand of a stage's inputs and outputs: a place for each, and the right types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.analysis.stage_variables import (
    Cell,
    StagePart,
    all_stage_parts,
    location_count,
)
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_NAMES_BY_SHAPE: Final = {  # the scalar's opcode and the lanes, arrays aside
    (op.TypeFloat, 1): "PointSize ClipDistance CullDistance FragDepth",
    (op.TypeFloat, 2): "PointCoord SamplePosition",
    (op.TypeFloat, 4): "Position FragCoord",
    (op.TypeBool, 1): "FrontFacing HelperInvocation",
    (op.TypeInt, 1): """VertexIndex InstanceIndex BaseVertex BaseInstance DrawIndex PrimitiveId SampleId
        SampleMask LocalInvocationIndex Layer ViewportIndex ViewIndex DeviceIndex""",
    (op.TypeInt, 3): "NumWorkgroups WorkgroupSize WorkgroupId LocalInvocationId GlobalInvocationId",
}
BUILT_IN_SHAPES: Final = {name: shape for shape, names in _NAMES_BY_SHAPE.items() for name in names.split()}
BUILT_IN_ARRAYS: Final = ("SampleMask", "ClipDistance", "CullDistance")

_NEVER_LOCATED: Final = (
    *(StorageClass.UniformConstant, StorageClass.Uniform, StorageClass.StorageBuffer),
    *(StorageClass.PushConstant, StorageClass.Workgroup, StorageClass.Private),
)
_ADVICE: Final = "correct its declaration in the source"


def interface_faults(module: Module, target: Target) -> Iterator[Diagnostic]:
    for each in module.variables():
        if each.storage_class in _NEVER_LOCATED and each.has(Decoration.Location):
            yield _fault(each, "this variable has a location, but is no input or output")
    for parts in all_stage_parts(module):
        yield from _built_in_faults(parts)
        for first, second in _collisions(parts):
            other = repr(first.name or first.variable)
            yield _fault(second.variable, f"this variable and {other} overlap in their locations")


def colliding_variables(module: Module) -> list[Instruction]:
    """Those that take a component of a location which another takes too."""
    return [
        part.variable for parts in all_stage_parts(module) for pair in _collisions(parts) for part in pair
    ]


def _fault(variable: Instruction, message: str) -> Diagnostic:
    return diagnose("illegal-interface", variable, message, _ADVICE)


def _built_in_faults(parts: list[StagePart]) -> Iterator[Diagnostic]:
    seen: set[int] = set()
    for part in parts:
        built_in = part.value(Decoration.BuiltIn)
        if built_in is None:
            continue
        name = grammar.label("BuiltIn", built_in)
        if built_in in seen:
            yield _fault(part.variable, f"the entry point has the built-in {name} twice")
        elif name in BUILT_IN_SHAPES and not _has_shape_of(name, part.single_type):
            yield _fault(part.variable, f"this is not the type of the built-in {name}")
        seen.add(built_in)


def _has_shape_of(name: str, held: Instruction) -> bool:
    if types.is_array(held) != (name in BUILT_IN_ARRAYS):
        return False
    held = held.element if types.is_array(held) else held
    return BUILT_IN_SHAPES[name] == (types.scalar_of(held).op, types.lanes(held))


def _collisions(parts: list[StagePart]) -> list[tuple[StagePart, StagePart]]:
    """Patches, blend sources and streams each number their locations anew."""
    located = [each for each in parts if each.location is not None and _has_known_extent(each)]
    found: dict[tuple[StagePart, StagePart], None] = {}
    owners: dict[tuple[bool, int, int, Cell], StagePart] = {}
    if not _lie_apart(located):
        for part in located:
            is_patch = Decoration.Patch in part.decorations
            source, stream = part.value(Decoration.Index) or 0, part.value(Decoration.Stream) or 0
            for cell in part.cells():
                owner = owners.setdefault((is_patch, source, stream, cell), part)
                if owner is not part:
                    found[owner, part] = None
    return list(found)


def _has_known_extent(part: StagePart) -> bool:
    """The host may yet specialize a length, and an array with an element for each view counts once."""
    held = part.single_type
    return Decoration.PerViewNV not in part.decorations and (
        held.op in families.BASIC_TYPES
        or all(
            types.part_count(each) > 0
            for each in types.nested_types(held)
            if each.op not in families.BASIC_TYPES
        )
    )


def _lie_apart(parts: list[StagePart]) -> bool:
    """The usual case, which is quick to see: no two share even a location."""
    end = 0
    for start, count in sorted([(each.location or 0, location_count(each.single_type)) for each in parts]):
        if start < end:
            return False
        end = start + count
    return True
