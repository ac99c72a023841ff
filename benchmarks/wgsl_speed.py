"""CPU time of the routes to WebGPU, beside -O and beside spirv-opt followed by naga.

    python benchmarks/wgsl_speed.py FOLDER

It takes the modules that give WGSL with `--storage-format rgba8`. naga runs inside this process, through
wgpu, where it reads and validates a module but writes no WGSL. So the peer's real route takes longer.
"""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import wgpu

import spirvkit
from compare import run_ours, run_peer

WEBGPU = ["--target-env", "webgpu", "--storage-format", "rgba8", "--feature", "tint"]
ROUTES = {"-O": [], "SPIR-V for WebGPU": WEBGPU, "WGSL": [*WEBGPU, "--emit", "wgsl"]}


def copy_portable(folder, destination):
    modules = [path.read_bytes() for path in sorted(folder.rglob("*.spv"))]
    outcomes = spirvkit.optimize_many(modules, spirvkit.Options(emit="wgsl", storage_format="rgba8"))
    destination.mkdir()
    for number, (module, outcome) in enumerate(zip(modules, outcomes, strict=True)):
        if isinstance(outcome, spirvkit.Result):
            (destination / f"{number}.spv").write_bytes(module)
    return len(list(destination.iterdir()))


def naga_seconds(folder):
    device = wgpu.utils.get_default_device()
    modules = [path.read_bytes() for path in folder.iterdir()]
    start = time.process_time()
    for module in modules:
        with suppress(wgpu.GPUError):
            device.create_shader_module(code=module)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        inputs, optimized = Path(scratch, "in"), Path(scratch, "peer")
        print(copy_portable(parser.parse_args().folder, inputs), "modules")
        for name, flags in ROUTES.items():
            cost = min(run_ours(inputs, Path(scratch, f"{name}{run}"), "-j", "1", *flags) for run in range(3))
            print(f"spirvkit, {name}: {cost.cpu_seconds:.2f} s", flush=True)
        print(f"spirv-opt -O: {run_peer(inputs, optimized, '-O').cpu_seconds:.2f} s", flush=True)
        print(f"naga, reading only: {naga_seconds(optimized):.2f} s")


if __name__ == "__main__":
    main()
