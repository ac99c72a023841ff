"""A compute shader in assembly around a few lines of a test's own."""

from support.tools import spirv_as

_NUMBERS = "\n".join(
    f"%u{n} = OpConstant %uint {n}\n%i{n} = OpConstant %int {n}\n%f{n} = OpConstant %float {n}"
    for n in range(8)
)
_VECTORS = "\n".join(
    f"%{prefix}vec{n} = OpTypeVector %{scalar} {n}"
    for prefix, scalar in (("", "float"), ("u", "uint"), ("i", "int"), ("b", "bool"))
    for n in (2, 3, 4)
)
_SLOTS = "\n".join(f"%slot{n} = OpAccessChain %to_word %io %u0 %u{n}" for n in range(8))


def compute(
    code="",
    *,
    header="",
    modes="",
    debug="",
    decorations="",
    declarations="",
    variables="",
    functions="",
    interface="",
    env="vulkan1.1",
):
    """`code` finds the buffer's first words in `%a`, `%b` and `%c`, and pointers to eight in `%slot0` on.

    The usual types have their GLSL names, and `%u3`, `%i3` and `%f3` are constants, from 0 to 7.
    """
    listed = "" if env in ("vulkan1.0", "vulkan1.1") else "%io"
    text = f"""
        OpCapability Shader
        {header}
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" {listed} {interface}
        OpExecutionMode %main LocalSize 1 1 1
        {modes}
        {debug}
        OpDecorate %words ArrayStride 4
        OpDecorate %Io Block
        OpMemberDecorate %Io 0 Offset 0
        OpDecorate %io DescriptorSet 0
        OpDecorate %io Binding 0
        {decorations}
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %true = OpConstantTrue %bool
        %false = OpConstantFalse %bool
        {_VECTORS}
        {_NUMBERS}
        %words = OpTypeRuntimeArray %uint
        %Io = OpTypeStruct %words
        %to_Io = OpTypePointer StorageBuffer %Io
        %to_word = OpTypePointer StorageBuffer %uint
        %io = OpVariable %to_Io StorageBuffer
        {declarations}
        %main = OpFunction %void None %action
        %entry = OpLabel
        {variables}
        {_SLOTS}
        %a = OpLoad %uint %slot0
        %b = OpLoad %uint %slot1
        %c = OpLoad %uint %slot2
        {code}
        OpReturn
        OpFunctionEnd
        {functions}"""
    return spirv_as(text, env)


def kernel(code, *, decorations="", declarations="", variables="", functions=""):
    """An OpenCL kernel that stores the `%result` of `code`. Its argument is `%a`."""
    text = f"""
        OpCapability Addresses
        OpCapability Kernel
        OpCapability Int8
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "main"
        {decorations}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uchar = OpTypeInt 8 0
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %u1 = OpConstant %uint 1
        %u2 = OpConstant %uint 2
        %to_word = OpTypePointer CrossWorkgroup %uint
        %action = OpTypeFunction %void %to_word %uint
        {declarations}
        %main = OpFunction %void None %action
        %out = OpFunctionParameter %to_word
        %a = OpFunctionParameter %uint
        %entry = OpLabel
        {variables}
        {code}
        OpStore %out %result
        OpReturn
        OpFunctionEnd
        {functions}"""
    return spirv_as(text, "spv1.2")
