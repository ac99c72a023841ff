"""Scene data that is loaded whole, as front ends write it."""

import re

import pytest

from support.running import assert_same
from support.tools import compile_glsl, compile_hlsl, run_passes, spirv_dis

SPARE = "".join(f"vec4 spare{number}; " for number in range(24))
SCENE = f"""#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
struct Light {{ vec4 color; float range; float weights[4]; }};
struct Scene {{ mat4 view; {SPARE} Light lights[3]; uint count; }};
layout(local_size_x = 2) in;
layout(binding = 0) buffer Out {{ vec4 result[]; }};
vec4 shade(Scene scene, uint at) {{
    Light light = scene.lights[1];
    return scene.view * light.color * light.weights[at % 4] + float(scene.count);
}}
#define AT gl_LocalInvocationIndex
"""
SOURCES = {
    "uniform": """layout(binding = 1, row_major) uniform U { Scene scene; };
        void main() { result[AT] = shade(scene, AT); }""",
    "overwritten": """layout(binding = 1) buffer S { Scene scenes[2]; };
        void main() { Scene old = scenes[AT]; scenes[AT].count = 7; result[AT] = shade(old, AT); }""",
    "non-uniform": """layout(binding = 1) buffer S { Scene scene; } all[2];
        void main() { result[AT] = shade(all[nonuniformEXT(AT)].scene, AT); }""",
}
ADDRESS = """layout(buffer_reference, buffer_reference_align = 16) buffer R { Scene scene; };
        layout(push_constant) uniform P { R far; };
        void main() { result[AT] = shade(far.scene, AT); }"""


def optimized(spirv, env):
    """Smaller than without the pass, and the same in effect."""
    without, result = [
        run_passes(spirv, env=env, level="Os", disable_passes=names) for names in (["split-loads"], [])
    ]
    assert len(result) < len(without) and not re.search(r"OpLoad %Scene", spirv_dis(result))
    assert_same(without, result)
    return spirv_dis(result)


@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.2"])  # the later one has OpCopyLogical
@pytest.mark.parametrize("name", SOURCES)
def test_only_the_members_that_a_callee_reads_are_loaded(name, env):
    text = optimized(compile_glsl(SCENE + SOURCES[name], env=env), env)
    if name == "non-uniform":
        chains = re.findall(r"(%\w+) = OpAccessChain %\w+ %all ", text)
        loaded = [each for each in chains if re.search(rf"OpLoad %\w+ {each}\b", text)]
        assert loaded and all(f"OpDecorate {each} NonUniform" in text for each in loaded)


def test_hlsl_keeps_its_scene_in_a_static():
    source = f"""struct Scene {{ {SPARE.replace("vec4", "float4")} float4 tint; float scale; }};
    [[vk::binding(0)]] RWStructuredBuffer<float4> result;
    [[vk::binding(1)]] StructuredBuffer<Scene> scenes;
    static Scene current;
    float4 shade() {{ return current.tint * current.scale; }}
    [numthreads(1, 1, 1)] void main() {{ current = scenes[0]; result[0] = shade(); }}"""
    assert "spare" not in optimized(compile_hlsl(source), "vulkan1.1")


def test_an_address_gives_each_member_its_own_alignment():
    spirv = compile_glsl(SCENE + ADDRESS, env="vulkan1.2")
    result = run_passes(spirv, env="vulkan1.2")
    assert re.search(r"OpLoad %uint %\w+ Aligned 16", text := spirv_dis(result))
    assert re.search(r"OpLoad %_arr_float\w+ %\w+ Aligned 4", text)
    assert_same(spirv, result)
