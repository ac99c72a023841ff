"""Vertex and fragment shaders run with a generated partner."""

import pytest

from support.running import assert_same, verdict
from support.tools import compile_glsl
from support.variants import noticed, shader

COLOR = "layout(location = 0) in vec4 v; layout(location = 0) out vec4 color;"
FRAGMENTS = {
    "colour": (COLOR, "color = vec4(v[$]);", "location 0 (color)"),
    "discard": (COLOR, "if (v[$] > 0.5) discard; color = v;", "location 0 (color)"),
    "discard alone": ("layout(location = 0) in vec4 v;", "if (v[$] > 0.5) discard;", "depth"),
    "depth": (COLOR, "color = v; gl_FragDepth = fract(v[$]);", "depth"),
    "facing": (COLOR, "color = gl_FrontFacing ? v : v + $;", "location 0 (color)"),
    "back facing": (COLOR, "color = gl_FrontFacing ? v + $ : v;", "location 0 (color)"),
    "derivative": (COLOR, "color = $ == 0 ? dFdx(v) : dFdy(v);", "location 0 (color)"),
    "beyond one": (COLOR, "color = vec4(5 + $);", "location 0 (color)"),
    "later integer target": (
        COLOR + "layout(location = 1) flat in ivec2 i; layout(location = 3) out int id;",
        "color = v; id = i[$];",
        "location 3 (id)",
    ),
    "components": (
        COLOR + "layout(location = 1) in vec2 a; layout(location = 1, component = 2) in vec2 b;",
        "color = ($ == 0 ? a : b).xyxy + a.x * b.x;",
        "location 0 (color)",
    ),
    "input attachment": (
        COLOR + "layout(binding = 0, input_attachment_index = 1) uniform subpassInput earlier;",
        "color = vec4(subpassLoad(earlier)[$]);",
        "location 0 (color)",
    ),
    "side effect": (
        "layout(binding = 0) buffer Counter { uint n; } counter;",
        "atomicAdd(counter.n, 1 + $);",
        "set 0 binding 0 (counter)",
    ),
}
POSITION = "layout(location = 0) in vec4 v;"
VERTICES = {
    "position": (POSITION, "gl_Position = vec4(v[$]);", "Position"),
    "point size": (POSITION, "gl_Position = v; gl_PointSize = v[$];", "PointSize"),
    "clip distance": (POSITION, "gl_Position = v; gl_ClipDistance[0] = v[$];", "ClipDistance[0]"),
    "matrix attribute": ("layout(location = 2) in mat4 m;", "gl_Position = m[2 + $];", "Position"),
    "instance": (POSITION, "gl_Position = v * (1 + gl_InstanceIndex * $);", "Position"),
    "base instance": (POSITION, "gl_Position = v * (1 + gl_BaseInstance * $);", "Position"),
    "base vertex": (POSITION, "gl_Position = v * (1 + gl_BaseVertex * $);", "Position"),
    "third corner": (
        "vec2 corners[3] = vec2[](vec2(0), vec2(1), vec2(2, $));",
        "gl_Position = corners[gl_VertexIndex].xyxy;",
        "Position",
    ),
    "block": (
        POSITION + "layout(location = 1) out Varyings { vec2 uv; flat uint id; } o;",
        "o.uv = v.xy; o.id = $;",
        "location 2 (o.id)",
    ),
}


@pytest.mark.parametrize(("declarations", "body", "where"), FRAGMENTS.values(), ids=FRAGMENTS)
def test_fragment_results_are_compared(declarations, body, where):
    assert noticed(shader("frag", declarations, body), "0", "1").difference.where == where


@pytest.mark.parametrize(("declarations", "body", "where"), VERTICES.values(), ids=VERTICES)
def test_vertex_outputs_are_compared(declarations, body, where):
    assert noticed(shader("vert", declarations, body), "0", "1").difference.where == where


@pytest.mark.parametrize("interpolation", ["flat", "noperspective"])
def test_a_change_of_interpolation_is_noticed(interpolation):
    noticed(shader("frag", "$ " + COLOR, "color = v;"), "", interpolation)


@pytest.mark.parametrize("builtin", ["gl_ViewIndex", "gl_DrawID"])
def test_built_ins_that_one_draw_leaves_at_zero_are_varied(builtin):
    source = shader("vert", "#extension GL_EXT_multiview : require\n" + POSITION, "gl_Position = v + $;")
    assert_same(source(builtin), source(builtin))
    assert "and the like at 1" in noticed(source, builtin, "0").reason


def test_the_second_source_of_a_blend_is_compared():
    source = shader(
        "frag", COLOR + "layout(location = 0, index = 1) out vec4 second;", "color = v; second = v * $;"
    )
    assert noticed(source, "1", "2").difference.where == "location 1 (second)"
    moved = shader("frag", COLOR + "layout(location = $) out vec4 second;", "color = second = v;")
    assert "second source" in noticed(moved, "0, index = 1", "1").reason


def test_a_lost_output_is_noticed():
    source = shader("vert", POSITION + "layout(location = 0) out float o;", "gl_Position = v; $")
    assert "before, not written after" in noticed(source, "o = v.x;", "").reason


def test_an_output_that_was_never_written_may_hold_anything():
    source = shader("vert", POSITION + "layout(location = 0) out float o;", "gl_Position = v; $")
    assert_same(source(""), source("o = v.x;"))


def test_other_stages_are_not_comparable():
    module = compile_glsl(
        "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}", "rgen", "vulkan1.2"
    )
    assert str(verdict(module, module)) == "not comparable: main: ray-generation shaders are not supported"
