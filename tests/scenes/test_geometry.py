"""Geometry shaders: what each topology gives them, and what becomes of the strips that they emit."""

import struct

import numpy as np
import pytest

from support.scenes import SIZE, assert_same_picture, built, floats, shaders, words
from testkit.scenes.description import Buffer, Call, Image, Pipeline, Render, Scene
from testkit.scenes.drawing import in_dawn, on_vulkan

RESTART = 0xFFFFFFFF
TOPOLOGIES = {
    "points": ["point-list"],
    "lines": ["line-list", "line-strip"],
    "triangles": ["triangle-list", "triangle-strip", "triangle-fan"],
    "lines_adjacency": ["line-list-with-adjacency", "line-strip-with-adjacency"],
    "triangles_adjacency": ["triangle-list-with-adjacency", "triangle-strip-with-adjacency"],
}
PAINT = (
    "layout(location = 0) in vec4 color; layout(location = 0) out vec4 seen; void main() { seen = color; }"
)

NUMBERED = """
layout(location = 0) in float shade;
layout(location = 0) out vec4 color;
layout(location = 1) out int instance;
void main() {
    int bases = gl_BaseVertex + 7 * gl_BaseInstance + 31 * gl_DrawID;
    color = vec4(gl_VertexIndex % 256, shade, bases, 255) / 255;
    instance = gl_InstanceIndex - gl_BaseInstance + 2 * gl_DrawID;
}"""
# A pixel for each vertex of each primitive, in a row for each instance.
TABLE = """
layout(%s) in;
layout(points, max_vertices = 6) out;
layout(push_constant) uniform Place { int row; };
layout(location = 0) in vec4 colors[];
layout(location = 1) in int instance[];
layout(location = 0) out vec4 color;
void main() {
    for (int i = 0; i < colors.length(); i++) {
        int at = gl_PrimitiveIDIn * colors.length() + i;
        vec2 pixel = vec2(at %% 1024, row + instance[i] * 2 + at / 1024) + 0.5;
        gl_Position = vec4(pixel / vec2(512, 160) - 1, 0, 1);
        gl_PointSize = 1;
        color = colors[i];
        EmitVertex();
    }
}"""


def test_each_topology_gives_the_same_vertices_in_every_kind_of_draw(tmp_path):
    random = np.random.default_rng(1)
    vertices = Buffer(floats(random.integers(0, 256, 400)))
    whole = random.integers(0, 300, 330)
    restarted = whole.copy()
    restarted[[3, 4, 6, 9, 13, 18, 24, 31, 39, 48, 58, 250, 329]] = RESTART
    plain, indexed = Buffer(words([0, 100, 2, 7, 1, 41, 1, 0, 0])), Buffer(words([290, 2, 20, 9, 3]))
    calls = []
    for kind, topologies in TOPOLOGIES.items():
        stages = shaders(vert=NUMBERED, geom=TABLE % kind, frag=PAINT)
        for topology in topologies:
            pipeline = Pipeline(kind, stages, (1,), topology)
            indices = Buffer(words(whole if "list" in topology else restarted))
            for command, *arguments in [
                ("draw", 301, 2, 5, 3),
                ("drawIndexed", 328, 3, 2, 11, 1),
                ("drawIndirect", plain, 4, 2, 16),
                ("drawIndexedIndirect", indexed, 0, 1, 20),
            ]:
                row = struct.pack("i", 8 * len(calls))
                calls.append(Call(pipeline, command, tuple(arguments), [], row, vertices, indices))
    scene = Scene([Render(calls, Image((1024, 320)))])
    reference = on_vulkan(scene)
    assert reference.reshape(len(calls), -1, 4)[..., :3].any(axis=2).sum(axis=1).min() > 200
    assert np.array_equal(in_dawn(scene, built(scene, tmp_path)), reference)


PLACED = """
layout(location = 0) in vec2 centre;
layout(location = 1) in mat2 shape;
layout(location = 0) out Blade { mat2 shape; vec3 tints[2]; } blade;
layout(location = 4, component = 1) out float bend;
layout(location = 4, component = 2) out float segments;
void main() {
    gl_Position = vec4(centre, 0.5, 1);
    blade.shape = shape;
    blade.tints = vec3[](vec3(abs(centre), 0.2), vec3(0.9, abs(centre.yx)));
    bend = centre.x;
    segments = gl_VertexIndex % 7;
}"""
# Strips of several lengths, some too short for a triangle. They blend, so their order shows.
GRASS = """
layout(points, invocations = 3) in;
layout(triangle_strip, max_vertices = 12) out;
layout(location = 0) in Blade { mat2 shape; vec3 tints[2]; } blade[];
layout(location = 4, component = 1) in float bend[];
layout(location = 4, component = 2) in float segments[];
layout(location = 0) out vec3 tint;
layout(location = 1) flat out float first;
void emit(vec2 at, int number) {
    gl_Position = gl_in[0].gl_Position + vec4(blade[0].shape * at, 0, 0);
    tint = mix(blade[0].tints[gl_InvocationID & 1], vec3(at, 1), 0.3);
    first = number / 8.0;
    gl_PrimitiveID = gl_PrimitiveIDIn + gl_InvocationID;
    TARGET
    EmitVertex();
}
void main() {
    for (int i = 0; i < segments[0]; i++) emit(vec2(i & 1, i * 0.5) + gl_InvocationID * bend[0], i);
    EndPrimitive();
    if (gl_InvocationID == 1) return;
    for (int i = 0; i < 5; i++) emit(-vec2(i & 1, i * 0.4), i);
}"""
BLENDED = """
layout(location = 0) in vec3 tint;
layout(location = 1) flat in float first;
layout(location = 0) out vec4 seen;
void main() {
    float side = gl_FrontFacing ? 1 : gl_Layer * 0.3 + gl_ViewportIndex * 0.1;
    vec3 marks = vec3(first, gl_PrimitiveID % 5 / 5.0, side);
    seen = vec4(mix(tint, marks, 0.4), 1) * 0.7;
}"""
SCREEN = """
layout(location = 0) in vec2 corner;
layout(location = 0) out vec4 color;
void main() { gl_Position = vec4(corner, 0, 1); color = vec4(abs(corner), 0.5, 1); }"""


@pytest.mark.parametrize("has_targets", [False, True])
def test_strips_keep_their_order_their_facing_and_their_targets(tmp_path, has_targets):
    random = np.random.default_rng(2)
    blades = Buffer(floats(np.hstack([random.uniform(-1, 1, (300, 2)), random.uniform(-0.2, 0.2, (300, 4))])))
    target = "gl_Layer = gl_InvocationID & 1; gl_ViewportIndex = gl_PrimitiveIDIn & 1;" * has_targets
    fragment = BLENDED if has_targets else BLENDED.replace("gl_Layer * 0.3 + gl_ViewportIndex * 0.1", "0")
    stages = shaders(vert=PLACED, geom=GRASS.replace("TARGET", target), frag=fragment)
    grass = Pipeline("grass", stages, (2, 2, 2), "point-list", blends=True, viewports=1 + has_targets)
    calls = [Call(grass, "draw", (150, 1, first, 0), vertices=blades) for first in (0, 150)]
    if not has_targets:  # an ordinary draw between them finds its own indices again
        screen = Pipeline("screen", shaders(vert=SCREEN, frag=PAINT), (2,))
        corners, indices = Buffer(floats([-1, -1, 0.5, -1, -1, 0.5])), Buffer(words([2, 1, 0]))
        calls[0] = Call(grass, "draw", (150, 1, 0, 0), vertices=blades, indices=indices)
        calls.insert(1, Call(screen, "drawIndexed", (3, 1, 0, 0, 0), vertices=corners))
    scene = Scene([Render(calls, Image(SIZE, layers=2 if has_targets else None))])
    assert_same_picture(in_dawn(scene, built(scene, tmp_path)), on_vulkan(scene))
