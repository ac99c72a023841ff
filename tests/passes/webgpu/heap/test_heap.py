"""Addresses and shared buffers compute on WebGPU what they do on Vulkan."""

import pytest

import spirvkit
from spirvkit._internal.device.job import Binding, Dispatch, Job, Resource
from support import random_addresses
from support.dawn import assert_accepted
from support.running import assert_same, verdict
from support.tools import spirv_as, transform
from support.webgpu import glsl, lower

EXTENSIONS = ("GL_EXT_buffer_reference2", "GL_EXT_shader_explicit_arithmetic_types")
NODES = """layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; vec4 colour; uint8_t marks[4]; };
layout(push_constant) uniform Push { Node head; };"""


def shader(stage, source, extensions=()):
    return glsl(stage, source, "vulkan1.2", EXTENSIONS + extensions)


def sum_of(count):
    inputs = [f"layout(binding = {n}) readonly buffer In{n} {{ uint v[]; }} in{n};" for n in range(1, count)]
    total = " + ".join(f"in{n}.v[1] * uint(in{n}.v.length() + {n})" for n in range(1, count))
    output = "layout(binding = 0) buffer Out { uint result; };"
    return shader("comp", f"{''.join(inputs)}{output} void main() {{ result = {total}; }}")


@pytest.mark.parametrize("style", range(len(random_addresses.STYLES)))
def test_random_programs_give_the_same_words_in_dawn(style):
    random_addresses.assert_agrees([2 * style, 2 * style + 1])


def test_verify_follows_addresses_on_both_routes_and_notices_a_wrong_offset():
    body = "head.next.colour += head.colour; head.marks[1] = uint8_t(7); head.next.next = head;"
    spirv = shader("comp", f"{NODES} void main() {{ {body} }}")
    lowered = lower(spirv, "O", features=["tint"])
    assert_same(spirv, lowered.data, report=lowered.report, search_time=0)
    result = transform(spirv, emit="wgsl", heap_binding=(1, 5))
    heaps = [each for each in result.report.bindings if each["source"]["kind"] == "heap"]
    assert [(each["group"], each["binding"]) for each in heaps] == [(1, 5)]
    assert_same(spirv, result.data, report=result.report, search_time=0)
    wrong = result.data.replace(b"+ 16u)", b"+ 32u)")
    assert wrong != result.data
    assert verdict(spirv, wrong, report=result.report, search_time=0).verdict == "different"


def test_a_vertex_shader_reads_through_addresses_and_may_not_write():
    spirv = shader("vert", NODES + "void main() { gl_Position = head.next.colour; }")
    result = transform(spirv, emit="wgsl")
    assert_same(spirv, result.data, report=result.report, search_time=0)
    with pytest.raises(spirvkit.UnsupportedError, match="writes through buffer addresses in vertex"):
        transform(shader("vert", NODES + "void main() { head.colour = vec4(1); }"), emit="wgsl")


def test_a_demoted_fragment_writes_nothing_through_an_address():
    source = f"""{NODES} layout(location = 0) in float x; layout(location = 0) out float slope;
        void main() {{ if (x > 0.5) demote; head.colour.x = 2.0; slope = dFdx(x); }}"""
    text = transform(
        shader("frag", source, ("GL_EXT_demote_to_helper_invocation",)), emit="wgsl"
    ).data.decode()
    assert "if !demoted {\n        heap.words[" in text


def test_a_barrier_orders_what_goes_through_addresses():
    body = """head.colour[gl_LocalInvocationIndex] = 1.0;
        memoryBarrierBuffer(); barrier(); head.next.colour = head.colour;"""
    spirv = shader("comp", f"{NODES} layout(local_size_x = 4) in; void main() {{ {body} }}")
    assert b"storageBarrier()" in transform(spirv, emit="wgsl").data


def test_an_atomic_of_64_bits_is_refused():
    source = """layout(buffer_reference) buffer Wide { uint64_t count; };
        layout(push_constant) uniform Push { Wide wide; }; void main() { atomicAdd(wide.count, 1ul); }"""
    with pytest.raises(spirvkit.UnsupportedError, match="atomics on numbers of this type"):
        transform(shader("comp", source, ("GL_EXT_shader_atomic_int64",)), emit="wgsl")


STEPPED = """OpCapability Shader
OpCapability Int64
OpCapability PhysicalStorageBufferAddresses
OpMemoryModel PhysicalStorageBuffer64 GLSL450
OpEntryPoint GLCompute %main "main" %push
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Push Block
OpMemberDecorate %Push 0 Offset 0
OpDecorate %address ArrayStride 4
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%ulong = OpTypeInt 64 0
%address = OpTypePointer PhysicalStorageBuffer %uint
%Push = OpTypeStruct %address
%to_push = OpTypePointer PushConstant %Push
%to_address = OpTypePointer PushConstant %address
%push = OpVariable %to_push PushConstant
%zero = OpConstant %uint 0
%two = OpConstant %uint 2
%far = OpConstant %uint 1000000
%back = OpConstant %uint 4293967301
%main = OpFunction %void None %signature
%entry = OpLabel
%member = OpAccessChain %to_address %push %zero
%start = OpLoad %address %member
%before = OpPtrAccessChain %address %start %back
%fifth = OpPtrAccessChain %address %before %far
%second = OpPtrAccessChain %address %start %two
%first = OpLoad %uint %start Aligned 4
%is_small = OpULessThan %bool %first %two
%chosen = OpSelect %address %is_small %fifth %second
%from = OpConvertPtrToU %ulong %before
%to = OpConvertPtrToU %ulong %chosen
%distance = OpISub %ulong %to %from
%high = OpShiftRightLogical %ulong %distance %two
%word = OpUConvert %uint %high
OpStore %chosen %word Aligned 4
OpReturn
OpFunctionEnd"""


@pytest.mark.parametrize("level", ["O0", "O"])
def test_an_address_may_step_to_before_the_heap_and_back(level):
    spirv = spirv_as(STEPPED, "vulkan1.2")
    result = transform(spirv, emit="wgsl", level=level)
    assert_same(spirv, result.data, report=result.report, search_time=0)


def test_twelve_buffers_fit_eight_bindings_with_their_lengths():
    spirv = sum_of(12)
    result = transform(spirv, emit="wgsl", fit_limits=True)
    setup = result.report.webgpu
    assert setup["requiredLimits"] == {} and result.report.removed_resources == []
    assert [(each["binding"], each["offset"]) for each in setup["heapBuffers"]] == [
        (1 + row, 8 * row) for row in range(5)
    ]
    assert_accepted(result.data.decode(), layouts=setup["bindGroupLayouts"])
    assert_same(spirv, result.data, report=result.report, search_time=0)


def test_buffers_that_fit_stay_where_they_are():
    spirv = sum_of(8)
    assert transform(spirv, emit="wgsl", fit_limits=True).data == transform(spirv, emit="wgsl").data


def test_the_stages_of_a_pipeline_agree_on_what_lives_in_the_heap():
    buffers = "".join(f"layout(binding = {n}) readonly buffer B{n} {{ vec4 v{n}; }};" for n in range(4))
    vertex = shader("vert", buffers + "void main() { gl_Position = v0 + v1 + v2; }")
    fragment = shader("frag", buffers + "layout(location = 0) out vec4 c; void main() { c = v1 + v3; }")
    options = spirvkit.Options(emit="wgsl", fit_limits=True, limits={"maxStorageBuffersPerShaderStage": 2})
    results = spirvkit.optimize_pipeline([vertex, fragment], options)
    rows = [{each["binding"]: each["offset"] for each in x.report.webgpu["heapBuffers"]} for x in results]
    assert rows == [{0: 0, 1: 8}, {1: 8}]


def test_verify_lets_no_long_index_read_the_bits_of_an_address():
    source = """layout(buffer_reference) buffer Words { uint at[]; };
        layout(buffer_reference) buffer Holder { Words words; };
        layout(push_constant) uniform Push { Holder holder; Words own; };
        void main() { for (uint i = 1; i < 4000; i++) own.at[0] += own.at[i] * holder.words.at[1]; }"""
    spirv = shader("comp", source)
    result = transform(spirv, emit="wgsl")
    assert_same(spirv, result.data, report=result.report, search_time=0)


def test_robust_access_keeps_an_index_within_its_part_of_the_heap():
    source = """layout(binding = 0) buffer Short { uint v[]; }; layout(binding = 1) buffer Next { uint w[]; };
        void main() { for (uint i = 0; i < 64; i++) v[i] = i + 1; w[0] += 100; }"""
    spirv = glsl("comp", source, "vulkan1.0")
    buffers = tuple(
        Binding(0, each, "storage-buffer", (Resource(bytes(16)),), "read-write") for each in (0, 1)
    )
    job = Job((), buffers, Dispatch())
    for is_robust in (False, True):
        result = transform(spirv, emit="wgsl", overlapping_buffers=True, robust_access=is_robust)
        after = random_addresses.run_lowered(result, job).resources[0, 1, 0]
        assert (after == bytes([100]) + bytes(15)) == is_robust
