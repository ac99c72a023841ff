"""Drawing by the plan of a pipeline whose stages became kernels. docs/report.md explains it."""

import struct
from collections.abc import Sequence
from typing import Any

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import DEPTH_TARGET, FORMATS
from spirvkit._internal.device.job import Draw, Job, Outcome, Plan
from spirvkit._internal.device.webgpu.resources import (
    cleared,
    cleared_depth,
    color_targets,
    create_resource,
    create_target,
    depth_state,
    read_texture,
)
from spirvkit._internal.device.webgpu.shaders import stage_for
from spirvkit._internal.report import bindings

_SCRATCH_BYTES = 64 << 20

_Place = tuple[int, int]  # a group and a binding


def _parts(job: Job) -> tuple[Draw, Plan]:
    assert isinstance(job.work, Draw) and job.work.plan is not None
    return job.work, job.work.plan


class _Layout:
    """Of one step, or of the draw: only the bindings at its `places`."""

    def __init__(self, device: Any, plan: Plan, places: Sequence[Sequence[int]]) -> None:
        self._device = device
        own = [each for each in plan.bindings if [each["group"], each["binding"]] in places]
        self._entries = bindings.layout_entries([own])
        self._groups = [device.create_bind_group_layout(entries=each) for each in self._entries]
        self.native = device.create_pipeline_layout(bind_group_layouts=self._groups)

    def groups(self, resources: dict[_Place, Any]) -> list[Any]:
        return [
            self._device.create_bind_group(
                layout=layout,
                entries=[
                    {"binding": x["binding"], "resource": resources[group, x["binding"]]} for x in entries
                ],
            )
            for group, (layout, entries) in enumerate(zip(self._groups, self._entries, strict=True))
        ]


class PlannedPipeline:
    """The job's shaders are one for each step, and then those of the draw."""

    def __init__(self, device: Any, job: Job) -> None:
        draw, plan = _parts(job)
        steps = plan.stages["steps"]
        self.layouts = [_Layout(device, plan, each["bindings"]) for each in (*steps, plan.stages)]
        self.kernels = [
            device.create_compute_pipeline(layout=layout.native, compute=stage_for(device, shader))
            for layout, shader in zip(self.layouts[:-1], job.shaders, strict=False)
        ]
        vertex, *fragment = (stage_for(device, each) for each in job.shaders[len(steps) :])
        self.drawing = device.create_render_pipeline(
            layout=self.layouts[-1].native,
            vertex=vertex,
            primitive={"topology": plan.stages["primitive"]["topology"]},
            depth_stencil=depth_state(draw.raster),
            fragment=fragment[0] | {"targets": color_targets(draw.raster)} if fragment else None,
        )
        self.scratch = device.create_buffer(size=_SCRATCH_BYTES, usage="STORAGE|INDEX")


class PlannedDraw:
    """One draw with its resources. The job binds all but the kinds that only the plan knows."""

    def __init__(self, device: Any, pipeline: PlannedPipeline, job: Job) -> None:
        self._device, self._pipeline = device, pipeline
        self._draw, self._plan = draw, plan = _parts(job)
        raster, jobs = draw.raster, plan.stages["drawOffset"]
        self.commands = device.create_buffer(
            size=jobs + plan.stages["drawStride"], usage="STORAGE|UNIFORM|INDIRECT|COPY_SRC"
        )
        self._overflow = device.create_buffer(size=8, usage="STORAGE|COPY_SRC")
        own = {
            bindings.SCRATCH: pipeline.scratch,
            bindings.SCRATCH_RESULTS: pipeline.scratch,
            bindings.COMMANDS: self.commands,
            bindings.COMMAND_JOBS: {"buffer": self.commands, "offset": 0, "size": jobs},
            bindings.OVERFLOW: self._overflow,
        }
        resources = {
            (x.set, x.binding): create_resource(device, x.kind, x.resources[0]) for x in job.bindings
        }
        kinds = {(each["group"], each["binding"]): each["source"]["kind"] for each in plan.bindings}
        resources |= {place: own[kind] for place, kind in kinds.items() if kind in own}
        supplied = [place for place in kinds if place not in resources]

        def with_values(**values: float) -> dict[_Place, Any]:
            return resources | {place: self._host_values(place, values) for place in supplied}

        for_kernels = with_values()
        self._kernel_groups = [each.groups(for_kernels) for each in pipeline.layouts[:-1]]
        viewports = len(raster.viewports()) if plan.stages["hasViewports"] else 1
        self._draw_groups = [
            [
                pipeline.layouts[-1].groups(with_values(layer=layer, viewport_index=viewport))
                for viewport in range(viewports if layer == 0 or plan.stages["hasLayers"] else 0)
            ]
            for layer in range(raster.layers)
        ]
        self._colors = [create_target(device, each.format, raster) for each in raster.targets]
        self._depth = create_target(device, DEPTH_TARGET, raster)

    def _host_values(self, place: _Place, given: dict[str, float]) -> Any:
        """Those that are not named are 0."""
        draw, raster = self._draw, self._draw.raster
        *_, width, height = raster.viewports()[0]
        values = given | dict(zip(("groups_x", "groups_y", "groups_z"), draw.groups or (), strict=False))
        values |= {"draw_count": draw.vertices, "draw_instances": draw.instances}
        values |= {"draw_first": draw.first_vertex, "draw_first_instance": draw.first_instance}
        values |= {"patch_size": raster.patch_size, "viewport_width": width, "viewport_height": height}
        (entry,) = [each for each in self._plan.bindings if (each["group"], each["binding"]) == place]
        data = bytearray(entry["layout"]["min_binding_size"])
        for each in self._plan.host_values:
            if (each["group"], each["binding"]) == place:
                code = "<f" if each["type"] == "f32" else "<I"
                struct.pack_into(code, data, each["offset"], values.get(each["name"], 0))
        return self._device.create_buffer_with_data(data=data, usage="UNIFORM")

    def encode(self, encoder: Any) -> None:
        pipeline, stages, raster = self._pipeline, self._plan.stages, self._draw.raster
        work = encoder.begin_compute_pass()
        for step, kernel, groups in zip(stages["steps"], pipeline.kernels, self._kernel_groups, strict=True):
            _bind(work, kernel, groups)
            if step["commandOffset"] is None:
                work.dispatch_workgroups(1)
            else:
                work.dispatch_workgroups_indirect(self.commands, step["commandOffset"])
        work.end()
        for layer, by_viewport in enumerate(self._draw_groups):
            drawing = encoder.begin_render_pass(
                color_attachments=[
                    cleared(texture, FORMATS[target.format].unwritten_color(), layer)
                    for target, texture in zip(raster.targets, self._colors, strict=True)
                ],
                depth_stencil_attachment=cleared_depth(self._depth, raster, layer),
            )
            drawing.set_index_buffer(pipeline.scratch, "uint32")
            for area, groups in zip(raster.viewports(), by_viewport, strict=False):
                _bind(drawing, pipeline.drawing, groups)
                drawing.set_viewport(*area, 0, 1)
                drawing.set_scissor_rect(*area)
                drawing.draw_indexed_indirect(self.commands, stages["drawOffset"])
            drawing.end()

    def picture(self) -> Outcome:
        """Once it has been submitted."""
        device = self._device
        if any(device.queue.read_buffer(self._overflow)):
            raise CannotRunError(f"the draw needs more than {_SCRATCH_BYTES >> 20} MiB of scratch memory")
        colors = {
            target.location: read_texture(device, texture, FORMATS[target.format].size)
            for target, texture in zip(self._draw.raster.targets, self._colors, strict=True)
        }
        return Outcome(colors=colors, depth=read_texture(device, self._depth, FORMATS[DEPTH_TARGET].size))


def _bind(commands: Any, pipeline: Any, groups: list[Any]) -> None:
    commands.set_pipeline(pipeline)
    for number, group in enumerate(groups):
        commands.set_bind_group(number, group)
