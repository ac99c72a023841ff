"""Turn the pipelines that give points a size, or read their coordinate, into ones that draw quads.

The host draws six vertices for each point. All six run the shader for that point, and then move to a corner.
No side effect is multiplied by that, since WebGPU lets a vertex shader have none.
"""

from __future__ import annotations

from itertools import count
from typing import Final

from spirvkit._internal.analysis.uses import users
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.context import Program, Stage
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.aborts.exits import unshare_entry_functions
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.passes.webgpu.interface.built_ins import other_sizes
from spirvkit._internal.passes.webgpu.points.fetching import fetch_vertices
from spirvkit._internal.passes.webgpu.points.quads import shade_quads, spread_corners, with_built_in
from spirvkit._internal.report.points import point_plan
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass

# Of the coordinate, in a stage that cannot see the other. Clip distances may need the two above it.
_AGREED_LOCATION: Final = 13
_VARYINGS: Final = {ExecutionModel.Vertex: StorageClass.Output, ExecutionModel.Fragment: StorageClass.Input}


def points_to_quads(program: Program) -> bool:
    chosen = [stages for stages in program.pipelines() if any(map(_needs_quads, stages))]
    for stages in chosen:
        _lower(stages)
    return len(chosen) > 0


def _needs_quads(stage: Stage) -> bool:
    module, context = stage
    if context.stages is not None:
        return context.stages.has_quads
    sizes = with_built_in(module, BuiltIn.PointSize)
    return context.options.points and (
        _reads_coordinate(module) or any(other_sizes(module, each, _uses(module, each)) for each in sizes)
    )


def _reads_coordinate(module: Module) -> bool:
    return any(_uses(module, each) for each in with_built_in(module, BuiltIn.PointCoord))


def _uses(module: Module, variable: Instruction) -> list[Instruction]:
    return [each for function in module.functions for each in users(function).get(variable, [])]


def _lower(stages: list[Stage]) -> None:
    for module, context in stages:
        unshare_entry_functions(module)
        run_passes("webgpu-stage-locations", module, context)
    entry_points = [each for module, _ in stages for each in module.entry_points if each.model in _VARYINGS]
    varyings = [
        each
        for entry_point in entry_points
        for each in entry_point.interface
        if each.storage_class == _VARYINGS[entry_point.model] and each.has(Decoration.Location)
    ]
    taken = {each.decoration_value(Decoration.Location) for each in varyings}
    location: int | None = _AGREED_LOCATION
    if len({each.model for each in entry_points}) == len(_VARYINGS):
        _make_flat(varyings)
        is_read = any(_reads_coordinate(module) for module, _ in stages)
        location = next(each for each in count() if each not in taken) if is_read else None
    elif location in taken:
        message = f"a stage on its own passes a point's coordinate at location {location}, which is taken"
        stages[0].context.refuse(Diagnostic("point-location", message, "lower both stages, with --pipeline"))
    for module, context in stages:
        vertex_shaders = [each for each in module.entry_points if each.model == ExecutionModel.Vertex]
        if context.stages is None:  # or else a kernel lists each point six times
            attributes, buffers = (
                fetch_vertices(module, vertex_shaders, context) if vertex_shaders else ({}, 0)
            )
            context.points = point_plan(attributes, buffers, location)
        spread_corners(module, vertex_shaders, location, context)
        shade_quads(module, location)


def _make_flat(varyings: list[Instruction]) -> None:
    """A point's fragments get its values exactly, and interpolating between equal ones would round them."""
    per_sample = {
        each.decoration_value(Decoration.Location) for each in varyings if each.has(Decoration.Sample)
    }
    for each in varyings:
        if each.decoration_value(Decoration.Location) not in per_sample:
            for kind in (Decoration.NoPerspective, Decoration.Centroid, Decoration.Flat):
                each.undecorate(kind)
            each.decorate(Decoration.Flat)
