"""Byte arrays that only pad a struct, as OpenCL compilers emit them."""

import struct

import pytest

from support.running import run_buffers, run_compute
from support.tools import run_passes, spirv_as, spirv_dis, transform, validate

MODULE = """
OpCapability Shader
OpCapability Int8
{capabilities}
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpName %item "Item"
OpMemberName %item 0 "first"
OpMemberName %item 1 "pad"
OpMemberName %item 2 "second"
OpDecorate %words ArrayStride 4
OpDecorate %Io Block
OpMemberDecorate %Io 0 Offset 0
OpDecorate %io DescriptorSet 0
OpDecorate %io Binding 0
OpDecorate %pad ArrayStride 1
OpMemberDecorate %item 0 Offset 0
OpMemberDecorate %item 1 Offset 4
OpMemberDecorate %item 2 Offset 16
OpDecorate %items ArrayStride 32
OpDecorate %U Block
OpMemberDecorate %U 0 Offset 0
OpDecorate %u DescriptorSet 0
OpDecorate %u Binding 1
{decorations}
%void = OpTypeVoid
%action = OpTypeFunction %void
%uint = OpTypeInt 32 0
%uchar = OpTypeInt 8 0
%c0 = OpConstant %uint 0
%c1 = OpConstant %uint 1
%c2 = OpConstant %uint 2
%c12 = OpConstant %uint 12
%words = OpTypeRuntimeArray %uint
%Io = OpTypeStruct %words
%to_Io = OpTypePointer StorageBuffer %Io
%to_word = OpTypePointer StorageBuffer %uint
%io = OpVariable %to_Io StorageBuffer
%pad = OpTypeArray %uchar %c12
%item = OpTypeStruct %uint %pad %uint
%items = OpTypeArray %item %c2
%U = OpTypeStruct %items
%to_U = OpTypePointer Uniform %U
%to_item = OpTypePointer Uniform %item
%to_uint = OpTypePointer Uniform %uint
%u = OpVariable %to_U Uniform
{declarations}
%main = OpFunction %void None %action
%entry = OpLabel
{variables}
%slot = OpAccessChain %to_word %io %c0 %c0
%index = OpLoad %uint %slot
{code}
OpStore %slot %result
OpReturn
OpFunctionEnd
{functions}
"""
READ_SECOND = "%p = OpAccessChain %to_uint %u %c0 %index %c2\n%result = OpLoad %uint %p\n"
BYTE_STORAGE = 'OpCapability UniformAndStorageBuffer8BitAccess\nOpExtension "SPV_KHR_8bit_storage"'
SHARED = {
    "capabilities": BYTE_STORAGE,
    "decorations": "OpDecorate %s DescriptorSet 0\nOpDecorate %s Binding 2",
    "declarations": """%to_S = OpTypePointer StorageBuffer %U
        %to_stored = OpTypePointer StorageBuffer %item
        %s = OpVariable %to_S StorageBuffer""",
}
HOST = bytes(range(64))
(SECOND_OF_ITEM_1,) = struct.unpack_from("I", HOST, 48)


def module(code, **parts):
    blank = dict.fromkeys(("capabilities", "decorations", "declarations", "variables", "functions"), "")
    return spirv_as(MODULE.format(code=code, **blank | parts))


def legalized(spirv, **options):
    return run_passes(spirv, ["legalize-uniforms"], **options)


def answer(spirv, **where):
    return run_compute(spirv, [1], buffers={1: HOST}, **where)[0]


def test_padding_goes_with_int8_and_the_other_members_stay():
    spirv = legalized(module(READ_SECOND))
    text = spirv_dis(spirv)
    assert "Int8" not in text
    assert "%Item = OpTypeStruct %uint %uint" in text
    assert 'OpMemberName %Item 1 "second"' in text
    assert "OpMemberDecorate %Item 1 Offset 16" in text
    assert answer(spirv) == answer(spirv, api="webgpu") == SECOND_OF_ITEM_1


def test_types_follow_through_functions_variables_and_constants():
    spirv = module(
        """%p = OpAccessChain %to_item %u %c0 %index
        %whole = OpLoad %item %p
        %edited = OpCompositeInsert %item %c12 %whole 0
        OpStore %local %edited
        %again = OpLoad %item %local
        %built = OpCompositeConstruct %item %c1 %junk %c2
        %global = OpLoad %item %private
        %a = OpFunctionCall %uint %sum %again
        %b = OpFunctionCall %uint %sum %built
        %c = OpFunctionCall %uint %sum %global
        %ab = OpIAdd %uint %a %b
        %result = OpIAdd %uint %ab %c""",
        declarations="""%zeros = OpConstantNull %pad
        %junk = OpUndef %pad
        %nothing = OpConstantNull %item
        %fixed = OpConstantComposite %item %c2 %zeros %c12
        %alike = OpConstantComposite %item %c2 %junk %c12
        %to_private = OpTypePointer Private %item
        %to_local = OpTypePointer Function %item
        %private = OpVariable %to_private Private %fixed
        %summing = OpTypeFunction %uint %item""",
        variables="%local = OpVariable %to_local Function %nothing",
        functions="""%sum = OpFunction %uint None %summing
        %it = OpFunctionParameter %item
        %start = OpLabel
        %x = OpCompositeExtract %uint %it 0
        %y = OpCompositeExtract %uint %it 2
        %xy = OpIAdd %uint %x %y
        OpReturnValue %xy
        OpFunctionEnd""",
    )
    spirv = legalized(spirv)
    assert "Int8" not in spirv_dis(spirv)
    assert answer(spirv) == 12 + SECOND_OF_ITEM_1 + 3 + 14


def test_bytes_that_are_read_are_data():
    spirv = module(
        """%p = OpAccessChain %to_byte %u %c0 %index %c1 %index
        %byte = OpLoad %uchar %p
        %result = OpUConvert %uint %byte""",
        declarations="%to_byte = OpTypePointer Uniform %uchar",
    )
    spirv = legalized(spirv)
    assert "Int8" not in spirv_dis(spirv)
    assert answer(spirv) == answer(spirv, api="webgpu") == 32 + 4 + 1


def test_a_struct_shared_with_a_storage_buffer_keeps_its_full_form_there():
    code = READ_SECOND + "%q = OpAccessChain %to_word %s %c0 %c0 %c2\nOpStore %q %result"
    result = transform(module(code, **SHARED), ["legalize-uniforms"])
    validate(result.data)
    assert "OpTypeStruct %uint %_arr_uchar_uint_12 %uint" in spirv_dis(result.data)
    assert [each["flattened"] for each in result.report.uniform_layouts] == [False]
    assert run_buffers(result.data, [1], buffers={1: HOST})[0, 2][16:20] == HOST[48:52]


@pytest.mark.parametrize("copy", ["%v = OpLoad %item %p\nOpStore %q %v", "OpCopyMemory %q %p Aligned 4"])
def test_a_whole_copy_to_a_storage_buffer_takes_the_padding_along(copy):
    code = f"""%p = OpAccessChain %to_item %u %c0 %index
        %q = OpAccessChain %to_stored %s %c0 %c0
        {copy}
        %result = OpCopyObject %uint %c0"""
    spirv = legalized(module(code, **SHARED))
    assert run_buffers(spirv, [1], buffers={1: HOST})[0, 2][:20] == HOST[32:52]


def test_padding_stays_where_the_device_allows_it():
    spirv = module(READ_SECOND, capabilities=BYTE_STORAGE)
    result = transform(spirv, ["legalize-uniforms"], uniform_buffer_standard_layout=True)
    assert result.data == transform(spirv, []).data


def test_a_function_that_takes_a_pointer_into_a_flattened_block_is_inlined():
    spirv = module(
        """%p = OpAccessChain %to_item %u %c0 %index
        %result = OpFunctionCall %uint %first_byte %p""",
        declarations="%to_byte = OpTypePointer Uniform %uchar\n%reading = OpTypeFunction %uint %to_item",
        functions="""%first_byte = OpFunction %uint None %reading
        %it = OpFunctionParameter %to_item
        %start = OpLabel
        %q = OpAccessChain %to_byte %it %c1 %c0
        %byte = OpLoad %uchar %q
        %wide = OpUConvert %uint %byte
        OpReturnValue %wide
        OpFunctionEnd""",
    )
    assert answer(legalized(spirv)) == 32 + 4


BYTE_BY_BYTE = "\n".join(
    [
        "%v = OpLoad %item %p\n%a = OpCompositeExtract %uint %v 0\n%b = OpCompositeExtract %uint %v 2",
        *[f"%byte{n} = OpCompositeExtract %uchar %v 1 {n}" for n in range(12)],
        "%bytes = OpCompositeConstruct %pad " + " ".join(f"%byte{n}" for n in range(12)),
        "%w = OpCompositeConstruct %item %a %bytes %b\nOpStore %q %w",
    ]
)


def copier(copy, edit=lambda text: text):
    """As clspv writes it: with no capability for bytes in buffers."""
    code = f"""%p = OpAccessChain %to_item %u %c0 %index
        %q = OpAccessChain %to_stored %s %c0 %c0
        {copy}
        %result = OpCopyObject %uint %c0"""
    parts = SHARED | {"capabilities": "", "variables": "", "functions": ""}
    return spirv_as(edit(MODULE.format(code=code, **parts)))


@pytest.mark.parametrize("target", ["vulkan1.3", "webgpu"])
@pytest.mark.parametrize(
    "copy", ["%v = OpLoad %item %p\nOpStore %q %v", BYTE_BY_BYTE], ids=["whole", "bytes"]
)
def test_bytes_that_are_only_copied_go_as_words(copy, target):
    spirv = run_passes(copier(copy), level="O0", target_env=target)
    assert "Int8" not in spirv_dis(spirv) and "Atomic" not in spirv_dis(spirv)
    api = "webgpu" if target == "webgpu" else "vulkan"
    assert run_buffers(spirv, [1], buffers={1: HOST}, api=api)[0, 2][:20] == HOST[32:52]


def test_a_single_byte_that_stands_for_the_padding_goes_as_a_word():
    spirv = copier("OpCopyMemory %q %p", lambda text: text.replace("%uint %pad %uint", "%uint %uchar %uint"))
    spirv = run_passes(spirv, target_env="vulkan1.1")
    assert "Int8" not in spirv_dis(spirv) and "Atomic" not in spirv_dis(spirv)
    copied = run_buffers(spirv, [1], buffers={1: HOST})[0, 2]
    assert (copied[:5], copied[16:20]) == (HOST[32:37], HOST[48:52])


def test_bytes_that_change_places_stay_bytes():
    swapped = BYTE_BY_BYTE.replace("%pad %byte0 %byte1", "%pad %byte1 %byte0")
    spirv = run_passes(copier(swapped), level="O0", target_env="vulkan1.1")
    assert run_buffers(spirv, [1], buffers={1: HOST})[0, 2][4:8] == bytes([37, 36, 38, 39])
