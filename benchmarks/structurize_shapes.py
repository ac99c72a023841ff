"""Structurize graphs of awkward shapes at two sizes: CPU time for each word of input, and growth in size.

    python benchmarks/structurize_shapes.py [SMALL LARGE]

The time includes reading and writing. Nested shapes are half as deep as they have blocks, so their
sizes are scaled down to what SPIR-V's limit on nesting allows.
"""

import argparse
import sys
import time
from pathlib import Path

import spirvkit

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.random_graphs import SHAPES, shaped

MOST_NESTED_BLOCKS = 2000


def measure(shape, size):
    graph, plain = shaped(shape, size)
    start = time.process_time()
    structured = spirvkit.optimize(plain, spirvkit.Options(level="O0")).data
    microseconds = (time.process_time() - start) * 1e6 / (len(plain) // 4)
    return f"{len(graph):7} blocks {microseconds:5.1f} µs {len(structured) / len(plain):5.2f} x"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=[2000, 20000], metavar="SIZE")
    sizes = parser.parse_args().sizes
    measure("else if", 10)  # the first run also imports
    for shape in SHAPES:
        largest = min(max(sizes), MOST_NESTED_BLOCKS) if shape.startswith("nested") else max(sizes)
        print(f"{shape:32}", *[measure(shape, size * largest // max(sizes)) for size in sizes], flush=True)


if __name__ == "__main__":
    main()
