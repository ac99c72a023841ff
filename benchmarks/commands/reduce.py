"""How far and how fast `reduce` shrinks a large kernel, when a fault is planted in a pass.

Each compute module of 2,000 to 4,000 instructions gets a fault of its own, like that of a wrong rewrite
rule: one operation turns into another, but only where a certain operation feeds it. The pair is picked at
random from the optimized module.
"""

import random
import statistics
from contextlib import closing, contextmanager
from pathlib import Path

import spirvkit
from benchmarks.arguments import add_folder, modules_in
from benchmarks.measuring import cpu_seconds_so_far, disable_shader_caches
from benchmarks.modules import instruction_count, stages
from benchmarks.mutations import MUTATIONS, name_of
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.passes.registry import PASSES
from spirvkit._internal.spec import effects
from spirvkit._internal.tools.reduce.failures import OwnTest
from spirvkit._internal.tools.reduce.reducer import Reducer

VICTIM = PASSES["trim-capabilities"]  # which always runs, and last


def patterns(module):
    for function in module.functions:
        for each in function.instructions():
            for operand in each.operands if each.op in MUTATIONS else ():
                if effects.is_pure(operand.op):
                    yield each, (each.op, operand.op)


@contextmanager
def planted(pattern, crashes):
    sound = VICTIM.load()

    def faulty(module, context):
        sound(module, context)
        for each in {each for each, found in patterns(module) if found == pattern}:
            if crashes:
                raise KeyError(each)
            each.op = MUTATIONS[each.op]
        return True

    VICTIM.action = faulty  # mock.patch cannot restore the attribute of a compiled class
    try:
        yield
    finally:
        VICTIM.action = sound


def kernels(arguments, generator):
    modules = list(modules_in(arguments))
    generator.shuffle(modules)
    least, most = arguments.instructions
    for name, spirv in modules:
        if least <= instruction_count(spirv) <= most and stages(spirv) == {"compute"}:
            yield name, spirv


def add_arguments(parser):
    add_folder(parser)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--instructions", type=int, nargs=2, default=[2000, 4000], metavar=("LEAST", "MOST"))
    parser.add_argument("--crash", action="store_true", help="the pass raises an exception instead")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the results here")


def run(arguments):
    disable_shader_caches()
    generator = random.Random(arguments.seed)
    sizes, seconds = [], []
    for name, spirv in kernels(arguments, generator):
        found = list(patterns(read(spirvkit.optimize(spirv).data)))
        if not found:
            continue
        _, pattern = generator.choice(found)
        fault, start = " of ".join(map(name_of, pattern)), cpu_seconds_so_far()
        with planted(pattern, arguments.crash):
            try:
                test = OwnTest(spirv, spirvkit.Options())
            except spirvkit.VerifyError as error:
                print(f"{name}, {fault}: {error}")
                continue
            with closing(test):
                reducer = Reducer(spirv, test)
                reducer.run(test.shortcut())
        sizes.append(reducer.size.instructions)
        seconds.append(cpu_seconds_so_far() - start)
        shrunk = f"{instruction_count(spirv)} to {sizes[-1]}"
        print(f"{name}, {fault}: {shrunk}, {reducer.tests} tests, {seconds[-1]:.0f} s")
        if arguments.keep:
            spirvkit.save(arguments.keep / name.name, reducer.best)
        if len(sizes) == arguments.count:
            break
    if not sizes:
        return "no kernel was reduced"
    for what, figures in (("instructions", sizes), ("CPU seconds", seconds)):
        print(f"{what}: median {statistics.median(figures):.0f}, most {max(figures):.0f}")
    return 0
