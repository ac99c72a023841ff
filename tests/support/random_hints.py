"""Seeded random kernels as ML runtimes write them: hinted loops with constant bounds, over packed blocks."""

import random

from support import emulating, running
from support.wgsl import assert_leaves

BLOCKS = 4
# A block is 38, 40 or 42 bytes long, so that its parts fall differently into words.
DECLARATIONS = """#extension GL_EXT_control_flow_attributes : enable
struct Block {{ uint8_t bytes[16]; uint16_t shorts[{shorts}]; }};
layout(binding = 1) buffer Blocks {{ Block blocks[]; }};
"""


class Kernel:
    def __init__(self, seed):
        self.chance = random.Random(seed)

    def part(self, counter):
        """Sums may wrap on their way to an index that is in bounds."""
        pick = self.chance.choice
        small = pick([f"({counter} & 3u)", "(sum & 3u)", "(data[1] & 3u)"])
        odd = pick([0, 1])
        index = pick(
            [
                f"{small} * 2u + {odd}u",
                f"({small} << 1u) + {odd}u + 2u",
                f"{small} + {pick([1, 2, 4, 5])}u",
                f"({small} | 0x80000000u) * 2u + {odd}u",
                f"int({small} + 2u) * 2 + -3",
                f"{small} + (data[2] & 1u) * 4u",
            ]
        )
        block = pick([f"{counter} & 3u", "(sum & 1u) * 2u + 1u", "(data[3] & 1u) + 1u", "2"])
        return f"blocks[{block}].{pick(['bytes', 'shorts'])}[{index}]"

    def statement(self, counter, depth):
        pick = self.chance.choice
        condition = pick([f"(sum & {pick([1, 3, 7])}u) == 1u", f"{counter} == {pick([0, 1, 2])}u"])
        jump = pick(["break;", "continue;", "continue;", "return sum;"])
        kind = self.chance.randrange(7 if depth else 5)
        if kind < 2:
            return f"sum = sum * 31u + uint({self.part(counter)});"
        if kind == 2:
            return f"{self.part(counter)} ^= uint8_t(sum);"
        if kind == 3:
            return f"if ({condition}) {{ {pick(['', 'sum += 5u;'])} {jump} }}"
        if kind == 4:
            return f"switch (sum & 3u) {{ case 1u: sum ^= 9u; {jump} default: sum++; }}"
        if kind == 5:
            return f"if ({condition}) {{ {self.statements(counter, depth - 1)} }}"
        return self.loop(depth - 1)

    def statements(self, counter, depth):
        return " ".join(self.statement(counter, depth) for _ in range(self.chance.randint(1, 4)))

    def loop(self, depth):
        counter, bound = f"i{depth}", self.chance.choice(["n", "n", "n + 1u", "3u"])
        body = self.statements(counter, depth)
        loop = self.chance.choice(
            [
                f"[[unroll]] for (; {counter} < {bound}; {counter}++) {{ {body} }}",
                f"[[unroll]] for (; {counter} < {bound}; {counter}++) {{ {body} }}",
                f"[[unroll]] do {{ {body} }} while (++{counter} < {bound});",
            ]
        )
        return f"{{ uint {counter} = 0u; {loop} sum += {counter}; }}"

    def spirv(self):
        functions = f"""uint inner(uint sum, uint n) {{ {self.loop(1)} return sum; }}
            uint outer(uint sum, uint n) {{ {self.loop(1)} return inner(inner(sum, n), 2u); }}"""
        calls = "data[4] = outer(data[0], 3u); data[5] = outer(data[1], data[2] & 3u);"
        calls += "data[6] = outer(data[2], 0u); data[7] = inner(data[3], 2u);"
        declarations = DECLARATIONS.format(shorts=self.chance.choice([11, 12, 13]))
        return emulating.compute(calls, declarations + functions, 1)


def assert_agrees(seeds):
    for seed in seeds:
        kernel = Kernel(seed)
        spirv, chance = kernel.spirv(), kernel.chance
        words, buffers = [chance.getrandbits(32) for _ in range(8)], {1: chance.randbytes(44 * BLOCKS)}
        assert_leaves(spirv, words, running.run_compute(spirv, words, buffers=buffers), "O", buffers)
