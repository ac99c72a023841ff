"""A shader around a few instructions, and the check that lowering for WebGPU keeps what they compute."""

import struct

from support.running import run_compute
from support.tools import spirv_as
from support.webgpu import lower

EDGES = [0, 1, 7, 0x7FFFFFFF, 0x80000001, 0xFFFFFFFF, 0xFFFFFFF9, 0x12345678]


def bits(number):
    return struct.unpack("I", struct.pack("f", number))[0]


def assembly(code, declarations="", annotations="", env="vulkan1.1"):
    """A compute shader that has loaded %a and %b from the first two words, and stores %r in the third."""
    return spirv_as(
        f"""
        OpCapability Shader
        %std = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" {"%io" if env != "vulkan1.1" else ""}
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %words ArrayStride 4
        OpDecorate %Io Block
        OpMemberDecorate %Io 0 Offset 0
        OpDecorate %io DescriptorSet 0
        OpDecorate %io Binding 0
        {annotations}
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %u0 = OpConstant %uint 0
        %u1 = OpConstant %uint 1
        %u2 = OpConstant %uint 2
        %u3 = OpConstant %uint 3
        %words = OpTypeRuntimeArray %uint
        %Io = OpTypeStruct %words
        %to_Io = OpTypePointer StorageBuffer %Io
        %to_word = OpTypePointer StorageBuffer %uint
        %io = OpVariable %to_Io StorageBuffer
        {declarations}
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %at0 = OpAccessChain %to_word %io %u0 %u0
        %at1 = OpAccessChain %to_word %io %u0 %u1
        %at2 = OpAccessChain %to_word %io %u0 %u2
        %a = OpLoad %uint %at0
        %b = OpLoad %uint %at1
        {code}
        OpStore %at2 %r
        OpReturn
        OpFunctionEnd
        """,
        env,
    )


def assert_same_on(spirv, inputs, level="O0"):
    lowered = lower(spirv, level).data
    for words in inputs:
        assert run_compute(lowered, words, api="webgpu") == run_compute(spirv, words), words
