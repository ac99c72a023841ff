"""Move each vertex to its corner of a point, and give the fragments what they would have of that point.

gl_PointSize = s;     =>     coordinate = corners[vertex_index % 6];
gl_Position = p;             gl_Position.xy = p.xy + (2 * coordinate - 1) * s * p.w / viewport;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.emit import F32, Code, Value, built_in, epilogues, glsl, prologue, select, vector
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.host_values import HostValues
from spirvkit._internal.report.points import CORNERS, SIZE_RANGE, VERTICES_PER_POINT
from spirvkit._internal.spec.enums import BuiltIn, Decoration, StorageClass

# For s and for t, a bit for each vertex.
_CORNER_BITS: Final = [sum([each[axis] << n for n, each in enumerate(CORNERS)]) for axis in (0, 1)]
_TRIANGLES_PER_POINT: Final = VERTICES_PER_POINT // 3


def with_built_in(module: Module, which: int) -> list[Instruction]:
    return [each for each in module.variables() if each.decoration_value(Decoration.BuiltIn) == which]


def take_over(module: Module, which: int) -> dict[EntryPoint, Instruction]:
    """Make a built-in private, and give the variable of each entry point that had it."""
    variables = with_built_in(module, which)
    found = {entry: each for entry in module.entry_points for each in entry.interface if each in variables}
    make_private(module, variables)
    return found


def spread_corners(
    module: Module, vertex_shaders: list[EntryPoint], location: int | None, context: Context
) -> None:
    """The coordinate goes to `location`, if there is one."""
    host, positions = HostValues(module, context), with_built_in(module, BuiltIn.Position)
    sizes = take_over(module, BuiltIn.PointSize)
    for each in sizes.values():
        each.operands = [constants.number(module, each.type.pointee, 1)]
    for entry_point in vertex_shaders:
        output = None if location is None else _varying(module, entry_point, StorageClass.Output, location)
        for code in epilogues(module, entry_point.function):
            corner = built_in(code, entry_point, BuiltIn.VertexIndex) % VERTICES_PER_POINT
            coordinate = ((code.value(_CORNER_BITS) >> corner) & 1).to(F32)
            if output is not None:
                code.place(output).store(coordinate)
            for position in [code.place(each) for each in positions if each in entry_point.interface]:
                size = code.place(sizes[entry_point]).load() if entry_point in sizes else code.value(1, F32)
                reach = _pixel(code, host, context.target.flips_y) * glsl.clamp(size, *SIZE_RANGE)
                position.store(_moved(position.load(), (coordinate * 2 - 1) * reach))


def _pixel(code: Code, host: HostValues, will_flip: bool) -> Value:
    """Half a pixel to the right and down, in normalized coordinates."""
    viewport = vector(host.load(code, "viewport_width"), host.load(code, "viewport_height"))
    return code.value((1, 1 if will_flip else -1), F32) / viewport


def _moved(centre: Value, step: Value) -> Value:
    """A point whose centre is outside keeps no area. For depth, clipping the corners does the same."""
    xy, w = centre[:2], centre[3]
    return vector(select(glsl.all(abs(xy) <= w), xy + step * w, xy), centre[2], w)


def shade_quads(module: Module, location: int | None) -> None:
    if location is not None:
        for entry_point, copy in take_over(module, BuiltIn.PointCoord).items():
            with prologue(module, entry_point.function) as code:
                coordinate = code.place(_varying(module, entry_point, StorageClass.Input, location))
                code.place(copy).store(coordinate.load())
    for entry_point, copy in take_over(module, BuiltIn.PrimitiveId).items():
        with prologue(module, entry_point.function) as code:
            point = built_in(code, entry_point, BuiltIn.PrimitiveId) / _TRIANGLES_PER_POINT
            code.place(copy).store(point.bitcast(copy.type.pointee))
    for triangle in with_built_in(module, BuiltIn.PrimitiveId):
        triangle.decorate(Decoration.Flat)


def _varying(module: Module, entry_point: EntryPoint, storage_class: int, location: int) -> Instruction:
    variable = module.variable(storage_class, module.vector_type(module.float_type(), 2), "point_coord")
    variable.decorate(Decoration.Location, location)
    entry_point.interface.append(variable)
    return variable
