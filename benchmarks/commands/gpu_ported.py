"""How fast compute kernels run on a GPU as WGSL through wgpu, against the originals on Vulkan.

wgpu checks every index and bounds every loop. So the same text also runs with those checks off, which shows
spirvkit's share of the cost. Kernels that have a workload in gpu/workloads.py are timed, each form on fresh
data. The forms take turns, and the median counts.
"""

from statistics import geometric_mean, median

import wgpu

import spirvkit
from benchmarks.arguments import add_folder, add_options, modules_in, options_from
from benchmarks.gpu.timing import PUSH_BYTES, Kernel, upload, warm_up
from benchmarks.gpu.webgpu_timing import PortedKernel, fastest_device
from benchmarks.gpu.workloads import fresh_data, workload_of
from spirvkit._internal.device.failures import CannotRunError, RejectedError
from spirvkit._internal.device.vulkan.device import Device, Scope

FEATURES = ["shader-f16", "subgroups", "packed_4x8_integer_dot_product"]


def add_arguments(parser):
    add_folder(parser)
    add_options(parser)
    parser.add_argument("--turns", type=int, default=11)
    parser.set_defaults(needs_gpu=True)


def run(arguments):
    options = options_from(arguments, emit="wgsl", features=FEATURES)
    race, ratios = Race(arguments.turns), []
    for name, spirv in modules_in(arguments):
        workload = workload_of(name)
        if workload is None:
            continue
        try:
            frozen = options.replace(spec_constants=workload.constants, freeze_spec_constants=True)
            original, *others = race.seconds(spirv, workload, [spirvkit.optimize(spirv, frozen)])
        except (spirvkit.Error, CannotRunError, RejectedError, wgpu.GPUError) as error:
            print(f"{name}: left out, since {error}")
            continue
        ratios.append([each / original for each in others])
        print(f"{name.stem:50} {original * 1e6:7.1f} µs", *[f"{each:.3f}" for each in ratios[-1]])
    for form, column in zip(("without", "with"), zip(*ratios, strict=True), strict=True):
        times = (
            f"mean {geometric_mean(column):.3f} times as long, from {min(column):.3f} to {max(column):.3f}"
        )
        print(f"{len(column)} kernels {form} wgpu's checks: {times}")


class Race:
    def __init__(self, turns):
        self._turns = turns
        self._vulkan, self._webgpu = Device(None, False), fastest_device()
        self._data = fresh_data()
        print(self._vulkan.name)

    def seconds(self, spirv, workload, ports):
        """The original's, and each port's without and with the checks."""
        reflection = spirvkit.reflect(spirv)
        pushed = workload.push_constants(reflection.entry_points[0].push_constants.type)
        contents = dict.fromkeys([each.binding for each in reflection.descriptors], self._data)
        with Scope(self._vulkan) as scope:
            original = Kernel(self._vulkan, spirv, reflection.descriptors, workload.constants)
            original.bind({binding: upload(scope, data) for binding, data in contents.items()})
            contents[None] = pushed.ljust(PUSH_BYTES, b"\0")
            ported = [
                PortedKernel(self._webgpu, each, contents, is_checked)
                for each in ports
                for is_checked in (False, True)
            ]
            warm_up(original.seconds, pushed, workload.groups)
            rounds = [
                [original.seconds(pushed, workload.groups), *[it.seconds(workload.groups) for it in ported]]
                for _ in range(self._turns)
            ]
        return [median(each) for each in zip(*rounds, strict=True)]
