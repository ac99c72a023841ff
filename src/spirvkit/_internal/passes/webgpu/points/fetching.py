"""Have a vertex shader fetch its own index and attributes, so that six vertices can stand for one.

layout(location = 2) in vec3 normal;     =>     vertex = index(first_element + vertex_index / 6);
                                                normal = fetch_attribute(rows[1], vertex).xyz;
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.edit.stage_copies import by_location, make_private
from spirvkit._internal.emit import (
    built_in,
    prologue,
)
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.host_values import HostValues
from spirvkit._internal.passes.webgpu.points.quads import take_over
from spirvkit._internal.passes.webgpu.vertex_fetch import Fetcher, room_in
from spirvkit._internal.report import points
from spirvkit._internal.spec.enums import BuiltIn, StorageClass


def fetch_vertices(
    module: Module, vertex_shaders: list[EntryPoint], context: Context
) -> tuple[dict[str, list[int]], int]:
    """Gives the locations that each has rows for, and the number of buffers."""
    inputs = {each: dict(sorted(by_location(each, StorageClass.Input).items())) for each in vertex_shaders}
    fetcher = Fetcher(module, max(map(len, inputs.values())), room_in(vertex_shaders, context), context)
    host = HostValues(module, context)
    make_private(module, list({each: None for own in inputs.values() for each in own.values()}))
    vertex_indices = take_over(module, BuiltIn.VertexIndex)
    for entry_point, attributes in inputs.items():
        with prologue(module, entry_point.function) as code:
            point = built_in(code, entry_point, BuiltIn.VertexIndex) / points.VERTICES_PER_POINT
            vertex = fetcher.index(host.load(code, "first_element") + point) + host.load(
                code, "vertex_offset"
            )
            if entry_point in vertex_indices:
                copy = code.place(vertex_indices[entry_point])
                copy.store(vertex.bitcast(copy.type))
            for number, variable in enumerate(attributes.values()):
                instance = built_in(code, entry_point, BuiltIn.InstanceIndex)
                code.place(variable).store(fetcher.attribute(number, vertex, instance, variable.type.pointee))
    return {each.name: list(inputs[each]) for each in inputs}, fetcher.buffers
