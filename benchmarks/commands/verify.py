"""Whether `verify` finds each output the same as its input, and how long that takes.

Each module is compared with its output for each route; outputs with the same bytes are run once. The route
`spirv-opt` is the peer's -O, on which a difference is most likely a false alarm.
"""

import functools
import json
import multiprocessing
import os
import random
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

import spirvkit
from benchmarks.arguments import add_device, add_folder, add_options, comma_list, modules_in, options_from
from benchmarks.measuring import cpu_seconds_so_far, disable_shader_caches
from benchmarks.modules import PORTING, VERIFIED_STAGES, stages
from benchmarks.peer import peer_output

PEER = "spirv-opt"
ROUTES = {
    "O": {},
    "Os": {"level": "Os"},
    **{f"vulkan1.{minor}": {"target_env": f"vulkan1.{minor}"} for minor in range(4)},
    "webgpu": {"target_env": "webgpu", **PORTING},
    "wgsl": {"emit": "wgsl", **PORTING},
}
VERDICTS = ("same", "different", "not comparable", "refused")


class Row(NamedTuple):
    name: str
    route: str
    verdict: str
    reason: str
    warnings: tuple = ()
    complaints: tuple = ()  # of the validation layer
    cpu_seconds: float = 0


@functools.cache
def shared_verifier(device, timeout, validate):
    return spirvkit.Verifier(device=device, timeout=timeout, validate=validate)


def output(arguments, before, route):
    """The bytes, and our report."""
    if route != PEER:
        return spirvkit.optimize(before, options_from(arguments, **ROUTES[route]))
    if after := peer_output(before, "-O"):
        return after, None
    raise spirvkit.UnsupportedError("spirv-opt fails")


def compare(arguments, before, after, report):
    """The fields of a row from `verdict` on."""
    verifier, start = (
        shared_verifier(arguments.device, arguments.timeout, arguments.validate),
        cpu_seconds_so_far(),
    )
    verifier.messages.clear()
    try:
        result = verifier.verify(before, after, report=report)
    except spirvkit.VerifyError as error:  # such as a GPU that does not open after a hang
        return "not comparable", str(error)
    warnings = sorted({each.code for each in report.diagnostics}) if report else []
    complaints = sorted({each.partition(": ")[0] for each in verifier.messages})
    return result.verdict, result.reason, warnings, complaints, cpu_seconds_so_far() - start


def rows_of(arguments, task):
    name, routes = task
    before, results, rows = (arguments.folder / name).read_bytes(), {}, []
    for route in routes:
        try:
            after, report = output(arguments, before, route)
        except (spirvkit.UnsupportedError, spirvkit.InvalidModuleError) as error:
            rows.append(Row(name, route, "refused", error.diagnostics[0].message))
            continue
        if after not in results:
            results[after] = compare(arguments, before, after, report)
        rows.append(Row(name, route, *results[after]))
    return rows


def show(rows, routes):
    for row in sorted(rows):
        if row.verdict in ("different", "not comparable"):
            print(f"{row.name}, {row.route}, warnings {list(row.warnings)}: {row.verdict}: {row.reason}")
    for complaint, count in Counter(each for row in rows for each in row.complaints).items():
        print(f"the validation layer, on {count} pairs: {complaint}")
    for route in routes:
        counts = Counter(row.verdict for row in rows if row.route == route)
        seconds = median([row.cpu_seconds for row in rows if row.route == route and row.cpu_seconds] or [0])
        print(
            f"{route}:", *[f"{counts[each]} {each}," for each in VERDICTS], f"median {seconds:.2f} s of CPU"
        )


def add_arguments(parser):
    add_folder(parser)
    add_options(parser)
    add_device(parser)
    parser.add_argument("--routes", type=comma_list, default=",".join(ROUTES), help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=10.0, help="seconds for a run, compiling included")
    parser.add_argument("--validate", action="store_true", help="count the validation layer's complaints")
    parser.add_argument(
        "--log",
        type=Path,
        default=os.devnull,
        help="a line of JSON for each result; a second run goes on from it",
    )


def run(arguments):
    if unknown := set(arguments.routes) - {*ROUTES, PEER}:
        return f"no such route: {', '.join(unknown)}"
    disable_shader_caches()
    os.environ["VK_LAYER_ENABLE_MESSAGE_LIMIT"] = "0"
    names = [str(name) for name, spirv in modules_in(arguments) if stages(spirv) & VERIFIED_STAGES]
    random.Random(0).shuffle(names)  # so that a run which is cut short is a fair sample
    with arguments.log.open("a") as log, multiprocessing.Pool(arguments.jobs) as pool:
        rows = [Row(*json.loads(line)) for line in arguments.log.read_text().splitlines()]
        done = {(row.name, row.route) for row in rows}
        tasks = [(name, [route for route in arguments.routes if (name, route) not in done]) for name in names]
        for found in pool.imap_unordered(functools.partial(rows_of, arguments), tasks):
            rows += found
            log.writelines(json.dumps(row) + "\n" for row in found)
            log.flush()
    show(rows, arguments.routes)
    return 0
