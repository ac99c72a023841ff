"""Modules that are valid SPIR-V, but that Vulkan takes only after a rewrite, or not at all."""

import re

import pytest

from spirvkit import UnsupportedError, reflect
from spirvkit._internal.check.stages import LIMITED_OPCODES
from spirvkit._internal.spec import grammar
from spirvkit.build import ModuleBuilder, u32
from support import snippets
from support.running import run_compute
from support.tools import compile_glsl, run_passes, spirv_as, spirv_dis, tool, transform, validate


def repaired(spirv, target="vulkan1.1"):
    with pytest.raises(AssertionError):
        validate(spirv, target)
    return run_passes(spirv, env=target, level="O0", target_env=target)


def refusal(spirv, level="O0", target="vulkan1.1"):
    with pytest.raises(UnsupportedError) as caught:
        transform(spirv, level=level, target_env=target)
    return caught.value.diagnostics[0]


def edited(spirv, old, new):
    text = spirv_dis(spirv)
    assert old in text
    return spirv_as(text.replace(old, new))


@pytest.mark.parametrize(
    ("storage", "env"), [("Workgroup", "vulkan1.1"), ("Workgroup", "vulkan1.2"), ("Private", "vulkan1.2")]
)
def test_memory_that_the_host_never_sees_loses_its_layout(storage, env):
    start = "%start" if storage == "Private" else ""
    spirv = snippets.compute(
        """%list = OpCompositeConstruct %List %a %b %whole = OpCompositeConstruct %Item %c %list
        %at = OpAccessChain %to_List %item %u1 OpStore %item %whole OpCopyMemory %copy %at
        %again = OpLoad %Item %item %x = OpCompositeExtract %uint %again 0 OpStore %slot3 %x
        %copied = OpLoad %List %copy %y = OpCompositeExtract %uint %copied 1 OpStore %slot4 %y""",
        decorations="""OpDecorate %List ArrayStride 16
            OpMemberDecorate %Item 0 Offset 0 OpMemberDecorate %Item 1 Offset 16""",
        declarations=f"""%List = OpTypeArray %uint %u2 %Item = OpTypeStruct %uint %List
            %ones = OpConstantComposite %List %u1 %u1 %start = OpConstantComposite %Item %u1 %ones
            %to_Item = OpTypePointer {storage} %Item %to_List = OpTypePointer {storage} %List
            %Local = OpTypePointer Function %List %item = OpVariable %to_Item {storage} {start}""",
        variables="%copy = OpVariable %Local Function %ones",
        interface="%item" if env == "vulkan1.2" else "",
        env=env,
    )
    assert run_compute(repaired(spirv, env), [5, 6, 7])[3:5] == [7, 6]


@pytest.mark.parametrize(
    ("code", "given", "legal"),
    [
        ("%x = OpAtomicLoad %uint %slot0 %u1 %order", 0x40, 0),
        ("%x = OpAtomicLoad %uint %slot0 %u1 %order", 0x50, 0x42),
        ("OpAtomicStore %slot0 %u1 %order %a", 0x48, 0x44),
        ("%x = OpAtomicIAdd %uint %slot0 %u1 %order %a", 0x10, 0x48),
        ("%x = OpAtomicIAdd %uint %slot0 %u1 %order %a", 0x2, 0x42),
        ("%x = OpAtomicCompareExchange %uint %slot0 %u1 %order %order %a %b", 0x48, 0x42),
        ("OpControlBarrier %u2 %u2 %order", 0x100, 0x108),
        ("OpMemoryBarrier %u2 %order", 0x110, 0x108),
    ],
)
def test_memory_semantics_get_an_order_and_a_memory_or_neither(code, given, legal):
    text = spirv_dis(repaired(snippets.compute(code, declarations=f"%order = OpConstant %uint {given}")))
    (line,) = [each for each in text.splitlines() if "OpAtomic" in each or "Barrier" in each]
    assert f"%uint_{legal}" in line.split()


def test_a_short_texel_is_read_whole():
    source = """#version 450
        layout(binding = 0) buffer B { float x; }; layout(binding = 1, r32f) uniform image2D image;
        void main() { x = imageLoad(image, ivec2(0)).x; }"""
    text = spirv_dis(compile_glsl(source)).replace("OpImageRead %v4float", "OpImageRead %v2float")
    spirv = spirv_as(text.replace("%v4float = OpTypeVector %float 4", "%v2float = OpTypeVector %float 2"))
    assert run_compute(repaired(spirv))[0] == 0x3F000000


def test_an_opencl_module_is_refused_for_vulkan_only():
    spirv = snippets.kernel("%result = OpIAdd %uint %a %u1")
    assert refusal(spirv, "O").code == "opencl-module"
    run_passes(spirv, env="spv1.2")


FRAGMENT = "#version 450\nlayout(location = 0) out vec4 o;\nvoid main() {\n o = gl_FragCoord;\n}"


@pytest.mark.parametrize(
    ("stage", "declaration", "value", "lacked"),
    [
        ("frag", "", "gl_FragCoord", "ExecutionMode OriginLowerLeft"),
        ("vert", "", "vec4(gl_VertexID)", "BuiltIn VertexId"),
        ("vert", "layout(location = 0) uniform vec4 v;", "v", "uniform outside a block"),
        ("vert", "layout(binding = 0) uniform atomic_uint n;", "vec4(atomicCounter(n))", "AtomicStorage"),
        ("vert", "layout(binding = 0) uniform sampler2DRect r;", "texture(r, vec2(0))", "SampledRect"),
    ],
)
def test_what_only_opengl_has_is_refused(tmp_path, stage, declaration, value, lacked):
    source = tmp_path / f"shader.{stage}"
    source.write_text(
        f"#version 450\n{declaration} layout(location = 0) out vec4 o; void main() {{ o = {value}; }}"
    )
    tool("glslang", "-G", source, "-o", tmp_path / "shader.spv")
    fault = refusal((tmp_path / "shader.spv").read_bytes(), "O")
    assert fault.code == "not-vulkan" and lacked in fault.message


def test_an_undeclared_capability_is_refused_with_its_line():
    spirv = compile_glsl(FRAGMENT.replace("gl_FragCoord", "dFdxFine(gl_FragCoord)"), "frag", flags=("-g",))
    fault = refusal(edited(spirv, "  OpCapability DerivativeControl", ""))
    assert (fault.code, fault.line) == ("undeclared-feature", 4) and "DerivativeControl" in fault.message


def test_an_undeclared_extension_is_refused():
    fault = refusal(snippets.compute(header="OpCapability AtomicFloat32AddEXT"))
    assert "the extension SPV_EXT_shader_atomic_float_add" in fault.message


def test_a_derivative_in_a_plain_compute_shader_is_refused():
    assert refusal(snippets.compute("%slope = OpDPdx %float %f1")).code == "wrong-stage"


def test_an_illegal_pointer_is_legalized_for_a_target_and_otherwise_gets_a_warning():
    spirv = snippets.compute(
        "%odd = OpIEqual %bool %a %u1 %p = OpSelect %to_word %odd %slot1 %slot2 OpStore %p %c"
    )
    legal = transform(spirv, level="O0", target_env="vulkan1.1").data
    validate(legal)
    assert run_compute(legal, [1, 5, 7])[:3] == [1, 7, 7]
    assert [each.code for each in transform(spirv, level="O0").report.diagnostics] == ["misplaced-pointer"]


def test_a_library_gets_a_warning():
    library = ModuleBuilder()
    f = library.function("same", [u32], u32, export=True)
    f.ret(f.parameters[0])
    report = transform(library.to_bytes(), target_env="vulkan1.1").report
    assert [each.code for each in report.diagnostics] == ["needs-linking"]


def test_an_extension_that_came_in_too_old_a_module_gets_a_warning():
    spirv = snippets.compute(header='OpExtension "SPV_NV_tensor_addressing"')
    (warning,) = transform(spirv, target_env="vulkan1.1").report.diagnostics
    assert warning.code == "version-too-old" and "needs SPIR-V 1.6" in warning.message


@pytest.mark.parametrize("declared", ["OpTypeFloat 64", "OpTypeInt 64 0"])
def test_a_wide_number_needs_its_capability(declared):
    spirv = snippets.compute(declarations=f"%wide = {declared}")
    assert refusal(spirv).code == "undeclared-feature"


HALVES = {
    "decorations": """OpDecorate %Halves Block OpMemberDecorate %Halves 0 Offset 0
        OpDecorate %halves DescriptorSet 0 OpDecorate %halves Binding 1""",
    "declarations": """%half = OpTypeFloat 16 %Halves = OpTypeStruct %half
        %to_Halves = OpTypePointer StorageBuffer %Halves %to_half = OpTypePointer StorageBuffer %half
        %halves = OpVariable %to_Halves StorageBuffer""",
}
STORE_HALF = """%x = OpConvertUToF %float %a %narrow = OpFConvert %half %x
    %p = OpAccessChain %to_half %halves %u0 OpStore %p %narrow"""
DOUBLE_HALF = " %back = OpLoad %half %p %sum = OpFAdd %half %back %back OpStore %p %sum"


def test_narrow_numbers_need_a_capability_to_be_stored_and_another_to_be_computed_with():
    storage = "OpCapability StorageBuffer16BitAccess"
    run_passes(snippets.compute(STORE_HALF, header=storage, **HALVES), level="O0", target_env="vulkan1.1")
    for code, header in (STORE_HALF, ""), (STORE_HALF + DOUBLE_HALF, storage):
        fault = refusal(snippets.compute(code, header=header, **HALVES))
        assert fault.code == "undeclared-feature" and "Float16" in fault.message


def test_a_conversion_with_a_rounding_mode_feeds_only_its_store():
    spirv = snippets.compute(
        STORE_HALF + DOUBLE_HALF,
        header="OpCapability StorageBuffer16BitAccess OpCapability Float16",
        decorations=HALVES["decorations"] + " OpDecorate %narrow FPRoundingMode RTZ",
        declarations=HALVES["declarations"],
    )
    assert "OpLoad %half" in spirv_dis(run_passes(spirv))


def test_the_indices_of_a_nested_array_of_descriptors_may_differ_in_width():
    source = """#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer Io { uint data[]; }; layout(binding = 1) uniform U { uint x; } grid[2][3];
        void main() { data[2] = grid[data[0]][uint16_t(data[1])].x; }"""
    text = spirv_dis(compile_glsl(source))
    narrow = re.search(r"(%\w+) = OpUConvert %ushort", text)[1]
    spirv = spirv_as(re.sub(r"(OpAccessChain \S+ %grid \S+) \S+", rf"\1 {narrow}", text))
    assert [each.count for each in reflect(run_passes(spirv)).descriptors] == [1, 6]


@pytest.mark.parametrize("target", ["vulkan1.1", "webgpu"])
def test_a_shader_with_the_capability_of_opencl_is_refused(target):
    assert refusal(snippets.compute(header="OpCapability Kernel"), target=target).code == "opencl-module"


def test_each_instruction_of_one_stage_needs_a_capability():
    """The last check looks for these only among the module's requirements."""
    assert [form.name for form in map(grammar.form, LIMITED_OPCODES) if not form.capabilities] == []
