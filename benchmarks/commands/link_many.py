"""Time, memory and size of linking generated modules, beside spirv-link.

Each module exports one function, imports two others, and has a struct and constants of its own.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import SPIRVKIT, describe_build, measure
from testkit.link_inputs import generate
from testkit.tools import invalidity

TURNS = 3  # the best counts


def cell(command, output):
    cost = min(measure(*command, "-o", output) for _ in range(TURNS))
    if fault := invalidity(output.read_bytes(), "spv1.6"):
        sys.exit(f"{command[0]}: {fault}")
    return f"{cost}, {output.stat().st_size:,} B"


def add_arguments(parser):
    parser.add_argument("counts", nargs="*", type=int, default=[250, 1000, 4000], metavar="COUNT")


def run(arguments):
    print(describe_build())
    print("| Modules | `spirvkit link` | spirv-link |\n|---|---|---|")
    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{number}.spv") for number in range(count)]
            for number, path in enumerate(paths):
                path.write_bytes(generate(number, count))
            ours = cell([SPIRVKIT, "link", "-q", *paths], Path(folder, "ours"))
            theirs = cell(["spirv-link", *paths], Path(folder, "theirs"))
        print(f"| {count:,} | {ours} | {theirs} |")
