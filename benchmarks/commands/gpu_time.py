"""How fast compute kernels run on a GPU, untouched and after each optimizer, and what the driver needs.

Each OPTIMIZED folder has the same files under the same names. Kernels that have a workload in
gpu/workloads.py are timed. The variants take turns, and the median counts. The input is compiled and timed
twice: the faster counts, and the other shows the noise.
"""

import functools
import os
import re
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import spirvkit
from benchmarks.arguments import add_device, add_folder, modules_in
from benchmarks.gpu.timing import Kernel, upload, warm_up
from benchmarks.gpu.workloads import fresh_data, workload_of
from benchmarks.measuring import disable_shader_caches, in_own_process
from benchmarks.modules import stages
from spirvkit._internal.device.failures import CannotRunError, RejectedError
from spirvkit._internal.device.vulkan.device import Device, Scope

TURNS = 21
TOLERANCE = 1.03


@functools.cache
def device_named(name):
    return Device(name, False)


def compiled(device_name, folders, name):
    """A kernel from each folder; none if the device cannot run the input."""
    modules = [(folder / name).read_bytes() for folder in folders]
    descriptors, workload = spirvkit.reflect(modules[0]).descriptors, workload_of(name)
    constants = workload.constants if workload else {}
    try:
        return [Kernel(device_named(device_name), each, descriptors, constants) for each in modules]
    except (CannotRunError, RejectedError) as error:
        print(f"{name}: left out, since {error}")
        return []


def driver_figures(device_name, folders, name):
    kernels = compiled(device_name, folders, name)
    return [each.statistics() | {"Compile ms": 1000 * each.compile_seconds} for each in kernels]


def figures_in_own_process(device_name, folders, name):
    """At their default constants, some kernels crash a driver."""
    try:
        return in_own_process(driver_figures, device_name, folders, name)
    except BrokenExecutor:
        is_optimized = len(folders) > 1 and figures_in_own_process(device_name, folders[:1], name)
        if len(folders) > 1:
            print(f"{name}: the driver crashes on", "an optimized form" if is_optimized else "the input")
        return []


def show_statistics(device_name, folders, names):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        found = pool.map(functools.partial(figures_in_own_process, device_name, folders), names)
        rows = {name: row for name, row in zip(names, found, strict=True) if row}
    for key in next(iter(rows.values()))[0]:
        table = np.array([[each[key] for each in row] for row in rows.values()])
        print(f"{key} of {len(rows)} kernels: sums {table.sum(axis=0).round()}")
        for name, row in zip(rows, table, strict=True):
            if re.search("Register|Spill|Local|Stack", key) and row[1:].max() > 1.1 * row[0]:
                print(f"    {name}: {row}")


def show_times(device_name, folders, names):
    data, ratios = fresh_data(), []
    print(device_named(device_name).name)
    for name in filter(workload_of, names):
        kernels, workload = compiled(device_name, [folders[0], *folders], name), workload_of(name)
        if not kernels:
            continue
        reflection = spirvkit.reflect((folders[0] / name).read_bytes())
        arguments = workload.push_constants(reflection.entry_points[0].push_constants.type), workload.groups
        with Scope(device_named(device_name)) as scope:
            buffers = {at: upload(scope, data) for at in {each.binding for each in reflection.descriptors}}
            for each in kernels:
                each.bind(buffers)
            warm_up(kernels[0].seconds, *arguments)
            turns = [[each.seconds(*arguments) for each in kernels] for _ in range(TURNS)]
        times = [median(each) for each in zip(*turns, strict=True)]
        first = min(times[:2])
        ratios.append([each / first for each in (max(times[:2]), *times[2:])])
        print(f"{name.stem:50} {first * 1e6:7.1f} µs", *[f"{each:.3f}" for each in ratios[-1]])
    for folder, column in zip(folders, zip(*ratios, strict=True), strict=True):
        slower = sum(each > TOLERANCE for each in column)
        span = f"from {min(column):.3f} to {max(column):.3f}"
        print(
            f"{folder}: mean {geometric_mean(column):.3f}, {span}; {slower} of {len(column)} over 3% slower"
        )


def add_arguments(parser):
    add_folder(parser)
    add_device(parser)
    parser.add_argument("optimized", type=Path, nargs="+", metavar="OPTIMIZED")
    parser.add_argument(
        "--statistics", action="store_true", help="only compile, and take every compute kernel"
    )
    parser.set_defaults(needs_gpu=True)


def run(arguments):
    disable_shader_caches()
    names = [name for name, spirv in modules_in(arguments) if stages(spirv) == {"compute"}]
    show = show_statistics if arguments.statistics else show_times
    show(arguments.device, [arguments.folder, *arguments.optimized], names)
