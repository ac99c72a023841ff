"""Seeded random programs that reach the same memory in several ways.

Workgroup blocks overlap, and the members of structs are used atomically while the structs are also copied
whole. Each invocation keeps to its own cells, so every order of the invocations gives the same words.
"""

import random

from support.running import run_compute
from support.tools import compile_glsl, run_passes

ENV = "vulkan1.2"
INVOCATIONS = 4
CELLS = 2  # of one invocation, in the buffer and in workgroup memory
WORDS = [random.Random(n).getrandbits(32) >> 3 * (n % 11) for n in range(4 * CELLS * INVOCATIONS)]

_HEADER = f"""#version 450
#extension GL_EXT_shared_memory_block : enable
layout(local_size_x = {INVOCATIONS}) in;
struct Cell {{ uint count; int top; uvec2 pair; }};
layout(binding = 0) buffer Io {{ Cell cells[]; }} io;
#define MINE(count, index) (gl_LocalInvocationIndex * uint(count) + uint(index) % uint(count))
"""
_ALL_CELLS = CELLS * INVOCATIONS
_PLAIN = f"shared Cell cells[{_ALL_CELLS}];"
_OVERLAPPING = f"""shared AsCells {{ Cell cells[{_ALL_CELLS}]; }};
shared AsWords {{ uint words[{4 * _ALL_CELLS}]; }};
shared AsRows {{ uvec4 rows[{_ALL_CELLS}]; }};"""


def assert_agrees(seeds, **options):
    for seed in seeds:
        spirv = compile_glsl.__wrapped__(_Program(seed).text(), env=ENV)
        expected = _answer(spirv)
        for level in ("O", "Os"):
            result = run_passes(spirv, env=ENV, level=level, **options)
            assert _answer(result) == expected, f"-{level} changes the answer of [{seed}]"


def _answer(spirv):
    return run_compute(spirv, WORDS, length=len(WORDS))


class _Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.overlaps = seed % 3 > 0

    def text(self):
        own = [f"[MINE({CELLS}, {n})]" for n in range(CELLS)]
        lines = [_HEADER, _OVERLAPPING if self.overlaps else _PLAIN]
        lines += ["void helper(inout uint x, inout Cell held) {", *self._statements(3, 1), "}"]
        lines += ["void main() {", f"uint x = io.cells{own[0]}.count; Cell held = io.cells{own[1]};"]
        lines += [f"cells{each} = io.cells{each};" for each in own]
        lines += self._statements(14, 0, "helper(x, held);")
        for each in own:
            lines.append(f"io.cells{each}.count ^= cells{each}.count * 3u + uint(cells{each}.top) + x;")
            lines.append(f"io.cells{each}.pair += cells{each}.pair + held.pair + held.count;")
        return "\n".join([*lines, "}"])

    def _statements(self, count, depth, *others):
        lines = []
        for _ in range(count):
            if depth < 2 and self.random.random() < 0.2:
                opening = self.pick([f"if ({self._word()} % 3u > 0u) {{", "for (int i = 0; i < 2; i++) {"])
                lines += [opening, *self._statements(3, depth + 1, *others), "}"]
            else:
                lines.append(self.pick([*self._simple_statements(), *others]))
        return lines

    def _simple_statements(self):
        atomic = f"atomic{self.pick(['Add', 'Xor', 'Max', 'Min', 'Exchange'])}"
        return [
            f"{self._word()} = x + {self._word()};",
            f"{self._word()} = {self.random.randrange(9)}u;",
            f"x = x * 31u + {self._word()};",
            f"x = x * 7u + {self._word()};",
            f"x += {atomic}({self._word()}, x >> 3);",
            f"x += uint({atomic}({self._cell()}.top, int(x)));",
            f"{self._cell()} = {self.pick(['held', self._cell()])};",
            f"held = {self._cell()};",
            f"{self._cell()}.pair = {self._cell()}.pair.yx + x;",
        ]

    def _index(self, count):
        return f"[MINE({count}, {self.pick(['x', *range(min(count, 3))])})]"

    def _cell(self):
        return self.pick(["io.cells", "cells", "cells"]) + self._index(CELLS)

    def _word(self):
        words = [f"{self._cell()}.{member}" for member in ("count", "pair.y")]
        if self.overlaps:
            words += [f"words{self._index(4 * CELLS)}", f"rows{self._index(CELLS)}.{self.pick('xyzw')}"]
        return self.pick(words)
