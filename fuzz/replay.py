"""Run saved inputs through a target on the installed build. atheris cannot trace the compiled one.

    python fuzz/replay.py reader|assembler|pipeline FOLDER... [--mutants N]

A crash or a hang ends the run; the input that caused it is then in `last-input`.
"""

import argparse
import faulthandler
import random
import sys
from pathlib import Path

from mutations import mutate_binary, mutate_text
from targets import TARGETS

SECONDS_PER_INPUT = 60


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--mutants", type=int, default=0, help="also run this many mutants of each input")
    parser.add_argument("--findings", type=Path, default=Path("findings"), help="where failed inputs go")
    arguments = parser.parse_args()
    mutate = mutate_text if arguments.target == "assembler" else mutate_binary
    paths = sorted(path for folder in arguments.folders for path in folder.rglob("*") if path.is_file())
    arguments.findings.mkdir(parents=True, exist_ok=True)
    faulthandler.enable()
    failures = 0
    for path in paths:
        original, chance = path.read_bytes(), random.Random(path.name)
        for number in range(arguments.mutants + 1):
            data = mutate(original, chance) if number else original
            (arguments.findings / "last-input").write_bytes(data)
            faulthandler.dump_traceback_later(SECONDS_PER_INPUT, exit=True)
            try:
                TARGETS[arguments.target](data)
            except Exception as fault:
                failures += 1
                saved = arguments.findings / f"{path.name}.{number}"
                saved.write_bytes(data)
                print(f"{saved}: {type(fault).__name__}: {fault}")
    (arguments.findings / "last-input").unlink(missing_ok=True)
    print(f"{len(paths) * (arguments.mutants + 1)} inputs, {failures} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
