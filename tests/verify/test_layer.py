"""The Vulkan validation layer has no complaint about our own calls."""

import pytest

from spirvkit._internal.verify.verifier import Verifier
from support.variants import OUTPUT, kernel, shader

RESOURCES = """
layout(binding = 1) uniform U { vec4 u; };
layout(push_constant) uniform P { vec4 p; };
layout(constant_id = 0) const bool flag = true;
layout(set = 2, binding = 0) uniform sampler2D plain[2];
layout(set = 2, binding = 1) uniform samplerCubeArray cubes;
layout(set = 2, binding = 2) uniform sampler2DArrayShadow shadows;
layout(set = 2, binding = 3) uniform usampler3D volume;
layout(set = 2, binding = 4) uniform sampler2DMS samples;
layout(set = 2, binding = 5) uniform samplerBuffer texels;
layout(set = 2, binding = 6, rgba8) uniform image2D stored;
vec4 everything() {
    return u + p + textureLod(plain[1], u.xy, 0) + textureLod(cubes, u, 0)
        + textureGather(shadows, u.xyz, 0.5)
        + textureLod(volume, u.xyz, 0) + texelFetch(samples, ivec2(0), 0) + texelFetch(texels, int(flag))
        + imageLoad(stored, ivec2(0));
}
"""
STAGES = {
    "compute": kernel(RESOURCES, "imageStore(stored, ivec2(1), everything() / 20);"),
    "addresses": kernel(
        "\n#extension GL_EXT_buffer_reference : require\n"
        "layout(buffer_reference) buffer T { float x; }; layout(push_constant) uniform P { T target; };",
        "target.x = 50.0;",
    ),
    "vertex": shader(
        "vert", RESOURCES + "layout(location = 3) in ivec2 v;", "gl_Position = everything() * v.x;"
    ),
    "fragment": shader(
        "frag",
        RESOURCES + "layout(binding = 2, input_attachment_index = 1) uniform subpassInput earlier;"
        "layout(location = 2) flat in int v; layout(location = 1) out vec4 color;",
        "color = everything() * v + subpassLoad(earlier);",
    ),
}


@pytest.fixture(scope="module")
def verifier():
    with Verifier(validate=True, timeout=120) as validating:
        yield validating


@pytest.mark.parametrize("stage", STAGES)
def test_the_layer_is_silent(verifier, stage):
    verifier.messages.clear()
    assert verifier.verify(STAGES[stage](), STAGES[stage](), freeze_spec_constants=True)
    assert verifier.messages == []


def test_the_layer_is_listening(verifier):
    overlarge = kernel(OUTPUT + "shared float big[100000];", "big[g] = 1.0; f[0] = big[0];")()
    verifier.verify(overlarge, overlarge)
    assert any("maxComputeSharedMemorySize" in message for message in verifier.messages)
