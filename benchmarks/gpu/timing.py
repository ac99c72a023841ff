"""Compiling a compute kernel on a Vulkan device, asking what the driver made of it, and timing it."""

import ctypes
import struct
import time

import spirvkit
from spirvkit._internal.device.job import Binding, Dispatch, Job, Resource, Shader, Specialization
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.device import Scope, barrier
from spirvkit._internal.device.vulkan.pipeline import Pipeline
from spirvkit._internal.device.vulkan.resources import create_buffer
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.spec import grammar

REPEATS = 10  # between two timestamps
WARM_UP_SECONDS = 0.6
PUSH_BYTES = 256


class Kernel:
    """`descriptors` are those of the input, so that every variant of it has the same layout."""

    def __init__(self, device, spirv, descriptors, constants):
        capabilities = tuple(grammar.label("Capability", each) for each in read(spirv).capabilities)
        settings = tuple(Specialization(number, "I", value) for number, value in constants.items())
        shader = Shader(
            "compute", spirv, spirvkit.reflect(spirv).entry_points[0].name, capabilities, settings
        )
        self._bindings = {
            (each.set, each.binding): Binding(
                each.set, each.binding, each.kind, (Resource(),) * (each.count or 1)
            )
            for each in descriptors
        }
        job = Job((shader,), tuple(self._bindings.values()), Dispatch(), bytes(PUSH_BYTES))
        self._device = device
        self._has_statistics = device.has("pipelineExecutableInfo")
        flags = vk.PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR if self._has_statistics else 0
        start = time.process_time()
        self._pipeline = Pipeline(device, job, flags)
        self.compile_seconds = time.process_time() - start

    def statistics(self):
        """The integers that the driver reports, by its own names."""
        if not self._has_statistics:
            return {}
        query, device = vk.GetPipelineExecutableStatisticsKHR, self._device.handle
        about, count = vk.PipelineExecutableInfoKHR(pipeline=self._pipeline.handle), ctypes.c_uint32()
        query(device, about, count, None)
        kind = vk.PipelineExecutableStatisticKHR
        found = (kind * count.value)(*[kind() for _ in range(count.value)])
        query(device, about, count, found)
        # Some drivers write only the low half of the union.
        return {each.name.decode(): struct.unpack_from("I", each, kind.value.offset)[0] for each in found}

    def bind(self, buffers):
        """Binding n of set 0 gets `buffers[n]`."""
        pipeline, device = self._pipeline, self._device.handle
        writes = [
            vk.WriteDescriptorSet(
                dstSet=pipeline.sets[0],
                dstBinding=binding,
                descriptorType=getattr(vk, f"DESCRIPTOR_TYPE_{each.kind.upper().replace('-', '_')}"),
                pBufferInfo=[buffers[binding]],
            )
            for (_, binding), each in self._bindings.items()
        ]
        vk.UpdateDescriptorSets(device, len(writes), writes, 0, None)

    def seconds(self, push_constants, groups):
        """Of one dispatch."""
        pipeline, padded = self._pipeline, push_constants.ljust(PUSH_BYTES, b"\0")

        def dispatch(commands):
            vk.CmdBindPipeline(commands, pipeline.bind_point, pipeline.handle)
            vk.CmdBindDescriptorSets(
                commands, pipeline.bind_point, pipeline.layout, 0, 1, pipeline.sets, 0, None
            )
            vk.CmdPushConstants(commands, pipeline.layout, pipeline.stage, 0, PUSH_BYTES, padded)
            vk.CmdDispatch(commands, *groups)

        return timed(self._device, dispatch)


def timed(device, record):
    """The seconds that the commands which `record` adds take, by the device's own clock."""
    with Scope(device) as scope:
        info = vk.QueryPoolCreateInfo(queryType=vk.QUERY_TYPE_TIMESTAMP, queryCount=2)
        pool = scope.create(vk.CreateQueryPool, vk.DestroyQueryPool, info)
        commands = scope.begin_commands()
        vk.CmdResetQueryPool(commands, pool, 0, 2)
        for turn in range(REPEATS + 1):  # the first warms the caches
            record(commands)
            barrier(commands)
            if turn in (0, REPEATS):
                vk.CmdWriteTimestamp(commands, vk.PIPELINE_STAGE_ALL_COMMANDS_BIT, pool, turn // REPEATS)
        scope.run_commands(commands)
        ticks = (ctypes.c_uint64 * 2)()
        vk.GetQueryPoolResults(device.handle, pool, 0, 2, 16, ticks, 8, vk.QUERY_RESULT_64_BIT)
    return (ticks[1] - ticks[0]) * device.limits.timestampPeriod * 1e-9 / REPEATS


def warm_up(work, *arguments):
    """A GPU slows its clock to a fifth while it waits for the compilers."""
    end = time.monotonic() + WARM_UP_SECONDS
    while time.monotonic() < end:
        work(*arguments)


def upload(scope, data):
    """A buffer in the device's own memory, as a descriptor."""
    device = scope.device.handle
    usage = vk.BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.BUFFER_USAGE_UNIFORM_BUFFER_BIT
    usage |= vk.BUFFER_USAGE_VERTEX_BUFFER_BIT | vk.BUFFER_USAGE_TRANSFER_DST_BIT
    buffer = scope.create(vk.CreateBuffer, vk.DestroyBuffer, vk.BufferCreateInfo(size=len(data), usage=usage))
    requirements = vk.MemoryRequirements()
    vk.GetBufferMemoryRequirements(device, buffer, requirements)
    vk.BindBufferMemory(
        device, buffer, scope.allocate(requirements, vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT).handle, 0
    )
    with Scope(scope.device) as passing:
        staging, _ = create_buffer(passing, data, vk.BUFFER_USAGE_TRANSFER_SRC_BIT)
        commands = passing.begin_commands()
        vk.CmdCopyBuffer(commands, staging, buffer, 1, vk.BufferCopy(size=len(data)))
        passing.run_commands(commands)
    return vk.DescriptorBufferInfo(buffer=buffer, range=len(data))
