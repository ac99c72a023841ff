"""The vertex shader as a kernel. It runs once for each element of each instance, and fetches its inputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvkit._internal.emit import F32, I32, U32, Value, select, when
from spirvkit._internal.emit.scalars import kind_of
from spirvkit._internal.ir import types
from spirvkit._internal.passes.webgpu.stages import records
from spirvkit._internal.passes.webgpu.stages.kernels import LANES, Entry, add_step, around
from spirvkit._internal.passes.webgpu.stages.memory import VERTICES
from spirvkit._internal.passes.webgpu.stages.planning import Planner, first_planner, product
from spirvkit._internal.passes.webgpu.stages.records import COMPONENTS, Record
from spirvkit._internal.passes.webgpu.stages.routing import Home, Register, in_a_row, in_private_words, route
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline, Shader
from spirvkit._internal.passes.webgpu.vertex_fetch import Fetcher, room_in
from spirvkit._internal.report.stages import LIST
from spirvkit._internal.report.vertex_formats import fetch_plan
from spirvkit._internal.spec.enums import BuiltIn, ExecutionModel

STRIP_WORDS: Final = 2  # for each element of a strip; `assembly` explains them
_OWN_BUFFERS: Final = 3  # the scratch, and maybe the heap and the log of printf


def run_vertices(pipeline: Pipeline, record: Record, plan_more: Callable[[Planner], None] | None) -> None:
    """The job's `extra` is where strips are cut into primitives."""
    shader = pipeline.shaders[ExecutionModel.Vertex]
    kinds = _kinds(shader)
    room = room_in([shader.entry_point], shader.context) - _OWN_BUFFERS
    fetcher = Fetcher(shader.module, len(kinds), room, shader.context)
    pipeline.plan.vertices = fetch_plan(list(kinds), fetcher.buffers)
    with first_planner(pipeline, shader) as planner:
        host = planner.entry.host
        elements = product(host("draw_count"), host("draw_instances"))
        in_strips = select((host("topology") != LIST) & (elements != 0), host("draw_count"), 0)
        strips = planner.take(in_strips, STRIP_WORDS)
        planner.start(VERTICES, elements, LANES, planner.take(elements, record.size), extra=strips)
        if plan_more is not None:
            plan_more(planner)

    module, own = shader.module, Register(shader.module, "vertex_record")
    attributes = in_private_words(module, Record(shader.read), "attributes")
    route(module, shader.inputs, lambda _: attributes)
    route(module, shader.outputs, lambda _: in_a_row(record, shader.memory.scratch, own))
    with around(shader, "run_vertex") as entry:
        add_step(pipeline, entry, VERTICES, LANES)
        work, count = entry.work(VERTICES), entry.host("draw_count")
        with entry.item_of(work) as item:
            index = fetcher.index(entry.host("draw_first") + item % count)
            is_in_strip = entry.host("topology") != LIST
            is_restart = is_in_strip & fetcher.is_restart(index)
            with when(is_in_strip & (item < count)):
                entry.scratch[work.extra + item].store(select(is_restart, item + 1, 0))
            with when(~is_restart):
                vertex = index + entry.host("draw_vertex_offset")
                instance = item / count + entry.host("draw_first_instance")
                _fetch(entry, fetcher, kinds, attributes, vertex, instance)
                own.set(work.records + item * record.size)
                entry.call_shader({BuiltIn.VertexIndex: vertex, BuiltIn.InstanceIndex: instance})


def _kinds(shader: Shader) -> dict[int, str]:
    """Of the numbers at each location that is read."""
    kinds = {
        (part.location or 0) + offset // COMPONENTS: kind_of(types.scalar_of(leaf))
        for part in shader.read
        for _, offset, leaf in records.leaves(part.type, records.spacing_of(part))
    }
    return dict(sorted(kinds.items()))


def _fetch(
    entry: Entry, fetcher: Fetcher, kinds: dict[int, str], home: Home, vertex: Value, instance: Value
) -> None:
    code, offsets = entry.code, home.record.offsets
    for number, (location, kind) in enumerate(kinds.items()):
        held = code.type(F32 if kind == "f" else I32, COMPONENTS)
        for component, word in enumerate(fetcher.attribute(number, vertex, instance, held).bitcast(U32)):
            if (location, component) in offsets:
                home.words(code)[offsets[location, component]].store(word)
