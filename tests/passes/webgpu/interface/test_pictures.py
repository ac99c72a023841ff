"""Draws in Dawn give the picture that they give on Vulkan, or the shader is refused."""

import struct

import pytest

from support import dawn
from support.exact import exact_case, refused_for
from support.tools import transform
from support.webgpu import BUFFER, glsl
from support.wgsl import to_wgsl

# Without it, Dawn's helpers really go on after a discard, as they do on other platforms.
NO_DEMOTION = "disable-dawn-features=vulkan_use_demote_to_helper_invocation_extension"
ONES = "@fragment fn main() -> @location(0) vec4u { return vec4u(1); }"
FLAT = """@fragment fn main(@location(0) @interpolate(flat) value: u32) -> @location(0) vec4u {
  return vec4u(value);
}"""


def words(*values):
    return struct.pack(f"{len(values)}I", *values).ljust(64, b"\0")


@pytest.mark.parametrize(
    ("flip_y", "rows"), [(None, [1, 1, 0, 0]), (True, [1, 1, 0, 0]), (False, [0, 0, 1, 1])]
)
def test_the_picture_is_upright_unless_the_host_flips_it(flip_y, rows):
    data, report = transform(exact_case("upside-down.vert").spirv, emit="wgsl", flip_y=flip_y)
    assert [row[0] for row in dawn.draw(data.decode(), ONES, format="r32uint").pixels] == rows
    assert report.webgpu["flipY"] == (flip_y is not False)


def test_draw_parameters_come_from_the_host():
    data, report = transform(exact_case("draw-parameters.vert").spirv, emit="wgsl")
    (binding,) = report.bindings
    assert binding["source"]["kind"] == "draw-parameters"
    contents = {(binding["group"], binding["binding"]): words(0, 5, 0)}
    drawn = dawn.draw(data.decode(), FLAT, contents, format="r32uint", instances=3, first_instance=5)
    assert drawn.pixels[0][0] == 2


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("point-size.vert", "point-size"),
        ("point-coord.frag", "point-coord"),
        ("sample-position.frag", "sample-position"),
        ("early-tests-dropped.frag", "execution-mode-dropped"),
        ("float-controls-dropped.comp", "execution-mode-dropped"),
    ],
)
def test_what_webgpu_cannot_do_is_refused_unless_allowed(name, code):
    spirv = exact_case(name).spirv
    assert refused_for(spirv) == [code]
    report = transform(spirv, emit="wgsl", allow=[code]).report
    assert [each.code for each in report.diagnostics] == report.allowed == [code]


def per_sample(expression, **options):
    """What each of four samples of the first pixel gets."""
    spirv = glsl("frag", f"layout(location = 0) out uint o; void main() {{ o = uint({expression}); }}")
    text = to_wgsl(spirv, **options)
    return dawn.draw(dawn.FULL_SCREEN, text, format="r16uint", samples=options.get("sample_count", 4)).pixels[
        0
    ][0]


def test_a_sample_lies_where_its_number_and_their_count_say():
    assert per_sample("gl_SamplePosition.x * 1000", sample_count=1) == 500
    assert per_sample("gl_SamplePosition.x * 1000", sample_count=4) == [375, 875, 125, 625]
    assert per_sample("gl_FragCoord.y * 1000 + gl_SampleID", sample_count=4) == [125, 376, 627, 878]


def test_only_the_fraction_of_the_position_needs_the_count():
    assert per_sample("int(gl_FragCoord.y) + gl_SampleID") == [0, 1, 2, 3]
    spirv = glsl(
        "frag", "layout(location = 0) out float o; void main() { o = gl_FragCoord.x + gl_SampleID; }"
    )
    assert refused_for(spirv) == ["sample-position"]


def test_a_sample_has_only_its_own_bit_of_the_mask():
    assert per_sample("gl_SampleMaskIn[0] + 16 * gl_SampleID") == [1, 18, 36, 56]
    assert per_sample("gl_SampleMaskIn[0]") == [15] * 4


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize(
    ("name", "data", "color"),
    [
        ("discard-in-callee-then-loop.frag", words(1, 3), 13),
        ("discard-then-compare-exchange.frag", words(7), 7),
    ],
)
def test_a_discarded_invocation_enters_no_loop(name, data, color, level):
    text = to_wgsl(exact_case(name).spirv, level)
    drawn = dawn.draw(dawn.FULL_SCREEN, text, {(0, 0): data}, format="r32uint", toggles=NO_DEMOTION)
    assert drawn.pixels[0] == [color, 0, color, 0]
    assert "return" in text.partition("@fragment")[2].partition("discard;")[2].split("}")[0]


def test_an_invocation_that_a_loops_step_discards_leaves_the_loop():
    source = f"""{BUFFER} layout(location = 0) out uint o;
        uint stride() {{ uint step = data[0] - (uint(gl_FragCoord.x) & 1u);
            if (step == 0u) discard; return step; }}
        void main() {{ o = 0u;
            for (uint t = 0u; t < data[1]; t += stride()) atomicAdd(data[2], 1u), o++; }}"""
    text = to_wgsl(glsl("frag", source), "O0")
    drawn = dawn.draw(dawn.FULL_SCREEN, text, {(0, 0): words(1, 3)}, format="r32uint", toggles=NO_DEMOTION)
    assert drawn.pixels[0] == [3, 0, 3, 0] and "if discarded" in text


def test_a_discarded_invocation_joins_no_subgroup_operation():
    source = """layout(location = 0) out uint o;
        void main() { if ((uint(gl_FragCoord.x) & 1u) == 1u) discard;
            o = subgroupMax(uint(gl_FragCoord.x) & 1u) + 1u; }"""
    features = ["subgroups"]
    spirv = glsl("frag", source, extensions=["GL_KHR_shader_subgroup_arithmetic"])
    text = transform(spirv, emit="wgsl", features=features).data.decode()
    drawn = dawn.draw(dawn.FULL_SCREEN, text, format="r32uint", toggles=NO_DEMOTION, features=features)
    assert drawn.pixels[0] == [1, 0, 1, 0]
