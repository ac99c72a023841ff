"""Output size beside spirv-opt's, with debug information stripped on both sides, and the worst files.

    python benchmarks/sizes.py FOLDER [FOLDER ...]

Modules that spirv-opt refuses do not count.
"""

import argparse
import subprocess
from pathlib import Path

import spirvkit
from measuring import count_instructions

WORST = 10


def peer(path, level):
    flags = ["--skip-validation", "--strip-debug", "--strip-nonsemantic", level]
    done = subprocess.run(["spirv-opt", *flags, path, "-o", "-"], capture_output=True)
    return None if done.returncode else done.stdout


def ours(path, level):
    options = spirvkit.Options(level=level, strip_debug=True, strip_nonsemantic=True)
    return spirvkit.optimize(path.read_bytes(), options).data


def show(title, rows):
    mine, theirs = sum(row[1] for row in rows), sum(row[2] for row in rows)
    print(f"{title}: {mine:,} against {theirs:,}, {mine / theirs:.3f} times")
    smaller, larger = sum(a < b for _, a, b in rows), sum(a > b for _, a, b in rows)
    print(f"  smaller in {smaller}, larger in {larger}; the worst:")
    for path, a, b in sorted(rows, key=lambda row: row[2] - row[1])[:WORST]:
        print(f"  {a:8,} {b:8,}  {path}")


def compare(folder, peer=peer):
    sizes, instructions = [], []
    for path in sorted(folder.rglob("*.spv")):
        for_speed, for_size = peer(path, "-O"), peer(path, "-Os")
        if for_speed and for_size:
            name = path.relative_to(folder)
            sizes.append((name, len(ours(path, "Os")), min(len(for_speed), len(for_size))))
            instructions.append(
                (name, count_instructions(ours(path, "O"))[1], count_instructions(for_speed)[1])
            )
    print(f"{folder}: {len(sizes):,} modules")
    show("Bytes at -Os, against the better of spirv-opt -O and -Os", sizes)
    show("Function instructions at -O, against spirv-opt -O", instructions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    for each in parser.parse_args().folders:
        compare(each)
