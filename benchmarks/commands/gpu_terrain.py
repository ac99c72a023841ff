"""How long a frame of examples/terrain takes on a GPU through wgpu, against its own tessellator on Vulkan.

The two take turns, and the median counts. Their pictures are compared too.
"""

import struct
from dataclasses import replace
from statistics import median

import numpy as np

import spirvkit
from benchmarks.gpu.drawing import Frame, PortedFrame
from benchmarks.gpu.timing import warm_up
from benchmarks.gpu.webgpu_timing import fastest_device
from spirvkit._internal.device.driver import Driver
from spirvkit._internal.device.formats import WIDE
from spirvkit._internal.device.job import Attribute, Binding, Draw, Image, Job, Raster, Resource, Sampler
from spirvkit._internal.device.vulkan.device import Device, Scope
from spirvkit._internal.verify.compare.planned import Planned, whole_pipeline
from spirvkit._internal.verify.inputs.harnesses.whole_pipeline import stages_of
from spirvkit._internal.verify.instrument.wrapping.wgsl import WgslRunnable
from testkit import terrain


class Deep(Raster):
    clear_depth = 1.0


def add_arguments(parser):
    parser.add_argument("--size", type=int, nargs=2, default=terrain.SIZE, metavar=("WIDTH", "HEIGHT"))
    parser.add_argument(
        "--edges", type=float, nargs="+", default=[terrain.EDGE], help="of triangles, in pixels"
    )
    parser.add_argument("--turns", type=int, default=11)
    parser.set_defaults(needs_gpu=True)


def run(arguments):
    sources = list(terrain.stages().values())
    results = spirvkit.optimize_pipeline(sources, spirvkit.Options(emit="wgsl"))
    first = whole_pipeline(sources)
    second = Planned([WgslRunnable(x.data.decode(), x.report) for x in results], [x.report for x in results])
    vulkan, webgpu = Device(None, False), fastest_device()
    print(vulkan.name)
    for edge in arguments.edges:
        job = job_for(first, tuple(arguments.size), edge)
        ported = PortedFrame(webgpu, second.job_for(replace(job, shaders=second.shaders(first, {}))))
        with Scope(vulkan) as scope:
            original = Frame(scope, job)
            warm_up(original.seconds)
            rounds = [(original.seconds(), ported.seconds()) for _ in range(arguments.turns)]
        theirs, ours = [median(each) * 1e3 for each in zip(*rounds, strict=True)]
        with Driver(timeout=60, environment={"GALLIVM_PERF": ""}) as driver:
            pictures = [np.frombuffer(x.colors[0], "u1") for x in (driver.run(job), ported.draw.picture())]
        share = (abs(pictures[0].astype(int) - pictures[1]).reshape(-1, 4).max(axis=1) > 2).mean()
        offset = results[0].report.webgpu["stages"]["drawOffset"]
        (indices,) = struct.unpack("I", webgpu.queue.read_buffer(ported.draw.commands, offset, 4))
        times = f"{theirs:.3f} ms on Vulkan, {ours:.3f} ms through wgpu, {ours / theirs:.2f} times as long"
        print(f"{indices // 3:,} triangles: {times}; {share:.2%} of the pixels differ")


def job_for(last, size, edge):
    noise = Resource(
        image=Image("2d", "Rgba8", (*terrain.NOISE_SIZE, 1), (terrain.noise(),)), sampler=Sampler()
    )
    corners = np.pad(terrain.corners(), ((0, 0), (0, 2)))  # A job's attributes have four lanes.
    raster = Deep(
        (Attribute(0, "Rgba8"),), "patch", tests_depth=True, patch_size=4, size=size, is_upright=True
    )
    return Job(
        tuple(each.shader() for each in stages_of(last)),
        (Binding(0, 0, "combined-image-sampler", (noise,)),),
        Draw(len(corners), 1, (Attribute(0, WIDE["float"]),), corners.tobytes(), raster=raster),
        terrain.view(size, edge),
    )
