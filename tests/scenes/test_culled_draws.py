"""A kernel culls a field of polygons, and writes an indirect draw for each kind that is left."""

import numpy as np
import pytest

from support.scenes import SIZE, assert_same_picture, built, floats, shaders, words
from testkit.host import ThrownError
from testkit.scenes.description import Buffer, Call, Compute, DescriptorSet, Image, Pipeline, Render, Scene
from testkit.scenes.drawing import in_chromium, in_dawn, on_vulkan

CORNERS = (3, 4, 5, 6, 8)
EACH_KIND = 64
DECLARATIONS = """struct Polygon { vec2 center; float radius, turn; };
struct Draw { uint indices, instances, firstIndex; int baseVertex; uint firstInstance; };
layout(binding = 0) readonly buffer Field { Polygon polygons[]; };
"""
CULL = f"""layout(local_size_x = {EACH_KIND}) in;
layout(binding = 1) writeonly buffer Kept {{ uint kept[]; }};
layout(binding = 2) buffer Draws {{ Draw draws[]; }};
layout(push_constant) uniform Ring {{ float inner, outer; }};
void main() {{
    uint kind = gl_WorkGroupID.x, first = kind * gl_WorkGroupSize.x;
    if (gl_LocalInvocationIndex == 0) draws[kind].firstInstance = first;
    float away = length(polygons[gl_GlobalInvocationID.x].center);
    if (away > inner && away < outer)
        kept[first + atomicAdd(draws[kind].instances, 1)] = gl_GlobalInvocationID.x;
}}"""
# Depth is by the polygon's number, so the order in which they were kept does not show.
PLACE = """layout(binding = 1) readonly buffer Kept { uint kept[]; };
layout(location = 0) in vec2 corner; layout(location = 0) out vec3 shade;
void main() {
    uint number = kept[gl_InstanceIndex];
    Polygon polygon = polygons[number];
    float c = cos(polygon.turn), s = sin(polygon.turn);
    vec2 at = polygon.center + mat2(c, s, -s, c) * corner * polygon.radius * vec2(0.75, 1);
    // On a grid that every rasterizer can hold, so that edges fall the same way in all.
    gl_Position = vec4(round(at * vec2(256, 192)) / vec2(256, 192), (number * 37 % 320) / 321.0, 1);
    shade = vec3(0.2 + gl_DrawID * 0.2, 1 - gl_BaseInstance / 320.0, (gl_BaseVertex * 7 % 10) / 9.0);
    shade *= gl_VertexIndex == gl_BaseVertex ? 1.0 : 0.4;
}"""
SHADE = (
    "layout(location = 0) in vec3 shade; layout(location = 0) out vec4 o; void main() { o = vec4(shade, 1); }"
)


def fans():
    """The vertices and indices of all kinds of polygon, and a draw of no instances for each."""
    vertices, indices, draws = [], [], []
    for corners in CORNERS:
        draws.append([3 * corners, 0, len(indices), len(vertices), 0])
        angles = np.arange(corners) * 2 * np.pi / corners
        vertices += [(0, 0), *zip(np.cos(angles), np.sin(angles), strict=True)]
        indices += [index for n in range(corners) for index in (0, 1 + n, 1 + (n + 1) % corners)]
    return Buffer(floats(vertices)), Buffer(words(indices)), Buffer(words(draws))


@pytest.fixture(scope="module")
def scene():
    count = len(CORNERS) * EACH_KIND
    field = np.random.default_rng(1).uniform([-1.1, -1.1, 0.08, 0], [1.1, 1.1, 0.17, 6], (count, 4))
    vertices, indices, draws = fans()
    sets = [DescriptorSet([Buffer(floats(field)), Buffer(bytes(4 * count)), draws])]
    cull = Pipeline("cull", shaders(comp=DECLARATIONS + CULL))
    polygons = Pipeline("polygons", shaders(vert=DECLARATIONS + PLACE, frag=SHADE), attributes=(2,))
    arguments = (draws, 0, len(CORNERS), 20)
    draw = Call(polygons, "drawIndexedIndirect", arguments, sets, vertices=vertices, indices=indices)
    return Scene(
        [
            Compute([Call(cull, "dispatch", (len(CORNERS), 1, 1), sets, floats(0.35, 1.05))]),
            Render([draw], Image(SIZE), Image(SIZE, "depth32float")),
        ]
    )


@pytest.fixture(scope="module")
def module(scene, tmp_path_factory):
    return built(scene, tmp_path_factory.mktemp("culled"))


@pytest.mark.parametrize("on_web", [in_dawn, pytest.param(in_chromium, marks=pytest.mark.browser)])
def test_the_picture_is_vulkans(scene, module, on_web):
    assert_same_picture(on_web(scene, module), on_vulkan(scene))


def test_a_device_on_which_the_draws_would_vanish_is_refused(scene, module):
    on_plain_device = "await createProgram(await (await gpu.requestAdapter()).requestDevice())"
    with pytest.raises(ThrownError, match="indirect-first-instance"):
        in_dawn(scene, module, on_plain_device)
