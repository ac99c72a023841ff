"""Only the bits that the first module leaves open go unchecked, and a verdict says how many those are."""

import numpy as np
import pytest

from spirvkit._internal.verify.definedness.masks import Mask, count_bits, mismatches, of_junk, of_noise
from spirvkit._internal.verify.inputs.observations import Observation
from support.running import assert_same, verdict
from support.tools import CASES, case, compile_glsl, transform
from support.variants import OUTPUT, kernel, noticed, shader

WORDS = "layout(binding = 0) buffer W { uint w[]; };"


def seen(dtype, *values):
    return Observation("w", np.array(values, dtype), np.zeros(len(values), dtype), str)


def test_an_integer_is_defined_in_the_bits_that_never_changed():
    mask = of_junk([seen("u4", 0x1234, 7), seen("u4", 0x12CB, 7)])
    assert mismatches(seen("u4", 0x1234, 7), mask, seen("u4", 0x1200, 7)).tolist() == [False, False]
    assert mismatches(seen("u4", 0x1234, 7), mask, seen("u4", 0x1334, 6)).tolist() == [True, True]
    assert count_bits(seen("u4", 0x1234, 7), mask) == (64, 56)


def test_a_float_may_be_near_the_interval_that_was_seen():
    mask = of_noise([seen("f4", 1, 1), seen("f4", 1.01, 1)], False)
    assert mismatches(seen("f4", 1, 1), mask, seen("f4", 1.02, 1.02)).tolist() == [False, True]
    assert mismatches(seen("f4", 1, 1), mask, seen("f4", 1.1, 1.00001)).tolist() == [True, False]


def test_a_float_that_says_nothing_does_not_count_as_compared():
    assert count_bits(seen("f4", 1, 1, np.nan, 0), Mask(reach=np.array([0.01, 9, 0, 0]))) == (96, 32)


def test_the_low_bits_of_an_integer_that_rounding_moves_do_not_count_as_compared():
    exact = seen("u4", 7, 0x100, 0x100)
    mask = of_noise([exact, seen("u4", 7, 0x110, 0x80000100)], False)
    assert not mismatches(exact, mask, seen("u4", 7, 0x13F, 0xDEADBEEF)).any()
    assert count_bits(exact, mask) == (96, 32 + 25 + 0)


def one_undefined_byte(old="", new=""):
    return compile_glsl((CASES / "verify/one-undefined-byte.comp").read_text().replace(old, new))


@pytest.mark.parametrize("change", [("c[g].rgb", "c[g].bgr"), ("packUnorm4x8(v)", "0xDEADBEEFu")])
def test_an_undefined_byte_does_not_cover_its_word(change):
    assert verdict(one_undefined_byte(), one_undefined_byte(*change)).verdict == "different"


def test_an_undefined_byte_may_hold_anything():
    assert_same(one_undefined_byte(), one_undefined_byte("vec4 v;", "vec4 v = c[g];"), ["uninitialized"])


def test_the_share_does_not_wait_for_a_mismatch():
    coverage = assert_same(one_undefined_byte(), one_undefined_byte()).coverage
    assert 74 < coverage.compared_percent < 80 and coverage.percent == 100


@pytest.mark.parametrize(
    "value", ["x", "x - y", "x ^ y", "x >> 31", "x * 2", "uint(x == y)", "a[g] - a[g ^ 1]"]
)
def test_no_undefined_bit_stays_by_chance(value):
    source = kernel(WORDS, f"uint x, y, a[64]; $ w[g] = {value}; w[64 + g] = 50;", 64)
    filled = "x = 0x9E3779B9u * g; y = x * (g & 1) + g / 2; for (uint i = 0; i < 64; i++) a[i] = x * i * i;"
    assert_same(source(""), source(filled), ["uninitialized"])


def test_the_defined_bits_of_a_result_are_compared():
    noticed(kernel(WORDS, "uint x; w[g] = x * 2 + $; w[64 + g] = 50;", 64), "0", "1")


def test_an_agreement_over_almost_nothing_is_not_comparable():
    module = kernel(WORDS, "uint x; w[1 + g] = x; if (g == 0) w[0] = 50;", 64)()
    result = verdict(module, module)
    assert result.verdict == "not comparable" and "10% of the bits must be compared" in result.reason
    assert_same(module, module, ["uninitialized"], min_compared=1)


def test_an_agreement_in_almost_no_code_is_not_comparable():
    module = kernel(OUTPUT, "f[0] = 50.0; if (g > 5) {" + "f[1] *= f[2];" * 30 + "}")()
    assert "10% of the code must run" in verdict(module, module).reason
    assert_same(module, module, min_coverage=0)


@pytest.mark.parametrize("name", ["floats-kept-as-words.comp", "uninitialized-index.comp"])
@pytest.mark.parametrize("emit", ["spirv", "wgsl"])
def test_a_build_gets_no_false_alarm(name, emit):
    report = transform(case(f"verify/{name}").spirv, verify=True, emit=emit).report
    assert report.verification["verdict"] == "same"


def test_an_uninitialized_index_hides_no_other_setting():
    text = (CASES / "verify/uninitialized-index.comp").read_text()
    assert verdict(compile_glsl(text), compile_glsl(text.replace("g * 2", "g * 3"))).verdict == "different"


def test_an_uninitialized_index_may_send_a_store_anywhere():
    source = kernel(
        WORDS + "layout(push_constant) uniform P { uint on; };", "uint i$; if (on > 0) i = 3; w[i] = 50;"
    )
    assert_same(source(""), source(" = 77"), ["replaced by other data"])


def test_floats_that_are_kept_as_words_compare_as_floats():
    source = kernel(WORDS, "w[g] = floatBitsToUint(uintBitsToFloat(w[g]) * $);", 64)
    assert verdict(source("3.0"), source("3.00001"))
    noticed(source, "3.0", "3.003")


def test_bits_that_only_pass_through_a_float_must_stay():
    noticed(kernel(WORDS, "w[g] = floatBitsToUint(g == 0 ? $ : 1.0);", 2), "-0.0", "0.0")


def test_a_colour_that_is_left_unset_may_hold_anything():
    source = shader("frag", "layout(location = 0) out vec4 o;", "o.rgb = gl_FragCoord.xyz; $")
    assert assert_same(source(""), source("o.a = 9.0;"), ["uninitialized"]).coverage.compared_percent == 75


def test_a_test_must_ask_for_its_excuses():
    source = kernel(OUTPUT, "float x$; f[0] = 50.0; f[1] = x;")
    with pytest.raises(AssertionError, match="needs excuses"):
        assert_same(source(""), source(" = 9.0"))
    with pytest.raises(AssertionError, match="does not need"):
        assert_same(source(" = 9.0"), source(" = 9.0"), ["uninitialized"])
