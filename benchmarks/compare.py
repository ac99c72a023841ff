"""CPU time, peak memory and output size of spirvkit and of spirv-opt, on the modules of a folder.

    python benchmarks/compare.py FOLDER [--level Os]

spirvkit gets the folder in one call with `-j 1`; spirv-opt takes one file to a process, without
validating. Start-up counts on both sides, and each time is the best of three.
"""

import argparse
import gc
import tempfile
import time
from pathlib import Path

import spirvkit
from measuring import SPIRVKIT, Cost, count_instructions, measure


def run_ours(folder, output, *flags):
    return measure(SPIRVKIT, "opt", "-q", *flags, folder, "--out-dir", output)


def run_peer(folder, output, *flags):
    output.mkdir()
    costs = [
        measure("spirv-opt", "--skip-validation", *flags, path, "-o", output / f"{number}.spv")
        for number, path in enumerate(sorted(folder.rglob("*.spv")))
    ]
    cpu, wall, peak = zip(*costs, strict=True)
    return Cost(sum(cpu), sum(wall), max(peak))


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.spv"))


def read_and_write_seconds(modules):
    """In this process, freeing the memory included."""
    options = spirvkit.Options(level="O0")
    start = time.process_time()
    for module in modules:
        spirvkit.optimize(module, options)
    gc.collect()
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--level", choices=["O", "Os"], default="O")
    arguments = parser.parse_args()
    folder, level = arguments.folder, f"-{arguments.level}"
    with tempfile.TemporaryDirectory() as scratch:
        for name, run, flags in (("spirvkit", run_ours, ["-j", "1"]), ("spirv-opt", run_peer, [])):
            outputs = [Path(scratch, f"{name}{turn}") for turn in range(3)]
            cost = min(run(folder, output, level, *flags) for output in outputs)
            size = bytes_in(outputs[0])
            print(f"{name:9} {level}: {cost.cpu_seconds:6.2f} s {cost.peak_mib:5.0f} MiB {size:12,} B")
    modules = [path.read_bytes() for path in sorted(folder.rglob("*.spv"))]
    instructions = sum(count_instructions(module)[0] for module in modules)
    print(f"Input: {len(modules):,} modules, {instructions:,} instructions, {bytes_in(folder):,} B")
    print(
        f"Reading and writing: {read_and_write_seconds(modules) / instructions * 1e6:.2f} µs an instruction"
    )


if __name__ == "__main__":
    main()
