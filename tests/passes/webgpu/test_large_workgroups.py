"""A workgroup above the limits is shrunk, and still computes what it does on Vulkan."""

import random

import pytest

from support import random_turns
from support.running import assert_same
from support.tools import compile_glsl, transform
from support.wgsl import assert_runs_alike

HEAD = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_null_initializer : require
layout(binding = 0) buffer Io { uint data[]; };
#define ID gl_LocalInvocationIndex
"""
REDUCTION = """layout(local_size_x = 32, local_size_y = 32) in;
shared uint sums[1024];
uint own = {};
void gather(uint step) { if (ID < step) sums[ID] += sums[ID + step] + own++; barrier(); }
void main() {
    if (data[0] == 0 && gl_WorkGroupID.x > 0) own = 3;
    if (gl_NumWorkGroups.x > 1) return;
    uint kept = gl_LocalInvocationID.y;
    for (uint i = 0; i < ID % 5; i++) { if (data[ID + 1] % 7 == i) break; kept += i; }
    sums[ID] = data[ID + 1] + kept;
    barrier();
    for (uint step = 512; step > 0; step /= 2) gather(step);
    if (ID % 3 == 1) return;
    data[ID + 1] = sums[0] + kept * own;
}"""


def words_for(count, seed=0):
    chance = random.Random(seed)
    return [chance.getrandbits(32) for _ in range(count)]


def assert_shrinks(source, width, count, **options):
    spirv, words = compile_glsl(HEAD + source, env="vulkan1.1"), words_for(count)
    assert f"@workgroup_size({width})" in assert_runs_alike(spirv, words, fit_limits=True, **options)


@pytest.mark.parametrize(("size", "width"), [((512, 1, 1), 256), ((10, 10, 10), 250)])
def test_each_turn_has_its_ids_and_fresh_private_variables(size, width):
    source = """layout(local_size_x = {}, local_size_y = {}, local_size_z = {}) in;""".format(*size)
    source += """uint calls = {};
        uint mix(uvec3 v) { return ++calls + v.x + v.y * 1000 + v.z * 100000; }
        void main() {
            if (data[ID] % 3 == 0) return;
            data[ID] = mix(gl_GlobalInvocationID) + 7 * mix(gl_LocalInvocationID * gl_WorkGroupSize);
        }"""
    assert_shrinks(source, width, 1000, level="O0")


def test_turns_meet_at_barriers():
    assert_shrinks(REDUCTION, 256, 1025)


def test_verify_compares_a_shrunk_kernel_as_spirv():
    spirv = compile_glsl(
        HEAD + "layout(local_size_y = 300) in; void main() { data[ID] *= ID; }", env="vulkan1.1"
    )
    result = transform(spirv, target_env="webgpu", fit_limits=True)
    assert result.report.webgpu["requiredLimits"] == {}
    assert_same(spirv, result.data, report=result.report, search_time=0)


@pytest.mark.parametrize("meeting", ["", "barrier();"])
def test_subgroups_stay_whole(meeting):
    source = f"""layout(local_size_x = 600) in;
        void main() {{
            uint sum = subgroupAdd(data[ID]); {meeting}
            if (sum % 3 > 0) data[ID] = subgroupMax(sum + ID) + gl_SubgroupID * 1000 + gl_NumSubgroups;
        }}"""
    assert_shrinks(source, 200, 600, subgroup_size=8)  # which is lavapipe's


def test_a_kernel_stays_large_if_its_barriers_depend_on_writable_memory():
    source = (
        "layout(local_size_x = 512) in; void main() { while (data[0] > 1) { barrier(); data[ID + 1]++; } }"
    )
    report = transform(compile_glsl(HEAD + source, env="vulkan1.1"), emit="wgsl", fit_limits=True).report
    assert report.webgpu["requiredLimits"]["maxComputeInvocationsPerWorkgroup"] == 512


@pytest.mark.parametrize("seed", range(2))
def test_random_kernels_with_barriers_give_the_same_words(seed):
    random_turns.assert_agrees([seed])
