import re

import pytest

from support.running import printf_messages, run_compute
from support.snippets import compute
from support.tools import compile_glsl, run_passes, spirv_dis

PRINTING = """#version 450
#extension GL_EXT_debug_printf : require
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Io { uint data[]; };
void main() { uint twice = 2 * data[0]; debugPrintfEXT("got %u", twice); data[0] = twice; }"""


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_strip_debug_keeps_printf_and_its_string(flag):
    spirv = run_passes(compile_glsl(PRINTING, flags=(flag,)), ["strip-debug"])
    text = spirv_dis(spirv)
    assert not any(each in text for each in ("OpName", "OpMemberName", "OpLine", "OpSource", "DebugInfo"))
    assert text.count("OpString") == 1
    assert printf_messages(spirv, [4]) == ["got 8"]


def test_strip_nonsemantic_drops_the_imports_and_the_extension_but_keeps_names():
    spirv = run_passes(compile_glsl(PRINTING, flags=("-gVS",)), ["strip-nonsemantic"])
    text = spirv_dis(spirv)
    assert "NonSemantic" not in text
    assert "SPV_KHR_non_semantic_info" not in text
    assert "OpName %twice" in text
    assert run_compute(spirv, [4])[0] == 8


def test_strip_nonsemantic_drops_hlsl_reflection():
    spirv = compute(
        header='OpExtension "SPV_GOOGLE_hlsl_functionality1"\nOpExtension "SPV_GOOGLE_user_type"',
        decorations='OpDecorateString %io UserTypeGOOGLE "rwbyteaddressbuffer"',
    )
    assert "GOOGLE" not in spirv_dis(run_passes(spirv, ["strip-nonsemantic"]))


def trimmed(header, **parts):
    text = spirv_dis(run_passes(compute(header=header, **parts), ["trim-capabilities"]))
    return re.findall(r'Op(?:Capability|Extension) "?(\w+)', text)[1:]


def test_unused_capabilities_go_with_their_extensions():
    header = """OpCapability Int64
        OpCapability Float64
        OpCapability StorageBuffer8BitAccess
        OpExtension "SPV_KHR_8bit_storage" """
    assert trimmed(header, declarations="%long = OpTypeInt 64 1") == ["Int64"]


def test_a_capability_that_no_instruction_shows_stays():
    assert trimmed("OpCapability StorageBufferArrayDynamicIndexing") == ["StorageBufferArrayDynamicIndexing"]


def test_a_needed_capability_that_was_only_implied_is_declared():
    elect = "%first = OpGroupNonUniformElect %bool %u3"
    assert trimmed("OpCapability GroupNonUniformBallot", code=elect) == ["GroupNonUniform"]
