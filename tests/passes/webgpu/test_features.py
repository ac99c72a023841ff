"""What needs an optional feature of the device. Only wgpu judges these: the Tint of the tests has none."""

import pytest
import wgpu

from spirvkit._internal.base.errors import UnsupportedError
from support.webgpu import BUFFER, glsl, lower, lower_and_compare

EXTENSIONS = [
    *[f"GL_KHR_shader_subgroup_{each}" for each in ("vote", "arithmetic", "shuffle", "quad", "clustered")],
    "GL_EXT_shader_explicit_arithmetic_types_float16",
]
FEATURES = ["subgroups", "shader-f16"]


def kernel(*values):
    """Each of four invocations has a word `x` and its lowest bit `odd`, and stores a mix of the values."""
    mixed = "".join(f"r = r * 31u + uint({each});" for each in values)
    source = f"""layout(local_size_x = 4) in; {BUFFER}
        void main() {{
            uint i = gl_LocalInvocationIndex, x = data[i], r = 0u; bool odd = (x & 1u) != 0u;
            {mixed} data[i] = r;
        }}"""
    return glsl("comp", source, extensions=EXTENSIONS)


def test_subgroup_operations():
    spirv = kernel(
        *("subgroupElect()", "subgroupAllEqual(odd)", "subgroupAllEqual(vec2(gl_WorkGroupID.xy))"),
        *("subgroupAllEqual(uvec2(7, i))", "subgroupAnd(odd)", "subgroupOr(bvec2(odd, i > 9u)).x"),
        *("subgroupXor(odd)", "subgroupShuffleXor(odd, 1u)", "subgroupAny(odd)", "subgroupInclusiveAdd(x)"),
    )
    lower_and_compare(spirv, features=FEATURES, front_ends=())


def test_casts_between_halves_and_words():
    spirv = kernel("packFloat2x16(f16vec2(x & 7u, 2))", "unpackFloat2x16(x & 0x03FF0000u | 0x50003C00u).y")
    lower_and_compare(spirv, features=FEATURES, front_ends=())


def test_a_second_blend_source():
    source = """layout(location = 0) out vec4 color; layout(location = 0, index = 1) out vec3 weight;
        {0} void main() {{ color = vec4(0.8); weight = vec3(0.5); {1} }}"""
    options = {"features": ["dual-source-blending"], "front_ends": ()}
    device = wgpu.gpu.request_adapter_sync().request_device_sync(required_features=options["features"])
    lowered = lower(glsl("frag", source.format("", "")), **options).data
    device.create_shader_module(code=lowered)  # raises unless both sources are marked, and of one type
    with pytest.raises(UnsupportedError, match="no second color"):
        lower(glsl("frag", source.format("layout(location = 1) out vec4 more;", "more = color;")), **options)
