"""CPU time and size of frozen variants of one of ggml's matrix products: one by one, and in one call.

The sets of constants are tile shapes that fit together, taken in an order that is the same in each run.
"""

import itertools
import random
import time
from pathlib import Path

import spirvkit
from benchmarks.measuring import describe_build, in_turns

WARP = 32


def tile_shapes(count):
    """By id: threads, BM, BN, BK, WM, WN, WMITER, TM, TN, TK and the size of a warp."""
    sides, parts = (32, 64, 128), (32, 64)
    choices = itertools.product(sides, sides, (16, 32), parts, parts, (1, 2), (2, 4), (1, 2, 4))
    shapes = [
        dict(enumerate([bm // wm * (bn // wn) * WARP, bm, bn, bk, wm, wn, passes, tm, tn, 1, WARP]))
        for bm, bn, bk, wm, wn, passes, tm, tn in choices
        if wm <= bm and wn <= bn
    ]
    random.Random(0).shuffle(shapes)
    return shapes[:count]


def timed(work):
    """The seconds and the bytes."""
    start = time.process_time()
    results = work()
    return time.process_time() - start, sum(len(each.data) for each in results)


def add_arguments(parser):
    parser.add_argument("module", type=Path)
    parser.add_argument("--count", type=int, default=200, metavar="N")
    parser.add_argument("--level", default="O")
    parser.add_argument("--turns", type=int, default=3, metavar="N", help="the best counts")
    parser.add_argument("--alone", action="store_true", help="only one by one, as any release can")


def run(arguments):
    spirv = arguments.module.read_bytes()
    options = [
        spirvkit.Options(level=arguments.level, spec_constants=each, freeze_spec_constants=True)
        for each in tile_shapes(arguments.count)
    ]
    ways = {"one by one": lambda: timed(lambda: [spirvkit.optimize(spirv, each) for each in options])}
    if not arguments.alone:
        ways["in one call"] = lambda: timed(
            lambda: spirvkit.optimize_many([spirv] * len(options), options, jobs=1)
        )
    print(f"{describe_build()}; {len(options)} variants of {arguments.module.name}")
    for name, turns in in_turns(ways, arguments.turns).items():
        seconds, size = min(turns)
        print(f"{name}: {1000 * seconds / len(options):.1f} ms and {size // len(options):,} B each")
