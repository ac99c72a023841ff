"""Switches that WebGPU cannot express as they are."""

import random

import pytest

from support import emulating
from support.operations import assembly, assert_same_on
from support.webgpu import compute
from support.wgsl import assert_runs_alike

SWITCHES = {
    "chain": "switch (x) { case 0: r += 1; case 1: r *= 3; case 2: case 5: r += 7; break; case 3: r = 9; }",
    "default first": "switch (x) { default: r += 1; case 1: r *= 3; break; case 2: r += 5; case 3: r *= r; }",
    "default inside": "switch (x) { case 4: r += 1; default: r *= 3; case 2: r += 5; break; case 1: r = 0; }",
    "conditional": """switch (x) {
        case 0: case 1: if (x == 1) break; r += 4; case 2: r *= 5; if (r > 20) return; }""",
    "nested in a loop": """for (uint i = 0; i < 4; i++) switch (x + i) {
        case 1: r += i; case 2: switch (i) { case 0: r += 2; case 1: r *= 2; } case 3: if (r > 9) continue;
        case 6: r += 100; }""",
}


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize("switch", SWITCHES.values(), ids=SWITCHES)
def test_fall_through(switch, level):
    assert_same_on(
        compute(f"uint x = data[0], r = data[1]; {switch} data[2] = r;"), [[x, 2] for x in range(7)], level
    )


def test_leaving_a_loop_from_two_switches_carries_values():
    code = """OpBranch %head
        %head = OpLabel
        %i = OpPhi %uint %u0 %entry %next %latch
        OpLoopMerge %done %latch None
        OpBranch %outer
        %outer = OpLabel
        OpSelectionMerge %after_outer None
        OpSwitch %i %inner 0 %after_outer
        %inner = OpLabel
        %sum = OpIAdd %uint %i %b
        OpSelectionMerge %after_inner None
        OpSwitch %i %test 3 %last
        %last = OpLabel
        OpBranch %done
        %test = OpLabel
        %stays = OpULessThan %bool %i %a
        OpBranchConditional %stays %after_inner %done
        %after_inner = OpLabel
        OpBranch %after_outer
        %after_outer = OpLabel
        %step = OpPhi %uint %u1 %outer %u1 %after_inner
        OpBranch %latch
        %latch = OpLabel
        %next = OpIAdd %uint %i %step
        OpBranch %head
        %done = OpLabel
        %way = OpPhi %uint %u3 %last %u2 %test
        %r = OpIMul %uint %sum %way"""
    assert_same_on(assembly(code), [[a, 10] for a in range(5)])


def test_a_continue_leaves_two_switches_one_at_a_time():
    body = """uint x = data[id], sum = 5, i = x % 3;
        do {
            switch (x % 3) {
                case 0: if (x % 5 == 2) break;
                case 1:
                    x = x * 7 + 1;
                    switch (x % 3) {
                        case 0: if (x % 5 == 2) break;
                        case 1: if (x % 5 == 2) continue; break;
                        default: x++;
                    }
                    sum ^= x;
                    break;
                default: x++;
            }
        } while (++i < 3);
        data[id] = sum;"""
    chance = random.Random(1)
    assert_runs_alike(
        emulating.compute(body, invocations=192), [chance.getrandbits(32) for _ in range(192)], "O0"
    )
