"""Output size beside spirv-opt's, without debug information, and the worst files.

Modules that spirv-opt refuses do not count.
"""

import spirvkit
from benchmarks.arguments import add_folder, add_options, modules_in, options_from
from benchmarks.modules import function_instruction_count
from benchmarks.peer import peer_output

WORST = 10


def show(title, rows):
    mine, theirs = sum(row[1] for row in rows), sum(row[2] for row in rows)
    print(f"{title}: {mine:,} against {theirs:,}, {mine / theirs:.3f} times")
    smaller, larger = sum(a < b for _, a, b in rows), sum(a > b for _, a, b in rows)
    print(f"  smaller in {smaller}, larger in {larger}; the worst:")
    for path, a, b in sorted(rows, key=lambda row: row[2] - row[1])[:WORST]:
        print(f"  {a:8,} {b:8,}  {path}")


def add_arguments(parser):
    add_folder(parser)
    add_options(parser)


def run(arguments):
    options = options_from(arguments, strip_debug=True, strip_nonsemantic=True)
    sizes, instructions = [], []
    for name, spirv in modules_in(arguments):
        theirs = [
            peer_output(spirv, "--strip-debug", "--strip-nonsemantic", level) for level in ("-O", "-Os")
        ]
        if all(theirs):
            fast, small = (spirvkit.optimize(spirv, options.replace(level=each)).data for each in ("O", "Os"))
            sizes.append((name, len(small), min(map(len, theirs))))
            instructions.append(
                (name, function_instruction_count(fast), function_instruction_count(theirs[0]))
            )
    print(f"{len(sizes):,} modules")
    show("Bytes at -Os, against the better of spirv-opt -O and -Os", sizes)
    show("Function instructions at -O, against spirv-opt -O", instructions)
