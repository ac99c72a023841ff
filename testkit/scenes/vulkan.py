"""Draws the pickled scene on standard input on Vulkan, and prints its pixels. `--validate` adds the layer."""

import pickle
import struct
import sys
from functools import partial

from testkit.scenes import vulkan_pipelines as pipelines
from testkit.scenes.description import Buffer, Compute, Mipmaps, Render
from testkit.scenes.vulkan_api import Device, Scope, barrier, create, vk
from testkit.scenes.vulkan_resources import Resources

_CLEAR_COLOR, _CLEAR_DEPTH = struct.pack("4f", 0, 0, 0, 1), struct.pack("4f", 1, 0, 0, 0)


class _Recorder:
    def __init__(self, scope, resources, commands):
        self._scope, self._resources, self._commands = scope, resources, commands

    def record(self, step):
        match step:
            case Mipmaps(image):
                self._resources.fill_levels(self._commands, image)
            case Compute(calls):
                make = partial(pipelines.compute_pipeline, self._scope)
                for call in calls:
                    self._call(call, vk.PIPELINE_BIND_POINT_COMPUTE, make)
                    barrier(self._commands)
            case Render(calls):
                make = partial(pipelines.graphics_pipeline, self._scope, step, self._begin_pass(step))
                for call in calls:
                    self._call(call, vk.PIPELINE_BIND_POINT_GRAPHICS, make)
                vk.CmdEndRenderPass(self._commands)
                barrier(self._commands)

    def _begin_pass(self, render):
        handle, area = pipelines.render_pass(self._scope, render), pipelines.area_of(render)
        images = pipelines.attachments_of(render)
        framebuffer = create(
            self._scope,
            "Framebuffer",
            renderPass=handle,
            pAttachments=[self._resources.view(image, 1) for image in images],
            width=area.extent.width,
            height=area.extent.height,
            layers=images[0].layers or 1,
        )
        clears = [_CLEAR_DEPTH if image is render.depth else _CLEAR_COLOR for image in images]
        info = vk.RenderPassBeginInfo(
            renderPass=handle,
            framebuffer=framebuffer,
            renderArea=area,
            pClearValues=[vk.ClearValue.from_buffer_copy(each) for each in clears],
        )
        vk.CmdBeginRenderPass(self._commands, info, vk.SUBPASS_CONTENTS_INLINE)
        return handle

    def _call(self, call, bind_point, make_pipeline):
        commands, buffer = self._commands, self._resources.buffer
        sets = [self._resources.descriptor_set(each) for each in call.sets]
        layout = pipelines.pipeline_layout(self._scope, [each.layout for each in sets])
        vk.CmdBindPipeline(commands, bind_point, make_pipeline(call.pipeline, layout))
        for number, each in enumerate(sets):
            vk.CmdBindDescriptorSets(commands, bind_point, layout, number, 1, [each.handle], 0, None)
        if call.push:
            vk.CmdPushConstants(commands, layout, vk.SHADER_STAGE_ALL, 0, len(call.push), call.push)
        if call.vertices:
            vk.CmdBindVertexBuffers(commands, 0, 1, [buffer(call.vertices)], [0])
        if call.indices:
            vk.CmdBindIndexBuffer(commands, buffer(call.indices), 0, vk.INDEX_TYPE_UINT32)
        arguments = [buffer(each) if isinstance(each, Buffer) else each for each in call.arguments]
        suffix = "EXT" if "Mesh" in call.command else ""
        getattr(vk, f"Cmd{call.command[0].upper()}{call.command[1:]}{suffix}")(commands, *arguments)


def draw(device, scene):
    with Scope(device) as scope:
        uploads, commands = scope.begin_commands(), scope.begin_commands()
        resources = Resources(scope, uploads)
        recorder = _Recorder(scope, resources, commands)
        for step in scene.steps:
            recorder.record(step)
        read = resources.read_back(commands, scene.picture)
        scope.run_commands(uploads)
        scope.run_commands(commands)
        return read()


def main():
    device = Device(None, validate="--validate" in sys.argv)
    pixels = draw(device, pickle.load(sys.stdin.buffer))
    if faults := [message for message in device.messages if message.startswith("VUID")]:
        sys.exit("\n".join(faults))
    sys.stdout.buffer.write(pixels)


if __name__ == "__main__":
    main()
