"""Panes that cut through each other: one pipeline lists each pixel's fragments, and another sorts them."""

import numpy as np
import pytest

from support.hosting import FULL_SCREEN
from support.scenes import SIZE, assert_same_picture, built, floats, shaders, words
from testkit.scenes.description import Buffer, Call, DescriptorSet, Image, Pipeline, Render, Scene
from testkit.scenes.drawing import in_chromium, in_dawn, on_vulkan

PANES = 12
END = 0xFFFFFFFF
ONE_LAYOUT = dict.fromkeys(["gather", "resolve"], 'layout = "lists"')
NODE = "struct Node { uint color; float depth; uint next; };\n"
PANE = """layout(location = 0) in vec3 position; layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;
void main() { gl_Position = vec4(position, 1); color = tint; }"""
GATHER = """layout(binding = 0, r32ui) uniform coherent uimage2D heads;
layout(binding = 1) buffer Lists { uint count; Node nodes[]; };
layout(location = 0) in vec4 color;
void main() {
    uint node = atomicAdd(count, 1);
    if (node >= nodes.length()) return;
    uint next = imageAtomicExchange(heads, ivec2(gl_FragCoord.xy), node);
    nodes[node] = Node(packUnorm4x8(color), gl_FragCoord.z, next);
}"""
RESOLVE = f"""layout(binding = 0, r32ui) uniform readonly uimage2D heads;
layout(binding = 1) readonly buffer Lists {{ uint count; Node nodes[]; }};
layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
void main() {{
    Node sorted[{PANES}];
    int found = 0;
    uint node = imageLoad(heads, ivec2(gl_FragCoord.xy)).x;
    for (; node != {END}u && found < {PANES}; node = nodes[node].next) {{
        int at = found++;
        for (; at > 0 && sorted[at - 1].depth < nodes[node].depth; at--) sorted[at] = sorted[at - 1];
        sorted[at] = nodes[node];
    }}
    color = vec4(vec3(0.1 + 0.2 * uv.y), 1);
    for (int n = 0; n < found; n++) {{
        vec4 layer = unpackUnorm4x8(sorted[n].color);
        color.rgb = mix(color.rgb, layer.rgb, layer.a);
    }}
}}"""


def panes():
    """Triangles with corners on whole pixels, so that edges fall the same way in every rasterizer."""
    random, half = np.random.default_rng(2), np.array(SIZE) / 2
    angles = random.uniform(0, 6, (PANES, 1)) + np.arange(3) * 2.1
    corners = random.uniform(-0.55, 0.55, (PANES, 1, 2)) + 0.65 * np.dstack([np.cos(angles), np.sin(angles)])
    depths = random.uniform(0.1, 0.9, (PANES, 3, 1))
    tints = random.uniform([0, 0, 0, 0.4], [0.8, 0.8, 0.8, 0.6], (PANES, 1, 4))
    shades = tints + random.uniform(0, 0.2, (PANES, 3, 1))
    return Buffer(floats(np.dstack([np.round(corners.clip(-1, 1) * half) / half, depths, shades])))


@pytest.fixture(scope="module")
def scene():
    pixels = SIZE[0] * SIZE[1]
    heads = Image(SIZE, "r32uint", words([END] * pixels), is_storage=True)
    sets = [DescriptorSet([heads, Buffer(bytes(4 + 12 * 4 * pixels))])]
    gather = Pipeline("gather", shaders(vert=PANE, frag=NODE + GATHER), attributes=(3, 4))
    resolve = Pipeline("resolve", shaders(vert=FULL_SCREEN, frag=NODE + RESOLVE))
    picture = Image(SIZE)
    return Scene(
        [
            Render([Call(gather, "draw", (3 * PANES, 1, 0, 0), sets, vertices=panes())], picture),
            Render([Call(resolve, "draw", (3, 1, 0, 0), sets)], picture),
        ]
    )


@pytest.fixture(scope="module")
def reference(scene):
    return on_vulkan(scene)


@pytest.mark.parametrize("on_web", [in_dawn, pytest.param(in_chromium, marks=pytest.mark.browser)])
def test_the_picture_is_vulkans(scene, reference, tmp_path, on_web):
    assert_same_picture(on_web(scene, built(scene, tmp_path, **ONE_LAYOUT)), reference)


def test_without_one_layout_the_library_keeps_both_forms_of_the_image_in_step(scene, reference, tmp_path):
    assert_same_picture(in_dawn(scene, built(scene, tmp_path)), reference)
