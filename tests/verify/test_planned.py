"""A pipeline whose stages became kernels is compared by its picture."""

import json

import spirvkit
from support import command
from support.hosting import write_shaders
from support.running import verifier
from support.webgpu import glsl

PLACED = """layout(location = 0) in vec3 place; layout(location = 2) in ivec2 number;
layout(binding = 0) uniform Camera { mat4 view[2]; }; layout(location = 0) out vec3 tint;
void main() { gl_Position = view[gl_InstanceIndex] * vec4(place, 1); tint = place + number.y; }"""
PAINT = (
    "layout(location = 0) in vec3 tint; layout(location = 0) out vec4 seen; void main() { seen = tint.xyzx; }"
)
TO_TARGETS = """layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;
layout(push_constant) uniform Push { float gain; };
layout(location = 0) in vec3 tints[]; layout(location = 0) out vec3 tint;
void main() {
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position; tint = tints[i] * gain + 0.375;
        gl_Layer = gl_InvocationID * 5; gl_ViewportIndex = gl_PrimitiveIDIn % 3;
        EmitVertex();
    }
}"""
LEVELS = """layout(vertices = 3) out;
layout(location = 0) in vec3 tints[]; layout(location = 0) out vec3 tint[];
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    tint[gl_InvocationID] = tints[gl_InvocationID];
    gl_TessLevelOuter[gl_InvocationID] = 2 + abs(tints[gl_InvocationID].x); gl_TessLevelInner[0] = 4.5;
}"""
CURVED = """layout(triangles, fractional_odd_spacing) in; layout(binding = 1) uniform sampler2D marks;
layout(location = 0) in vec3 tints[]; layout(location = 0) out vec3 tint;
void main() {
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
    tint = tints[1] * texture(marks, gl_TessCoord.xy).xyz;
}"""


def test_a_wrong_kernel_or_a_wrong_plan_is_a_difference():
    sources = [glsl("vert", PLACED), glsl("geom", TO_TARGETS), glsl("frag", PAINT)]
    results = spirvkit.optimize_pipeline(sources, spirvkit.Options(emit="wgsl"))
    texts, reports = zip(*results, strict=True)
    assert verifier().verify_picture(sources, texts, reports=reports).verdict == "same"

    brighter = [each.replace(b"0.375", b"0.5") for each in texts]
    result = verifier().verify_picture(sources, brighter, reports=reports)
    assert result.verdict == "different" and result.difference.where == "location 0 (seen)"
    assert abs(result.difference.after - result.difference.before - 0.125) < 0.001

    reports[0].webgpu["stages"]["hasLayers"] = False
    assert "of layer 5" in verifier().verify_picture(sources, texts, reports=reports).reason

    alone = verifier().verify(sources[1], texts[1], report=reports[1])
    assert alone.verdict == "not comparable" and "whole pipeline" in alone.reason


def test_both_commands_compare_a_tessellated_pipeline(tmp_path):
    stages = {"a.frag": PAINT, "a.tesc": LEVELS, "a.tese": CURVED, "a.vert": PLACED}
    before, after, report = write_shaders(tmp_path / "in", stages), tmp_path / "out", tmp_path / "report.json"
    flags = ["--pipeline", "--target-env", "webgpu", "--out-dir", after, "--report", report]
    done = command.spirvkit("opt", before, *flags, "--verify")
    assert done.status == 0 and "4 verified by the picture" in done.err
    assert {
        each["report"]["verification"]["verdict"] for each in json.loads(report.read_text())["modules"]
    } == {"same"}

    write_shaders(before, {"a.tesc": LEVELS.replace("4.5", "2.5")})
    done = command.spirvkit("verify", before, after, "--report", report)
    assert done.status == 1 and "4 different" in done.err
