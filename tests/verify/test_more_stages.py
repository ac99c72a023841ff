"""Geometry, tessellation, task and mesh shaders, and ray queries. Each has a number that is changed."""

import re

import pytest

from spirvkit._internal.verify.inputs.harnesses.primitives import CONVERTED_STAGES
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from support.running import assert_same, verdict
from support.tools import compile_glsl, run_passes, spirv_as, spirv_dis, validate

SHADERS = {
    "geom": """layout(triangles) in; layout(line_strip, max_vertices = 6) out;
        layout(location = 0) in vec3 normal[]; layout(location = 0) out vec3 color;
        void main() { for (int i = 0; i < 3; i++) {
            gl_Position = gl_in[i].gl_Position; color = normal[i]; EmitVertex();
            gl_Position = gl_in[i].gl_Position + vec4(normal[i] * NUMBER, 0); color = vec3(1); EmitVertex();
            EndPrimitive(); } }""",
    "tesc": """layout(vertices = 3) out; layout(location = 0) in vec2 uv[]; layout(location = 0) out vec2 o[];
        void main() { o[gl_InvocationID] = uv[gl_InvocationID]; barrier();
            if (gl_InvocationID == 0) gl_TessLevelOuter[1] = o[2].x * NUMBER; }""",
    "tese": """layout(triangles) in; layout(location = 0) in vec2 uv[];
        void main() { gl_Position = gl_TessCoord.y * gl_in[1].gl_Position + vec4(uv[2], NUMBER, 1); }""",
    "task": """#extension GL_EXT_mesh_shader : require
        layout(local_size_x = 2) in; taskPayloadSharedEXT float sizes[2];
        void main() { sizes[gl_LocalInvocationIndex] = gl_WorkGroupID.x * NUMBER;
            EmitMeshTasksEXT(2, 1, 1); }""",
    "mesh": """#extension GL_EXT_mesh_shader : require
        layout(local_size_x = 3) in; layout(triangles, max_vertices = 3, max_primitives = 1) out;
        void main() { SetMeshOutputsEXT(3, 1); uint i = gl_LocalInvocationIndex;
            gl_MeshVerticesEXT[i].gl_Position = vec4(i * NUMBER);
            if (i == 0) gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2); }""",
    "comp": """#extension GL_EXT_ray_query : require
        layout(local_size_x = 32) in; layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) buffer Rays { vec4 rays[]; };
        void main() { rayQueryEXT query; uint i = gl_GlobalInvocationID.x;
            rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 255, vec3(0), 0.01, rays[i].xyz, 100);
            while (rayQueryProceedEXT(query)) {}
            if (rayQueryGetIntersectionTypeEXT(query, true) != 0)
                rays[i].w = rayQueryGetIntersectionTEXT(query, true) * NUMBER; }""",
}


def shader(stage, number):
    return compile_glsl("#version 460\n" + SHADERS[stage].replace("NUMBER", number), stage, "vulkan1.3")


@pytest.mark.parametrize("stage", SHADERS)
def test_optimizing_is_the_same_and_a_change_is_not(stage):
    original = shader(stage, "2.0")
    assert_same(original, run_passes(original, env="vulkan1.3"), min_coverage=100)
    assert verdict(original, shader(stage, "3.0")).verdict == "different"


def test_a_strip_that_is_not_ended_is_a_difference():
    joined = "#version 460\n" + SHADERS["geom"].replace("NUMBER", "2.0").replace("EndPrimitive();", "")
    assert (
        "start of a strip" in verdict(shader("geom", "2.0"), compile_glsl(joined, "geom", "vulkan1.3")).reason
    )


@pytest.mark.parametrize("stage", ["task", "mesh"])
def test_the_driver_gets_a_valid_compute_shader(stage):
    """Some compilers give the arrays of a stage a stride, which workgroup memory may not have."""
    text = spirv_dis(shader(stage, "2.0"))
    array = re.search(r"(%\w+) = OpTypeArray", text)[1]
    strided = re.sub(r"(?=OpDecorate)", f"OpDecorate {array} ArrayStride 64\n", text, count=1)
    runnable = Runnable(spirv_as(strided, "vulkan1.3"))
    entry = Entry(runnable)
    (converted,) = CONVERTED_STAGES[stage](entry, 0).shaders(entry)
    validate(converted.code, "vulkan1.3")


@pytest.mark.parametrize("stage", ["task", "mesh"])
def test_workgroup_memory_is_tried_with_junk_in_it(stage):
    def reading(prologue):
        source = SHADERS[stage].replace("void main() {", f"shared float cells[4]; void main() {{ {prologue}")
        number = "(2.0 + cells[gl_LocalInvocationIndex])"
        return compile_glsl("#version 460\n" + source.replace("NUMBER", number), stage, "vulkan1.3")

    assert verdict(reading("cells[gl_LocalInvocationIndex] = 0.0;"), reading("")).verdict == "different"
