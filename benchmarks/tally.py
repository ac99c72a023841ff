"""Counting how many modules pass each check, and listing the failures by cause."""

import re
import subprocess
from collections import defaultdict


def invalidity(spirv, *flags):
    done = subprocess.run(["spirv-val", *flags, "-"], input=spirv, capture_output=True, check=False)
    return done.stderr.decode(errors="replace") if done.returncode else None


class Tally:
    """How many modules passed each check, and which failed for each cause."""

    def __init__(self):
        self.checked = defaultdict(int)
        self.passed = defaultdict(int)
        self.causes = defaultdict(list)

    def record(self, check, name, failure):
        self.checked[check] += 1
        self.passed[check] += failure is None
        if failure is not None:
            self.causes[check, re.sub(r"%\S+|\d+", "N", " ".join(failure.split()))[:240]].append(
                (name, failure)
            )

    def show(self):
        for (check, _), failures in sorted(self.causes.items()):
            print(f"{check}, {len(failures)}: {' '.join(failures[0][1].split())[:400]}")
            print("   ", *[name for name, _ in failures[:8]])
        for check, total in self.checked.items():
            print(f"{check}: {self.passed[check]} of {total}")


def vulkan_modules(folder):
    """The name and bytes of each binary that is valid for some Vulkan device."""
    for path in sorted(folder.rglob("*.spv")):
        spirv = path.read_bytes()
        if invalidity(spirv, "--target-env", "vulkan1.4", "--scalar-block-layout") is None:
            yield path.relative_to(folder), spirv
