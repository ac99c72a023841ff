"""Boxes on a floor that is wider than their shadow map, which is both compared and read through a filter."""

from itertools import product

import numpy as np
import pytest

from support.scenes import SIZE, assert_other_picture, assert_same_picture, built, floats, shaders
from testkit.host import ThrownError
from testkit.scenes.description import (
    Buffer,
    Call,
    DescriptorSet,
    Image,
    Pipeline,
    Render,
    Sampled,
    Sampler,
    Scene,
)
from testkit.scenes.drawing import in_dawn, on_vulkan

# The centre and half the size of each. The last two reach over the edge of the map.
BOXES = [
    ((0, -0.1, 0), (6, 0.1, 6)),
    ((0, 0.9, 0), (0.4, 0.9, 0.4)),
    ((1.3, 1.1, 1), (0.6, 0.1, 0.3)),
    ((-1.9, 0.5, 0.9), (0.6, 0.5, 0.4)),
    ((1.6, 0.6, -1.7), (0.9, 0.6, 0.3)),
]
PLACED = """layout(binding = 0) uniform Views { mat4 eye, sun; };
layout(push_constant) uniform Box { vec4 center, reach; };
layout(location = 0) in vec3 corner; layout(location = 1) in vec3 normal;
vec4 placed() { return vec4(center.xyz + corner * reach.xyz, 1); }
"""
CAST = "void main() { gl_Position = sun * placed(); }"
SEEN = """layout(location = 0) out vec3 inMap; layout(location = 1) out vec3 paint;
void main() {
    gl_Position = eye * placed();
    inMap = (sun * (placed() + vec4(normal * 0.15, 0))).xyz * vec3(0.5, 0.5, 1) + vec3(0.5, 0.5, 0);
    paint = (0.7 + 0.25 * sin(placed().xyz * 0.8 + 1)) * (0.75 + dot(normal, vec3(0.1, 0.25, -0.1)));
}"""
LIT = """layout(set = 1, binding = 0) uniform sampler2DShadow shadow;
layout(set = 1, binding = 1) uniform sampler2D depths;
layout(location = 0) in vec3 inMap; layout(location = 1) in vec3 paint; layout(location = 0) out vec4 color;
void main() {
    float light = 0.5 * texture(shadow, inMap) + 0.25 * textureOffset(shadow, inMap, ivec2(1, 0))
        + 0.25 * textureOffset(shadow, inMap, ivec2(0, -1));
    float behind = max(inMap.z - texture(depths, inMap.xy).x, 0);
    color = vec4(paint * (0.35 + 0.65 * light) + vec3(0, 0, 3 * behind), 1);
}"""
AS_DEPTH = 'textures = { "1:1" = "depth" }\n'
STAND_INS = {"lit": AS_DEPTH + 'samplers = { "1:0" = "border-white,linear", "1:1" = "border-white,linear" }'}


def cube():
    """Positions and normals. Each triangle is counter-clockwise from outside."""
    vertices = []
    for axis, side in product(range(3), (1, -1)):
        normal, across, up = np.roll(np.eye(3), -axis, axis=0) * [[side], [side], [1]]
        corners = [(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)]
        vertices += [(normal + x * across + y * up, normal) for x, y in corners]
    return Buffer(floats(vertices))


def looking_from(position):
    """At the origin, with y down and z ahead, as Vulkan's clip space has them."""
    ahead = -np.array(position) / np.linalg.norm(position)
    right = np.cross(ahead, (0, 1, 0))
    right /= np.linalg.norm(right)
    turn = np.array([right, np.cross(ahead, right), ahead])
    return np.vstack([np.column_stack([turn, -turn @ position]), (0, 0, 0, 1)])


def views():
    perspective = np.array([[1.8, 0, 0, 0], [0, 2.4, 0, 0], [0, 0, 1.05, -1.05], [0, 0, 1, 0]])
    eye = perspective @ looking_from((2, 6, 6))
    sun = np.diag([0.5, 0.5, 0.05, 1]) @ looking_from((3, 7, -5))
    return Buffer(floats(eye.T, sun.T), is_uniform=True)


def yard(border="opaque-white", depth_filter="linear"):
    vertices, shadow_map = cube(), Image((48, 48), "depth32float")

    def boxes(pipeline, *sets):
        return [
            Call(pipeline, "draw", (36, 1, 0, 0), list(sets), floats(center, 0, reach, 0), vertices)
            for center, reach in BOXES
        ]

    cast = Pipeline("cast", shaders(vert=PLACED + CAST), (3, 3), cull="back")
    lit = Pipeline("lit", shaders(vert=PLACED + SEEN, frag=LIT), (3, 3), cull="back")
    samplers = Sampler(border=border, compare="less"), Sampler(depth_filter, border=border)
    frame, maps = DescriptorSet([views()]), DescriptorSet([Sampled(shadow_map, each) for each in samplers])
    return Scene(
        [
            Render(boxes(cast, frame), depth=shadow_map),
            Render(boxes(lit, frame, maps), Image(SIZE), Image(SIZE, "depth32float")),
        ]
    )


@pytest.fixture(scope="module")
def reference():
    return on_vulkan(yard())


@pytest.fixture(scope="module")
def plain_module(tmp_path_factory):
    return built(yard(), tmp_path_factory.mktemp("plain"), lit=AS_DEPTH + 'allow = ["unfilterable"]')


def test_the_picture_is_vulkans(reference, tmp_path):
    assert_same_picture(in_dawn(yard(), built(yard(), tmp_path, **STAND_INS)), reference)


def test_clamping_to_the_edge_casts_false_shadows(reference, plain_module):
    assert_other_picture(in_dawn(yard(border=None, depth_filter="nearest"), plain_module), reference)


def test_the_filter_of_the_depths_shows_in_the_picture(reference):
    assert_other_picture(on_vulkan(yard(depth_filter="nearest")), reference)


def test_without_the_flag_a_border_is_refused(plain_module):
    with pytest.raises(ThrownError, match=r"shadow \(1:0\) of lit .*--sampler 1:0=border-white"):
        in_dawn(yard(), plain_module)
