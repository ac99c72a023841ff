"""Time, memory and size for generated shaders, each large in one way, and at ten times that size."""

import subprocess
import tempfile
from pathlib import Path

from benchmarks.measuring import describe_build, in_own_process, measure, our_command
from benchmarks.peer import peer_command
from testkit.shapes import compile_shape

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
DOUBLING, DOUBLINGS = "doubling-calls", 24


def generate(shape, count, path):
    from benchmarks.modules import instruction_count

    compile_shape(shape, count, path)
    return instruction_count(path.read_bytes())


def generated(scratch, shape, count):
    """The path and the instructions. It is made elsewhere, since our memory counts in that of a child."""
    path = scratch / f"{shape}-{count}.spv"
    return path, in_own_process(generate, shape, count, path)


def ours(path, turns, *flags):
    """The CPU seconds, and a cell of the table."""
    output = path.with_name("out.spv")
    cost = min(measure(*our_command(*flags, path, "-o", output)) for _ in range(turns))
    return cost.cpu_seconds, cell(cost, output)


def peer(path, limit):
    output = path.with_name("out.spv")
    try:
        return cell(measure("timeout", str(limit), *peer_command("-O", path, "-o", output)), output)
    except subprocess.CalledProcessError as failure:
        return f"over {limit} s" if failure.returncode == _TIMED_OUT else "fails"


def cell(cost, output):
    return f"{cost}, {output.stat().st_size / 1000:,.0f} kB"


def row(scratch, shape, arguments):
    if shape == DOUBLING:  # its count is an exponent
        path, instructions = generated(scratch, shape, DOUBLINGS)
        return [
            f"{instructions:,}",
            ours(path, arguments.turns)[1],
            peer(path, arguments.peer_limit),
            "",
            "",
            "",
        ]
    count = max(1, round(COUNTS[shape] * arguments.scale))
    (small, instructions), (large, _) = (
        generated(scratch, shape, count),
        generated(scratch, shape, 10 * count),
    )
    seconds, cells = zip(
        *[
            ours(path, arguments.turns, *flags)
            for flags in ([], ["--target-env", "webgpu"])
            for path in (small, large)
        ],
        strict=True,
    )
    ratios = f"{seconds[1] / seconds[0]:.1f}", f"{seconds[3] / seconds[2]:.1f}"
    return [f"{instructions:,}", cells[0], peer(small, arguments.peer_limit), cells[1], *ratios]


def add_arguments(parser):
    parser.add_argument("--shapes", nargs="+", choices=[*COUNTS, DOUBLING], default=[*COUNTS, DOUBLING])
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--turns", type=int, default=3, help="of ours; the best counts")
    parser.add_argument("--peer-limit", type=int, default=12, metavar="SECONDS")


def run(arguments):
    print(describe_build())
    print("| Shape | Instructions | spirvkit | spirv-opt | Ten times the size | Ratio | Ratio for WebGPU |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for shape in arguments.shapes:
            print("|", " | ".join([shape, *row(Path(scratch), shape, arguments)]), "|")
