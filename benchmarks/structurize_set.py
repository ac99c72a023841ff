"""Remove every merge instruction from each Vulkan module of a folder, structurize it, and check the result.

    python benchmarks/structurize_set.py FOLDER [--every N] [--level O0] [--no-verify]

Needs spirv-val on the path and, unless --no-verify is given, a Vulkan driver.
"""

import argparse
import collections
import subprocess
import time
from pathlib import Path

from spirvkit import pipeline
from spirvkit.binary.reader import read
from spirvkit.binary.writer import write
from spirvkit.errors import Error
from spirvkit.options import Options
from spirvkit.verify.session import Verifier

ENVIRONMENTS = ["vulkan1.0", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3", "vulkan1.4"]


def without_merges(spirv, keep=lambda: False):
    """None if the module has no merge instruction."""
    module = read(spirv)
    headers = [block for function in module.functions for block in function.blocks if block.merge is not None]
    for header in headers:
        if not keep():
            header.clear_merge()
    return write(module) if headers else None


def complaint(spirv, environment):
    command = ["spirv-val", "--target-env", environment, "--scalar-block-layout", "-"]
    done = subprocess.run(command, input=spirv, capture_output=True)
    return done.stderr.decode(errors="replace").partition("\n")[0] if done.returncode else None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth module")
    parser.add_argument("--level", default="O0")
    parser.add_argument("--no-verify", action="store_true")
    arguments = parser.parse_args()

    counts = collections.Counter()
    before = after = seconds = 0
    with Verifier() as verifier:
        for path in sorted(arguments.folder.rglob("*.spv"))[:: arguments.every]:
            original = path.read_bytes()
            stripped = without_merges(original)
            if stripped is None:
                counts["no merge instruction"] += 1
                continue
            environment = next((each for each in ENVIRONMENTS if not complaint(original, each)), None)
            if environment is None:
                counts["not for Vulkan"] += 1
                continue
            start = time.process_time()
            try:
                result = pipeline.optimize(stripped, Options(level=arguments.level)).data
            except Error as error:
                counts["refused"] += 1
                print(f"{path}: {error}")
                continue
            seconds += time.process_time() - start
            before += len(original)
            after += len(result)
            fault = complaint(result, environment)
            counts["invalid" if fault else "valid"] += 1
            if not (fault or arguments.no_verify):
                comparison = verifier.verify(original, result)
                counts[f"verify: {comparison.verdict}"] += 1
                fault = comparison if comparison.verdict == "different" else None
            if fault:
                print(f"{path}: {fault}", flush=True)
    for outcome, count in sorted(counts.items()):
        print(f"{count:6} {outcome}")
    print(f"{before:,} bytes as compiled, {after:,} structurized, in {seconds:.1f} s of CPU")


if __name__ == "__main__":
    main()
