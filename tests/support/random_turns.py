"""Seeded random kernels whose invocations trade values, and the same kernels in a smaller workgroup.

Barriers stand under conditions that are the same for all. Between them, each invocation goes its own way.
"""

import random

from support import tools
from support.wgsl import assert_runs_alike

INVOCATIONS = 12
_HEAD = f"""#version 450
layout(local_size_x = 3, local_size_y = {INVOCATIONS // 3}) in;
layout(binding = 0) buffer Io {{ uint data[]; }};
shared uint board[{INVOCATIONS}];
uint kept = 5;
#define ID gl_LocalInvocationIndex
void trade(inout uint v, uint k) {{
    board[ID] = v; barrier(); v += board[(ID + k) % {INVOCATIONS}]; barrier();
}}
uint step(uint v) {{ if (v % 3 == 0) return kept++; return v + gl_LocalInvocationID.y; }}
"""


def assert_agrees(seeds):
    for seed in seeds:
        chance = random.Random(seed)
        body = _block(chance, 0, True, ["return;"], 5) + "trade(x, 1); data[ID] = x;"
        tail = _block(chance, 1, False, ["return;"], 3)
        main = f"""void main() {{ uint x = data[ID], y[2] = {{ ID, 1 }}, u = gl_NumWorkGroups.x;
            {body} {tail} data[ID] = x * 31 + y[0] + y[1] * kept + u; }}"""
        spirv = tools.compile_glsl.__wrapped__(_HEAD + main)
        words = [chance.getrandbits(32) for _ in range(INVOCATIONS)]
        limits = {"maxComputeInvocationsPerWorkgroup": chance.choice([3, 4, 7])}
        assert_runs_alike(spirv, words, chance.choice(["O0", "O", "Os"]), fit_limits=True, limits=limits)


def _block(chance, depth, is_uniform, exits, most=3):
    return "".join(_statement(chance, depth, is_uniform, exits) for _ in range(chance.randint(1, most)))


def _statement(chance, depth, is_uniform, exits):
    if depth > 2 or chance.random() < 0.35:
        plain = ["x = x * 7 + y[x & 1];", "y[x >> 4 & 1] += step(x);", "kept ^= x;"]
        shared = ["u = u * 5 + 3;", *[f"trade(x, {chance.randint(1, 9)});"] * 3] if is_uniform else []
        condition = "u % 7 == 2" if is_uniform else "x % 5 == 2"
        return chance.choice([*plain, *shared, *[f"if ({condition}) {each}" for each in exits]])
    if is_uniform and chance.random() < 0.5:
        is_uniform, exits = False, []
    value, counter = "u" if is_uniform else "x", f"i{depth}"

    def inner(*own_exits):
        outer = [each for each in exits if not own_exits or each == "return;"]
        return _block(chance, depth + 1, is_uniform, [*outer, *own_exits])

    in_loop, count = ("break;", "continue;"), f"{value} % 3"
    return chance.choice(
        [
            lambda: f"if ({value} % 3 != 0) {{ {inner()} }}",
            lambda: f"if (({value} & 2) == 0) {{ {inner()} }} else {{ {inner()} }}",
            lambda: f"for (uint {counter} = {count}; {counter} < 3; {counter}++) {{ {inner(*in_loop)} }}",
            lambda: f"{{ uint {counter} = {count}; do {{ {inner(*in_loop)} }} while (++{counter} < 3); }}",
            lambda: (
                f"switch ({count}) {{ case 0: {inner('break;')} case 1: {inner()} break; default: x++; }}"
            ),
        ]
    )()
