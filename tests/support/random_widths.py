"""Seeded random kernels with integers of every width, in variables, buffers and workgroup memory."""

import random

from support import emulating, running
from support.wgsl import assert_leaves

INVOCATIONS = 4
TYPES = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FIELDS = "".join(f"{each} of_{each}[{INVOCATIONS}];" for each in TYPES)
DECLARATIONS = (
    f"layout(binding = 1) buffer Narrow {{ {FIELDS} }} narrow; struct S {{ {FIELDS} }}; shared S board;"
)


def bits_of(kind):
    return int(kind.partition("int")[2].removesuffix("_t"))


class Kernel:
    def __init__(self, seed):
        self.chance = random.Random(seed)

    def value(self, kind, depth):
        chance = self.chance
        if depth == 0:
            other = chance.choice(TYPES)
            edge = chance.choice(
                [1, 3, (1 << bits_of(other) - 1) - 1, 1 << bits_of(other) - 1, (1 << bits_of(other)) - 1]
            )
            leaves = [f"v_{other}", f"v_{other}", f"narrow.of_{other}[id]", f"{edge}ul"]
            return f"{kind}({chance.choice(leaves)})"
        other = chance.choice([kind, chance.choice(TYPES)])
        a, b = self.value(other, depth - 1), self.value(other, chance.randrange(depth))
        forms = [
            *(f"{a} {each} {b}" for each in "+-*&|^"),
            *(f"{a} {each} ({b} & {other}({bits_of(other) - 1}))" for each in ("<<", ">>")),
            f"{a} / ({b} & {other}(127) | {other}(2))",
            f"{a} % ({b} | {other}(1))" if other[0] == "u" else f"abs({a} | {other}(1))",
            *(f"{each}({a}, {b})" for each in ("min", "max")),
            *(f"{a} {each} {b} ? {a} : ~{b}" for each in ("<", ">=", "==")),
        ]
        return f"{kind}({chance.choice(forms)})"

    def statement(self):
        kind = self.chance.choice(TYPES)
        value = self.value(kind, self.chance.randint(1, 3))
        return self.chance.choice(
            [
                f"v_{kind} = {value};",
                f"narrow.of_{kind}[id] = {value};",
                f"for (int n = 0; n < int(v_uint8_t & uint8_t(3)); n++) v_int16_t += int16_t({value});",
                f"board.of_{kind}[id] = {value}; barrier(); v_{kind} ^= board.of_{kind}[id ^ 1]; barrier();",
                f"switch (int({value}) & 3) {{ case 0: v_{kind}++; case 2: v_{kind} *= {kind}(77); }}",
            ]
        )

    def spirv(self):
        start = "".join(f"{each} v_{each} = {each}(data[id] * 0x9E3779B97F4A7C15ul >> 7);" for each in TYPES)
        code = "".join(self.statement() for _ in range(self.chance.randint(3, 8)))
        sums = "".join(
            f"sum = sum * 31 + uint64_t(v_{each}) + uint64_t(narrow.of_{each}[id ^ 1]);" for each in TYPES
        )
        end = f"barrier(); uint64_t sum = 0; {sums} data[id] = uint(sum); data[id + 4] = uint(sum >> 32);"
        return emulating.compute(start + code + "memoryBarrierBuffer();" + end, DECLARATIONS, INVOCATIONS)


def assert_agrees(seeds):
    for seed in seeds:
        kernel = Kernel(seed)
        spirv, chance = kernel.spirv(), kernel.chance
        words, buffers = [chance.getrandbits(32) for _ in range(INVOCATIONS)], {1: chance.randbytes(128)}
        expected = running.run_compute(spirv, words, buffers=buffers)
        level = chance.choice(["O0", "O", "Os"])
        assert (
            running.run_compute(emulating.emulated(spirv, "vulkan", level).data, words, buffers=buffers)
            == expected
        )
        assert_leaves(spirv, words, expected, level, buffers)
