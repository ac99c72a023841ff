"""The host's side is varied, so a result that suits only one host is different, unless that was accepted."""

import re

import pytest

from support import emulating
from support.command import spirvkit
from support.running import assert_same, verdict
from support.tools import CASES, case, compile_glsl, transform
from support.variants import OUTPUT, kernel, noticed, shader

COLOR = "layout(location = 0) in vec4 v; layout(location = 0) out vec4 color;"
TEXTURE = OUTPUT + "layout(binding = $) uniform sampler2D t;"

ACCEPTED = {
    "early-tests-dropped.frag": ("execution-mode-dropped", {"emit": "wgsl"}),
    "float-controls-dropped.comp": ("execution-mode-dropped", {"emit": "wgsl"}),
    "point-coord.frag": ("point-coord", {"emit": "wgsl"}),
    "point-size.vert": ("point-size", {"emit": "wgsl"}),
    "sample-position.frag": ("sample-position", {"emit": "wgsl"}),
    "texel-buffer-format-guessed.frag": ("texel-buffer", {"emit": "wgsl"}),
    "emulated-bytes-at-the-end.comp": (
        "array-length-rounded",
        {"target_env": "vulkan1.1", "emulate": ["int8"]},
    ),
    "frozen-on-vulkan.comp": ("spec-constant-frozen", {"target_env": "vulkan1.2", "emulate": ["int64"]}),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_difference_is_named_if_it_was_accepted_and_else_fails(name):
    original, (code, options) = case(f"exact/{name}").spirv, ACCEPTED[name]
    data, report = transform(original, allow=[code], **options)
    result = verdict(original, data, report=report)
    assert str(result) == f"same: but for what was accepted: {code}"
    assert result.accepted[0].startswith(f"{code}: ")
    report.allowed = []
    result = verdict(original, data, report=report)
    assert result.verdict == "different" and any("the report warns" in each for each in result.notes)


def test_an_accepted_difference_covers_nothing_else():
    source = shader("frag", "layout(location = 0) out vec4 o;", "o = vec4(gl_PointCoord, gl_FragCoord.x, $);")
    data, report = transform(source("1"), emit="wgsl", allow=["point-coord"])
    assert "component w" in verdict(source("2"), data, report=report).reason


@pytest.mark.parametrize(
    ("name", "pattern", "replacement"),
    [
        ("draw-parameters.vert", r"draw_parameters\.\w+", "0"),
        ("upside-down.vert", r"-\(?(\w+(\.\w+)*\.y)\)?", r"\1"),
        ("negative-zero.comp", r"2147483648u|0x80000000u?", "0u"),
        ("unused-override.comp", r"@id\(1\) override[^;]*;", ""),
    ],
)
def test_a_wrong_line_that_is_planted_in_the_wgsl_is_different(name, pattern, replacement):
    original = case(f"exact/{name}").spirv
    data, report = transform(original, emit="wgsl")
    assert_same(original, data, report=report)
    wrong, count = re.subn(pattern, replacement, data.decode())
    assert count, data.decode()
    report.wgsl["overrides"] = [each for each in report.wgsl["overrides"] if f"@id({each['id']})" in wrong]
    assert verdict(original, wrong, report=report).verdict == "different"


@pytest.mark.parametrize("name", ["precise-dropped.comp", "precise-halves.comp"])
def test_a_result_that_loses_precise_is_different(name):
    lax = compile_glsl((CASES / "exact" / name).read_text().replace("    precise ", "    "))
    original = case(f"exact/{name}").spirv
    for source, expected in ((original, "same"), (lax, "different")):
        data, report = transform(source, emit="wgsl")
        assert verdict(original, data, report=report).verdict == expected


def test_an_integer_texture_that_is_clamped_whatever_its_sampler_says_is_different():
    declarations = "layout(binding = 1) uniform usampler2D ids; layout(location = 0) out uint color;"
    source = shader("frag", declarations, "vec2 at = gl_FragCoord.xy / 4; color = textureLod(ids, $, 0).x;")
    for filling, expected in (("at", "same"), ("min(at, 0.999)", "different")):
        data, report = transform(source(filling), emit="wgsl")
        assert verdict(source("at"), data, report=report).verdict == expected


def test_gradients_may_give_another_level_but_not_another_texture():
    original = case("exact/texture-array-divergent-sample.frag").spirv
    data, report = transform(original, emit="wgsl")
    assert_same(original, data, ["how the driver estimates a level"], report=report)
    planted = data.replace(b"Grad(maps_0,", b"Grad(maps_1,")
    assert verdict(original, planted, report=report).verdict == "different"


def test_a_sample_mask_with_the_bits_of_other_samples_is_different():
    source = shader("frag", COLOR, "color = v + gl_SampleID + $;")
    original = source("gl_SampleMaskIn[0]")
    data, report = transform(original, emit="wgsl")
    assert_same(original, data, report=report)
    data, report = transform(source("(gl_SampleMaskIn[0] | (gl_SampleID > 0 ? 1 : 0))"), emit="wgsl")
    assert verdict(original, data, report=report).reason.endswith("with 4 samples")


def test_a_layout_must_take_all_the_bytes_that_the_host_pushes(tmp_path):
    original, result, report = (tmp_path / each for each in ("k.spv", "small.spv", "report.json"))
    original.write_bytes(case("exact/push-range-shrinks.comp").spirv)
    run = spirvkit("opt", original, "-o", result, "-Os", "--pipeline", "--verify", "--report", report)
    assert run.status == 0, run.err
    report.write_text(re.sub(r'"size": *96', '"size": 68', report.read_text()))
    run = spirvkit("verify", original, result, "--report", report)
    assert run.out.startswith(b"different: main: the host pushes 96 bytes, but the layout ends at 68")


@pytest.mark.parametrize("binding", "123")
@pytest.mark.parametrize("wrapped", ["fract(at)", "clamp(at, 0, 1)", "1 - abs(1 - mod(at, 2))"])
def test_no_address_mode_is_taken_for_granted(binding, wrapped):
    declarations = f"{OUTPUT} layout(binding = {binding}) uniform usampler2D t;"
    noticed(
        kernel(declarations, "vec2 at = vec2(1.3, 0.4); f[0] = textureLod(t, $, 0).x + 50;"), "at", wrapped
    )


def test_no_filter_is_taken_for_granted():
    """Halfway between two texels, a linear filter gives their mean."""
    source = kernel(TEXTURE.replace("$", "1"), "f[0] = $;")
    mean = "(texelFetch(t, ivec2(7, 4), 0).x + texelFetch(t, ivec2(8, 4), 0).x) / 2"
    assert noticed(source, "textureLod(t, vec2(8, 4.5) / vec2(32, 16), 0).x", mean).difference.round == 2


def test_a_texel_buffer_may_have_fewer_channels():
    source = kernel(OUTPUT + "layout(binding = 1) uniform samplerBuffer t;", "f[0] = 50 + $;")
    noticed(source, "float(textureSize(t) > 256)", "0")


def test_a_format_that_is_stated_is_kept():
    original = case("exact/texel-buffer-format-guessed.frag").spirv
    data, report = transform(original, emit="wgsl", storage_formats={(0, 1): "r32float"})
    assert_same(original, data, report=report)


def test_a_draw_may_start_at_any_instance():
    noticed(shader("vert", "", "gl_Position = vec4(gl_InstanceIndex$);"), "", " - gl_BaseInstance")


def test_points_and_lines_are_drawn():
    """Only with them is a primitive's number ever so high."""
    source = shader("frag", COLOR, "color = v + $;")
    assert noticed(source, "gl_PrimitiveID", "gl_PrimitiveID % 32").reason.endswith("drawing lines")
    assert noticed(source, "gl_PrimitiveID", "gl_PrimitiveID % 48").reason.endswith("drawing points")


@pytest.mark.parametrize(("first", "second"), [("gl_SampleID", "0"), ("gl_SampleMaskIn[0]", "1")])
def test_a_target_may_have_several_samples(first, second):
    assert noticed(shader("frag", COLOR, "color = v + $;"), first, second).reason.endswith("with 4 samples")


@pytest.mark.parametrize("count", [1, 4])
def test_a_number_of_samples_that_is_stated_is_kept(count):
    original = shader("frag", COLOR, "color = v * gl_SamplePosition.x * gl_SamplePosition.x;")()
    data, report = transform(original, emit="wgsl", sample_count=count)
    assert_same(original, data, report=report)
    report.webgpu["sampleCount"] = None
    assert verdict(original, data, report=report).verdict == "different"


@pytest.mark.parametrize("builtin", ["gl_ViewIndex", "gl_DrawID"])
def test_the_webgpu_side_gets_the_number_of_the_view_and_the_draw(builtin):
    source = shader("vert", "#extension GL_EXT_multiview : require\n", "gl_Position = vec4($);")
    for filling, expected in ((builtin, "same"), ("0", "different")):
        data, report = transform(source(filling), emit="wgsl")
        assert verdict(source(builtin), data, report=report).verdict == expected


def test_webgpu_is_not_given_a_range_that_ends_within_a_word():
    declarations = "layout(binding = 1) readonly buffer Shorts { uint16_t shorts[]; };"
    original = emulating.compute("data[0] = shorts.length();", declarations)
    data, report = transform(original, emit="wgsl")
    assert_same(original, data, report=report)


@pytest.mark.parametrize(
    ("extension", "body"),
    [
        ("GL_KHR_cooperative_matrix", "coopmat<uint, 3, 8, 8, 2> a = coopmat<uint, 3, 8, 8, 2>(data[0]);"),
        ("GL_EXT_long_vector", "vector<uint, N> a = vector<uint, N>(data[0]); data[1] = uint(a == a / a);"),
    ],
)
def test_a_division_of_other_aggregates_than_vectors_gets_a_verdict(extension, body):
    declarations = "layout(constant_id = 0) const uint N = 5;"
    original = emulating.compute(f"{body} data[2] = (a / a)[0];", declarations, 8, [extension], "vulkan1.3")
    assert verdict(original, transform(original).data).verdict != "different"
