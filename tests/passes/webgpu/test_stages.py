"""Which pipelines with geometry, tessellation or mesh shaders are refused. tests/scenes draws the others."""

import pytest

import spirvkit
from support.scenes import shaders

WGSL = spirvkit.Options(emit="wgsl")
VERTEX = "void main() { gl_Position = vec4(gl_VertexIndex); }"
FRAGMENT = "void main() {}"
CONTROL = "layout(vertices = 1) out; void main() { gl_TessLevelOuter = float[](1, 2, 3, 4); }"
COUNTER = "layout(binding = 0) buffer Counter { uint count; };"
MESH = """layout(points, max_vertices = 1, max_primitives = 1) out; taskPayloadSharedEXT uint count;
void main() { SetMeshOutputsEXT(count, 0); }"""


def geometry(declarations="", body="EmitVertex();"):
    return f"layout(points) in; layout(points, max_vertices = 1) out; {declarations} void main() {{ {body} }}"


def after_a_vertex(*parts):
    return {"vert": VERTEX, "geom": geometry(*parts)}


REFUSED = {
    "Geometry stage on its own; give all the stages of its pipeline": {"geom": geometry()},
    "without a Vertex stage": {"geom": geometry(), "frag": FRAGMENT},
    "without a TessellationEvaluation stage": {"vert": VERTEX, "tesc": CONTROL},
    "without the task of its payload; give the task": {"mesh": MESH, "frag": FRAGMENT},
    "more than its pipeline": after_a_vertex() | {"comp": "void main() {}"},
    "would repeat what these shaders write": after_a_vertex(
        COUNTER, "gl_Layer = int(count++); EmitVertex();"
    ),
    "streams of vertices": after_a_vertex("", "EmitStreamVertex(1);"),
    "64-bit numbers between stages": after_a_vertex(
        "layout(location = 0) out double d;", "d = 1; EmitVertex();"
    ),
    "other primitives than the tessellator makes": after_a_vertex()
    | {"tesc": CONTROL, "tese": "layout(quads) in; void main() {}"},
    "vertex shader": {
        "vert": VERTEX,
        "tesc": CONTROL,
        "tese": f"layout(quads) in; {COUNTER} void main() {{ count++; }}",
    },
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_refusal_says_why(words):
    with pytest.raises(spirvkit.UnsupportedError, match=words):
        spirvkit.optimize_pipeline(list(shaders(**REFUSED[words]).values()), WGSL)


def test_a_geometry_shader_without_its_maximum_is_refused():
    vertex, emitting = shaders(**after_a_vertex()).values()
    lines = [each for each in spirvkit.disassemble(emitting).splitlines() if "OutputVertices" not in each]
    with pytest.raises(spirvkit.UnsupportedError, match="no OutputVertices, which Vulkan forbids"):
        spirvkit.optimize_pipeline([vertex, spirvkit.assemble("\n".join(lines))], WGSL)
