"""The search reaches code behind guards, and a verdict says how much ran."""

import pytest

from support.running import assert_same, verdict
from support.tools import compile_glsl
from support.variants import OUTPUT, kernel, noticed, shader

PUSHED = OUTPUT + "layout(push_constant) uniform P { uint n, mode; int level; float scale; };"
TAGGED = "struct Item { uint tag; float value; }; layout(binding = 1) readonly buffer I { Item items[]; };"

GUARDED = {
    "a count in blocks": "for (uint b = 0; b < n / 256; b++) f[g] += f[64 + b] * $;",
    "a second trip": "float last = 0.0; for (uint b = 0; b < n; b += 3000) { f[g] += last; last = $; }",
    "one exact value": "if (mode == 7731) f[g] = $;",
    "a case": "switch (mode) { case 90210: f[g] = $; }",
    "a tag in a buffer": "if (items[g].tag == 0xCAFE0001u) f[g] = items[g].value * $;",
    "fields of one word": "if ((mode & 0xFF) == 0x5A) if (mode >> 16 == 0x1234) f[g] = $;",
    "arithmetic before the test": "if (mode * 3 + 7 == 30007) f[g] = $;",
    "a sum of inputs": "if (n + mode == 123456) f[g] = $;",
    "a narrow range of floats": "if (scale > 700.0 && scale < 701.0) f[g] = $;",
    "a count in the bits of a float": "if (floatBitsToUint(items[g].value) == 5) f[g] = $;",
    "guards in a row": (
        "if (mode != 7731) return; if (level != -4000) return; if (items[g].tag != 99999) return;"
        "for (uint b = 0; b < n / 256; b++) f[g] += $;"
    ),
}


@pytest.mark.parametrize("body", GUARDED.values(), ids=GUARDED)
def test_code_behind_a_guard_is_reached(body):
    noticed(kernel(PUSHED + TAGGED, "f[32 + g] = 50.0;" + body, 4), "60.0", "70.0")


@pytest.mark.parametrize("seed", range(3))
def test_an_operation_that_runs_is_also_given_a_say(seed):
    declarations = f"{OUTPUT} layout(push_constant) uniform P {{ float level; }};"
    noticed(kernel(declarations, "f[g] = g + max(level * $, 120.0);", 32), "2.0", "3.0", seed=seed)


@pytest.mark.parametrize("test", ["(CONTROL >> 17 & 1) != 0", "CONTROL >> 8 == 5"])
def test_a_field_of_a_constant_is_set(test):
    declarations = f"{OUTPUT} layout(constant_id = 0) const uint CONTROL = 0; const bool ON = {test};"
    noticed(kernel(declarations, "f[0] = 50.0; if (ON) f[1] = $;"), "60.0", "70.0")


@pytest.mark.parametrize("test", ["ON", "!ON"])
def test_what_a_constant_decides_is_reached_behind_a_guard(test):
    declarations = f"{PUSHED} layout(constant_id = 0) const bool ON = false;"
    noticed(kernel(declarations, f"f[0] = 50.0; if (mode == 7731) if ({test}) f[1] = $;"), "60.0", "70.0")


def test_a_kernel_that_works_in_tiles_gets_a_large_image_and_can_be_given_it_again():
    declarations = f"{OUTPUT} layout(binding = 1, r32f) uniform image2D tiles;"
    body = "f[g] = 50.0; imageStore(tiles, ivec2(g, f[40] > 1e9) + ivec2(64, 32), vec4(f[g + 32] * $));"
    source = kernel(declarations, body, 8)
    repeat = noticed(source, "2.0", "3.0").repeat
    assert "round 0" in noticed(source, "2.0", "3.0", **repeat).reason


def test_a_function_is_searched_through_each_of_its_calls():
    helper = "void add(uint g, float x) { for (uint b = 0; b < n / 256; b++) f[g] += x; }"
    body = "f[32 + g] = 50.0; if (mode != 7731) add(g, 1.0); else add(g, $);"
    noticed(kernel(PUSHED + helper, body, 4), "60.0", "70.0")


@pytest.mark.parametrize(
    ("outside", "inside"), [("", "float sums[N];"), ("", "float sums[4];"), ("shared float sums[4];", "")]
)
def test_a_lost_store_of_zero_is_noticed(outside, inside):
    body = f"""{inside} for (uint k = $; k < 4; k++) sums[k] = 0.0;
        sums[g % 4] += 50.0; for (uint k = 0; k < 4; k++) f[g] += sums[k];"""
    source = kernel(f"{OUTPUT} layout(constant_id = 0) const uint N = 8; {outside}", body, 1)
    noticed(source, "0", "3")


def test_other_stages_are_searched_too():
    declarations = "layout(location = 0) out vec4 o; layout(binding = 0) uniform U { int mode; };"
    noticed(shader("frag", declarations, "o = vec4(mode == 7731 ? $ : 1.0);"), "2.0", "3.0")


def test_a_workgroup_that_a_constant_sizes_gets_a_real_size():
    declarations = f"layout(local_size_x_id = 0) in; {OUTPUT} shared float near[gl_WorkGroupSize.x];"
    body = "uint g = gl_LocalInvocationIndex; near[g] = f[g]; barrier(); f[g] = 50.0 + near[g $ 2];"
    assert noticed(shader("comp", declarations, body), "/", "%").difference.spec_constants == ((0, 64),)


def test_of_two_defaults_for_one_constant_the_larger_is_tried():
    declarations = f"layout(local_size_x_id = 0) in; layout(constant_id = 0) const uint SIZE = 24; {OUTPUT}"
    body = "uint t = gl_LocalInvocationID.x; if (t == 0) f[0] = 50.0; if (t == 23) f[1] = SIZE * $;"
    assert noticed(shader("comp", declarations, body), "1", "2").difference.spec_constants == ((0, 24),)


def test_sizes_shrink_together_until_a_subgroup_is_as_wide_as_lavapipes():
    declarations = f"""layout(constant_id = 0) const uint WIDTH = 32;
        layout(constant_id = 1) const uint LOG = 5; {OUTPUT}"""
    body = "f[0] = 50.0; if (WIDTH + 0 == 8 * gl_NumWorkGroups.y && 1 << LOG == WIDTH) f[1] = $;"
    assert noticed(shader("comp", declarations, body), "6.0", "7.0").difference.spec_constants == (
        (0, 8),
        (1, 3),
    )


def test_a_workgroup_is_made_large_enough_for_what_is_divided_among_it():
    declarations = f"""layout(local_size_x_id = 0) in; {OUTPUT}
        layout(constant_id = 1) const uint WIDTH = 256; const uint ROWS = gl_WorkGroupSize.x / WIDTH;"""
    body = "if (gl_GlobalInvocationID.x == 0) for (uint row = 0; row < 4; row += ROWS) f[row] = $;"
    assert noticed(shader("comp", declarations, body), "60.0", "70.0").difference.spec_constants == (
        (0, 256),
    )


def test_data_is_sought_on_which_workgroup_memory_is_written_before_it_is_read():
    body = "if (n > 300) row[g] = g; barrier(); f[g] = g + 50.0 + (mode == 7731 ? (row[g] + 1) * $ : 0.0);"
    noticed(kernel(PUSHED + "shared uint row[64];", body, 64), "60.0", "70.0")


def test_the_search_can_be_turned_off():
    source = kernel(PUSHED, "f[0] = 50.0; if (mode == 7731) f[1] = $;")
    result = verdict(source("1.0"), source("2.0"), search_time=0)
    assert result and result.coverage.percent < 100


HALF_DEAD = """#version 460
layout(binding = 0) buffer Output { float f[]; };
void main() {
    f[0] = 50.0;
    if (gl_LocalInvocationIndex > 5) {
        f[1] = 60.0;
        f[2] = 70.0;
    }
}
"""


def test_coverage_names_the_lines_that_did_not_run():
    module = compile_glsl(HALF_DEAD, flags=("-g",))
    coverage = verdict(module, module).coverage
    assert [each.rpartition(":")[2] for each in coverage.missed] == ["6-7"]
    assert 0 < coverage.reached < coverage.instructions


def test_without_lines_coverage_names_blocks():
    module = compile_glsl(HALF_DEAD)
    (place,) = verdict(module, module).coverage.missed
    assert place.startswith("block %") and place.endswith(" of main")


def test_a_thin_agreement_can_be_refused():
    module = compile_glsl(HALF_DEAD)
    assert_same(module, module, min_coverage=30)
    result = verdict(module, module, min_coverage=90)
    assert result.verdict == "not comparable" and "90% of the code must run" in result.reason


def test_a_difference_stands_whatever_the_coverage():
    before, after = compile_glsl(HALF_DEAD), compile_glsl(HALF_DEAD.replace("50.0", "51.0"))
    assert verdict(before, after, min_coverage=100).verdict == "different"
