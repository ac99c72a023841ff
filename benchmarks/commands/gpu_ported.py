"""A quantized matrix-vector product on a GPU: the original on Vulkan, and its WGSL through wgpu.

    glslang -V tests/cases/quantized/product.comp -o product.spv

Both are timed by timestamp queries, on the same data, and the WGSL's result is checked against NumPy's.
"""

from pathlib import Path
from statistics import median

import numpy as np
import wgpu

import spirvkit
from benchmarks.gpu.timing import DISPATCHES, Kernel, upload
from spirvkit._internal.device.vulkan.device import Device, Scope

COLUMNS = 4096
TURNS = 21


def vulkan_seconds(spirv, contents, rows):
    with Scope(Device(None, False)) as scope:
        print(scope.device.name)
        kernel = Kernel(scope.device, spirv, spirvkit.reflect(spirv).descriptors, {})
        kernel.bind([upload(scope, each) for each in contents])
        return median(kernel.seconds(b"", (rows, 1, 1)) for _ in range(TURNS))


def wgpu_seconds(text, features, contents, rows):
    """And the product."""
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    device = adapter.request_device_sync(required_features=["timestamp-query", *features])
    usage = wgpu.BufferUsage
    buffers = [
        device.create_buffer_with_data(data=it, usage=usage.STORAGE | usage.COPY_SRC) for it in contents
    ]
    stage = {"module": device.create_shader_module(code=text)}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    entries = [{"binding": at, "resource": {"buffer": each}} for at, each in enumerate(buffers)]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
    queries = device.create_query_set(type="timestamp", count=2)
    stamps = device.create_buffer(size=16, usage=usage.QUERY_RESOLVE | usage.COPY_SRC)
    writes = {"query_set": queries, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}
    times = []
    for _ in range(TURNS):
        encoder = device.create_command_encoder()
        work = encoder.begin_compute_pass(timestamp_writes=writes)
        work.set_pipeline(pipeline)
        work.set_bind_group(0, group)
        for _ in range(DISPATCHES):
            work.dispatch_workgroups(rows)
        work.end()
        encoder.resolve_query_set(queries, 0, 2, stamps, 0)
        device.queue.submit([encoder.finish()])
        start, end = device.queue.read_buffer(stamps).cast("Q")
        times.append((end - start) * 1e-9 / DISPATCHES)
    return median(times), np.frombuffer(device.queue.read_buffer(buffers[2]), "f4")


def add_arguments(parser):
    parser.add_argument("module", type=Path)
    parser.add_argument("--rows", type=int, default=14336)
    parser.set_defaults(needs_gpu=True)


def run(arguments):
    spirv, rows, generator = arguments.module.read_bytes(), arguments.rows, np.random.default_rng(0)
    blocks = np.zeros((rows, COLUMNS // 32), [("scale", "f2"), ("weights", "i1", 32)])
    blocks["scale"] = generator.uniform(0.01, 0.02, blocks.shape)
    blocks["weights"] = generator.integers(-128, 128, blocks["weights"].shape, "i1")
    vector = generator.normal(size=COLUMNS).astype("f4")
    expected = (blocks["weights"] * blocks["scale"].astype("f4")[..., None]).reshape(rows, COLUMNS) @ vector
    contents = [blocks.tobytes(), vector.tobytes(), bytes(4 * rows)]
    original = vulkan_seconds(spirv, contents, rows)
    print(f"The original on Vulkan: {original * 1e6:.1f} µs")
    for features in ([], ["shader-f16"]):
        text = spirvkit.optimize(spirv, spirvkit.Options(emit="wgsl", features=features)).data.decode()
        ported, product = wgpu_seconds(text, features, contents, rows)
        np.testing.assert_allclose(product, expected, rtol=1e-3, atol=1e-2)
        print(f"WGSL with features {features}: {ported * 1e6:.1f} µs, {ported / original:.2f} times as long")
