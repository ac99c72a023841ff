"""Subgroup operations that WGSL lacks give what the driver's own give, also with inactive invocations."""

import random

import numpy as np
import pytest

from support.both_routes import assert_ports, ported_words
from support.running import assert_same
from support.tools import opcodes, spirv_as, spirv_dis, transform
from support.webgpu import glsl, lower, lower_and_compare

KINDS = (
    "basic",
    "vote",
    "arithmetic",
    "ballot",
    "shuffle",
    "shuffle_relative",
    "clustered",
    "quad",
    "rotate",
)
EXTENSIONS = [f"GL_KHR_shader_subgroup_{each}" for each in KINDS]
COUNT = 32
WORDS = [random.Random(each).getrandbits(32) for each in range(COUNT)]
SUBGROUPS = ["subgroups"]


def shader(values, condition="true", size="local_size_x = 32"):
    stores = "".join(f"data[{COUNT * (n + 1)} + i] = uint({each});" for n, each in enumerate(values))
    source = f"""layout({size}) in; layout(binding = 0) buffer Io {{ uint data[]; }};
        const uint cluster = 4;
        void main() {{
            uint i = gl_LocalInvocationIndex, x = data[i]; int s = int(x); float f = float(s >> 20);
            if ({condition}) {{ {stores} }}
        }}"""
    return glsl("comp", source, "vulkan1.2", EXTENSIONS)


def check(values, **shape):
    assert_ports(shader(values, **shape), WORDS, features=SUBGROUPS, length=COUNT * (len(values) + 1))


@pytest.mark.parametrize("condition", ["true", "(x & 48u) != 0u && (x & 1u) == 0u"])
def test_ballots(condition):
    ballot = "subgroupBallot((x & 2u) != 0u)"
    full = "uvec4(0xFFFFFFF6u)"
    check(
        [
            *[
                f"subgroupBallot{kind}BitCount({each})"
                for kind in ("", "Inclusive", "Exclusive")
                for each in (ballot, full)
            ],
            *[f"subgroupBallotFind{end}({full})" for end in ("LSB", "MSB")],
            f"subgroupInverseBallot({full})",
            f"subgroupBallotBitExtract({ballot}, x >> 30)",
            *[
                f"gl_Subgroup{each}Mask.x + gl_Subgroup{each}Mask.w"
                for each in ("Eq", "Ge", "Gt", "Le", "Lt")
            ],
        ],
        condition=condition,
    )


@pytest.mark.parametrize("condition", ["true", "(x & 1u) == 0u"])
def test_clusters_and_scans(condition):
    check(
        [
            "subgroupClusteredAdd(x, 4)",
            "subgroupClusteredMin(s, 2)",
            "subgroupClusteredXor(x, cluster)",
            "int(subgroupClusteredMax(vec2(f, -f), 8).y)",
            "subgroupClusteredOr((x & 6u) == 0u, 2)",
            "subgroupInclusiveMax(s)",
            "subgroupExclusiveMin(s)",
            "subgroupExclusiveAnd(x | 0xFFFFu)",
            "floatBitsToUint(subgroupExclusiveMax(f))",
        ],
        condition=condition,
    )


def test_shuffles_by_a_distance_that_varies():
    values = [
        "subgroupShuffleXor(x, x & 3u)",
        "subgroupShuffleUp(x, x & i & 3u)",
        "subgroupShuffleDown(x, x & ~i & 3u)",
        "subgroupRotate(x, 3u)",
        "subgroupClusteredRotate(x, 1u, 4u)",
        "subgroupQuadSwapVertical(x)",
        "subgroupQuadBroadcast(x, 2u)",
    ]
    check(values)
    assert (
        opcodes(lower(shader(values[:3]), front_ends=(), features=SUBGROUPS).data)["OpGroupNonUniformShuffle"]
        == 3
    )


@pytest.mark.parametrize(
    ("name", "other"), [("SMin", "UMin"), ("SMax", "UMax"), ("UMin", "SMin"), ("UMax", "SMax")]
)
def test_the_opcode_gives_the_signedness(name, other):
    call = f"subgroup{name[1:]}({'x' if other[0] == 'U' else 's'})"
    text = spirv_dis(shader([call])).replace(f"NonUniform{other}", f"NonUniform{name}")
    assert f"NonUniform{name}" in text
    assert_ports(spirv_as(text, "vulkan1.2"), WORDS, features=SUBGROUPS, length=2 * COUNT)


@pytest.mark.parametrize("overrides", ["", ", local_size_x_id = 0, local_size_z_id = 1"])
def test_a_workgroup_of_three_dimensions_keeps_its_ids(overrides):
    values = [
        "gl_SubgroupInvocationID",
        "dot(gl_LocalInvocationID, vec3(1, 10, 100))",
        "gl_GlobalInvocationID.y",
    ]
    check(values, size="local_size_x = 4, local_size_y = 2, local_size_z = 4" + overrides)


def test_a_flattened_workgroup_follows_its_overrides():
    size = "local_size_x = 8, local_size_x_id = 0, local_size_y = 2"
    original = shader(["gl_SubgroupInvocationID + 100 * gl_LocalInvocationID.y"], size=size)
    data, report = transform(original, emit="wgsl", features=SUBGROUPS)
    assert_same(original, data, report=report, spec_constants={0: 16})


@pytest.mark.parametrize("mode", ["RTE", "RTZ", "RTP", "RTN"])
def test_a_conversion_to_halves_rounds_as_it_says(mode):
    source = """layout(local_size_x = 16) in; layout(binding = 0) buffer Io { float f[16]; float16_t h[16]; };
        void main() { h[gl_LocalInvocationIndex] = float16_t(f[gl_LocalInvocationIndex]); }"""
    text = spirv_dis(glsl("comp", source, extensions=["GL_EXT_shader_16bit_storage"]))
    (converted,) = [line.split()[0] for line in text.splitlines() if "OpFConvert" in line]
    spirv = spirv_as(
        text.replace("OpDecorate", f"OpDecorate {converted} FPRoundingMode {mode}\nOpDecorate", 1)
    )
    floats = np.float32([1.0004, 1.0007, 1 + 2**-11, 1 + 3 * 2**-11, 2047.7, 65510, 6.2e-5, 0.5])
    floats = np.concatenate([floats, -floats])
    nearest = floats.astype(np.float16)
    with np.errstate(over="ignore"):
        down = np.where(nearest > floats, np.nextafter(nearest, np.float16(-np.inf)), nearest)
        up = np.where(nearest < floats, np.nextafter(nearest, np.float16(np.inf)), nearest)
    expected = {"RTE": nearest, "RTP": up, "RTN": down, "RTZ": np.where(floats > 0, down, up)}[mode]
    words = ported_words(spirv, floats.view(np.uint32).tolist(), features=["shader-f16"], length=24)
    assert words[16:] == expected.view(np.uint32).tolist()


def test_naga_takes_a_subgroup_operation_on_what_a_loop_left():
    source = """layout(local_size_x = 32) in; layout(binding = 0) buffer Io { uint data[]; };
        void main() {
            uint i = gl_LocalInvocationIndex, sum = 0;
            for (uint k = 0; k < data[64] % 4; k++) sum += data[i] + k;
            data[32 + i] = subgroupExclusiveAdd(sum);
        }"""
    lower_and_compare(glsl("comp", source, "vulkan1.2", EXTENSIONS), "O", features=SUBGROUPS, front_ends=())
