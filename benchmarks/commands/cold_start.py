"""CPU time for one small shader from a cold start, to SPIR-V and to WGSL, against `python -c pass`."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measuring import describe_build, in_turns, measure, our_command
from benchmarks.peer import peer_command
from testkit.shapes import compile_shape

BARE = "python -c pass"


def add_arguments(parser):
    parser.add_argument("module", type=Path, nargs="?", help="by default, a generated one with two functions")
    parser.add_argument("--turns", type=int, default=41, help="the median counts")


def run(arguments):
    print(describe_build())
    with tempfile.TemporaryDirectory() as scratch:
        path, output = arguments.module or Path(scratch, "in.spv"), Path(scratch, "out.spv")
        if arguments.module is None:
            compile_shape("functions", 2, path)
        commands = {
            BARE: [sys.executable, "-c", "pass"],
            "spirvkit, to SPIR-V": our_command(path, "-o", output),
            "spirvkit, to WGSL": our_command(path, "-o", output.with_suffix(".wgsl")),
            "spirv-opt": peer_command("-O", path, "-o", output),
        }
        costs = in_turns({name: partial(measure, *each) for name, each in commands.items()}, arguments.turns)
    seconds = {name: median(it.cpu_seconds for it in each) for name, each in costs.items()}
    for name, each in seconds.items():
        print(f"{name}: {1000 * each:.1f} ms, {each / seconds[BARE]:.2f} times bare Python")
