"""Pointers, atomics, barriers and workgroup memory on WebGPU."""

import pytest

from support.operations import assembly, assert_same_on
from support.running import run_compute
from support.tools import opcodes, spirv_dis
from support.webgpu import BUFFER, compute, glsl, lower, lower_and_compare


def test_a_pointer_made_in_a_loop_is_used_after_it():
    code = """OpBranch %head
        %head = OpLabel
        %i = OpPhi %uint %u0 %entry %next %body
        OpLoopMerge %done %body None
        OpBranch %test
        %test = OpLabel
        %at = OpAccessChain %to_word %io %u0 %i
        %more = OpULessThan %bool %i %a
        OpBranchConditional %more %body %done
        %body = OpLabel
        %next = OpIAdd %uint %i %u1
        OpBranch %head
        %done = OpLabel
        %r = OpLoad %uint %at"""
    assert_same_on(assembly(code), [[1, 8], [3, 0, 0, 9]])


def test_barriers_atomics_and_the_vulkan_memory_model():
    source = """#pragma use_vulkan_memory_model
        layout(local_size_x = 4) in;
        layout(binding = 0) coherent buffer Io { uint total; uint data[4]; uint copies[4]; };
        shared uint tile[4]; shared int least;
        void main() {
            uint i = gl_LocalInvocationIndex;
            tile[i] = data[i]; data[i] += i; if (i == 0) least = 100;
            memoryBarrierShared(); memoryBarrierBuffer(); barrier();
            atomicAdd(total, tile[3 - i]); atomicMin(least, int(i) - 2);
            groupMemoryBarrier(); barrier();
            copies[i] = data[(i + 1) & 3] + least;
        }"""
    result = lower_and_compare(glsl("comp", source, "vulkan1.3", ["GL_KHR_memory_scope_semantics"]))
    assert "OpMemoryBarrier" not in opcodes(result.data)
    assert "Logical GLSL450" in spirv_dis(result.data)


def test_initialized_workgroup_memory_starts_at_zero_in_every_workgroup():
    source = f"""layout(local_size_x = 2) in; {BUFFER} shared uint sums[2] = {{}};
        void main() {{
            uint i = gl_LocalInvocationID.x, at = gl_GlobalInvocationID.x;
            sums[i] += data[at]; barrier(); data[at] = sums[1 - i];
        }}"""
    lowered = lower(glsl("comp", source, "vulkan1.3", ["GL_EXT_null_initializer"])).data
    words = run_compute(lowered, range(1, 9), groups=(4, 1, 1), api="webgpu")
    assert words[:8] == [2, 1, 4, 3, 6, 5, 8, 7]


@pytest.mark.parametrize(
    ("members", "use", "is_flattened"),
    [
        (
            "uint count; float gain; uint bins[4];",
            "atomicAdd(bins[count & 3u], uint(gain)); bins[0]++;",
            False,
        ),
        ("uint count; vec2 items[];", "items[atomicAdd(count, 1u) & 1u] = vec2(items.length());", True),
        ("uint count; uint items[4];", "items[atomicAdd(count, 1u) & 3u] = 5u;", True),
        ("int least; float all[2];", "atomicMin(least, -5); all[0] = all[1];", True),
        ("uvec2 counts;", "atomicAdd(counts.y, 2u);", True),
        ("uint bins[2]; uint copy[2];", "atomicOr(bins[1], 8u); copy = bins;", True),
    ],
)
def test_atomics_beside_other_data(members, use, is_flattened):
    result = lower_and_compare(compute(use, f"layout(binding = 1) buffer Shared {{ {members} }};"))
    assert ("OpMemberName %Shared" not in spirv_dis(result.data)) == is_flattened


def test_a_local_passed_twice_is_inlined():
    declarations = """%to_local = OpTypePointer Function %uint
        %takes_two = OpTypeFunction %uint %to_local %to_local
        %bump = OpFunction %uint None %takes_two
        %p = OpFunctionParameter %to_local\n%q = OpFunctionParameter %to_local
        %start = OpLabel\nOpStore %p %u3\n%seen = OpLoad %uint %q\nOpReturnValue %seen\nOpFunctionEnd
        %outer = OpFunction %uint None %gives\n%begin = OpLabel\n%x = OpVariable %to_local Function %u1
        %got = OpFunctionCall %uint %bump %x %x\nOpReturnValue %got\nOpFunctionEnd"""
    spirv = assembly("%r = OpFunctionCall %uint %outer", "%gives = OpTypeFunction %uint\n" + declarations)
    assert run_compute(lower(spirv).data, api="webgpu")[2] == 3
