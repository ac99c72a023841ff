"""Sprites of many sizes that a kernel moves, drawn as points by each kind of draw."""

import numpy as np
import pytest

from support.scenes import SIZE, assert_other_picture, assert_same_picture, built, floats, shaders, words
from testkit.scenes.description import Buffer, Call, Compute, DescriptorSet, Image, Pipeline, Render, Scene
from testkit.scenes.drawing import in_dawn, on_vulkan

COUNT = 256
MOVE = """layout(local_size_x = 64) in;
struct Particle { vec2 at, speed; vec3 tint; float size; };
layout(binding = 0) buffer Particles { Particle particles[]; };
layout(binding = 1) buffer Draws { uint draws[]; };
layout(push_constant) uniform Tick { float seconds; };
void main() {
    Particle particle = particles[gl_GlobalInvocationID.x];
    particle.speed += seconds * vec2(-particle.at.y, particle.at.x);
    particle.at += seconds * particle.speed;
    particles[gl_GlobalInvocationID.x] = particle;
    if (gl_GlobalInvocationID.x == 0) { draws[0] += 12; draws[4] += 10; }
}"""
# Some drift out of sight. Vulkan lets a device clip those by their centres or not, so they are held inside.
PLACE = """layout(location = 0) in vec4 motion; layout(location = 1) in vec4 look;
layout(location = 0) out vec3 tint;
void main() {
    vec2 at = motion.xy - 0.4 * gl_InstanceIndex * motion.zw;
    gl_Position = vec4(clamp(at, -0.99, 0.99), 0.5, 1) * (1 + gl_VertexIndex % 3);
    gl_PointSize = look.w / (1 + 0.3 * gl_InstanceIndex);
    tint = look.rgb;
}"""
SPRITE = """layout(location = 0) in vec3 tint; layout(location = 0) out vec4 color;
void main() {
    float cover = 1 - smoothstep(0.3, 0.5, distance(gl_PointCoord, vec2(0.5)));
    color = vec4(mix(tint, vec3(gl_PointCoord, 0), 0.4), 1) * cover * 0.8;
}"""


@pytest.fixture(scope="module")
def scene():
    random = np.random.default_rng(4)
    least, most = [-0.9, -0.9, -0.3, -0.3, 0.2, 0.2, 0.2, 3], [0.9, 0.9, 0.3, 0.3, 1, 1, 1, 36]
    particles = Buffer(floats(random.uniform(least, most, (COUNT, 8))))
    indices = Buffer(words(random.permutation(64)))
    commands = Buffer(words([0, 2, 128, 1], [0, 2, 30, 192, 1]))  # the kernel counts their vertices
    move = Pipeline("move", shaders(comp=MOVE))
    tick = Call(move, "dispatch", (COUNT // 64, 1, 1), [DescriptorSet([particles, commands])], floats(0.1))
    sprites = Pipeline("sprites", shaders(vert=PLACE, frag=SPRITE), (4, 4), "point-list", blends=True)
    draws = {
        "draw": (60, 2, 4, 0),
        "drawIndexed": (50, 2, 7, 64, 1),
        "drawIndirect": (commands, 0, 1, 16),
        "drawIndexedIndirect": (commands, 16, 1, 20),
    }
    calls = [Call(sprites, *each, vertices=particles, indices=indices) for each in draws.items()]
    return Scene([Compute([tick] * 3), Render(calls, Image(SIZE))])


@pytest.fixture(scope="module")
def reference(scene):
    return on_vulkan(scene)


def test_the_picture_is_vulkans(scene, reference, tmp_path):
    assert_same_picture(in_dawn(scene, built(scene, tmp_path, sprites="points = true")), reference)


def test_webgpus_own_points_give_another_picture(scene, reference, tmp_path):
    module = built(scene, tmp_path, sprites='allow = ["point-size", "point-coord"]')
    assert_other_picture(in_dawn(scene, module), reference)
