"""Valid modules that look like bad ones."""

import pytest

from support.command import SHADER
from support.tools import compile_glsl, opcodes, run_passes, spirv_as, spirv_dis, validate

OLD_DEBUG_SET = SHADER.replace(
    "OpMemoryModel", '%debug = OpExtInstImport "OpenCL.DebugInfo.100" OpMemoryModel'
)
NOTE = "%note = OpExtInst %void %debug DebugNoScope\n"


@pytest.mark.parametrize("following", ["%entry = OpLabel", "OpFunctionEnd"])
def test_a_debug_note_may_stand_outside_any_block(following):
    spirv = spirv_as(OLD_DEBUG_SET.replace(following, NOTE + following, 1))
    validate(spirv)
    assert run_passes(spirv) == run_passes(spirv_as(OLD_DEBUG_SET))


def test_an_access_may_name_alias_scopes():
    source = (
        SHADER.replace(
            "OpMemoryModel",
            'OpCapability MemoryAccessAliasingINTEL OpExtension "SPV_INTEL_memory_access_aliasing" '
            "OpMemoryModel",
        )
        .replace(
            "%void = ",
            "%domain = OpAliasDomainDeclINTEL %scope = OpAliasScopeDeclINTEL %domain "
            "%list = OpAliasScopeListDeclINTEL %scope %void = ",
        )
        .replace("OpStore %slot %setting", "OpStore %slot %setting NoAliasINTELMask %list")
    )
    assert opcodes(run_passes(spirv_as(source), env="spv1.3"))["OpStore"] == 1


def test_a_long_vector_may_have_one_lane():
    source = """#version 450
        #extension GL_EXT_long_vector : require
        layout(binding = 0) buffer B { vector<uint, 1> a, b; uint c; };
        void main() {
            vector<uint, 1> v = a;
            if (c > 1) v = b;
            v[0] += c;
            a = vector<uint, 1>(notEqual(vector<uint, 1>(equal(v, b)), vector<uint, 1>(0)));
        }"""
    spirv = compile_glsl(source, env="vulkan1.2")
    assert "OpTypeVector %uint 1" in spirv_dis(run_passes(spirv, env="vulkan1.2"))


def test_a_matrix_may_be_decoded_by_vectors():
    source = """#version 460
        #pragma use_vulkan_memory_model
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_buffer_reference : require
        #extension GL_NV_cooperative_matrix2 : require
        #extension GL_NV_cooperative_matrix_decode_vector : require
        layout(binding = 0) buffer B { float data[]; };
        layout(buffer_reference) buffer Packed { float first; };
        float scale;
        float one(const in Packed block, const in uint at[2], const in uint within[2]) {
            return block.first * scale;
        }
        vec4 four(const in Packed block, const in uint at[2], const in uint within[2]) {
            return vec4(block.first * scale);
        }
        void main() {
            scale = data[0];
            tensorLayoutNV<2> tensor = createTensorLayoutNV(2);
            coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> matrix;
            coopMatLoadTensorNV(matrix, data, 0, tensor, one, four);
            coopMatStoreTensorNV(matrix, data, 0, tensor);
        }"""
    spirv = run_passes(compile_glsl(source, env="vulkan1.3"), env="vulkan1.3")
    assert "DecodeFunc|DecodeVectorFunc" in spirv_dis(spirv)
