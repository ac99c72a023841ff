"""Inputs that are each valid, but not side by side, or not in the version of the other."""

import pytest

from spirvkit import LinkError, assemble, link
from support.running import assert_same, run_compute
from support.tools import case, compile_glsl, spirv_dis, validate

NEWEST = assemble("; Version: 1.6\nOpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450")


def raised(spirv, other=NEWEST):
    result = link([spirv, other])
    validate(result.data, "vulkan1.3")
    return result


def test_a_local_loses_its_layout():
    old = case("legal/link-raises-version-of-laid-out-local.a.spvasm").spirv
    new = case("legal/link-raises-version-of-laid-out-local.b.frag").spirv
    raised(old, new)
    assert run_compute(raised(old).data, [2, 5, 7, 9])[:4] == [7, 5, 7, 9]


def test_a_texel_buffer_loses_its_sampler():
    spirv = compile_glsl("""#version 450
        layout(binding = 0) buffer B { vec4 v; int at; }; layout(binding = 1) uniform samplerBuffer texels;
        vec4 fetch(samplerBuffer from) { return texelFetch(from, at & 1); }
        void main() { v = fetch(texels) + textureSize(texels); }""")
    assert_same(spirv, raised(spirv).data)


def test_only_one_input_needs_to_use_buffer_addresses():
    spirv = compile_glsl("""#version 450
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Word { uint value; }; layout(push_constant) uniform P { Word word; };
        void main() { word.value = 1; }""")
    assert "PhysicalStorageBuffer64" in spirv_dis(raised(NEWEST, spirv).data)


def test_kernels_that_specialize_their_size_alike_keep_the_built_in():
    source = """#version 450
        layout(local_size_x_id = 0) in; layout(binding = 0) buffer B { uint count; };
        void main() { atomicAdd(count, gl_WorkGroupSize.x); }"""
    kernels = [compile_glsl(source, flags=("-e", name, "--sep", "main")) for name in ("first", "second")]
    result = link(kernels)
    validate(result.data)
    assert result.report.warnings == []
    assert [run_compute(result.data, entry=name, spec={0: 3})[0] for name in ("first", "second")] == [9, 9]


def calling(model, own, library, code="", header=""):
    """A shader that stores to its `%own`, and calls a library with a `%theirs` or other code."""

    def module(symbols, declarations, linkage):
        decorations, _, variables = declarations.partition("|")
        return f"""; Version: 1.5
            OpCapability Shader OpCapability Linkage {header} OpMemoryModel Logical GLSL450 {symbols}
            OpDecorate %f LinkageAttributes "f" {linkage} {decorations}
            %void = OpTypeVoid %fn = OpTypeFunction %void %float = OpTypeFloat 32
            %vec4 = OpTypeVector %float 4 %mat2 = OpTypeMatrix %vec4 2 {variables}
            %f = OpFunction %void None %fn"""

    mode = "OpExecutionMode %main LocalSize 1 1 1" if model == "GLCompute" else ""
    use = "%null = OpUndef %T OpStore %v %null"
    main = module(f'OpEntryPoint {model} %main "main" %v {mode}', own, "Import")
    main += f""" OpFunctionEnd %main = OpFunction %void None %fn %start = OpLabel {use}
        %call = OpFunctionCall %void %f OpReturn OpFunctionEnd"""
    return [
        main,
        module("", library, "Export") + f" %start = OpLabel {code or use + ' OpReturn'} OpFunctionEnd",
    ]


def variable(decorations, held, storage="Output"):
    return f"{decorations} | %T = {held} %P = OpTypePointer {storage} %T %v = OpVariable %P {storage}"


def at(location, held="OpTypeVector %float 2", component=0):
    return variable(f"OpDecorate %v Location {location} OpDecorate %v Component {component}", held)


POSITION = variable("OpDecorate %T Block OpMemberDecorate %T 0 BuiltIn Position", "OpTypeStruct %vec4")
BLOCK = variable("OpDecorate %T Block OpMemberDecorate %T 0 Offset 0", "OpTypeStruct %vec4", "Workgroup")
LAID_OUT = (
    'OpCapability WorkgroupMemoryExplicitLayoutKHR OpExtension "SPV_KHR_workgroup_memory_explicit_layout"'
)
CLASHES = {
    "Output Location 1, Component 0": calling(
        "Vertex", variable("OpDecorate %v Location 0", "OpTypeMatrix %vec4 3"), at(1)
    ),
    "Output Location 0, Component 1": calling("Vertex", at(0), at(0, component=1)),
    "Output BuiltIn Position": calling(
        "Vertex", POSITION, variable("OpDecorate %v BuiltIn Position", "OpTypeVector %float 4")
    ),
    "a Vertex shader has no such instruction": calling("Vertex", at(0), "", "OpKill"),
    "a Vertex shader has no workgroup memory": calling(
        "Vertex", at(0), variable("", "OpTypeVector %float 2", "Workgroup")
    ),
    "both in blocks and outside them": calling(
        "GLCompute", BLOCK, variable("", "OpTypeVector %float 2", "Workgroup"), header=LAID_OUT
    ),
    "which would overlap": calling("GLCompute", BLOCK, BLOCK, header=LAID_OUT),
}


@pytest.mark.parametrize("cause", CLASHES)
def test_what_one_entry_point_cannot_have_is_refused(cause):
    with pytest.raises(LinkError, match=cause):
        link(CLASHES[cause])


def test_two_inputs_may_share_a_location_by_components():
    validate(link(calling("Vertex", at(0), at(0, component=2))).data, "vulkan1.2")
