"""The tessellator against lavapipe's, and the shaders around it."""

import os
from collections import Counter
from itertools import product

import numpy as np

from support.scenes import SIZE, assert_same_picture, built, floats, shaders, words
from testkit.scenes.description import Buffer, Call, DescriptorSet, Image, Pipeline, Render, Scene
from testkit.scenes.drawing import in_dawn, on_vulkan

ONE = 1 << 16
SIDES = {"triangles": 3, "quads": 4, "isolines": 2}
SPACINGS = ["equal_spacing", "fractional_even_spacing", "fractional_odd_spacing"]
RECORD = 8  # words: the patch, a spare, and u and v of three corners

LEVELS = """
layout(location = 0) in vec4 outer; layout(location = 1) in vec2 inner;
layout(location = 0) out float levels[6];
void main() { levels = float[](outer.x, outer.y, outer.z, outer.w, inner.x, inner.y); }"""
SET_LEVELS = """
layout(vertices = 1) out;
layout(location = 0) in float levels[][6];
void main() {
    for (int i = 0; i < 4; i++) gl_TessLevelOuter[i] = levels[0][i];
    for (int i = 0; i < 2; i++) gl_TessLevelInner[i] = levels[0][4 + i];
}"""
COORDINATES = """
layout(%s) in;
layout(location = 0) out vec3 coordinate;
layout(location = 1) out int own;
void main() { coordinate = gl_TessCoord; own = gl_PrimitiveID; }"""
RECORDING = """
layout(%s) in;
layout(points, max_vertices = 1) out;
layout(binding = 0) buffer Log { uint count; uint spare[7]; uint log[]; };
layout(push_constant) uniform Push { int first; };
layout(location = 0) in vec3 coordinate[];
layout(location = 1) in int own[];
void main() {
    uint at = atomicAdd(count, 1) * 8;
    log[at] = first + own[0];
    for (int i = 0; i < coordinate.length(); i++) {
        log[at + 1] += uint(coordinate[i].z * 65536);
        log[at + 2 + i * 2] = uint(coordinate[i].x * 65536);
        log[at + 3 + i * 2] = uint(coordinate[i].y * 65536);
    }
}"""
SHOWING = {
    "vert": "void main() { gl_Position = vec4(gl_VertexIndex / ivec2(1, 2) % 2 * 4 - 1, 0, 1); }",
    "frag": """layout(binding = 0) readonly buffer Log { uint log[]; };
        layout(location = 0) out vec4 seen;
        void main() { seen = unpackUnorm4x8(log[int(gl_FragCoord.y) * 1024 + int(gl_FragCoord.x)]); }""",
}


def random_levels(random, count):
    """Mostly small, often whole or nearly so, and some beyond either end of the range."""
    levels = random.uniform(0.5, random.choice([2, 5, 9, 20], (count, 1)), (count, 6))
    kind = random.integers(0, 4, levels.shape)
    levels = np.where(kind == 0, np.ceil(levels), np.where(kind == 1, np.ceil(levels) + 0.001, levels))
    levels[0], levels[1], levels[2, :4] = 1, random.uniform(20, 66, 6), random.uniform(20, 70, 4)
    levels[3, 1], levels[4, 0], levels[5, 1], levels[6, 4:], levels[7, 3] = 0, np.nan, -1, -2, 0
    levels[8, :2], levels[9, 4] = np.inf, np.nan
    levels[-1, :4] = np.roll(levels[-2, :4], 1)  # a neighbour that meets each edge with another of its own
    return levels


def recording_scene(modes, levels):
    """Its picture is a list of the primitives of each patch, in each of the `modes`."""
    log, calls = DescriptorSet([Buffer(bytes(4 * 1024 * 1024))]), []
    for number, mode in enumerate(modes):
        given = "points" if "point_mode" in mode else "lines" if "isolines" in mode else "triangles"
        stages = shaders(vert=LEVELS, tesc=SET_LEVELS, tese=COORDINATES % mode, geom=RECORDING % given)
        pipeline = Pipeline(f"mode{number}", stages, (4, 2), "patch-list", patch_size=1)
        first = words([number * len(levels)])
        calls.append(Call(pipeline, "draw", (len(levels), 1, 0, 0), [log], first, Buffer(floats(levels))))
    show = Call(Pipeline("show", shaders(**SHOWING)), "draw", (3, 1, 0, 0), [log])
    return Scene([Render(calls, depth=Image((64, 1), "depth32float")), Render([show], Image((1024, 1024)))])


def primitives_in(picture):
    """By the number of the patch. Vulkan fixes neither their order nor which corner comes first."""
    (count, *_), *records = picture.view(np.uint32).reshape(-1, RECORD).tolist()
    assert count < len(records)
    found = {}
    for patch, w, *numbers in records[:count]:
        corners = list(zip(numbers[::2], numbers[1::2], strict=True))
        found.setdefault(patch, Counter())[w, *min(corners[n:] + corners[:n] for n in range(3))] += 1
    return found


def rim_of(primitives, sides):
    """For each side, where the segments along it start and end. All other edges must be shared."""
    edges = Counter((each[n], each[(n + 1) % 3]) for _, *each in primitives.elements() for n in range(3))
    unshared = list((edges - Counter((end, start) for start, end in edges.elements())).elements())
    lines = [(1, 0, 0), (0, 1, 0), *([(1, 1, ONE)] if sides == 3 else [(1, 0, ONE), (0, 1, ONE)])]
    rim = [[each for each in unshared if all(a * u + b * v == c for u, v in each)] for a, b, c in lines]
    assert sum(map(len, rim)) == len(unshared), "the patch has a hole"
    return [
        sorted({point[line[0]] for each in side for point in each})
        for line, side in zip(lines, rim, strict=True)
    ]


def test_the_tessellator_makes_lavapipes_primitives_and_no_cracks(tmp_path):
    """TESSELLATOR_SEED runs every domain and spacing on other levels. Three in a row run every mode."""
    seed = os.environ.get("TESSELLATOR_SEED")
    modes = [f"quads, {SPACINGS[2]}, cw", f"triangles, {SPACINGS[1]}, ccw", f"isolines, {SPACINGS[0]}"]
    modes += [f"triangles, {SPACINGS[0]}, point_mode"]
    if seed:
        kinds = enumerate(product(SIDES, SPACINGS), int(seed))
        modes = [", ".join([*each, ("cw", "ccw", "point_mode")[number % 3]]) for number, each in kinds]
    levels = random_levels(np.random.default_rng(int(seed or 0)), 120)
    scene = recording_scene(modes, levels)
    ours, theirs = primitives_in(in_dawn(scene, built(scene, tmp_path))), primitives_in(on_vulkan(scene))
    assert len(theirs) > 110 * len(modes)
    for number, (mode, own) in enumerate(product(modes, levels)):
        assert ours.get(number) == theirs.get(number), (mode, own)

    points_by_level = {}
    for number, (mode, own) in enumerate(product(modes, levels)):
        domain, spacing, *_ = mode.split(", ")
        if number in ours and mode.endswith("cw") and domain != "isolines":
            for level, points in zip(own, rim_of(ours[number], SIDES[domain]), strict=False):
                assert points == [ONE - each for each in reversed(points)], (mode, own)
                assert points == points_by_level.setdefault((spacing, level), points), (mode, own)
    assert len(points_by_level) > 100


CORNERS = """
layout(location = 0) in vec2 corner;
layout(location = 0) out vec2 place;
void main() { place = corner + gl_InstanceIndex * 0.04; }"""
# Five control points from four, of which the last needs the others.
WITH_CENTRE = """
layout(vertices = 5) out;
layout(location = 0) in vec2 place[];
layout(location = 0) out vec2 point[];
layout(location = 1) patch out vec3 tint;
layout(location = 2) patch out float heights[4];
void main() {
    int i = gl_InvocationID;
    if (i < gl_PatchVerticesIn) {
        point[gl_InvocationID] = place[i];
        heights[i] = fract(place[i].x * 3.7);
        gl_TessLevelOuter[i] = 1 + 9 * abs(place[i].y + place[(i + 3) % 4].y);
    }
    barrier();
    if (i == 4) {
        point[gl_InvocationID] = (point[0] + point[1] + point[2] + point[3]) / 4;
        tint = vec3(heights[gl_PrimitiveID % 4], abs(point[2]));
        gl_TessLevelInner = float[](gl_TessLevelOuter[1], gl_TessLevelOuter[2]);
    }
}"""
BULGING = """
layout(quads, equal_spacing, ccw) in;
layout(location = 0) in vec2 point[];
layout(location = 1) patch in vec3 tint;
layout(location = 2) patch in float heights[4];
layout(location = 0) out vec3 color;
void main() {
    vec2 uv = gl_TessCoord.xy, at = mix(mix(point[0], point[1], uv.x), mix(point[3], point[2], uv.x), uv.y);
    gl_Position = vec4(mix(at, point[gl_PatchVerticesIn - 1], 0.1 * sin(uv.x * 9) * sin(uv.y * 7)), 0.5, 1);
    color = tint * heights[int(uv.x * 3.9)] + vec3(fract(uv * 2.7), gl_TessLevelInner[0] / 20) * 0.5;
}"""
BY_PATCH = """
layout(location = 0) in vec3 color;
layout(location = 0) out vec4 seen;
void main() { seen = vec4(color + gl_PrimitiveID % 3 * 0.1, 1) * (gl_FrontFacing ? 0.8 : 0.3); }"""


def test_patches_pass_their_variables_across_a_barrier(tmp_path):
    grid = np.stack(np.meshgrid(np.linspace(-0.95, 0.9, 6), np.linspace(-0.95, 0.9, 6)), axis=-1)
    quads = [[n, n + 1, n + 7, n + 6] for n in range(29) if n % 6 != 5]
    stages = shaders(vert=CORNERS, tesc=WITH_CENTRE, tese=BULGING, frag=BY_PATCH)
    pipeline = Pipeline("quilt", stages, (2,), "patch-list", blends=True, patch_size=4)
    given = {"vertices": Buffer(floats(grid)), "indices": Buffer(words(quads))}
    calls = [
        Call(pipeline, "drawIndexed", (62, 2, 0, 0, 0), **given),
        Call(pipeline, "drawIndexedIndirect", (Buffer(words([40, 1, 60, 0, 1])), 0, 1, 20), **given),
    ]
    scene = Scene([Render(calls, Image(SIZE))])
    assert_same_picture(in_dawn(scene, built(scene, tmp_path)), on_vulkan(scene))
