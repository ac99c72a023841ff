"""Which vertices of a draw make each primitive, for a geometry shader.

Strips may be restarted, so a planner cuts them up, once for all instances. It leaves two lists, each as long
as the draw: for each element the first of its strip, and for each primitive its last element.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvkit._internal.emit import Value, choose, glsl, select, when
from spirvkit._internal.passes.webgpu.stages.geometry import Geometry
from spirvkit._internal.passes.webgpu.stages.kernels import Entry
from spirvkit._internal.passes.webgpu.stages.memory import PRIMITIVES, VERTICES
from spirvkit._internal.passes.webgpu.stages.planning import counter
from spirvkit._internal.passes.webgpu.stages.records import Record
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline
from spirvkit._internal.passes.webgpu.stages.vertices import run_vertices
from spirvkit._internal.report.stages import FAN, LIST, STRIP
from spirvkit._internal.spec.enums import ExecutionModel

# By the vertices of a primitive.
_TOPOLOGIES: Final = {
    1: {"point-list": LIST},
    2: {"line-list": LIST, "line-strip": STRIP},
    3: {"triangle-list": LIST, "triangle-strip": STRIP, "triangle-fan": FAN},
    4: {"line-list-with-adjacency": LIST, "line-strip-with-adjacency": STRIP},
    6: {"triangle-list-with-adjacency": LIST, "triangle-strip-with-adjacency": STRIP},
}


def assemble(pipeline: Pipeline, geometry: Geometry) -> None:
    pipeline.plan.topologies = _TOPOLOGIES[geometry.corners]
    record = Record(pipeline.shaders[ExecutionModel.Vertex].written + geometry.shader.read)
    run_vertices(pipeline, record, None)
    _plan(pipeline, geometry)

    def primitive(entry: Entry, number: Value) -> tuple[list[Value], Value]:
        per_instance = entry.work(PRIMITIVES).extra
        first, own = number / per_instance * entry.host("draw_count"), number % per_instance
        start = entry.work(VERTICES).records
        return [start + (first + each) * record.size for each in _elements(entry, own, geometry.corners)], own

    geometry.run(record, primitive)


def _step(corners: int) -> int:
    """From one primitive of a strip to the next."""
    return 2 if corners == 6 else 1


def _plan(pipeline: Pipeline, geometry: Geometry) -> None:
    corners = geometry.corners
    with counter(pipeline, geometry.shader, "plan_primitives") as counting:
        entry, vertices = counting.entry, counting.earlier(VERTICES)
        scratch, zero = entry.scratch, entry.code.value(0)
        count = select(vertices.items == 0, 0, entry.host("draw_count"))
        is_list = entry.host("topology") == LIST

        def start_of(element: Value) -> Value:
            """At first only a restart has one, which is the element after it."""
            return scratch[vertices.extra + element].load()

        def note_start(element: Value, before: Value) -> None:
            scratch[vertices.extra + element].store(glsl.max(before, start_of(element)))

        def completes(element: Value) -> Value:
            length = element + 1 - start_of(element)
            return (length >= corners) & (length % _step(corners) == 0)

        def note_end(element: Value, number: Value) -> None:
            with when(completes(element)):
                scratch[vertices.extra + count + number].store(element)

        in_strips = select(is_list, 0, count)
        counting.scan(in_strips, zero, start_of, note_start, glsl.max)
        found = counting.scan(in_strips, zero, lambda each: select(completes(each), 1, 0), note_end)
        with counting.planning() as planner:
            per_instance = select(is_list, count / corners, found)
            geometry.plan(planner, per_instance * entry.host("draw_instances"), per_instance)


def _elements(entry: Entry, number: Value, corners: int) -> list[Value]:
    code, topology = entry.code, entry.host("topology")
    held = code.module.array_type(number.type, corners)

    def arm(elements: Callable[[], list[Value]]) -> Callable[[], Value]:
        return lambda: code.construct(held, *elements())

    of_list = arm(lambda: [number * corners + each for each in range(corners)])
    return list(choose(topology == LIST, of_list, arm(lambda: _of_strip(entry, number, corners))))


def _of_strip(entry: Entry, number: Value, corners: int) -> list[Value]:
    scratch, starts, count = entry.scratch, entry.work(VERTICES).extra, entry.host("draw_count")
    last = scratch[starts + count + number].load()
    start, first = scratch[starts + last].load(), last - (corners - 1)
    is_odd = ((first - start) / _step(corners) & 1) != 0
    if corners == 3:
        odd, is_fan = select(is_odd, 1, 0), entry.host("topology") == FAN
        strip, fan = [first, first + 1 + odd, last - odd], [first + 1, last, start]
        return [select(is_fan, *each) for each in zip(fan, strip, strict=True)]
    if corners == 6:
        goes_on = (last + 2 < count) & (scratch[starts + last + 2].load() == start)
        behind, ahead = select(first == start, first + 1, first - 2), select(goes_on, first + 6, first + 5)
        even = [first, behind, first + 2, ahead, first + 4, first + 3]
        return [select(is_odd, even[-each], even[each]) if each % 3 else even[each] for each in range(6)]
    return [first + each for each in range(corners)]
