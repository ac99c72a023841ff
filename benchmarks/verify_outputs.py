"""Whether `verify` finds every output of ours the same as its input.

    python benchmarks/verify_outputs.py FOLDER... [--routes O,Os,wgsl] [--jobs 2] [--log FILE]

Each module is compared with its output for each of ROUTES; outputs with the same bytes are run once.
`--log` keeps a line of JSON for each result, and a second run with that file goes on where the first stopped.
"""

import argparse
import functools
import json
import multiprocessing
import os
import random
from collections import Counter, defaultdict
from pathlib import Path

import spirvkit
from spirvkit._internal.verify.shaders.program import STAGES
from wgsl_reach import PORTING

ROUTES = {
    "O": {},
    "Os": {"level": "Os"},
    **{f"vulkan1.{minor}": {"target_env": f"vulkan1.{minor}"} for minor in range(4)},
    "webgpu": {"target_env": "webgpu", "storage_format": "rgba8", **PORTING},
    "wgsl": {"emit": "wgsl", "storage_format": "rgba8", **PORTING},
}
VERDICTS = ("same", "different", "not comparable", "refused")


@functools.cache
def verifier(device, timeout):
    return spirvkit.Verifier(device=device, timeout=timeout)


def compare(device, timeout, task):
    path, routes = task
    before, results, rows = Path(path).read_bytes(), {}, []
    for route in routes:
        try:
            after, report = spirvkit.optimize(before, spirvkit.Options(**ROUTES[route]))
        except (spirvkit.UnsupportedError, spirvkit.InvalidModuleError) as error:
            rows.append([path, route, "refused", error.diagnostics[0].message, []])
            continue
        if after not in results:
            try:
                results[after] = verifier(device, timeout).verify(before, after, report=report)
            except spirvkit.VerifyError as error:  # such as a GPU that does not open after a hang
                results[after] = spirvkit.Verification("not comparable", str(error))
        warnings = sorted({each.code for each in report.diagnostics})
        rows.append([path, route, results[after].verdict, results[after].reason, warnings])
    return rows


def runnable(folders):
    """Shuffled, so that a run which is cut short is a fair sample."""
    paths = sorted(path for folder in folders for path in folder.rglob("*.spv"))
    random.Random(0).shuffle(paths)
    for path in paths:
        if any(each.stage in STAGES for each in spirvkit.reflect(path.read_bytes()).entry_points):
            yield str(path)


def show(folder, rows):
    counts = defaultdict(Counter)
    for path, route, verdict, reason, warnings in sorted(rows):
        if Path(path).is_relative_to(folder):
            counts[route][verdict] += 1
            if verdict == "different":
                print(f"{path}, {route}, warnings {warnings}: {reason}")
    for route, count in counts.items():
        print(f"{folder}, {route}:", ", ".join(f"{count[each]} {each}" for each in VERDICTS))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--routes", default=",".join(ROUTES))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--log", type=Path, default=os.devnull)
    parser.add_argument("--device")
    parser.add_argument("--timeout", type=float, default=10.0, help="seconds for a run, compiling included")
    options = parser.parse_args()
    with options.log.open("a") as log, multiprocessing.Pool(options.jobs) as pool:
        rows = [json.loads(line) for line in options.log.read_text().splitlines()]
        done = {(path, route) for path, route, *_ in rows}
        tasks = [
            (path, [route for route in options.routes.split(",") if (path, route) not in done])
            for path in runnable(options.folders)
        ]
        for found in pool.imap_unordered(functools.partial(compare, options.device, options.timeout), tasks):
            rows += found
            log.writelines(json.dumps(row) + "\n" for row in found)
            log.flush()
    for folder in options.folders:
        show(folder, rows)


if __name__ == "__main__":
    main()
