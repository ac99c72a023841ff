"""Running one job through wgpu, whose front end, naga, translates the SPIR-V."""

import re
from typing import Any

import wgpu

from spirvkit._internal.device.devices import PipelineCache, choose_device
from spirvkit._internal.device.failures import CannotRunError, RejectedError
from spirvkit._internal.device.formats import ATTRIBUTE_SIZE, DEPTH_TARGET, FORMATS, TARGET_SIZE
from spirvkit._internal.device.job import Draw, Job, Outcome, Shader
from spirvkit._internal.device.webgpu.resources import (
    cleared,
    create_resource,
    read_texture,
)
from spirvkit._internal.formats.binary.words import is_binary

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
# naga does not know the names of some features that it has. It refuses the use of any that it lacks.
_DIRECTIVES = re.compile(r"\b(requires\s[\w\s,]+|enable subgroups);")
_VERTEX_FORMATS = {"float": "float32x4", "sint": "sint32x4", "uint": "uint32x4"}


def for_naga(text: str) -> str:
    return _DIRECTIVES.sub("", text)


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

    def run(self, job: Job) -> Outcome:
        if job.push_constants:
            raise CannotRunError("WebGPU has no push constants")
        try:
            return self._run(job)
        except wgpu.GPUError as error:
            raise RejectedError("wgpu: " + " ".join(str(error).split())) from None

    def _stage(self, shader: Shader) -> dict[str, Any]:
        return {
            "module": self._device.create_shader_module(
                code=shader.code if is_binary(shader.code) else for_naga(shader.code.decode())
            ),
            "entry_point": shader.entry,
            "constants": {constant.id: constant.value for constant in shader.constants},
        }

    def _build(self, job: Job) -> tuple[Any, list[Any]]:
        device = self._device
        visibility = getattr(wgpu.ShaderStage, job.shaders[-1].stage.upper())
        stages = [self._stage(shader) for shader in job.shaders]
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
        targets = [{"format": FORMATS[each.format].webgpu} for each in raster.targets]
        if any(each.location != index for index, each in enumerate(raster.targets)):
            raise CannotRunError("wgpu-py cannot leave gaps between colour targets")
        pipeline = device.create_render_pipeline(
            layout=layout,
            vertex=stages[0] | {"buffers": [_vertex_buffer(draw)] if draw.attributes else []},
            primitive={"topology": f"{raster.topology}-list"},
            multisample={"count": raster.samples},
            depth_stencil={
                "format": FORMATS[DEPTH_TARGET].webgpu,
                "depth_write_enabled": True,
                "depth_compare": "less" if raster.tests_depth else "always",
            },
            fragment=stages[-1] | {"targets": targets} if job.rasterizes() else None,
        )
        return pipeline, groups

    def _run(self, job: Job) -> Outcome:
        device, work = self._device, job.work
        pipeline, groups = self._pipelines.get(job)
        made = [(each, create_resource(device, each.kind, each.resources[0])) for each in job.bindings]
        encoder = device.create_command_encoder()
        if isinstance(work, Draw):
            colors = [self._target(each.format, 1) for each in work.raster.targets]
            depth = self._target(DEPTH_TARGET, work.raster.samples)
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

    def _target(self, texel_format: str, samples: int) -> Any:
        usage = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.COPY_SRC
        size, name = (TARGET_SIZE, TARGET_SIZE, 1), FORMATS[texel_format].webgpu
        return self._device.create_texture(size=size, format=name, usage=usage, sample_count=samples)

    def _begin_drawing(self, encoder: Any, draw: Draw, colors: list[Any], depth: Any) -> Any:
        attachments, samples = [], draw.raster.samples
        for target, texture in zip(draw.raster.targets, colors, strict=True):
            drawn = self._target(target.format, samples) if samples > 1 else texture
            attachments.append(cleared(drawn, FORMATS[target.format].unwritten_color()))
            attachments[-1]["resolve_target"] = texture.create_view() if samples > 1 else None
        commands = encoder.begin_render_pass(
            color_attachments=attachments,
            depth_stencil_attachment={
                "view": depth.create_view(),
                "depth_clear_value": draw.raster.clear_depth,
                "depth_load_op": "clear",
                "depth_store_op": "store",
            },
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
