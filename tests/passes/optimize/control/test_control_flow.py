"""Dead branches, merged blocks, selects, dead loops and lanes, and unrolling."""

import pytest

from support.optimizing import ENV, glsl, remaining, remaining_after_run
from support.snippets import compute
from support.tools import opcodes, transform


@pytest.mark.parametrize(
    "code",
    [
        "uint k = 2; if (k > 1) k += 3; else k = a; if (k == 5) data[3] = b; else data[4] = c;",
        "uint k = 2; switch (k) { case 1: a++; case 2: a++; case 3: a++; break; default: a--; } data[3] = a;",
        "uint k = 0; while (k > 0) { data[4]++; } data[3] = a;",
        "do { data[3] = a; } while (false);",
        "while (true) { data[3] = a; break; }",
        "if (a > 1) {} else {} switch (b) { case 1: break; } data[3] = c;",
        "uint sum = 0; for (uint i = 0; i < a; i++) for (uint j = 0; j < b; j++) sum += j; data[3] = c;",
    ],
)
def test_control_flow_that_decides_nothing_leaves_one_block(code):
    assert remaining_after_run(glsl(code))["OpLabel"] == 1


def test_a_constant_switch_keeps_its_nested_breaks():
    spirv = glsl(
        """uint k = 1;
        switch (k) { case 0: a++; case 1: if (a > 1) { if (b > 1) break; data[3] = 1; } data[4] = 2; }"""
    )
    assert remaining_after_run(spirv)["OpStore"] == 2


@pytest.mark.parametrize("passes", [["simplify"], None])
def test_a_constant_switch_whose_case_may_fall_through(passes):
    spirv = compute(
        """%wanted = OpULessThan %bool %a %b
        OpSelectionMerge %end None
        OpSwitch %u0 %first 1 %second
        %first = OpLabel
        OpBranchConditional %wanted %rest %second
        %rest = OpLabel
        OpStore %slot3 %u1
        OpBranch %end
        %second = OpLabel
        OpStore %slot4 %u2
        OpBranch %end
        %end = OpLabel""",
        env=ENV,
    )
    assert remaining_after_run(spirv, passes)["OpStore"] == 2


def test_a_loop_of_one_trip_that_starts_with_another():
    spirv = compute(
        """%wanted = OpULessThan %bool %a %b
        OpBranch %outer
        %outer = OpLabel
        OpLoopMerge %end %outer_latch None
        OpBranch %inner
        %inner = OpLabel
        %x = OpPhi %uint %a %outer %u0 %inner_latch
        OpLoopMerge %after %inner_latch None
        OpBranchConditional %wanted %body %after
        %body = OpLabel
        OpStore %slot3 %x
        OpBranch %after
        %inner_latch = OpLabel
        OpBranch %inner
        %after = OpLabel
        OpBranch %end
        %outer_latch = OpLabel
        OpBranch %outer
        %end = OpLabel""",
        env=ENV,
    )
    assert remaining_after_run(spirv, ["simplify-cfg"])["OpLoopMerge"] == 0


def test_a_loop_that_decides_a_value_or_a_return_stays():
    spirv = glsl(
        """uint i = 0; while (i * i < c) i++; data[3] = i;
        for (uint j = 0; j < a; j++) { if (j == b) return; } data[4] = 1;"""
    )
    assert remaining_after_run(spirv)["OpLoopMerge"] == 2


def test_a_loop_with_no_exit_stays():
    assert remaining(glsl("if (a > 9) { for (;;) {} } data[3] = 1;"))["OpLoopMerge"] == 1


@pytest.mark.parametrize(
    ("selection", "is_converted"),
    [
        ("if (a > 1) x = b + 1; else x = c * 3;", True),
        ("if (a > 1) { if (b > 1) x = c; }", True),
        ("uvec2 v = uvec2(b, c); if (a > 1) v = v.yx; x = (v * v.yx + v).x; data[4] = v.y;", True),
        ("[[branch]] if (a > 1) x = b + 1;", False),
        ("if (a > 0) x = b / a;", False),
        ("if (a < 4) x = data[a];", False),
        ("if (a > 1) { x = b; data[4] = 1; }", False),
        ("if (a > 1) {" + "x = x * b + c;" * 6 + "}", False),
        ("[[flatten]] if (a > 1) {" + "x = x * b + c;" * 6 + "}", True),
    ],
)
def test_if_conversion(selection, is_converted):
    left = remaining_after_run(glsl(f"uint x = 7; {selection} data[3] = x;"))
    assert left["OpBranchConditional"] == int(not is_converted)


def test_lanes_that_nothing_reads_are_not_computed():
    spirv = glsl(
        """uvec3 v = uvec3(a, bitCount(b), c);
        for (uint i = 0; i < c; i++) v = v * 3u + uvec3(1, 2, 3);
        data[3] = v.x + v.z;"""
    )
    assert remaining_after_run(spirv)["OpBitCount"] == 0


def test_a_lane_that_moves_into_a_read_one_is_computed():
    spirv = glsl(
        "uvec3 v = uvec3(a, bitCount(b), 1); for (uint i = 0; i < c; i++) v = v.zxy * 3u; data[3] = v.x;"
    )
    assert remaining_after_run(spirv)["OpBitCount"] == 1


STEP = "{ data[3] = data[3] * 31 + uint(i) * a; data[4 + (data[3] & 3)] += b; }"


@pytest.mark.parametrize(
    ("loop", "loops"),
    [
        (f"[[unroll]] for (int i = 0; i < 5; i++) {STEP}", 0),
        (f"[[unroll]] for (int i = 9; i >= -3; i -= 4) {STEP}", 0),
        (f"[[unroll]] for (uint8_t i = uint8_t(254); i != uint8_t(2); i++) {STEP}", 0),
        (f"[[unroll]] for (float i = 0; i < 2; i += 0.5) {STEP}", 0),
        (f"int i = 1; [[unroll]] do {STEP} while ((i *= 2) < 9); data[8] = i;", 0),
        (f"[[unroll]] for (int j = 0; j < 3; j++) [[unroll]] for (int i = 0; i <= j; i++) {STEP}", 0),
        (f"[[unroll]] for (int i = 0; i < 3; i++) {{ if (i == b) return; {STEP} }}", 0),
        ("uint sum = 0; for (uint i = 0; i < 4; i++) sum += i; data[3] = sum;", 0),
        (f"for (int i = 0; i < 12; i++) {STEP}", 1),
        (f"[[unroll]] for (int i = 0; i < 12; i++) {STEP}", 1),
        (f"[[unroll]] for (int i = 0; i < c; i++) {STEP}", 1),
        ("uint sum = 0; [[dont_unroll]] for (uint i = 0; i < 2; i++) sum += i; data[3] = sum;", 1),
    ],
)
def test_unrolling(loop, loops):
    assert remaining_after_run(glsl(loop))["OpLoopMerge"] == loops


@pytest.mark.parametrize("options", [{"target_env": "webgpu"}, {"passes": ["O", "unroll"]}])
def test_a_hint_for_many_trips_is_obeyed_where_no_driver_would_get_it_or_on_request(options):
    spirv = glsl(f"[[unroll]] for (int i = 0; i < 12; i++) {STEP}")
    assert "OpLoopMerge" not in opcodes(transform(spirv, **options).data)


def test_a_long_loop_is_not_unrolled_even_on_request():
    assert remaining(glsl(f"[[unroll]] for (int i = 0; i < 20000; i++) {STEP}"))["OpLoopMerge"] == 1


@pytest.mark.parametrize("jump", ["break", "continue"])
def test_a_loop_that_asks_to_be_unrolled_keeps_its_jumps(jump):
    spirv = glsl(f"[[unroll]] for (int i = 0; i < 4; i++) {{ if (i == b) {jump}; {STEP} }}")
    assert remaining_after_run(spirv)["OpStore"] >= 2
