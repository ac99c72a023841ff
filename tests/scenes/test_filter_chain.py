"""A console's frame on a tube: smeared, given a glow from its mipmaps, and bent. Beyond it lies a border."""

import numpy as np
import pytest

from support.hosting import FULL_SCREEN
from support.scenes import SIZE, assert_other_picture, assert_same_picture, built, floats, shaders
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
from testkit.scenes.drawing import in_chromium, in_dawn, on_vulkan

FILTER = """layout(binding = 0) uniform sampler2D source;
layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
"""
SMEAR = """void main() {
    color = 0.5 * texture(source, uv) + 0.3 * textureOffset(source, uv, ivec2(-1, 0))
        + 0.2 * textureOffset(source, uv, ivec2(2, 0));
}"""
GLOW = """void main() {
    vec2 at = uv * 1.3 - 0.15;
    color = 0.6 * textureLod(source, at, 2.5) + 0.4 * textureLod(source, at, 5.25);
}"""
TUBE = """layout(binding = 1) uniform sampler2D glow;
layout(push_constant) uniform Tube { float bend, lines; };
void main() {
    vec2 away = uv - 0.5, at = 0.5 + away * (1.1 + bend * dot(away, away));
    vec3 mask = mix(vec3(0.8), vec3(1), equal(ivec3(int(gl_FragCoord.x) % 3), ivec3(0, 1, 2)));
    float beam = 0.8 + 0.2 * cos(at.y * lines * 6.2832);
    vec4 halo = texture(glow, (at + 0.15) / 1.3);
    color = vec4(texture(source, at).rgb * mask * beam + 0.4 * halo.rgb * halo.a, 1);
}"""
STAND_INS = {
    "smear": 'samplers = { "0:0" = "border-black,nearest" }',
    "glow": 'samplers = { "0:0" = "border-transparent,linear" }',
    "tube": 'samplers = { "0:0" = "border-black,linear,lod-bias=1.5", "0:1" = "dynamic" }',
}


def frame():
    """Blocks of colour that are bright up to the edges, where clamping would smear them."""
    blocks = np.random.default_rng(3).integers(40, 256, (12, 16, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    return Image((80, 60), texels=blocks.repeat(5, axis=0).repeat(5, axis=1).tobytes())


def chain(black="opaque-black", clear="transparent-black", bias=1.5):
    def through(name, shader, target, *inputs, push=None):
        pipeline = Pipeline(name, shaders(vert=FULL_SCREEN, frag=FILTER + shader))
        return Render([Call(pipeline, "draw", (3, 1, 0, 0), [DescriptorSet(list(inputs))], push)], target)

    smeared = Image((160, 120), "rgba16float", levels=8)  # some levels have odd sizes
    glow = Image((64, 48))
    picture = Sampled(smeared, Sampler(border=black, bias=bias))
    return Scene(
        [
            through("smear", SMEAR, smeared, Sampled(frame(), Sampler("nearest", border=black))),
            Mipmaps(smeared),
            through("glow", GLOW, glow, Sampled(smeared, Sampler(border=clear))),
            through(
                "tube", TUBE, Image(SIZE), picture, Sampled(glow, Sampler(border=clear)), push=floats(0.7, 40)
            ),
        ]
    )


@pytest.fixture(scope="module")
def reference():
    return on_vulkan(chain())


@pytest.fixture(scope="module")
def plain_module(tmp_path_factory):
    return built(chain(), tmp_path_factory.mktemp("plain"))


@pytest.mark.parametrize("on_web", [in_dawn, pytest.param(in_chromium, marks=pytest.mark.browser)])
def test_the_picture_is_vulkans(reference, tmp_path, on_web):
    assert_same_picture(on_web(chain(), built(chain(), tmp_path, **STAND_INS)), reference)


def test_webgpus_own_samplers_give_another_picture(reference, plain_module):
    assert_other_picture(in_dawn(chain(black=None, clear=None, bias=0), plain_module), reference)


@pytest.mark.parametrize("without", [{"black": None}, {"clear": None}, {"bias": 0}], ids=str)
def test_each_border_and_the_bias_show_in_the_picture(reference, without):
    assert_other_picture(on_vulkan(chain(**without)), reference)


def test_without_the_flag_a_border_is_refused(plain_module):
    with pytest.raises(ThrownError, match=r"source \(0:0\) of smear .*--sampler 0:0=border-black"):
        in_dawn(chain(), plain_module)
