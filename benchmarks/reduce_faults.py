"""How far and how fast `reduce` shrinks a large kernel, when a fault is planted in a pass.

    python benchmarks/reduce_faults.py FOLDER [--count 10] [--seed 0] [--crash] [--keep FOLDER]

Each compute module of 2,000 to 4,000 instructions gets a fault of its own, like that of a wrong rewrite
rule: one operation turns into another, but only where a certain operation feeds it. The pair is picked at
random from the optimized module. With --crash, the pass raises an exception there.
"""

import argparse
import os
import random
import statistics
from contextlib import closing, contextmanager
from pathlib import Path

import spirvkit
from spirvkit._internal.binary.reader import read
from spirvkit._internal.optimize.levels import PASSES
from spirvkit._internal.reduce.failures import OwnTest
from spirvkit._internal.reduce.reducer import Reducer, size_of
from spirvkit._internal.spec import effects, grammar
from verify_mutants import MUTATIONS
from verify_pairs import clocks

VICTIM = PASSES["shorten-loops"]


def patterns(module):
    for function in module.functions:
        for each in function.instructions():
            for operand in each.operands if each.op in MUTATIONS else ():
                if effects.is_pure(operand.op):
                    yield each, (each.op, operand.op)


@contextmanager
def planted(pattern, crashes):
    sound = VICTIM.on_all

    def faulty(stages):
        sound(stages)
        ((module, _),) = stages
        for each in {each for each, found in patterns(module) if found == pattern}:
            if crashes:
                raise KeyError(each)
            each.op = MUTATIONS[each.op]
        return True

    VICTIM.on_all = faulty  # mock.patch cannot restore the attribute of a compiled class
    try:
        yield
    finally:
        VICTIM.on_all = sound


def kernels(folder, generator):
    paths = sorted(folder.rglob("*.spv"))
    generator.shuffle(paths)
    for path in paths:
        data = path.read_bytes()
        is_large = 2000 <= size_of(data).instructions <= 4000
        if is_large and spirvkit.reflect(data).entry_points[0].stage == "compute":
            yield path, data


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--crash", action="store_true")
    parser.add_argument("--keep", type=Path, help="write the results here")
    options = parser.parse_args()
    os.environ.setdefault("MESA_SHADER_CACHE_DISABLE", "true")
    generator = random.Random(options.seed)
    sizes, seconds = [], []
    for path, data in kernels(options.folder, generator):
        _, pattern = generator.choice(list(patterns(read(spirvkit.optimize(data).data))))
        fault = " of ".join(grammar.form(each).name for each in pattern)
        _, start = clocks()
        with planted(pattern, options.crash):
            try:
                test = OwnTest(data, spirvkit.Options())
            except spirvkit.VerifyError as error:
                print(f"{path.name}, {fault}: {error}", flush=True)
                continue
            with closing(test):
                reducer = Reducer(data, test)
                reducer.run(test.shortcut())
        sizes.append(reducer.size.instructions)
        seconds.append(clocks()[1] - start)
        result = f"{size_of(data).instructions} to {sizes[-1]}, {reducer.tests} tests, {seconds[-1]:.0f} s"
        print(f"{path.name}, {fault}: {result}", flush=True)
        if options.keep:
            spirvkit.save(options.keep / path.name, reducer.best)
        if len(sizes) == options.count:
            break
    for what, figures in (("instructions", sizes), ("CPU seconds", seconds)):
        print(f"{what}: median {statistics.median(figures):.0f}, most {max(figures):.0f}")


if __name__ == "__main__":
    main()
