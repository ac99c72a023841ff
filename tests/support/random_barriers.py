"""Seeded random kernels with barriers under conditions, and the same kernels as WGSL.

`WAIT` stands wherever it likes, under conditions that differ between invocations too. Nothing is passed
through memory there, so the right answer is that of the kernel without it, which is legal for Vulkan. Where
control really is uniform, though often not so that WGSL can see it, invocations trade values.
"""

import random

from support import running, tools
from support.wgsl import assert_leaves

INVOCATIONS = 8
_HEAD = f"""#version 450
layout(local_size_x = {INVOCATIONS}) in;
layout(binding = 0) buffer Io {{ uint fixed_words[4]; uint data[]; }};
shared uint board[{INVOCATIONS}];
shared uint told[2];
shared uint counted;
uint remembered;
#define ID gl_LocalInvocationIndex
#define TRADE(v, k) {{ board[ID] = v; barrier(); v += board[(ID + k) % {INVOCATIONS}]; barrier(); }}
#define TELL(k) {{ barrier(); if (ID == k) told[k % 2] = x; barrier(); }}
#define COUNT {{ barrier(); atomicAdd(counted, x & 1); barrier(); }}
"""
_UNIFORM = ("u", "gl_NumWorkGroups.x", "fixed_words[{}]", "told[{} % 2]", "counted", "remembered", "{}u")
_VARYING = ("x", "y", "ID", "data[ID]", "(x >> 3)")


def shader(seed, waits=True):
    chance = random.Random(seed)
    functions = []
    for number in range(chance.randint(0, 2)):
        is_uniform = chance.random() < 0.5
        body = _Body(chance, functions, "return x + 1;").write(is_uniform)
        text = f"uint f{number}(inout uint x, uint u) {{ uint y = x ^ 5; {body} return y; }}"
        functions.append((f"f{number}", is_uniform, text))
    body = _Body(chance, functions, "{ data[ID] += x + y; return; }").write(True)
    main = f"""void main() {{
        uint x = data[ID], y = ID, u = gl_WorkGroupID.x + 2; remembered = u;
        if (ID == 0) {{ told[0] = 1; told[1] = 2; counted = 0; }} barrier();
        {body} data[ID] = x * 31 + y; }}"""
    texts = [text for _, _, text in functions]
    return "\n".join([_HEAD + "#define WAIT " + "barrier()" * waits, *texts, main])


class _Body:
    """Each statement is told whether control is really uniform, and all around it stays so."""

    def __init__(self, chance, functions, leave):
        self.chance, self.functions, self.leave = chance, functions, leave
        self.budget = chance.randint(3, 14)
        self.loops = 0
        self.counters = []  # of the loops around, where all invocations have the same

    def write(self, is_uniform):
        """After the uniform part, invocations may part for good."""
        first = self.block(0, True, [self.leave]) if is_uniform else ""
        return first + self.block(0, False, [self.leave]) + self.block(0, False, [self.leave])

    def value(self, is_uniform):
        choices = _UNIFORM if is_uniform or self.chance.random() < 0.3 else _VARYING
        return self.chance.choice(choices).format(self.chance.randrange(4))

    def condition(self, is_uniform):
        return f"{self.value(is_uniform)} % {self.chance.randint(2, 4)} {self.chance.choice(['==', '!='])} 0"

    def block(self, depth, is_uniform, exits):
        return "\n".join([self.statement(depth, is_uniform, exits) for _ in range(self.chance.randint(1, 3))])

    def statement(self, depth, is_uniform, exits):
        chance = self.chance
        self.budget -= 1
        if is_uniform and chance.random() < 0.2:
            return f"{{ {self.block(depth, False, [])} }}"  # they part, and meet again
        roll = chance.random()
        if roll < 0.45 and self.budget > 0 and depth < 4:
            nested = chance.choice([self.selection, self.selection, self.switch, self.loop, self.loop])
            return nested(depth + 1, is_uniform, exits)
        if roll < 0.6 and exits:
            return f"if ({self.condition(is_uniform)}) {chance.choice(exits)}"
        callees = [name for name, needs_all, _ in self.functions if is_uniform or not needs_all]
        if roll < 0.7 and callees:
            return f"y += {chance.choice(callees)}(x, {self.value(True)});"
        simple = ["WAIT;", "WAIT;", f"x = x * 7 + {self.value(False)};", "y += x;", "data[ID] ^= y;"]
        if is_uniform:
            simple += [
                f"TRADE({chance.choice('xy')}, {chance.randint(1, 7)})",
                f"TELL({chance.randrange(8)})",
            ]
            simple += ["COUNT;", f"u += {self.value(True)};", f"remembered += {self.value(True)};"]
        return chance.choice(simple)

    def selection(self, depth, is_uniform, exits):
        arms = [self.block(depth, is_uniform, exits) for _ in range(self.chance.randint(1, 2))]
        arms = [f"{{ {each} {self.chance.choice([*exits, '', '', '', '', ''])} }}" for each in arms]
        return f"if ({self.condition(is_uniform)}) {' else '.join(arms)}"

    def switch(self, depth, is_uniform, exits):
        cases = [
            f"{label}: {self.block(depth, is_uniform, [*exits, 'break;'])}"
            + " break;" * (self.chance.random() < 0.8)
            for label in self.chance.sample(
                ["case 0", "case 1", "case 2", "default"], self.chance.randint(1, 3)
            )
        ]
        return f"switch ({self.value(is_uniform)} % 4) {{ {' '.join(cases)} }}"

    def loop(self, depth, is_uniform, exits):
        self.loops += 1
        if self.chance.random() < 0.3:
            return self.counted_loop(depth, is_uniform, exits)
        i, limit = f"i{self.loops}", f"{self.value(is_uniform)} % 4"
        body = self.block(depth, is_uniform, [*exits, "break;", "continue;"])
        return self.chance.choice(
            [
                f"for (uint {i} = 0; {i} < {limit}; {i}++) {{ {body} y += {i}; }}",
                f"for (uint {i} = ID; {i} < {limit} * {INVOCATIONS}; {i} += {INVOCATIONS}) {{ {body} }}",
                f"{{ uint {i} = 0; do {{ {body} }} while (++{i} < {limit}); }}",
                f"do {{ {body} }} while (false);",
            ]
        )

    def counted_loop(self, depth, is_uniform, exits):
        """Whoever enters makes the same trips."""
        chance, i = self.chance, f"i{self.loops}"
        limit = chance.choice(
            ["2", "3", "gl_NumWorkGroups.x * 3", *[f"{each} + 1" for each in self.counters]]
        )
        self.counters.append(i)
        body = self.block(depth, is_uniform, ["continue;", *[each for each in exits if "return" in each]])
        self.counters.pop()
        loop = chance.choice(
            [
                f"for (; {i} < {limit}; {i}++) {{ WAIT; {body} }}",
                f"do {{ {body} WAIT; }} while (++{i} < {limit});",
            ]
        )
        return f"{{ uint {i} = 0; {loop} y += {i}; }}"


def assert_agrees(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        words = [chance.getrandbits(32) for _ in range(4 + INVOCATIONS)]
        expected = running.run_compute(tools.compile_glsl.__wrapped__(shader(seed, waits=False)), words)
        spirv = tools.compile_glsl.__wrapped__(shader(seed))
        assert_leaves(spirv, words, expected, level=chance.choice(["O0", "O", "Os"]))
