"""Recording one job, running it and reading back what it wrote."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from itertools import cycle, islice, pairwise
from typing import Any

from spirvkit._internal.device.devices import PipelineCache
from spirvkit._internal.device.formats import DEPTH_TARGET, FORMATS, WIDE
from spirvkit._internal.device.job import Binding, Draw, Element, Image, Job, Outcome, Raster, Scene
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.device import Device, Scope, barrier
from spirvkit._internal.device.vulkan.heap import DeviceHeap
from spirvkit._internal.device.vulkan.pipeline import (
    DESCRIPTOR_TYPES,
    Pipeline,
    input_attachments,
    rectangle,
    resolved_targets,
)
from spirvkit._internal.device.vulkan.resources import (
    DeviceImage,
    clear_color,
    create_buffer,
    create_buffer_view,
    create_sampler,
)
from spirvkit._internal.device.vulkan.scenes import build_scene

_USAGES = {
    "uniform-buffer": vk.BUFFER_USAGE_UNIFORM_BUFFER_BIT,
    "storage-buffer": vk.BUFFER_USAGE_STORAGE_BUFFER_BIT,
    "uniform-texel-buffer": vk.BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT,
    "storage-texel-buffer": vk.BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT,
    "sampled-image": vk.IMAGE_USAGE_SAMPLED_BIT,
    "combined-image-sampler": vk.IMAGE_USAGE_SAMPLED_BIT,
    "storage-image": vk.IMAGE_USAGE_STORAGE_BIT,
    "input-attachment": vk.IMAGE_USAGE_INPUT_ATTACHMENT_BIT,
}


class VulkanBackend:
    def __init__(self, wanted: str | None, validate: bool) -> None:
        self._device = device = Device(wanted, validate)
        self._pipelines = PipelineCache(lambda job: Pipeline(device, job), lambda old: old.scope.close())
        self._scenes = cache(partial(build_scene, device))  # There are only a few.
        self.name = device.name

    def run(self, job: Job) -> Outcome:
        self._device.messages.clear()
        pipeline = self._pipelines.get(job)
        with Scope(self._device) as scope:
            outcome = _Run(scope, pipeline, job, self._heap if job.heap else None, self._scenes).execute()
        outcome.messages = list(self._device.messages)
        return outcome

    @cached_property
    def _heap(self) -> DeviceHeap:
        return DeviceHeap(self._device)


class _Run:
    def __init__(
        self,
        scope: Scope,
        pipeline: Pipeline,
        job: Job,
        heap: DeviceHeap | None,
        scenes: Callable[[Scene], int],
    ) -> None:
        self._scenes = scenes
        self._scope, self._pipeline, self._job, self._heap = scope, pipeline, job, heap
        self._device = scope.device.handle
        self._buffers: dict[Element, Callable[[], bytes]] = {}
        self._images: dict[Element, DeviceImage] = {}
        self._commands = scope.begin_commands()

    def execute(self) -> Outcome:
        job, commands, pipeline = self._job, self._commands, self._pipeline
        vk.CmdBindPipeline(commands, pipeline.bind_point, pipeline.handle)
        if self._heap:
            self._heap.write(job.heap)
        if job.bindings:
            self._bind_descriptors()
        data, ranges = self._to_device(job.push_constants), pipeline.push_ranges
        for start, end in pairwise(sorted({edge for _, at, size in ranges for edge in (at, at + size)})):
            if stages := sum(flags for flags, at, size in ranges if at <= start < at + size):
                vk.CmdPushConstants(
                    commands,
                    pipeline.layout,
                    stages,
                    start,
                    end - start,
                    data[start:end].ljust(end - start, b"\0"),
                )
        colors: dict[int, DeviceImage] = {}
        depth = None
        if isinstance(job.work, Draw):
            colors, depth = self._draw(job.work)
        else:
            barrier(commands)
            vk.CmdDispatch(commands, *job.work.groups)
        barrier(commands)
        readers = {
            place: self._images[place].read_back() if place in self._images else self._buffers[place]
            for place in job.written_places()
        }
        color_readers = {location: image.read_back() for location, image in colors.items()}
        read_depth = depth.read_back() if depth else bytes
        self._scope.run_commands(commands)
        return Outcome(
            {place: read() for place, read in readers.items()},
            {location: read() for location, read in color_readers.items()},
            read_depth(),
            self._heap.read(len(job.heap)) if self._heap else b"",
        )

    def _to_device(self, data: bytes) -> bytes:
        return self._heap.to_device(data) if self._heap else data

    def _bind_descriptors(self) -> None:
        pipeline, bindings = self._pipeline, self._job.bindings
        sets = pipeline.sets
        writes = [
            vk.WriteDescriptorSet(
                dstSet=sets[binding.set],
                dstBinding=binding.binding,
                descriptorType=DESCRIPTOR_TYPES[binding.kind],
                **self._descriptors(binding),
            )
            for binding in bindings
        ]
        vk.UpdateDescriptorSets(self._device, len(writes), writes, 0, None)
        vk.CmdBindDescriptorSets(
            self._commands, pipeline.bind_point, pipeline.layout, 0, len(sets), sets, 0, None
        )

    def _descriptors(self, binding: Binding) -> dict[str, Any]:
        """Create the resources, and return the members of VkWriteDescriptorSet that refer to them."""
        if scenes := [self._scenes(each.scene) for each in binding.resources if each.scene]:
            handles = list(islice(cycle(scenes), binding.count))
            structures = vk.WriteDescriptorSetAccelerationStructureKHR(pAccelerationStructures=handles)
            return {"pNext": structures, "descriptorCount": binding.count}
        members, descriptors = zip(
            *(self._descriptor(binding, element) for element in range(len(binding.resources))), strict=True
        )
        return {members[0]: list(islice(cycle(descriptors), binding.count))}

    def _descriptor(self, binding: Binding, element: int) -> tuple[str, Any]:
        resource = binding.resources[element]
        place = (binding.set, binding.binding, element)
        image = resource.image
        if resource.buffer is not None:
            data = self._to_device(resource.buffer)
            buffer, read = create_buffer(self._scope, data, _USAGES[binding.kind])
            self._buffers[place] = lambda: self._heap.from_device(read()) if self._heap else read()
            return "pBufferInfo", vk.DescriptorBufferInfo(buffer=buffer, range=len(data) - resource.unbound)
        if image and image.view == "buffer":
            buffer, self._buffers[place] = create_buffer(self._scope, image.levels[0], _USAGES[binding.kind])
            return "pTexelBufferView", create_buffer_view(self._scope, buffer, image)
        info = vk.DescriptorImageInfo(imageLayout=vk.IMAGE_LAYOUT_GENERAL)
        if image:
            self._images[place] = DeviceImage(self._scope, self._commands, image, _USAGES[binding.kind])
            info.imageView = self._images[place].view
        if resource.sampler:
            info.sampler = create_sampler(self._scope, resource.sampler)
        return "pImageInfo", info

    def _target(self, raster: Raster, format_name: str, usage: int, samples: int) -> DeviceImage:
        image = Image(
            "2d-array" if raster.layers > 1 else "2d", format_name, (*raster.size, raster.layers), ()
        )
        return DeviceImage(self._scope, self._commands, image, usage, samples)

    def _draw(self, draw: Draw) -> tuple[dict[int, DeviceImage], DeviceImage | None]:
        """The images to read back."""
        commands, render_pass, raster = self._commands, self._pipeline.render_pass, draw.raster
        colors, resolved = (
            {
                x.location: self._target(raster, x.format, vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT, samples)
                for x in targets
            }
            for samples, targets in ((raster.samples, raster.targets), (1, resolved_targets(raster)))
        )
        depth = self._target(
            raster, DEPTH_TARGET, vk.IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT, raster.samples
        )
        inputs = [
            self._images[each.set, each.binding, element] for each, element in input_attachments(self._job)
        ]
        framebuffer = vk.FramebufferCreateInfo(
            renderPass=render_pass,
            pAttachments=[image.view for image in (*colors.values(), depth, *resolved.values(), *inputs)],
            width=raster.size[0],
            height=raster.size[1],
            layers=raster.layers,
        )
        clears = [clear_color(each.format, FORMATS[each.format].unwritten_color()) for each in raster.targets]
        clears.append(clear_color(WIDE["float"], (raster.clear_depth, 0.0, 0.0, 0.0)))
        begin = vk.RenderPassBeginInfo(
            renderPass=render_pass,
            framebuffer=self._scope.create(vk.CreateFramebuffer, vk.DestroyFramebuffer, framebuffer),
            renderArea=rectangle(0, 0, *raster.size),
            pClearValues=[vk.ClearValue(color=color) for color in clears],
        )
        if draw.attributes:
            buffer, _ = create_buffer(self._scope, draw.vertex_data, vk.BUFFER_USAGE_VERTEX_BUFFER_BIT)
            vk.CmdBindVertexBuffers(commands, 0, 1, [buffer], [0])
        barrier(commands)
        vk.CmdBeginRenderPass(commands, begin, vk.SUBPASS_CONTENTS_INLINE)
        if draw.groups:
            vk.CmdDrawMeshTasksEXT(commands, *draw.groups)
        else:
            vk.CmdDraw(commands, draw.vertices, draw.instances, draw.first_vertex, draw.first_instance)
        vk.CmdEndRenderPass(commands)
        return resolved or colors, depth if self._job.rasterizes() and raster.samples == 1 else None
