"""Run random programs before and after -O and -Os on the Vulkan driver, and reduce those that fail.

    python scripts/random_programs.py 0 5000
    python scripts/random_programs.py 30 40 --reduce > small.comp

A failure names the range of seeds that shared its shader.
"""

import argparse
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support import (
    random_addresses,
    random_barriers,
    random_builds,
    random_constructs,
    random_hints,
    random_memory,
    random_programs,
    random_references,
    random_subgroups,
    random_turns,
    random_widths,
)
from support.differential import assert_optimizer_agrees, assert_wgsl_agrees
from testkit import tools

# Each takes a list of seeds, and raises if the programs of those seeds change their answers.
KINDS = {
    "addresses": random_addresses.assert_agrees,
    "builder": random_builds.assert_agrees,
    "plain": assert_optimizer_agrees,
    "tangles": random_constructs.assert_agrees,
    "memory": random_memory.assert_agrees,
    "references": random_references.assert_agrees,
    "barriers": random_barriers.assert_agrees,
    "subgroups": random_subgroups.assert_agrees_with_vulkan,
    "subgroup-sizes": random_subgroups.assert_agrees_with_model,
    "turns": random_turns.assert_agrees,
    "widths": random_widths.assert_agrees,
    "hints": random_hints.assert_agrees,
    "wgsl": assert_wgsl_agrees,
}


def failure(seeds, source=None, kind="plain"):
    try:
        KINDS[kind](seeds) if source is None else assert_optimizer_agrees(seeds, source)
    except Exception as error:
        return f"{type(error).__name__}: {error}".strip()
    return None


def kind_of(message):
    """What must stay the same while a failure is reduced."""
    return message and re.sub(r"%\w+|\d+|\[.*?\]", "", message.splitlines()[0])[:80]


def statement_end(lines, start):
    """The line after the statement that starts here; None if none does."""
    if lines[start].startswith(("#", "}", "layout")):
        return None
    depth = 0
    for end in range(start, len(lines)):
        depth += lines[end].count("{") - lines[end].count("}")
        if depth <= 0:
            return end + 1 if depth == 0 else None
    return None


def reduced(seeds):
    lines = random_programs.shader(seeds).splitlines()
    kind = kind_of(failure(seeds))
    if kind is None:
        sys.exit("these seeds do not fail")

    def still_fails(candidate):
        return kind_of(failure(seeds, "\n".join(candidate))) == kind

    for seed in seeds[:-1]:
        without = [line.replace(f" p{seed}_main();", "") for line in lines]
        lines = without if still_fails(without) else lines
    length = None
    while length != len(lines):
        length, start = len(lines), 0
        while start < len(lines):
            end = statement_end(lines, start)
            if end is not None and still_fails(lines[:start] + lines[end:]):
                del lines[start:end]
            else:
                start += 1
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="the seed after the last")
    parser.add_argument("--kind", choices=KINDS, default="plain", help="only plain programs can be reduced")
    parser.add_argument("--per-shader", type=int, default=10, help="how many programs share a shader")
    parser.add_argument(
        "--reduce", action="store_true", help="print a small shader that fails like these seeds"
    )
    arguments = parser.parse_args()
    tools.put_on_path()
    tools.use_software_driver()
    seeds = list(range(arguments.first, arguments.end))
    if arguments.reduce:
        print(reduced(seeds))
        return 0
    failures = 0
    for start in range(0, len(seeds), arguments.per_shader):
        batch = seeds[start : start + arguments.per_shader]
        message = failure(batch, kind=arguments.kind)
        if message is not None:
            failures += 1
            print(f"{batch[0]} {batch[-1] + 1}: {message[:400]}", flush=True)
    print(f"{len(seeds)} seeds, {failures} failing shaders")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
