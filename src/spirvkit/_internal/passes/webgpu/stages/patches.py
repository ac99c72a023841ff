"""Tessellation. The control shader has a workgroup for each patch, and so has the tessellator.

A planner between them counts what each patch needs, so the points and the indices have no gaps. The
evaluation shader is the vertex shader of the draw, unless a geometry shader follows it.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.emit import F32, Value, counted_loop, glsl, select, vector, when
from spirvkit._internal.ir.core import diagnose
from spirvkit._internal.passes.webgpu.stages import domains
from spirvkit._internal.passes.webgpu.stages.drawing import DRAW_ENTRY, Drawing
from spirvkit._internal.passes.webgpu.stages.geometry import Geometry
from spirvkit._internal.passes.webgpu.stages.kernels import (
    LANES,
    Entry,
    add_step,
    around,
    new_entry,
    order_scratch,
)
from spirvkit._internal.passes.webgpu.stages.memory import EVALUATION, PATCHES, TESSELLATION, VERTICES
from spirvkit._internal.passes.webgpu.stages.planning import Planner, counter, product
from spirvkit._internal.passes.webgpu.stages.records import Record
from spirvkit._internal.passes.webgpu.stages.routing import Register, Words, in_a_row, in_private_words, route
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline, Shader, stated_mode
from spirvkit._internal.passes.webgpu.stages.spacing import ONE, SPACINGS, Spacing
from spirvkit._internal.passes.webgpu.stages.vertices import run_vertices
from spirvkit._internal.report.stages import LIST
from spirvkit._internal.spec.enums import BuiltIn, ExecutionMode, ExecutionModel

# The header of a patch: its id, and the numbers of its first point and its first primitive.
_ID: Final = 0
_FIRSTS: Final = (1, 2)
_POINT_WORDS: Final = 3  # the header of a point: the address of its patch, u and v
_LEVELS: Final[dict[int, int]] = {BuiltIn.TessLevelOuter: 4, BuiltIn.TessLevelInner: 2}
_SIDES: Final[dict[int, int]] = {
    ExecutionMode.Isolines: 2,
    ExecutionMode.Triangles: 3,
    ExecutionMode.Quads: 4,
}
_ORDERS: Final = (ExecutionMode.VertexOrderCw, ExecutionMode.VertexOrderCcw)
_INFINITY: Final = 0x7F800000


class Tessellation:
    def __init__(self, pipeline: Pipeline, geometry: Geometry | None) -> None:
        self._pipeline = pipeline
        self._control = control = pipeline.shaders[ExecutionModel.TessellationControl]
        self._evaluation = evaluation = pipeline.shaders[ExecutionModel.TessellationEvaluation]
        both, modes = [control, evaluation], evaluation.modes | control.modes
        self._sides = _SIDES[stated_mode(both, tuple(_SIDES))]
        self._spacing = Spacing(stated_mode(both, SPACINGS, ExecutionMode.SpacingEqual))
        self._is_clockwise = stated_mode(both, _ORDERS, _ORDERS[0]) == ExecutionMode.VertexOrderCw
        self._corners = 1 if ExecutionMode.PointMode in modes else min(self._sides, 3)
        (self._control_points,) = modes[stated_mode(both, (ExecutionMode.OutputVertices,))]
        self._next = geometry or Drawing(pipeline, evaluation, self._corners)
        if geometry is not None and geometry.corners != self._corners:
            message = "the geometry shader takes other primitives than the tessellator makes"
            raise UnsupportedError(diagnose("stages-do-not-fit", geometry.shader.main, message))

        passed = control.written + evaluation.read
        self._patch = Record([each for each in passed if not each.is_arrayed], 1 + len(_FIRSTS), _LEVELS)
        self._control_point = Record([each for each in passed if each.is_arrayed])
        self._patch_size = self._patch.size + self._control_points * self._control_point.size
        self._point = Record(evaluation.written + geometry.shader.read if geometry else [], _POINT_WORDS)

    def run(self) -> None:
        self._pipeline.plan.topologies = {"patch-list": LIST}
        vertex = Record(self._pipeline.shaders[ExecutionModel.Vertex].written + self._control.read)
        run_vertices(self._pipeline, vertex, self._plan_control)
        self._run_control(vertex)
        self._plan_patches()
        self._tessellate()
        if isinstance(self._next, Drawing):
            self._evaluate_in_draw(self._next)
        else:
            self._evaluate_in_kernel()
            self._next.run(self._point, self._primitive)

    def _route_patch(self, shader: Shader, words: Words) -> Register:
        """The register is for the address of the patch."""
        patch = Register(shader.module, "patch_record")
        whole = in_a_row(self._patch, words, patch)
        points = in_a_row(self._control_point, words, patch, self._patch.size)
        parts = shader.outputs if shader is self._control else shader.inputs
        route(shader.module, parts, lambda part: points if part.is_arrayed else whole)
        return patch

    # The control shader.

    def _plan_control(self, planner: Planner) -> None:
        host = planner.entry.host
        patches = product(host("draw_count") / host("patch_size"), host("draw_instances"))
        planner.start(PATCHES, patches, 1, planner.take(patches, self._patch_size))

    def _run_control(self, vertex: Record) -> None:
        shader, first = self._control, Register(self._control.module, "first_vertex")
        route(shader.module, shader.inputs, lambda _: in_a_row(vertex, shader.memory.scratch, first))
        patch = self._route_patch(shader, shader.memory.scratch)
        order_scratch(shader, is_implied=True)
        with around(shader, "run_control") as entry:
            add_step(self._pipeline, entry, PATCHES, self._control_points)
            work, count, size = entry.work(PATCHES), entry.host("draw_count"), entry.host("patch_size")
            with entry.group_of(work) as item:
                instance, own = item / (count / size), item % (count / size)
                first.set(entry.work(VERTICES).records + (instance * count + own * size) * vertex.size)
                patch.set(work.records + item * self._patch_size)
                with when(entry.lane() == 0):
                    entry.scratch[patch.get(entry.code) + _ID].store(own)
                lane = entry.lane()
                entry.call_shader(
                    {BuiltIn.InvocationId: lane, BuiltIn.PrimitiveId: own, BuiltIn.PatchVertices: size}
                )

    # The tessellator.

    def _domain(self, entry: Entry, patch: Value) -> tuple[domains.Domain, Value]:
        """And whether the patch is kept."""

        def levels(which: int, count: int) -> list[Value]:
            start = patch + self._patch.offset_of_built_in(which)
            return [entry.scratch[start + each].load() for each in range(count)]

        bits = vector(*levels(BuiltIn.TessLevelOuter, self._sides))
        is_kept = glsl.all(bits - 1 < _INFINITY)  # above 0 and a number; WGSL need not compare a NaN rightly
        outer = list(bits.bitcast(F32))
        if self._sides == 2:
            return domains.Isolines(self._spacing, outer), is_kept
        inner = [each.bitcast(F32) for each in levels(BuiltIn.TessLevelInner, self._sides - 2)]
        return (domains.Triangle if self._sides == 3 else domains.Quad)(self._spacing, outer, inner), is_kept

    def _plan_patches(self) -> None:
        with counter(self._pipeline, self._control, "plan_patches") as counting:
            entry, patches = counting.entry, counting.earlier(PATCHES)

            def counts(item: Value) -> Value:
                domain, is_kept = self._domain(entry, patches.records + item * self._patch_size)
                return select(is_kept, domain.counts.swizzle(0, int(self._corners > 1)), 0)

            def note(item: Value, before: Value) -> None:
                for offset, first in zip(_FIRSTS, before, strict=True):
                    entry.scratch[patches.records + item * self._patch_size + offset].store(first)

            points, primitives = counting.scan(patches.items, entry.code.value((0, 0)), counts, note)
            with counting.planning() as planner:
                records = planner.take(points, self._point.size)
                if isinstance(self._next, Drawing):
                    indices = planner.take_indices(primitives, self._next.indices)
                else:
                    indices = planner.take(primitives, self._corners)
                    planner.start(EVALUATION, points, LANES, records)
                    self._next.plan(planner, primitives)
                planner.start(TESSELLATION, patches.items, 1, records, indices)

    def _tessellate(self) -> None:
        with new_entry(self._control, "tessellate") as entry:
            add_step(self._pipeline, entry, TESSELLATION, LANES)
            scratch, work = entry.scratch, entry.work(TESSELLATION)
            with entry.group_of(work) as item:
                patch = entry.work(PATCHES).records + item * self._patch_size
                first_point, first_primitive = [scratch[patch + each].load() for each in _FIRSTS]

                def address_of(number: Value) -> Value:
                    return work.records + (first_point + number) * self._point.size

                def point(number: Value, coordinates: Value) -> None:
                    address = address_of(number)
                    for offset, word in enumerate([patch, *coordinates]):
                        scratch[address + offset].store(word)

                def primitive(number: Value, points: list[Value]) -> None:
                    if len(points) == self._corners:
                        turned = points if self._is_clockwise or len(points) < 3 else points[::-1]
                        self._list(entry, work.indices, first_primitive + number, [*map(address_of, turned)])

                domain, is_kept = self._domain(entry, patch)
                with when(is_kept):
                    domain.generate(domains.Output(entry.lane(), point, primitive))
                    if self._corners == 1:
                        with counted_loop(entry.lane(), domain.counts[0], LANES) as number:
                            primitive(number, [number])

    def _list(self, entry: Entry, indices: Value, number: Value, addresses: list[Value]) -> None:
        if isinstance(self._next, Drawing):
            self._next.list_primitive(entry.scratch, indices + number * self._next.indices, addresses)
        else:
            for corner, address in enumerate(addresses):
                entry.scratch[indices + number * self._corners + corner].store(address)

    # The evaluation shader.

    def _evaluate(self, entry: Entry, words: Words, patch: Register, point: Value) -> Value:
        """Gives the id of the patch."""
        address, u, v = [words(entry.code)[point + each].load() for each in range(_POINT_WORDS)]
        patch.set(address)
        coordinates = vector(u, v, ONE - u - v if self._sides == 3 else 0).to(F32) * (1 / ONE)
        own, size = words(entry.code)[address + _ID].load(), entry.code.value(self._control_points)
        entry.call_shader(
            {BuiltIn.TessCoord: coordinates, BuiltIn.PrimitiveId: own, BuiltIn.PatchVertices: size}
        )
        return own

    def _evaluate_in_draw(self, drawing: Drawing) -> None:
        shader = self._evaluation
        patch = self._route_patch(shader, shader.memory.results)
        outputs = in_private_words(shader.module, Record(shader.written), "outputs")
        route(shader.module, shader.outputs, lambda _: outputs)
        with around(shader, DRAW_ENTRY, ExecutionModel.Vertex) as entry:
            code = entry.code
            own = self._evaluate(entry, shader.memory.results, patch, drawing.vertex_of(entry))
            drawing.present(
                entry,
                lambda part: outputs.span(part, code.value(0)).load(part.single_type),
                code.value(code.module.boolean(True)),
                {BuiltIn.PrimitiveId: own},
            )

    def _evaluate_in_kernel(self) -> None:
        shader, own = self._evaluation, Register(self._evaluation.module, "point_record")
        patch = self._route_patch(shader, shader.memory.scratch)
        route(shader.module, shader.outputs, lambda _: in_a_row(self._point, shader.memory.scratch, own))
        with around(shader, "run_evaluation") as entry:
            add_step(self._pipeline, entry, EVALUATION, LANES)
            work = entry.work(EVALUATION)
            with entry.item_of(work) as item:
                own.set(work.records + item * self._point.size)
                self._evaluate(entry, shader.memory.scratch, patch, own.get(entry.code))

    def _primitive(self, entry: Entry, number: Value) -> tuple[list[Value], Value]:
        scratch, first = entry.scratch, entry.work(TESSELLATION).indices + number * self._corners
        points = [scratch[first + each].load() for each in range(self._corners)]
        return points, scratch[scratch[points[0]].load() + _ID].load()
