"""Timing a draw by the device's own clock: its original shaders on Vulkan, and their plan through wgpu."""

from benchmarks.gpu.timing import REPEATS, timed, upload
from benchmarks.gpu.webgpu_timing import Stopwatch
from spirvkit._internal.device.formats import DEPTH_TARGET, FORMATS, WIDE
from spirvkit._internal.device.job import Image
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.pipeline import Pipeline, rectangle
from spirvkit._internal.device.vulkan.resources import DeviceImage, clear_color, create_sampler
from spirvkit._internal.device.webgpu.plans import PlannedDraw, PlannedPipeline


class Frame:
    """The job has one sampled texture and one colour target. All is in the device's own memory."""

    def __init__(self, scope, job):
        self._scope, self._job, self._pipeline = scope, job, Pipeline(scope.device, job)
        raster, (texture,) = job.work.raster, job.bindings[0].resources
        commands, (target,) = scope.begin_commands(), raster.targets

        def attachment(texel_format, usage):
            return DeviceImage(scope, commands, Image("2d", texel_format, (*raster.size, 1), ()), usage)

        color = attachment(target.format, vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT)
        depth = attachment(DEPTH_TARGET, vk.IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT)
        sampled = vk.DescriptorImageInfo(
            sampler=create_sampler(scope, texture.sampler),
            imageView=DeviceImage(scope, commands, texture.image, vk.IMAGE_USAGE_SAMPLED_BIT).view,
            imageLayout=vk.IMAGE_LAYOUT_GENERAL,
        )
        scope.run_commands(commands)
        write = vk.WriteDescriptorSet(
            dstSet=self._pipeline.sets[0],
            descriptorType=vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
            pImageInfo=[sampled],
        )
        vk.UpdateDescriptorSets(scope.device.handle, 1, [write], 0, None)
        self._vertices = upload(scope, job.work.vertex_data).buffer
        framebuffer = vk.FramebufferCreateInfo(
            renderPass=self._pipeline.render_pass,
            pAttachments=[color.view, depth.view],
            width=raster.size[0],
            height=raster.size[1],
            layers=1,
        )
        clears = [FORMATS[target.format].unwritten_color(), (raster.clear_depth, 0, 0, 0)]
        self._begin = vk.RenderPassBeginInfo(
            renderPass=self._pipeline.render_pass,
            framebuffer=scope.create(vk.CreateFramebuffer, vk.DestroyFramebuffer, framebuffer),
            renderArea=rectangle(0, 0, *raster.size),
            pClearValues=[vk.ClearValue(color=clear_color(WIDE["float"], each)) for each in clears],
        )

    def seconds(self):
        return timed(self._scope.device, self._record)

    def _record(self, commands):
        pipeline, pushed = self._pipeline, self._job.push_constants
        vk.CmdBeginRenderPass(commands, self._begin, vk.SUBPASS_CONTENTS_INLINE)
        vk.CmdBindPipeline(commands, pipeline.bind_point, pipeline.handle)
        vk.CmdBindDescriptorSets(commands, pipeline.bind_point, pipeline.layout, 0, 1, pipeline.sets, 0, None)
        vk.CmdPushConstants(commands, pipeline.layout, pipeline.stage, 0, len(pushed), pushed)
        vk.CmdBindVertexBuffers(commands, 0, 1, [self._vertices], [0])
        vk.CmdDraw(commands, self._job.work.vertices, 1, 0, 0)
        vk.CmdEndRenderPass(commands)


class PortedFrame:
    def __init__(self, device, job):
        self._device, self._stopwatch = device, Stopwatch(device)
        self.draw = PlannedDraw(device, PlannedPipeline(device, job), job)

    def seconds(self):
        """With the kernels, and wgpu's own checks of the indirect commands."""
        encoder = self._device.create_command_encoder()
        self.draw.encode(encoder)  # which warms the caches
        encoder.begin_compute_pass(timestamp_writes=self._stopwatch.writes(end=False)).end()
        for _ in range(REPEATS):
            self.draw.encode(encoder)
        encoder.begin_compute_pass(timestamp_writes=self._stopwatch.writes(start=False)).end()
        return self._stopwatch.seconds(encoder)
