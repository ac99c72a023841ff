"""Timing a WGSL compute kernel through wgpu."""

from unittest import mock

import wgpu
from wgpu.backends.wgpu_native._api import lib, libf

import spirvkit
from benchmarks.gpu.timing import REPEATS
from spirvkit._internal.device.webgpu.shaders import for_naga

_FEATURES = {"timestamp-query", "shader-f16", "subgroup"}


def fastest_device():
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    features = sorted(_FEATURES & adapter.features)
    return adapter.request_device_sync(required_features=features, required_limits=adapter.limits)


def unchecked_module(device, code):
    """The C library can leave out the checks, but its Python binding has no word for that."""

    def trusting(*arguments):
        return lib.wgpuDeviceCreateShaderModuleTrusted(*arguments, 0)

    with mock.patch.object(libf, "wgpuDeviceCreateShaderModule", trusting):
        return device.create_shader_module(code=code)


class PortedKernel:
    """`contents` has the bytes of each source of the report's bindings, by `source_of`."""

    def __init__(self, device, result, contents, is_checked):
        self._device = device
        code = for_naga(result.data.decode())
        module = device.create_shader_module(code=code) if is_checked else unchecked_module(device, code)
        buffers = {
            source: device.create_buffer_with_data(data=data, usage="STORAGE|UNIFORM")
            for source, data in contents.items()
        }
        (entries,) = spirvkit.layout_entries([result.report])
        layout = device.create_bind_group_layout(entries=entries)
        self._pipeline = device.create_compute_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
            compute={"module": module},
        )
        bound = [
            {"binding": each["binding"], "resource": {"buffer": buffers[source_of(each)]}}
            for each in result.report.bindings
        ]
        self._group = device.create_bind_group(layout=layout, entries=bound)
        self._stopwatch = Stopwatch(device)

    def seconds(self, groups):
        """Of one dispatch."""
        encoder = self._device.create_command_encoder()
        # The first pass warms the caches.
        for count, more in ((1, {}), (REPEATS, {"timestamp_writes": self._stopwatch.writes()})):
            work = encoder.begin_compute_pass(**more)
            work.set_pipeline(self._pipeline)
            work.set_bind_group(0, self._group)
            for _ in range(count):
                work.dispatch_workgroups(*groups)
            work.end()
        return self._stopwatch.seconds(encoder)


class Stopwatch:
    """The device's own clock."""

    def __init__(self, device):
        self._device = device
        self._queries = device.create_query_set(type="timestamp", count=2)
        self._stamps = device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")

    def writes(self, start=True, end=True):
        """For a pass that starts it, ends it, or both."""
        starting = {"beginning_of_pass_write_index": 0} if start else {}
        return {"query_set": self._queries} | starting | ({"end_of_pass_write_index": 1} if end else {})

    def seconds(self, encoder):
        """Submits the encoder, and gives the time of one of its repeats."""
        encoder.resolve_query_set(self._queries, 0, 2, self._stamps, 0)
        self._device.queue.submit([encoder.finish()])
        start, end = self._device.queue.read_buffer(self._stamps).cast("Q")
        return (end - start) * 1e-9 / REPEATS


def source_of(binding):
    """The number of the original binding, or None for the push constants."""
    return binding["source"]["binding"] if binding["source"]["kind"] == "descriptor" else None
