"""Bringing modules down to what each version of Vulkan takes."""

import pytest

from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.target import TARGETS
from support import snippets
from support.running import assert_same, run_compute
from support.tools import (
    case,
    corpus,
    corpus_binary,
    opcodes,
    run_passes,
    spirv_as,
    spirv_dis,
    transform,
    validate,
)
from support.webgpu import compute, glsl

VULKANS = [name for name in TARGETS if name != "webgpu"]
NEWEST = """layout(local_size_x_id = 0) in;
    struct Item { uint key; vec2 at[2]; };
    layout(binding = 0) buffer Io { uint data[4]; Item items[2]; };
    void main() {
        Item chosen = items[data[0] & 1u];
        chosen.at[1] = data[1] > 5u ? chosen.at[0] : vec2(gl_WorkGroupSize.x);
        [[dependency_length(2)]] for (int i = 0; i < 2; i++) chosen.key += data[i];
        debugPrintfEXT("%u", chosen.key);
        if (gl_LocalInvocationIndex == 0) items[0] = chosen;
    }"""


@pytest.mark.parametrize("target", VULKANS)
def test_the_newest_spirv_runs_on_each_target(target):
    extensions = ["GL_EXT_control_flow_attributes", "GL_EXT_debug_printf"]
    spirv = glsl("comp", NEWEST, "vulkan1.3", extensions, ("-gV",))
    lowered = run_passes(spirv, env=target, level="O0", target_env=target)
    assert_same(spirv, lowered)
    assert run_compute(lowered, spec={0: 3}) == run_compute(spirv, spec={0: 3})


@pytest.mark.parametrize("target", VULKANS)
def test_what_became_core_gets_its_extension_back(target):
    source = """layout(binding = 0) uniform sampler2D pages[2]; layout(location = 0) flat in int page;
        layout(location = 0) out vec4 color;
        void main() { color = texture(pages[nonuniformEXT(page & 1)], vec2(0.5)); if (page < 0) discard; }"""
    spirv = glsl("frag", source, "vulkan1.3", ["GL_EXT_nonuniform_qualifier"])
    assert_same(spirv, run_passes(spirv, env=target, level="O0", target_env=target))


def test_choosing_a_layer_gets_its_extension_back():
    source = "void main() { gl_Position = vec4(1); gl_Layer = gl_InstanceIndex; }"
    spirv = glsl("vert", source, "vulkan1.2", ["GL_ARB_shader_viewport_layer_array"])
    assert b"SPV_EXT_shader_viewport_index_layer" in run_passes(spirv, target_env="vulkan1.1")


def test_an_extension_that_needs_a_newer_version_is_refused():
    text = spirv_dis(compute("data[0] = 1u;", env="vulkan1.2"))
    text = text.replace("OpCapability Shader", 'OpCapability Shader\nOpExtension "SPV_QCOM_image_processing"')
    with pytest.raises(UnsupportedError, match=r"no SPV_QCOM_image_processing, which needs SPIR-V 1\.4"):
        transform(spirv_as(text, "vulkan1.2"), target_env="vulkan1.1")


def test_an_old_module_keeps_its_version():
    spirv = compute("data[0] = 1u;", env="vulkan1.0")
    assert run_passes(spirv, env="vulkan1.0", level="O0", target_env="vulkan1.3")[4:8] == spirv[4:8]


def test_the_vulkan_memory_model_goes_where_nothing_depends_on_it():
    def declaring_it(body):
        return compute(body, "#pragma use_vulkan_memory_model", env="vulkan1.2")

    spirv = declaring_it("data[0] += data[1];")
    assert_same(spirv, run_passes(spirv, env="vulkan1.0", target_env="vulkan1.0"))
    with pytest.raises(UnsupportedError, match="no SPV_KHR_vulkan_memory_model"):
        transform(declaring_it("atomicAdd(data[0], 1u);"), target_env="vulkan1.0")


def test_an_execution_mode_with_ids_needs_vulkan_1_1():
    text = """OpCapability Shader\nOpCapability FloatControls2\nOpExtension "SPV_KHR_float_controls2"
        OpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpExecutionModeId %main FPFastMathDefault %float %none
        %void = OpTypeVoid\n%float = OpTypeFloat 32\n%uint = OpTypeInt 32 0\n%none = OpConstant %uint 0
        %signature = OpTypeFunction %void\n%main = OpFunction %void None %signature
        %entry = OpLabel\nOpReturn\nOpFunctionEnd"""
    with pytest.raises(UnsupportedError, match=r"OpExecutionModeId.*--target-env vulkan1\.1$"):
        transform(spirv_as(text), target_env="vulkan1.0")


def test_what_no_extension_offers_is_refused():
    spirv = compute("data[0] = subgroupAdd(data[1]);", extensions=["GL_KHR_shader_subgroup_arithmetic"])
    with pytest.raises(
        UnsupportedError, match=r"vulkan1\.0 has no Capability GroupNonUniform.*--target-env vulkan1\.1$"
    ):
        transform(spirv, target_env="vulkan1.0")


@pytest.mark.corpus
@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.1"])
def test_newer_corpus_modules_are_valid_or_refused(target):
    newer = [
        (path, env) for path, env in corpus() if env in ("vulkan1.2", "vulkan1.3") and path.suffix == ".spv"
    ]
    lowered = 0
    for path, env in newer:
        try:
            data = transform(corpus_binary(path, env), level="O0", target_env=target).data
        except UnsupportedError:
            continue
        validate(data, target)
        lowered += 1
    assert lowered > len(newer) / 2


def test_a_fixed_built_in_size_still_overrides_a_specialized_mode():
    spirv = snippets.compute(
        "%before = OpAtomicIAdd %uint %slot0 %u1 %u0 %u1",
        decorations="OpDecorate %size BuiltIn WorkgroupSize\nOpDecorate %width SpecId 0",
        debug='OpName %width "width"',
        declarations="%width = OpSpecConstant %uint 5\n%size = OpConstantComposite %uvec3 %u2 %u1 %u1",
        env="vulkan1.3",
    )
    text = spirv_dis(spirv)
    text = text.replace("OpExecutionMode", "OpExecutionModeId").replace(
        "LocalSize 1 1 1", "LocalSizeId %width %uint_1 %uint_1"
    )
    lowered = run_passes(spirv_as(text, "vulkan1.3"), level="O0", target_env="vulkan1.1")
    assert spirv_dis(lowered).count("WorkgroupSize\n") == 1
    assert run_compute(lowered, [0])[0] == 2


def test_a_quad_broadcast_may_have_a_computed_index():
    source = """layout(local_size_x = 4) in;
        layout(binding = 0) buffer Io { uint index; uint taken[4]; };
        void main() {
            uint own = gl_LocalInvocationIndex;
            taken[own] = subgroupQuadBroadcast(uvec2(0, 10 + own), index).y;
        }"""
    spirv = glsl("comp", source, "vulkan1.2", ["GL_KHR_shader_subgroup_quad"])
    lowered = run_passes(spirv, target_env="vulkan1.1")
    for index in range(4):
        assert run_compute(lowered, [index])[1:5] == [10 + index] * 4


@pytest.mark.parametrize("name", ["lower-spec-choice-of-vectors.comp", "uniformity-hint-with-an-id.spvasm"])
@pytest.mark.parametrize("level", ["O0", "O"])
def test_what_1_4_added_is_respelled_or_dropped(name, level):
    spirv, _, words, expected = case(f"legal/{name}")
    lowered = run_passes(spirv, level=level, target_env="vulkan1.1")
    assert run_compute(lowered, words)[: len(expected)] == expected


def test_respelled_constants_can_still_be_specialized():
    spirv = snippets.compute(
        "%y = OpCompositeExtract %uint %chosen 1 1 OpStore %slot0 %y OpStore %slot1 %widened",
        header="OpCapability Int16",
        decorations="OpDecorate %flag SpecId 0 OpDecorate %short SpecId 1",
        declarations="""%flag = OpSpecConstantFalse %bool %Pair = OpTypeStruct %uint %uvec2
            %low = OpConstantComposite %uvec2 %u1 %u2 %high = OpConstantComposite %uvec2 %u3 %u4
            %first = OpConstantComposite %Pair %u0 %low %second = OpConstantComposite %Pair %u0 %high
            %chosen = OpSpecConstantOp %Pair Select %flag %first %second
            %ushort = OpTypeInt 16 0 %short = OpSpecConstant %ushort 65535
            %widened = OpSpecConstantOp %uint UConvert %short""",
        env="vulkan1.2",
    )
    lowered = run_passes(spirv, level="O0", target_env="vulkan1.1")
    assert run_compute(lowered)[:2] == [4, 65535]
    assert run_compute(lowered, spec={0: True, 1: 40000})[:2] == [2, 40000]


def test_an_extension_has_a_least_version_that_spirv_val_does_not_know():
    with pytest.raises(UnsupportedError, match=r"no SPV_KHR_subgroup_uniform_control_flow.*vulkan1\.1$"):
        transform(case("legal/extension-needs-newer-version.comp").spirv, target_env="vulkan1.0")


def test_a_scope_among_memory_operands_keeps_its_capability():
    spirv = case("legal/subgroup-scope-needs-its-capability.comp").spirv
    assert "OpCapability GroupNonUniform\n" in spirv_dis(run_passes(spirv, env="vulkan1.2"))


@pytest.mark.parametrize("target", [None, "vulkan1.2"])
def test_a_buffer_that_becomes_a_uniform_gets_the_capability_of_uniforms(target):
    spirv = case("legal/promoted-buffer-array-is-non-uniform.comp").spirv
    promoted = run_passes(spirv, env="vulkan1.2", target_env=target, buffer_to_uniform=[(0, 1)])
    assert "UniformBufferArrayNonUniformIndexing" in spirv_dis(promoted)


def test_a_test_for_helpers_still_notices_a_demotion():
    source = """layout(location = 0) in float x; layout(location = 0) out vec4 color;
        void main() { if (x > 0.5) demote; color = vec4(dFdx(float(gl_HelperInvocation))); }"""
    spirv = glsl("frag", source, "vulkan1.3", ["GL_EXT_demote_to_helper_invocation"])
    assert "OpIsHelperInvocationEXT" not in opcodes(spirv)
    assert opcodes(run_passes(spirv, env="vulkan1.2", target_env="vulkan1.2"))["OpIsHelperInvocationEXT"] == 1
