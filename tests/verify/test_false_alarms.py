"""Data on which the first module races or is undefined is replaced, and excuses no real difference."""

import pytest

from support.running import assert_same, verdict
from support.tools import compile_opencl, opcodes, transform
from support.variants import OUTPUT, kernel, noticed, shader
from support.webgpu import lower_and_compare

STRIDED = """
layout(binding = 0) readonly buffer A { uint a[]; }; layout(binding = 1) writeonly buffer D { uint d[]; };
layout(push_constant) uniform P { uint w, h, s0, s1, s2; };
"""
SCATTER = kernel(
    STRIDED,
    "uint i = gl_GlobalInvocationID.x, z = i / (w * h), r = i - z * w * h, y = r / w, x = r - y * w;"
    "d[z * s2 + y * s1 + x * s0] = a[i] $;",
    8,
)
# Reversing the invocations changes only who wins a race.
REVERSED = kernel(STRIDED + "const uvec2 k = uvec2($);", "g ^= k.x; d[g * s0] = a[g] + g + 50 + k.y;", 8)


def test_sizes_of_zero_raise_no_alarm_on_webgpu():
    lower_and_compare(SCATTER(""), "O", excuses=["divides by zero"])


def test_sizes_of_zero_hide_no_difference():
    noticed(SCATTER, "+ 50", "+ 60")


def test_a_round_that_races_is_replaced():
    result = verdict(REVERSED("0, 0"), REVERSED("7, 0"))
    assert result and "replaced by other data, since the first module races" in result.notes[0]


def test_a_race_in_some_rounds_hides_no_difference():
    noticed(REVERSED, "0, 0", "7, 1")


ALWAYS_RACING = kernel(OUTPUT + "const uvec2 k = uvec2($);", "f[0] = 50 + (g ^ k.x); f[1 + g] = 50 + k.y;", 8)


def test_a_module_that_always_races_is_not_called_the_same():
    result = verdict(ALWAYS_RACING("0, 0"), ALWAYS_RACING("7, 0"))
    assert result.verdict == "not comparable" and "races" in result.reason


def test_a_race_does_not_cover_other_elements():
    assert noticed(ALWAYS_RACING, "0, 0", "7, 1").difference.element == "f[1] at byte 4"


@pytest.mark.parametrize("other", ["0x7FC00000", "0x7F7FFFFF"])
def test_an_overflow_may_give_anything(other):
    source = kernel(OUTPUT, "f[1] = 50.0; f[0] = $;")
    assert_same(source("exp(200.0 + abs(f[2]))"), source(f"uintBitsToFloat({other}u)"), ["overflow"])


def test_uninitialized_workgroup_memory_may_hold_anything():
    source = kernel(OUTPUT + "shared float s[4];", "$ barrier(); f[8] = 50.0; f[g] = s[g];", 4)
    assert_same(source(""), source("s[g] = 77.0;"), ["uninitialized workgroup memory"])
    assert verdict(source("s[g] = 66.0;"), source("s[g] = 77.0;")).verdict == "different"


def test_a_texel_out_of_bounds_may_hold_anything():
    declarations = OUTPUT + "layout(binding = 1, r32f) uniform readonly image2D image;"
    source = kernel(declarations, "f[8] = 50.0; f[g] = imageLoad(image, ivec2($, 0)).x;", 4)
    assert_same(source("int(g) - 1"), source("max(int(g) - 1, 0)"), ["texel that is out of bounds"])
    assert verdict(source("int(g) - 1"), source("max(int(g) - 1, 1)")).verdict == "different"


@pytest.mark.parametrize(
    ("precision", "factor", "expected"),
    [("mediump", "1.0004", "same"), ("mediump", "1.05", "different"), ("highp", "1.0004", "different")],
)
def test_relaxed_precision_may_round_as_a_half_does(precision, factor, expected):
    shader = kernel(
        f"layout(binding = 0) buffer F {{ {precision} float f[8]; uint u[8]; }};",
        "f[g] *= 3.0 * $; u[g] = g;",
        8,
    )
    assert verdict(shader("1.0"), shader(factor)).verdict == expected


LEAVES_EARLY = kernel(
    STRIDED + "shared uint row[64];",
    "if (g >= w) return; row[g] = a[g]; for (uint i = 0; i < w; i += 64) barrier();"
    "d[gl_GlobalInvocationID.x] = row[g / 2] + $;",
    64,
)


def test_a_barrier_that_few_reach_raises_no_alarm_on_webgpu():
    data, report = transform(LEAVES_EARLY("50"), emit="wgsl")
    assert_same(LEAVES_EARLY("50"), data, ["reach a barrier"], report=report)


def test_a_barrier_that_few_reach_hides_no_difference():
    data, report = transform(LEAVES_EARLY("60"), emit="wgsl")
    assert verdict(LEAVES_EARLY("50"), data, report=report).verdict == "different"
    noticed(LEAVES_EARLY, "50", "60")


def test_an_index_beyond_the_given_size_of_a_descriptor_array_raises_no_alarm():
    source = shader(
        "frag",
        """#extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) readonly buffer B { vec4 v; } each[];
        layout(location = 0) flat in uint i; layout(location = 0) out vec4 color;""",
        "color = each[nonuniformEXT(i + 1)].v;",
    )
    lower_and_compare(source(), "O", excuses=["out of bounds"], array_size=2)


@pytest.mark.parametrize("test", ["real == 0.0", "real > 9.0", "real < -9.0", "whole > 1000"])
def test_any_test_of_stale_workgroup_memory_is_excused(test):
    source = kernel(
        STRIDED + "shared float real; shared uint whole;", f"d[0] = 50; d[1] = 50 + uint(({test}) $);"
    )
    result = verdict(source(""), source("== false"))
    assert result and "uninitialized workgroup memory" in result.notes[0]


def test_what_lies_beyond_workgroup_memory_may_be_anything():
    """Neither the first element nor the last gives what the second module finds there."""
    declarations = "layout(binding = 0) buffer B { uint i, d[4]; }; shared uint row[4];"
    source = kernel(declarations, "row[g] = g; barrier(); d[g] = 50 + uint($ > 1000);", 4)
    assert verdict(source("row[i]"), source("(i < 4 ? row[i] : 2000)"))


def test_a_difference_of_unwritten_workgroup_memory_may_be_anything():
    source = kernel(OUTPUT + "shared float row[4];", "f[g] = 50.0; f[4 + g] = $;", 2)
    assert verdict(source("row[g] - row[g + 2]"), source("7.0"))


@pytest.mark.parametrize(("limit", "expected"), [("24", "same"), ("8", "different")])
def test_a_bit_field_that_leaves_its_word_may_be_anything(limit, expected):
    declarations = "layout(binding = 0) buffer B { uvec2 word, field; uint count, done; };"
    source = kernel(declarations, "done = 50; uint n = count * 9 & 63; field = $;")
    extract = "bitfieldExtract(~word, 8, int(n))"
    assert verdict(source(extract), source(f"n > {limit} ? uvec2(77) : {extract}")).verdict == expected


def walk(start):
    return compile_opencl(
        f"""__attribute__((reqd_work_group_size(4, 1, 1)))
        kernel void k(global uint *o, global uint *a, uint n) {{
        local uint t[8];
        uint g = get_local_id(0), sum = {start};
        t[g] = a[g]; t[g + 4] = a[g + 4];
        barrier(CLK_LOCAL_MEM_FENCE);
        local uint *p = t + g;
        for (uint i = 0; i < n; i++) {{ sum += *p; p += *p & 1 ? 3 : 5; }}
        o[get_global_id(0)] = sum; }}"""
    )


def test_a_pointer_that_leaves_its_array_raises_no_alarm_and_excuses_nothing():
    assert opcodes(walk(1))["OpPtrAccessChain"]
    lower_and_compare(walk(1), "O", excuses=["out of bounds"])
    assert verdict(walk(1), walk(2)).verdict == "different"
