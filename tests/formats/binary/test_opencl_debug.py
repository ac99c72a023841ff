"""OpenCL.DebugInfo.100 is debug information: it stays valid, and changes no real code."""

import re

import spirvkit
from support.running import run_compute
from support.tools import compile_glsl, opcodes, run_passes, spirv_as, spirv_dis, validate

MODULE = """
OpCapability Shader
%set = OpExtInstImport "OpenCL.DebugInfo.100"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%name = OpString "a.hlsl"
OpMemberDecorate %Io 0 Offset 0
OpDecorate %Io Block
OpDecorate %io DescriptorSet 0
OpDecorate %io Binding 0
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%fn = OpTypeFunction %void
%u0 = OpConstant %uint 0
%u32 = OpConstant %uint 32
%Io = OpTypeStruct %uint
%to_io = OpTypePointer StorageBuffer %Io
%to_word = OpTypePointer StorageBuffer %uint
%to_local = OpTypePointer Function %uint
%io = OpVariable %to_io StorageBuffer
%source = OpExtInst %void %set DebugSource %name
%unit = OpExtInst %void %set DebugCompilationUnit 1 4 %source HLSL
%plain = OpExtInst %void %set DebugExpression
%word = OpExtInst %void %set DebugTypeBasic %name %u32 Unsigned
%struct = OpExtInst %void %set DebugTypeComposite %name Structure %source 1 1 %unit %name %u32 None %member
%member = OpExtInst %void %set DebugTypeMember %name %word %source 1 1 %struct %u0 %u32 None
%global = OpExtInst %void %set DebugGlobalVariable %name %struct %source 1 1 %unit %name %io None
%action = OpExtInst %void %set DebugTypeFunction None %void
%of_add = OpExtInst %void %set DebugFunction %name %action %source 2 1 %unit %name None 2 %add
%of_main = OpExtInst %void %set DebugFunction %name %action %source 9 1 %unit %name None 9 %main
%of_x = OpExtInst %void %set DebugLocalVariable %name %word %source 3 1 %of_add FlagIsLocal
%add = OpFunction %void None %fn
%start = OpLabel
%x = OpVariable %to_local Function
%in_add = OpExtInst %void %set DebugScope %of_add
%declared = OpExtInst %void %set DebugDeclare %of_x %x %plain
%at = OpAccessChain %to_word %io %u0
%old = OpLoad %uint %at
OpStore %x %old
%again = OpLoad %uint %x
%sum = OpIAdd %uint %again %u32
OpStore %at %sum
OpReturn
OpFunctionEnd
%main = OpFunction %void None %fn
%entry = OpLabel
%in_main = OpExtInst %void %set DebugScope %of_main
OpLine %name 10 1
%call = OpFunctionCall %void %add
OpReturn
OpFunctionEnd
"""


def test_it_survives_a_round_trip():
    before, after = spirv_as(MODULE), run_passes(spirv_as(MODULE), level="O0")
    described = re.findall(r"DebugFunction .* (%\S+)\n", spirv_dis(after))
    assert described == re.findall(r"(%\S+) = OpFunction ", spirv_dis(after))
    assert opcodes(after) == opcodes(before)


def test_it_keeps_no_function_or_local_alive():
    optimized = run_passes(spirv_as(MODULE))
    found = opcodes(optimized)
    assert (found["OpFunctionEnd"], found["OpVariable"], found["DebugValue"]) == (1, 0, 1)
    assert "DebugInlinedAt 10" in spirv_dis(optimized)
    assert run_compute(run_passes(optimized, strip_debug=True), [1])[0] == 33  # Mesa lacks the set


def test_it_gives_way_when_it_is_linked_with_the_newer_set():
    newer = compile_glsl("#version 450\nvoid main() { gl_Position = vec4(1); }", "vert", flags=("-gV",))
    result = spirvkit.link([spirv_as(MODULE), newer])
    validate(result.data)
    assert [each.code for each in result.report.diagnostics] == ["debug-information-dropped"]
