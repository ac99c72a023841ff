"""The tables of docs/performance.md: large generated shaders, start-up, and a batch on two cores.

    python benchmarks/speed.py [FOLDER] [--peer-limit SECONDS]

Needs glslang and spirv-opt on the path, and an idle machine. Times are CPU times with start-up, and
spirvkit's are the best of three runs. FOLDER holds the modules of the batch.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import shapes
from compare import run_ours
from measuring import SPIRVKIT, count_instructions, measure

COUNTS = {
    "functions": 338,  # 32,000 instructions
    "huge-block": 2000,
    "deep-nesting": 100,
    "huge-switch": 1500,
    "many-types": 1000,
    "many-resources": 500,
    "switch-in-loop": 400,
    "many-breaks": 400,
    "insert-chain": 3000,
    "many-entry-points": 400,
}
_TIMED_OUT = 124
_COLD_STARTS = 41
_BATCH_COPIES = 8


def best(*command):
    return min(measure(*command) for _ in range(3))


def generated(scratch, shape, count):
    """In a process of its own, since a child's peak memory starts at that of its parent."""
    path = scratch / f"{shape}-{count}.spv"
    subprocess.run([sys.executable, shapes.__file__, shape, str(count), path], check=True)
    return path


def describe(cost, output):
    return f"{cost.cpu_seconds:.2f} s, {cost.peak_mib:,.0f} MiB, {output.stat().st_size / 1000:,.0f} kB"


def peer(path, output, limit):
    try:
        cost = measure("timeout", str(limit), "spirv-opt", "-O", "--skip-validation", path, "-o", output)
    except subprocess.CalledProcessError as failure:
        return f"over {limit} s" if failure.returncode == _TIMED_OUT else "fails"
    return describe(cost, output)


def large_shaders(scratch, limit):
    print("| Shape | Instructions | spirvkit | spirv-opt | Ten times the size | Ratio | Ratio for WebGPU |")
    print("|---|---|---|---|---|---|---|")
    output = scratch / "out.spv"
    for shape, count in COUNTS.items():
        small, large = generated(scratch, shape, count), generated(scratch, shape, 10 * count)
        cells, seconds = [], []
        for flags in ([], ["--target-env", "webgpu"]):
            for path in (small, large):
                cost = best(SPIRVKIT, "opt", "-q", *flags, path, "-o", output)
                cells.append(describe(cost, output))
                seconds.append(cost.cpu_seconds)
        instructions = count_instructions(small.read_bytes())[0]
        row = [shape, f"{instructions:,}", cells[0], peer(small, output, limit), cells[1]]
        row += [f"{seconds[1] / seconds[0]:.1f}", f"{seconds[3] / seconds[2]:.1f}"]
        print("|", " | ".join(row), "|", flush=True)
    path = generated(scratch, "doubling-calls", 24)
    ours = describe(best(SPIRVKIT, "opt", "-q", path, "-o", output), output)
    print(f"\nA call tree that doubles 24 times: {ours}; spirv-opt {peer(path, output, limit)}")


def doubling(scratch):
    print("\nThe shape `functions`, doubling:")
    for count in (200, 400, 800, 1600, 3200):
        path = generated(scratch, "functions", count)
        cost = best(SPIRVKIT, "opt", "-q", path, "-o", scratch / "out.spv")
        print(
            f"{count_instructions(path.read_bytes())[0]:9,} instructions: {cost.cpu_seconds:.2f} s",
            flush=True,
        )


def cold_start(scratch):
    path, output = generated(scratch, "functions", 2), scratch / "out.spv"
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "spirvkit": [SPIRVKIT, "opt", "-q", path, "-o", output],
        "spirv-opt": ["spirv-opt", "-O", "--skip-validation", path, "-o", output],
    }
    print("\nOne small shader, median:")
    for name, command in commands.items():
        median = statistics.median(measure(*command).cpu_seconds for _ in range(_COLD_STARTS))
        print(f"  {name}: {1000 * median:.1f} ms")


def two_cores(scratch, folder):
    batch = scratch / "batch"
    for copy in range(_BATCH_COPIES):
        shutil.copytree(folder, batch / str(copy))
    one, two = (
        min(run_ours(batch, scratch / f"out-{jobs}-{run}", "-j", jobs).wall_seconds for run in range(3))
        for jobs in "12"
    )
    print(f"\n{_BATCH_COPIES} copies of the folder, by the clock:")
    print(f"  -j 1: {one:.2f} s; -j 2: {two:.2f} s, {one / two:.2f} times as fast")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--peer-limit", type=int, default=30, metavar="SECONDS")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cold_start(scratch)
        if arguments.folder:
            two_cores(scratch, arguments.folder)
        large_shaders(scratch, arguments.peer_limit)
        doubling(scratch)


if __name__ == "__main__":
    main()
