"""The draw that ends a pipeline: its list of indices, and a vertex shader that passes records on.

WebGPU draws to one layer and one viewport at a time. The host says which, and the primitives that belong to
another are moved out of sight. So are those whose indices lead nowhere.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.stage_variables import INTERPOLATION, StagePart, stage_parts
from spirvkit._internal.check.webgpu.refusal import first_use, refusal
from spirvkit._internal.emit import F32, U32, Place, Value, select
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import WHOLE, Decoration, Instruction, diagnose
from spirvkit._internal.passes.webgpu.stages import records
from spirvkit._internal.passes.webgpu.stages.kernels import Entry, new_entry
from spirvkit._internal.passes.webgpu.stages.memory import NOWHERE
from spirvkit._internal.passes.webgpu.stages.records import Record, built_in_of
from spirvkit._internal.passes.webgpu.stages.routing import Span
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline, Shader
from spirvkit._internal.report.points import QUADS, VERTICES_PER_POINT
from spirvkit._internal.spec import enums
from spirvkit._internal.spec.enums import BuiltIn, ExecutionModel, StorageClass

DRAW_ENTRY: Final = "draw_vertex"
OF_PRIMITIVES: Final = (BuiltIn.PrimitiveId, BuiltIn.Layer, BuiltIn.ViewportIndex)

_TOPOLOGIES: Final = {1: "point-list", 2: "line-list", 3: "triangle-list"}
_CHOSEN_BY_HOST: Final[dict[int, str]] = {BuiltIn.Layer: "layer", BuiltIn.ViewportIndex: "viewport_index"}
_KEPT: Final = (
    enums.Decoration.BuiltIn,
    enums.Decoration.Component,
    enums.Decoration.Invariant,
    *INTERPOLATION,
)
_OUT_OF_SIGHT: Final = (2, 2, 2, 1)


class Drawing:
    """Of the primitives that `shader` makes, with so many `corners`. Each takes so many `indices`."""

    def __init__(self, pipeline: Pipeline, shader: Shader, corners: int) -> None:
        self._pipeline = pipeline
        self._shader = shader
        self.corners = corners
        self.parts = [each for each in shader.written if not self._is_idle_size(each)]
        plan = pipeline.plan
        plan.has_quads = corners == 1 and shader.context.options.points
        plan.primitive = dict(QUADS) if plan.has_quads else {"topology": _TOPOLOGIES[corners]}
        self._repeats = VERTICES_PER_POINT if plan.has_quads else 1
        self.indices = corners * self._repeats
        self._note_targets()

    def list_primitive(self, scratch: Place, at: Value, vertices: list[Value]) -> None:
        """`--points` takes the remainder of an index for the corner of a quad."""
        repeats = self._repeats
        indices = [each * repeats + corner for each in vertices for corner in range(repeats)]
        for offset, index in enumerate(indices):
            scratch[at + offset].store(index)

    def vertex_of(self, entry: Entry) -> Value:
        """What `list_primitive` was given."""
        return entry.built_in(BuiltIn.VertexIndex) / self._repeats

    def from_records(self, find: Callable[[StagePart, Value], tuple[Record, Value]]) -> None:
        """`find` gives the record that has a part of a vertex, and its address."""
        with new_entry(self._shader, DRAW_ENTRY, ExecutionModel.Vertex) as entry:
            vertex, results = self.vertex_of(entry), entry.memory.results(entry.code)

            def read(part: StagePart) -> Value:
                record, address = find(part, vertex)
                span = Span(results, address, record.offset_of(part), records.spacing_of(part))
                return span.load(part.single_type)

            self.present(entry, read, vertex != NOWHERE, {})

    def present(
        self, entry: Entry, read: Callable[[StagePart], Value], is_shown: Value, known: Mapping[int, Value]
    ) -> None:
        """Write the outputs of the vertex shader. `known` has built-ins that the shader has not written."""
        code, of_primitive = entry.code, dict(known)
        for part in self.parts:
            which = built_in_of(part)
            if which is not None and which in OF_PRIMITIVES:
                of_primitive[which] = read(part).bitcast(U32)
        for chosen, name in _CHOSEN_BY_HOST.items():
            if chosen in of_primitive:
                is_shown &= of_primitive[chosen] == entry.host(name)
        for part in [each for each in self.parts if built_in_of(each) not in OF_PRIMITIVES]:
            value = read(part)
            if built_in_of(part) == BuiltIn.Position:
                value = select(is_shown, value, code.value(_OUT_OF_SIGHT, F32))
            kept = [each.on_member(WHOLE) for each in part.decorations.values() if each.kind in _KEPT]
            _output(entry, part.name.replace(".", "_"), value, kept, part.location)
        for which, variable, location in self._fragment_inputs():
            value = of_primitive.get(which, code.value(0))
            scalar = variable.type.pointee
            held = code.module.int_type(scalar.width, scalar.signed)
            _output(entry, variable.name, value.bitcast(held), [Decoration(enums.Decoration.Flat)], location)

    def _fragment_inputs(self) -> list[tuple[int, Instruction, int]]:
        """Make what is given for each primitive flat, and move the built-ins among that to free locations."""
        fragment = self._pipeline.shaders.get(ExecutionModel.Fragment)
        if fragment is None:
            return []
        inputs = stage_parts(fragment.entry_point, StorageClass.Input)
        taken = {at for each in inputs + self.parts if each.location is not None for at, _ in each.cells()}
        free, used = (each for each in count() if each not in taken), globals_used(fragment.main)
        moved: list[tuple[int, Instruction, int]] = []
        for part in inputs:
            which, variable = built_in_of(part), part.variable
            if which is not None and which in OF_PRIMITIVES and variable in used:
                moved.append((which, variable, next(free)))
                variable.decorations = (Decoration(enums.Decoration.Flat),)
                variable.decorate(enums.Decoration.Location, moved[-1][2])
            elif enums.Decoration.PerPrimitiveEXT in part.decorations and which is None:
                holder = variable if part.member == WHOLE else types.without_arrays(variable.type.pointee)
                holder.decorate(enums.Decoration.Flat, member=part.member)
        return moved

    def _is_idle_size(self, part: StagePart) -> bool:
        """Once it has been through a record, no later pass can see that a point size is 1."""
        if built_in_of(part) != BuiltIn.PointSize:
            return False
        one = constants.number(self._shader.module, part.single_type, 1)
        return self.corners > 1 or self._shader.writes_only(part, one)

    def _note_targets(self) -> None:
        plan, shader = self._pipeline.plan, self._shader
        written = {built_in_of(each): each.variable for each in self.parts}
        plan.has_layers, plan.has_viewports = BuiltIn.Layer in written, BuiltIn.ViewportIndex in written
        if plan.has_viewports:
            place, advice = first_use(shader.module, written[BuiltIn.ViewportIndex]), "they must not overlap"
            shader.context.report.warn(diagnose("viewports", place, "each viewport takes a draw", advice))
        if plan.has_layers:
            place = first_use(shader.module, written[BuiltIn.Layer])
            if any(each.has_side_effects() for each in self._pipeline.before_drawing):
                construct = "layers, and a pass for each would repeat what these shaders write"
                raise refusal("stage", place, construct, "write it in a compute shader")
            advice = "draw the same in each, and give its number as the host value `layer`"
            shader.context.report.warn(diagnose("layers", place, "each layer takes a pass", advice))


def _output(
    entry: Entry, name: str | None, value: Value, decorations: list[Decoration], location: int | None
) -> None:
    variable = entry.code.module.variable(StorageClass.Output, value.type, name or None)
    variable.decorations = tuple(decorations)
    if location is not None:
        variable.decorate(enums.Decoration.Location, location)
    entry.entry_point.interface.append(variable)
    entry.code.place(variable).store(value)
