"""Time and growth in size when graphs of awkward shapes are structurized.

The CPU time is for each word of input, with reading and writing. Nested shapes are half as deep as they
have blocks, so their sizes are scaled down to what SPIR-V's limit on nesting allows.
"""

import time

import spirvkit
from testkit.random_graphs import SHAPES, shaped

MOST_NESTED_BLOCKS = 2000


def measure(shape, size):
    graph, plain = shaped(shape, size)
    start = time.process_time()
    structured = spirvkit.optimize(plain, spirvkit.Options(level="O0")).data
    microseconds = (time.process_time() - start) * 1e6 / (len(plain) // 4)
    return f"{len(graph):7} blocks {microseconds:5.1f} µs {len(structured) / len(plain):5.2f} x"


def add_arguments(parser):
    parser.add_argument("sizes", nargs="*", type=int, default=[2000, 20000], metavar="SIZE")


def run(arguments):
    sizes = arguments.sizes
    measure("else if", 10)  # the first run also imports
    for shape in SHAPES:
        largest = min(max(sizes), MOST_NESTED_BLOCKS) if shape.startswith("nested") else max(sizes)
        print(f"{shape:32}", *[measure(shape, size * largest // max(sizes)) for size in sizes])
