"""Running one job through wgpu, whose front end, naga, translates the SPIR-V."""

from functools import partial
from typing import Any

import wgpu

from spirvkit._internal.device.devices import PipelineCache, choose_device
from spirvkit._internal.device.failures import CannotRunError, RejectedError
from spirvkit._internal.device.formats import ATTRIBUTE_SIZE, DEPTH_TARGET, FORMATS
from spirvkit._internal.device.job import Draw, Job, Outcome
from spirvkit._internal.device.webgpu.plans import PlannedDraw, PlannedPipeline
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

# What generated data and captured outputs need, and what a target may have been told that the device has.
_FEATURES = {
    "clip-distances",
    "dual-source-blending",
    "float32-filterable",
    "primitive-index",
    "shader-f16",
    "subgroup",
    "texture-adapter-specific-format-features",
    "texture-format16bit-norm",
    "vertex-writable-storage",
}
_VERTEX_FORMATS = {"float": "float32x4", "sint": "sint32x4", "uint": "uint32x4"}


class WebGpuBackend:
    def __init__(self, wanted: str | None) -> None:
        adapters = wgpu.gpu.enumerate_adapters_sync()
        adapters.sort(
            key=lambda each: (each.info["backend_type"] != "Vulkan", each.info["adapter_type"] == "CPU")
        )
        names = [f"{each.info['device']}, {each.info['description']}" for each in adapters]
        index = choose_device(names, wanted)
        adapter: Any = adapters[index]
        self.name = f"wgpu {wgpu.__version__} on {names[index]}"
        features = sorted(_FEATURES & adapter.features)
        self._device = adapter.request_device_sync(required_features=features, required_limits=adapter.limits)
        self._pipelines = PipelineCache(self._build, lambda _: None)
        self._planned = PipelineCache(partial(PlannedPipeline, self._device), lambda _: None)

    def run(self, job: Job) -> Outcome:
        if job.push_constants:
            raise CannotRunError("WebGPU has no push constants")
        try:
            return self._follow_plan(job) if isinstance(job.work, Draw) and job.work.plan else self._run(job)
        except wgpu.GPUError as error:
            raise RejectedError("wgpu: " + " ".join(str(error).split())) from None

    def _follow_plan(self, job: Job) -> Outcome:
        draw, encoder = (
            PlannedDraw(self._device, self._planned.get(job), job),
            self._device.create_command_encoder(),
        )
        draw.encode(encoder)
        self._device.queue.submit([encoder.finish()])
        return draw.picture()

    def _build(self, job: Job) -> tuple[Any, list[Any]]:
        device = self._device
        visibility = getattr(wgpu.ShaderStage, job.shaders[-1].stage.upper())
        stages = [stage_for(device, shader) for shader in job.shaders]
        groups = [
            device.create_bind_group_layout(
                entries=[
                    {"binding": each.binding, "visibility": visibility, **(each.layout or {})}
                    for each in job.bindings
                    if each.set == index
                ]
            )
            for index in range(job.set_count())
        ]
        layout = device.create_pipeline_layout(bind_group_layouts=groups)
        draw = job.work
        if not isinstance(draw, Draw):
            return device.create_compute_pipeline(layout=layout, compute=stages[0]), groups
        raster = draw.raster
        pipeline = device.create_render_pipeline(
            layout=layout,
            vertex=stages[0] | {"buffers": [_vertex_buffer(draw)] if draw.attributes else []},
            primitive={"topology": f"{raster.topology}-list"},
            multisample={"count": raster.samples},
            depth_stencil=depth_state(raster),
            fragment=stages[-1] | {"targets": color_targets(raster)} if job.rasterizes() else None,
        )
        return pipeline, groups

    def _run(self, job: Job) -> Outcome:
        device, work = self._device, job.work
        pipeline, groups = self._pipelines.get(job)
        made = [(each, create_resource(device, each.kind, each.resources[0])) for each in job.bindings]
        encoder = device.create_command_encoder()
        if isinstance(work, Draw):
            colors = [create_target(device, each.format, work.raster) for each in work.raster.targets]
            depth = create_target(device, DEPTH_TARGET, work.raster, work.raster.samples)
            commands = self._begin_drawing(encoder, work, colors, depth)
        else:
            commands = encoder.begin_compute_pass()
        commands.set_pipeline(pipeline)
        for index, layout in enumerate(groups):
            entries = [
                {"binding": each.binding, "resource": handle} for each, handle in made if each.set == index
            ]
            commands.set_bind_group(index, device.create_bind_group(layout=layout, entries=entries))
        if isinstance(work, Draw):
            commands.draw(work.vertices, work.instances, work.first_vertex, work.first_instance)
        else:
            commands.dispatch_workgroups(*work.groups)
        commands.end()
        device.queue.submit([encoder.finish()])

        outcome = Outcome()
        for binding, handle in made:
            if binding.access != "read":
                image = binding.resources[0].image
                outcome.resources[binding.set, binding.binding, 0] = (
                    read_texture(device, handle.texture, FORMATS[image.format].size)
                    if image
                    else bytes(device.queue.read_buffer(handle))
                )
        if isinstance(work, Draw) and job.rasterizes():
            for target, texture in zip(work.raster.targets, colors, strict=True):
                outcome.colors[target.location] = read_texture(device, texture, FORMATS[target.format].size)
            if work.raster.samples == 1:
                outcome.depth = read_texture(device, depth, FORMATS[DEPTH_TARGET].size)
        return outcome

    def _begin_drawing(self, encoder: Any, draw: Draw, colors: list[Any], depth: Any) -> Any:
        attachments, samples = [], draw.raster.samples
        for target, texture in zip(draw.raster.targets, colors, strict=True):
            drawn = (
                create_target(self._device, target.format, draw.raster, samples) if samples > 1 else texture
            )
            attachments.append(cleared(drawn, FORMATS[target.format].unwritten_color()))
            attachments[-1]["resolve_target"] = texture.create_view() if samples > 1 else None
        commands = encoder.begin_render_pass(
            color_attachments=attachments,
            depth_stencil_attachment=cleared_depth(depth, draw.raster),
        )
        if draw.attributes:
            buffer = self._device.create_buffer_with_data(
                data=draw.vertex_data, usage=wgpu.BufferUsage.VERTEX
            )
            commands.set_vertex_buffer(0, buffer)
        return commands


def _vertex_buffer(draw: Draw) -> dict[str, Any]:
    return {
        "array_stride": len(draw.attributes) * ATTRIBUTE_SIZE,
        "step_mode": "instance" if draw.per_instance else "vertex",
        "attributes": [
            {
                "format": _VERTEX_FORMATS[FORMATS[attribute.format].numeric],
                "offset": index * ATTRIBUTE_SIZE,
                "shader_location": attribute.location,
            }
            for index, attribute in enumerate(draw.attributes)
        ],
    }
