"""Inputs and outputs that overlap, or that are not what their built-in says."""

import pytest

import spirvkit
from support.tools import compile_glsl, run_passes, spirv_as, spirv_dis, transform, validate


def vertex_shader(declarations, body, old, new):
    """glslang refuses these faults, so they are made in its output."""
    text = spirv_dis(compile_glsl(f"#version 450\n{declarations} void main() {{ {body} }}", "vert"))
    assert old in text
    return spirv_as(text.replace(old, new))


def refusal(spirv, target="vulkan1.1", **options):
    with pytest.raises(AssertionError):
        validate(spirv)
    with pytest.raises(spirvkit.UnsupportedError) as caught:
        transform(spirv, level="O0", target_env=target, **options)
    assert caught.value.diagnostics[0].code == "illegal-interface"
    return caught.value.diagnostics[0].message


OUTPUTS = "layout(location = 0) out vec2 wide[2]; layout(location = 7) out vec2 narrow;"


def test_outputs_that_overlap_are_refused():
    spirv = vertex_shader(OUTPUTS, "wide[1] = vec2(1); narrow = vec2(2);", "Location 7", "Location 1")
    assert "'wide' overlap" in refusal(spirv)


def test_outputs_may_share_a_location_by_components():
    moved = "OpDecorate %narrow Location 1 OpDecorate %narrow Component 2"
    spirv = vertex_shader(
        OUTPUTS, "wide[1] = vec2(1); narrow = vec2(2);", "OpDecorate %narrow Location 7", moved
    )
    assert len(spirvkit.reflect(run_passes(spirv, target_env="vulkan1.1")).entry_points[0].outputs) == 2


def test_an_unused_output_makes_way_for_one_that_it_overlaps():
    spirv = vertex_shader(OUTPUTS, "narrow = vec2(2);", "Location 7", "Location 1")
    assert [each.name for each in spirvkit.reflect(run_passes(spirv)).entry_points[0].outputs] == ["narrow"]
    assert "overlap" in refusal(spirv, preserve_interface=True)


@pytest.mark.parametrize(
    ("held", "built_in", "complaint"),
    [
        ("vec3", "Position", "not the type of the built-in Position"),
        ("float[2]", "PointSize", "not the type of the built-in PointSize"),
        ("vec4", "Position", "the built-in Position twice"),
    ],
)
def test_a_built_in_has_one_type_and_is_there_once(held, built_in, complaint):
    body = "gl_Position = vec4(0);" * ("twice" in complaint) + f"{held} x; o = x;"
    spirv = vertex_shader(f"layout(location = 0) out {held} o;", body, "Location 0", f"BuiltIn {built_in}")
    assert complaint in refusal(spirv)


def test_a_buffer_has_no_location():
    spirv = vertex_shader(
        "layout(binding = 3) uniform U { vec4 v; } u;",
        "gl_Position = u.v;",
        "Binding 3",
        "Binding 3 OpDecorate %u Location 0",
    )
    assert "is no input or output" in refusal(spirv)
