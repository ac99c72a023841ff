"""The original draws points on Vulkan, and what it was lowered to draws quads as its report says."""

import pytest

import spirvkit
from support.running import assert_same, verdict
from support.variants import shader
from support.webgpu import glsl

SIZED = shader(
    "vert",
    """layout(location = 0) in vec4 place; layout(location = 3) in ivec2 extra;
    layout(location = 0) out vec2 shade; layout(push_constant) uniform Push { float scale; };""",
    """gl_Position = vec4(sin(place.xyz) * 2.5, 2); gl_PointSize = 9 + 4 * cos(scale) $ (extra.y & 3);
    shade = vec2(gl_VertexIndex + gl_BaseVertex, gl_InstanceIndex + extra.x);""",
)
ROUND = shader(
    "frag",
    "layout(location = 0) in vec2 shade; layout(location = 0) out vec4 color;",
    "color = vec4(gl_PointCoord.x, 2 $ gl_PointCoord.y, shade) + float(gl_FrontFacing);",
)


@pytest.mark.parametrize("form", [{"emit": "wgsl"}, {"target_env": "webgpu", "flip_y": False}], ids=str)
def test_both_stages_are_the_same_and_another_size_or_coordinate_is_not(form):
    results = spirvkit.optimize_pipeline([SIZED("+"), ROUND("+")], spirvkit.Options(points=True, **form))
    for source, (data, report) in zip((SIZED, ROUND), results, strict=True):
        assert_same(source("+"), data, report=report)
        assert verdict(source("-"), data, report=report).verdict == "different"


def test_a_wrong_plan_is_a_difference():
    data, report = spirvkit.optimize(SIZED("+"), spirvkit.Options(points=True, emit="wgsl"))
    report.webgpu["points"]["attributes"]["main"].reverse()
    assert verdict(SIZED("+"), data, report=report).verdict == "different"


def test_a_buffer_for_printf_is_supplied():
    source = 'layout(binding = 0) buffer B { uint n; }; void main() { debugPrintfEXT("%u", n); n += 3; }'
    spirv = glsl("comp", source, extensions=["GL_EXT_debug_printf"])
    report = spirvkit.optimize(spirv, spirvkit.Options(emit="wgsl", for_host=True, verify=True)).report
    assert report.printf and report.verification["verdict"] == "same"
