"""What the first module leaves open is no difference, and the result says when that was relied on."""

import pytest

from support.running import verdict
from support.tools import spirv_as, spirv_dis
from support.variants import OUTPUT, kernel, noticed


def excuse(source, first, second):
    result = verdict(source(first), source(second))
    assert result.verdict == "same", str(result)
    return " ".join(result.notes)


def test_rounding_within_the_tolerance_needs_no_excuse():
    assert excuse(kernel(OUTPUT, "f[g] = f[g] * $;", 64), "3.0", "3.00001") == ""


def test_an_error_beyond_the_tolerance_is_a_difference():
    noticed(kernel(OUTPUT, "f[g] = f[g] * $;", 64), "3.0", "3.003")


def test_nan_equals_any_nan_and_nothing_else():
    source = kernel(OUTPUT, "f[0] = uintBitsToFloat($u); f[1] = 50.0;")
    assert excuse(source, "0x7FC00000", "0xFFC00001") == ""
    noticed(source, "0x7FC00000", "0x7F800000")
    noticed(source, "0x42000000", "0x7FC00000")


def test_an_unstable_result_is_excused():
    source = kernel(OUTPUT, "f[64] = 50.0; precise float x = f[g] * $; f[g] = sin(x * 3000.0);", 16)
    assert "rounded" in excuse(source, "1.0", "1.0000001")


def test_an_excuse_does_not_cover_other_elements():
    source = kernel(
        OUTPUT + "const vec2 k = vec2($);",
        "f[64] = k.y; precise float x = f[g] * k.x; f[g] = sin(x * 3e3);",
        16,
    )
    assert noticed(source, "1.0, 50.0", "1.0000001, 60.0").difference.element == "f[64] at byte 256"


def test_an_uninitialized_variable_may_hold_anything():
    source = kernel(OUTPUT, "float x$; f[0] = 50.0; f[1] = x;")
    assert "uninitialized variable" in excuse(source, "", " = 9.0")


def test_losing_an_initial_value_is_a_difference():
    noticed(kernel(OUTPUT, "float x$; f[0] = 50.0; f[1] = x;"), " = 9.0", "")


def test_an_index_out_of_bounds_may_give_anything():
    source = kernel(
        OUTPUT + "layout(push_constant) uniform P { uint i; };",
        "float table[2] = float[](f[1], f[2]); f[0] = $;",
    )
    assert "out of bounds" in excuse(source, "table[i]", "i < 2 ? table[i] : 77.0")


@pytest.mark.parametrize(
    ("value", "is_defined"),
    [
        ("100 / i", "i != 0"),
        ("1 << i", "i >= 0 && i < 32"),
        ("uint(x)", "x > -1"),
        ("pow(x, f[2])", "x > 0 || (x == 0 && f[2] > 0)"),
        ("clamp(i, 1, i * i)", "i != 0"),
    ],
)
def test_an_operation_outside_its_domain_may_give_anything(value, is_defined):
    source = kernel(OUTPUT + "layout(push_constant) uniform P { int i; float x; };", "f[0] = $;")
    assert "result is undefined" in excuse(source, value, f"{is_defined} ? float({value}) : 77.0")
    assert verdict(source(value), source(f"{is_defined} ? 77.0 : float({value})")).verdict == "different"


def test_a_tie_between_rounded_values_may_go_either_way():
    source = kernel(OUTPUT, "float x = f[g] * 3.0 * $; f[g] = x < 3.0 ? 50.0 : 60.0;", 32)
    assert "rounded" in excuse(source, "1.0", "0.9999999")


def test_precise_arithmetic_has_only_one_rounding():
    source = kernel(OUTPUT, "precise float x = f[g] * 3.0 * $; f[g] = x < 3.0 ? 50.0 : 60.0;", 32)
    noticed(source, "1.0", "0.9999999")


def test_a_lane_that_a_shuffle_leaves_undefined_may_hold_anything():
    text = spirv_dis(kernel("layout(binding = 0) buffer B { vec4 a, b; };", "a = b.wzyx;")())
    before, after, wrong = (
        spirv_as(text.replace("3 2 1 0", lanes)) for lanes in ("3 2 1 4294967295", "3 2 1 1", "2 2 1 1")
    )
    assert "uninitialized" in " ".join(verdict(before, after).notes)
    assert verdict(before, wrong).verdict == "different"


def test_a_layer_that_overflows_in_lavapipe_is_excused():
    source = kernel(
        OUTPUT + "layout(binding = 1) uniform sampler2DArray t;",
        "f[9] = 50.0; f[0] = textureLod(t, vec3(f[1], f[2], $), 0).x;",
    )
    assert "layer that overflows" in excuse(source, "4e9 + f[3]", "100.0")


@pytest.mark.parametrize(
    ("declaration", "table"),
    [("", "(vec2(f[1], f[2]) * 3.0)"), ("float table[n]; table[0] = f[1]; table[1] = f[2];", "table")],
)
def test_vectors_and_specialized_arrays_have_bounds_too(declaration, table):
    header = OUTPUT + "layout(push_constant) uniform P { uint i; }; layout(constant_id = 0) const int n = 2;"
    source = kernel(header, f"{declaration} f[0] = $;")
    assert "out of bounds" in excuse(source, f"{table}[i]", f"i < {table}.length() ? {table}[i] : 77.0")
