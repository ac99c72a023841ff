"""Which pipelines `points` changes, and that front ends take the result. tests/host draws with them."""

import re

import pytest

import spirvkit
from support.webgpu import glsl, lower

TYPES = ["GL_EXT_shader_explicit_arithmetic_types"]
PLAIN = "layout(location = 0) out vec4 o; void main() { o = vec4(1); }"
ROUND = "layout(location = 0) out vec4 o; void main() { o = gl_PointCoord.xyxy; }"


def sized(size, declarations="", body=""):
    return f"{declarations} void main() {{ gl_Position = vec4(0, 0, 0, 1); gl_PointSize = {size}; {body} }}"


def pipeline(vertex, fragment, **options):
    stages = [glsl("vert", vertex), glsl("frag", fragment)]
    return spirvkit.optimize_pipeline(stages, spirvkit.Options(emit="wgsl", **options))


@pytest.mark.parametrize(("size", "fragment", "code"), [(2, PLAIN, "point-size"), (1, ROUND, "point-coord")])
def test_a_size_or_a_coordinate_needs_quads(size, fragment, code):
    with pytest.raises(spirvkit.UnsupportedError, match=f"pass --points .* --allow {code}"):
        pipeline(sized(size), fragment)
    vertex, _ = pipeline(sized(size), fragment, points=True)
    assert vertex.report.webgpu["points"]["verticesPerPoint"] == 6 and not vertex.report.warnings
    assert (b"point_coord" in vertex.data) == (fragment is ROUND)


def test_other_pipelines_stay_as_they_are():
    with_flag, without = [pipeline(sized(1), PLAIN, points=each) for each in (True, False)]
    assert [each.data for each in with_flag] == [each.data for each in without]
    assert with_flag[0].report.webgpu["points"] is None


def test_varyings_are_flat_and_the_coordinate_avoids_those_of_both_stages():
    vertex = sized(
        2, "layout(location = 0) out mat2 a; layout(location = 2) out float b;", "a = mat2(b = 3);"
    )
    fragment = """layout(location = 0) centroid in mat2 a; layout(location = 3) in float c;
        layout(location = 0) out vec4 o; void main() { o = vec4(a * gl_PointCoord, c, 1); }"""
    for each in pipeline(vertex, fragment, points=True):
        assert re.search(rb"@location\(4\) point_coord", each.data)
        assert re.search(rb"@location\(1\) @interpolate\(flat", each.data)


def test_stages_on_their_own_agree_on_a_location_or_are_refused():
    options = spirvkit.Options(emit="wgsl", points=True)
    for spirv in (glsl("vert", sized(2)), glsl("frag", ROUND)):
        assert b"@location(13) point_coord" in spirvkit.optimize(spirv, options).data
    with pytest.raises(spirvkit.UnsupportedError, match=r"location 13, which is taken.*--pipeline"):
        spirvkit.optimize(glsl("vert", sized(2, "layout(location = 13) out float f;", "f = 1;")), options)


def test_a_vertex_shader_with_a_side_effect_is_refused():
    vertex = sized(2, "layout(binding = 0) buffer B { uint count; };", "atomicAdd(count, 1);")
    with pytest.raises(spirvkit.UnsupportedError, match="writable storage buffer in vertex shaders"):
        pipeline(vertex, PLAIN, points=True)


@pytest.mark.parametrize("level", ["O0", "O"])
def test_inputs_of_any_shape_are_fetched_in_spirv_too(level):
    inputs = """layout(location = 1) in mat2 m; layout(location = 4, component = 1) in ivec2 i;
        layout(location = 5) in u16vec3 u; layout(binding = 0) readonly buffer B { float scale; };"""
    source = sized("m[1].x * scale + i.y + u.z", inputs, "if (gl_VertexIndex > 3) return; gl_Position.x = 1;")
    limits = {"maxStorageBuffersPerShaderStage": 4}
    report = lower(glsl("vert", source, extensions=TYPES), level, points=True, limits=limits).report
    assert report.webgpu["attributes"] == {"main": []}
    assert report.webgpu["points"]["attributes"] == {"main": [1, 2, 4, 5]}
    assert [each["source"]["kind"] for each in report.bindings].count("vertex-buffer") == 3
