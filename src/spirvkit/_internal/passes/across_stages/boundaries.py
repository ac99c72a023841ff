"""The stages of a pipeline in their order, and the variables on each side of the boundary between two."""

from __future__ import annotations

import itertools
from typing import Final

from spirvkit._internal.analysis.pointers import Trace, trace
from spirvkit._internal.analysis.stage_variables import StagePart, stage_parts
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import LinkError
from spirvkit._internal.context import Context, Program, Stage
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.reflection.describe import stage_name, type_name
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_ORDER: Final = (
    "task",
    "mesh",
    "vertex",
    "tessellation-control",
    "tessellation-evaluation",
    "geometry",
    "fragment",
)
_NEEDS: Final = {
    "task": ("mesh",),
    "tessellation-control": ("vertex", "tessellation-evaluation"),
    "tessellation-evaluation": ("tessellation-control",),
    "geometry": ("vertex",),
}
_UNNAMED: Final = "the module"


class Varying:
    """An input or output with a location. `cells` has the kind of number in each component that it takes."""

    def __init__(self, parts: list[StagePart], uses: Trace) -> None:
        self.parts = parts
        self.variable = uses.variable
        self.uses = uses
        self.cells = {cell: kind for part in parts for cell, kind in part.cells().items()}

    @property
    def type(self) -> Instruction:
        """For one vertex."""
        held = self.variable.type.pointee
        return held.element if self.parts[0].is_arrayed else held

    def has(self, kind: int) -> bool:
        return any(kind in part.decorations for part in self.parts)

    def is_plain(self) -> bool:
        """Whether it is one scalar or vector of 32-bit numbers."""
        scalar = types.scalar_of(self.type)
        return scalar.op in (op.TypeInt, op.TypeFloat) and scalar.width == 32

    def describe(self) -> str:
        name = self.variable.name or self.parts[0].name
        what = f"{name!r} ({type_name(self.type)})" if name else f"a {type_name(self.type)}"
        return f"{what} at location {min(self.cells)[0]}"


class Side:
    """The inputs, or the outputs, of one stage."""

    def __init__(self, stage: Stage, storage_class: int) -> None:
        self.module, self.context = stage
        self.entry_point: EntryPoint = self.module.entry_points[0]
        self.stage = stage_name(self.entry_point.model)
        parts: dict[Instruction, list[StagePart]] = {}
        for part in stage_parts(self.entry_point, storage_class):
            if part.location is not None:
                parts.setdefault(part.variable, []).append(part)
        found = [Varying(parts[uses.variable], uses) for uses in trace(self.module, list(parts))]
        self.varyings = [each for each in found if each.cells]
        self.at = {cell: each for each in self.varyings for cell in each.cells}


def boundaries(program: Program) -> list[tuple[Stage, Stage]]:
    return [pair for stages in program.pipelines() for pair in _boundaries_of(stages)]


def _boundaries_of(stages: list[Stage]) -> list[tuple[Stage, Stage]]:
    """Each stage with the next, from the last pair to the first."""
    by_name: dict[str, Stage] = {}
    for stage in stages:
        name = _stage_of(*stage)
        if by_name.setdefault(name, stage) is not stage:
            raise LinkError(f"{by_name[name][1].name} and {stage[1].name} are both {name} shaders")
    if "mesh" in by_name and "vertex" in by_name:
        raise LinkError("a pipeline has a mesh shader or a vertex shader, not both")
    if len(by_name) > 1:
        for name in by_name:
            for needed in _NEEDS.get(name, ()):
                if needed not in by_name:
                    raise LinkError(f"a pipeline with a {name} shader also has a {needed} shader")
    ordered = [by_name[name] for name in _ORDER if name in by_name]
    return list(itertools.pairwise(ordered))[::-1]


def _stage_of(module: Module, context: Context) -> str:
    if len(module.entry_points) != 1:
        count = len(module.entry_points)
        raise LinkError(
            f"{context.name or _UNNAMED} has {count} entry points, but a stage is one; "
            "use link --split-entry-points"
        )
    name = stage_name(module.entry_points[0].model)
    if name not in _ORDER:
        raise LinkError(
            f"{context.name or _UNNAMED} is a {name} shader, which is no stage of a graphics pipeline"
        )
    return name


def sides(producer: Stage, consumer: Stage) -> tuple[Side, Side]:
    return Side(producer, StorageClass.Output), Side(consumer, StorageClass.Input)


def check_fit(outputs: Side, inputs: Side) -> None:
    """An output may be a wider vector than its input, and integers may differ in sign."""
    faults: list[Diagnostic] = []
    for wanted in inputs.varyings:
        lacking = [
            cell
            for cell, kind in wanted.cells.items()
            if cell not in outputs.at or outputs.at[cell].cells[cell] != kind
        ]
        given = [
            each for cell, each in outputs.at.items() if cell[0] == (lacking or list(wanted.cells))[0][0]
        ]
        if lacking or outputs.at[min(wanted.cells)].has(Decoration.Patch) != wanted.has(Decoration.Patch):
            namesakes = [
                each for each in outputs.varyings if each.variable.name == (wanted.variable.name or False)
            ]
            offered = (
                f"writes {(given or namesakes)[0].describe()}"
                if given or namesakes
                else "writes nothing there"
            )
            message = (
                f"the {inputs.stage} shader ({inputs.context.name or _UNNAMED}) reads {wanted.describe()}, "
                f"but the {outputs.stage} shader ({outputs.context.name or _UNNAMED}) {offered}"
            )
            faults.append(Diagnostic("stages-do-not-fit", message))
    if faults:
        raise LinkError(*faults)
