"""`--subgroup-size` runs subgroup operations without the feature."""

import pytest

import spirvkit
from support import dawn, random_subgroups, running
from support.tools import transform
from support.webgpu import glsl, lower_and_compare
from support.wgsl import to_wgsl

KINDS = ("vote", "arithmetic", "ballot", "shuffle", "quad")
EXTENSIONS = [f"GL_KHR_shader_subgroup_{each}" for each in KINDS]
WORDS = [each * each for each in range(16)]


def kernel(body, size="local_size_x = 16", extensions=()):
    source = f"""layout({size}) in; layout(binding = 0) buffer Io {{ uint data[]; }};
        void main() {{ uint i = gl_LocalInvocationIndex, x = data[i]; {body} }}"""
    return glsl("comp", source, "vulkan1.2", [*EXTENSIONS, *extensions])


def drawing(stage, value):
    source = f"""layout(location = 0) in float a; layout(location = 0) out vec4 o;
        void main() {{ o = vec4({value}); }}"""
    return glsl(stage, source, "vulkan1.2", EXTENSIONS)


def refusal(spirv, **options):
    with pytest.raises(spirvkit.UnsupportedError) as caught:
        transform(spirv, emit="wgsl", **options)
    return str(caught.value)


def test_random_programs_give_the_words_of_vulkan():
    random_subgroups.assert_agrees_with_vulkan([5, 6, 7, 8])


@pytest.mark.parametrize("size", [1, 4, 32, 64])
def test_random_programs_give_the_words_of_the_model(size):
    random_subgroups.assert_agrees_with_model([size, size + 1, size + 2], size)


@pytest.mark.parametrize("count", [12, 16])
def test_the_last_subgroup_is_as_short_as_an_override_makes_it(count):
    text = to_wgsl(kernel("data[i] = subgroupAdd(x + 1);", "local_size_x_id = 0"), subgroup_size=8)
    sums = [sum(WORDS[:8]) + 8] * 8 + [sum(WORDS[8:count]) + count - 8] * (count - 8)
    assert dawn.run_compute(text, WORDS, constants={"0": count})[:count] == sums


@pytest.mark.parametrize("size", ["local_size_x = 64", "local_size_x = 40", "local_size_x_id = 0"])
def test_uniform_control_costs_two_barriers_and_no_atomic(size):
    body = (
        "for (uint k = 0; k < gl_NumWorkGroups.x; k++) x = subgroupAdd(x); if (subgroupElect()) data[i] = x;"
    )
    text = to_wgsl(kernel(body, size), subgroup_size=32)
    assert (text.count("workgroupBarrier"), text.count("var<workgroup>")) == (2, 1)
    assert "atomic" not in text


def test_the_output_as_spirv_verifies():
    body = "if (x % 3 == 0) return; for (uint k = 0; k < x % 4; k++) data[i] += subgroupInclusiveAdd(x);"
    lower_and_compare(kernel(body), "O", front_ends=["naga"], subgroup_size=8)


@pytest.mark.parametrize(("size", "verdict"), [(8, "different"), (16, "not comparable")])
def test_a_difference_counts_only_at_the_drivers_size(size, verdict):
    other = transform(kernel("data[i] = subgroupMax(x);"), emit="wgsl", subgroup_size=size)
    result = running.verdict(kernel("data[i] = subgroupAdd(x);"), other.data, report=other.report)
    assert result.verdict == verdict
    assert ("8 invocations, not 16" in result.reason) == (size == 16)


@pytest.mark.parametrize("stage", ["vert", "frag"])
def test_size_one_fits_any_stage(stage):
    spirv = drawing(stage, "subgroupAdd(a), subgroupExclusiveMul(a), subgroupElect(), gl_SubgroupSize")
    assert "vec4f(a, 1.0, 1.0, 1.0)" in to_wgsl(spirv, subgroup_size=1)
    assert "--subgroup-size 1" in refusal(spirv, subgroup_size=4)


def test_the_feature_keeps_the_operations_and_the_report_states_the_size():
    result = transform(
        kernel("data[i] = subgroupAdd(x);"), emit="wgsl", features=["subgroups"], subgroup_size=32
    )
    assert b"subgroupAdd(" in result.data
    assert result.report.webgpu["subgroupSize"] == 32
    assert result.report.webgpu["requiredFeatures"] == ["subgroups"]


@pytest.mark.parametrize("value", ["subgroupAdd(x)", "gl_SubgroupID"])
def test_the_refusal_names_both_flags(value):
    message = refusal(kernel(f"data[i] = {value};"))
    assert "--feature subgroups" in message
    assert "--subgroup-size" in message


def test_a_subgroup_may_be_a_whole_workgroup_of_256():
    body = """uint far = subgroupBroadcast(x, 200); if (i < 150) return;
        data[i] = far + subgroupBroadcastFirst(x) + subgroupInclusiveAdd(1) + uint(subgroupAny(i == 255));"""
    text = to_wgsl(kernel(body, "local_size_x = 256"), subgroup_size=256)
    words = list(range(256))
    assert dawn.run_compute(text, words, length=0) == words[:150] + [352 + each for each in range(106)]


@pytest.mark.parametrize("value", ["subgroupBallot(x > 0).x", "gl_SubgroupLtMask.x"])
def test_a_ballot_has_no_room_for_256(value):
    assert "at most 128" in refusal(kernel(f"data[i] = {value};", "local_size_x = 256"), subgroup_size=256)


def test_a_vote_that_nothing_reads_is_valid_text():
    spirv = kernel("uvec4 unread = subgroupBallot(x > 0); if (subgroupAny(x > 9)) data[i] = subgroupAdd(x);")
    assert dawn.run_compute(to_wgsl(spirv, "O0", subgroup_size=16), WORDS)[:16] == [sum(WORDS)] * 16


def test_quads_need_four_invocations():
    assert "quads in subgroups of 2" in refusal(
        kernel("data[i] = subgroupQuadSwapVertical(x);"), subgroup_size=2
    )


@pytest.mark.parametrize("options", [{"features": ["subgroups"]}, {"subgroup_size": 8}])
def test_partitions_are_refused(options):
    body = "data[i] = subgroupPartitionedAddNV(x, uvec4(i < 4 ? 15 : 240));"
    spirv = kernel(body, extensions=["GL_NV_shader_subgroup_partitioned"])
    assert "partitioned" in refusal(spirv, **options)


@pytest.mark.parametrize("options", [{"features": ["subgroups"]}, {"subgroup_size": 8}])
def test_products_of_64_bits(options):
    body = """uint64_t wide = x * 0x123456789ul | 1; if (i % 3 == 0) return;
        data[i] = uint(subgroupMul(wide) >> 32) + uint(subgroupExclusiveMul(wide) >> 32);"""
    types = ["GL_EXT_shader_explicit_arithmetic_types", "GL_EXT_shader_subgroup_extended_types_int64"]
    spirv = kernel(body, extensions=types)
    text = transform(spirv, emit="wgsl", **options).data.decode()
    found = dawn.run_compute(text, WORDS, features=options.get("features", []))
    assert found == running.run_compute(spirv, WORDS)
