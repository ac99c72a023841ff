"""How many modules `verify` can compare with their optimized form, how fast, and with what alarms.

    python benchmarks/verify_pairs.py FOLDER [--level O|Os | --after FOLDER] [--device NAME] [--validate]

The optimizer is `spirv-opt -O`, or ours with `--level`; `--options '{"robust_access": true}'` then gives
it more. Every pair that is not plainly the same is listed with the reason.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

import spirvkit
from spirvkit._internal.verify.shaders.program import STAGES


def pair_options(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--level", choices=("O", "Os"), help="run spirvkit instead of spirv-opt")
    parser.add_argument("--after", type=Path, help="a folder of results to use, instead of running spirv-opt")
    parser.add_argument("--options", type=json.loads, default={}, help="keywords of Options, as JSON")
    parser.add_argument("--stage", choices=STAGES, nargs="+", default=STAGES)
    parser.add_argument("--device")
    return parser


def optimized_pairs(options):
    """The name, the module, its result or None, and our report or None, for each that `verify` can run."""
    for path in sorted(options.folder.rglob("*.spv")):
        name, before = path.relative_to(options.folder), path.read_bytes()
        try:
            entry_points = spirvkit.reflect(before).entry_points
        except spirvkit.InvalidModuleError as error:
            print(f"{name}: not read: {error}")
            continue
        if any(each.stage in options.stage for each in entry_points):
            yield name, before, *optimized(name, before, options)


def optimized(name, before, options):
    if options.after:
        return (options.after / name).read_bytes() if (options.after / name).exists() else None, None
    if options.level:
        try:
            return spirvkit.optimize(before, spirvkit.Options(level=options.level, **options.options))
        except spirvkit.Error as error:
            print(f"{name}: not optimized: {error}")
            return None, None
    command = ["spirv-opt", "-O", "--skip-validation", "-", "-o", "-"]
    result = subprocess.run(command, input=before, capture_output=True, check=False)
    return None if result.returncode else result.stdout, None


def clocks():
    """Seconds by the wall, and of CPU time here and in the driver's process (on Linux)."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    ticks = 0
    for child in children:
        user, system = Path("/proc", child, "stat").read_text().rpartition(")")[2].split()[11:13]
        ticks += int(user) + int(system)
    return time.perf_counter(), sum(os.times()[:4]) + ticks / os.sysconf("SC_CLK_TCK")


def main():
    parser = pair_options(__doc__)
    parser.add_argument("--validate", action="store_true", help="count the validation layer's complaints")
    options = parser.parse_args()
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")  # or a second run would not compile anything
    os.environ["VK_LAYER_ENABLE_MESSAGE_LIMIT"] = "0"
    verdicts, complaints, seconds, excused = Counter(), Counter(), [], 0
    with spirvkit.Verifier(device=options.device, validate=options.validate) as verifier:
        print(verifier.device)
        for name, before, after, report in optimized_pairs(options):
            if after is None:
                verdicts["no result to compare with"] += 1
                continue
            start = clocks()
            result = verifier.verify(before, after, report=report)
            seconds.append([end - begin for begin, end in zip(start, clocks(), strict=True)])
            verdicts[result.verdict] += 1
            excused += bool(result and result.notes)
            if not result or result.notes:
                print(f"{name}: {result}", *result.notes, sep="\n    ", flush=True)
            for kind, message in {each.partition(": ")[0]: each for each in verifier.messages}.items():
                complaints[kind] += 1
                print(f"{name}: {' '.join(message.split())[:400]}")
            verifier.messages.clear()
    for verdict, count in verdicts.most_common():
        print(f"{verdict}: {count} of {verdicts.total()} ({count / verdicts.total():.1%})")
    print(f"same, with a note: {excused}")
    for clock, times in zip(("wall", "CPU"), zip(*seconds, strict=True), strict=True):
        median, mean = statistics.median(times), statistics.mean(times)
        print(f"{clock} seconds per pair: median {median:.3f}, mean {mean:.3f}")
    if options.validate:
        print(f"modules with each complaint of the validation layer: {dict(complaints) or 'none'}")


if __name__ == "__main__":
    main()
