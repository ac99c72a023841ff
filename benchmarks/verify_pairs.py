"""How many modules `verify` can compare with their `spirv-opt -O` output, how fast, and with what alarms.

    python benchmarks/verify_pairs.py FOLDER [--device NAME] [--validate] [--after FOLDER]

Every pair that is not plainly the same is listed with the reason.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections import Counter
from pathlib import Path

from spirvkit.errors import InvalidModuleError
from spirvkit.verify.session import Verifier
from spirvkit.verify.subject import STAGES, Program


def pair_options(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--after", type=Path, help="a folder of results to use, instead of running spirv-opt")
    parser.add_argument("--device")
    return parser


def optimized_pairs(options):
    """The name and both forms of each vertex, fragment and compute module; None where spirv-opt fails."""
    for path in sorted(options.folder.rglob("*.spv")):
        name, before = path.relative_to(options.folder), path.read_bytes()
        try:
            entry_points = Program(before).reflection.entry_points
        except InvalidModuleError as error:
            print(f"{name}: not read: {error}")
            continue
        if not any(each.stage in STAGES for each in entry_points):
            continue
        if options.after:
            yield (
                name,
                before,
                (options.after / name).read_bytes() if (options.after / name).exists() else None,
            )
        else:
            command = ["spirv-opt", "-O", "--skip-validation", path, "-o", "-"]
            result = subprocess.run(command, capture_output=True, check=False)
            yield name, before, None if result.returncode else result.stdout


def main():
    parser = pair_options(__doc__)
    parser.add_argument("--validate", action="store_true", help="count the validation layer's complaints")
    options = parser.parse_args()
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"  # or a second run would not compile anything
    os.environ["VK_LAYER_ENABLE_MESSAGE_LIMIT"] = "0"
    verdicts, complaints, seconds, excused = Counter(), Counter(), [], 0
    with Verifier(device=options.device, validate=options.validate) as verifier:
        print(verifier.device)
        for name, before, after in optimized_pairs(options):
            if after is None:
                verdicts["no result to compare with"] += 1
                continue
            start = time.perf_counter()
            result = verifier.verify(before, after)
            seconds.append(time.perf_counter() - start)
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
    print(f"seconds per pair: median {statistics.median(seconds):.3f}, mean {statistics.mean(seconds):.3f}")
    if options.validate:
        print(f"modules with each complaint of the validation layer: {dict(complaints) or 'none'}")


if __name__ == "__main__":
    main()
