"""A floor of 200 tiles in one draw, each with its own texture and mipmaps, chosen by the fragment shader."""

import numpy as np
import pytest

from support.scenes import SIZE, assert_same_picture, built, shaders
from testkit.host import ThrownError
from testkit.scenes.description import (
    Call,
    DescriptorSet,
    Image,
    Mipmaps,
    Pipeline,
    Render,
    Sampled,
    Sampler,
    Scene,
)
from testkit.scenes.drawing import in_dawn, on_vulkan

COUNT = 200
PLACE = """layout(location = 0) out vec2 uv; layout(location = 1) flat out int tile;
const vec2 CORNERS[] = { vec2(0, 0), vec2(1, 0), vec2(0, 1), vec2(0, 1), vec2(1, 0), vec2(1, 1) };
void main() {
    vec2 at = (vec2(gl_InstanceIndex % 20, gl_InstanceIndex / 20) + CORNERS[gl_VertexIndex]) / vec2(20, 10);
    gl_Position = vec4(2.6 * at.x - 1.3, 1.3 - 3.3 * at.y, 0.5, 1.3 + 0.7 * at.y);
    uv = CORNERS[gl_VertexIndex] * 1.5;
    tile = gl_InstanceIndex;
}"""
PAINT = """layout(binding = 0) uniform sampler2D tiles[];
layout(location = 0) in vec2 uv; layout(location = 1) flat in int tile; layout(location = 0) out vec4 color;
void main() { color = texture(tiles[nonuniformEXT(tile)], uv); }"""
AS_LAYERS = 'textures = { "0:0" = "layers" }'


@pytest.fixture(scope="module")
def scene():
    patterns = np.random.default_rng(5).integers(0, 128, (COUNT, 2, 2, 4), np.uint8)
    texels = patterns.repeat(8, axis=1).repeat(8, axis=2) + patterns[:, :1, :1]
    images = [Image((16, 16), texels=each.tobytes(), levels=5) for each in texels]
    sampler = Sampler(address="repeat")
    tiles = DescriptorSet([[Sampled(image, sampler) for image in images]])
    floor = Pipeline("floor", shaders(vert=PLACE, frag=PAINT))
    return Scene(
        [*map(Mipmaps, images), Render([Call(floor, "draw", (6, COUNT, 0, 0), [tiles])], Image(SIZE))]
    )


def test_the_picture_is_vulkans(scene, tmp_path):
    assert_same_picture(in_dawn(scene, built(scene, tmp_path, floor=AS_LAYERS)), on_vulkan(scene))


def test_more_textures_than_it_was_built_for_are_refused(scene, tmp_path):
    with pytest.raises(ThrownError, match=r"tiles \(0:0\) of floor .*--array-size 0:0=200"):
        in_dawn(scene, built(scene, tmp_path, floor="array_size = 8"))


def test_without_the_flag_the_device_has_too_few_samplers(scene, tmp_path):
    with pytest.raises(ThrownError, match=r"maxSamplersPerShaderStage of 200.*--texture SET:BINDING=layers"):
        in_dawn(scene, built(scene, tmp_path, floor=f"array_size = {COUNT}"))
