"""With a report, the original runs on Vulkan and its WebGPU form through wgpu."""

import pytest

from spirvkit import reflect
from spirvkit._internal.cli import main
from support.running import assert_same, verdict
from support.tools import spirv_as, spirv_dis, transform
from support.variants import shader

TEXTURED = shader(
    "frag",
    """
    layout(binding = 0) uniform sampler2D layers[2];
    layout(push_constant) uniform Push { vec4 tint; };
    layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
    """,
    "color = texture(layers[0], uv) * tint $ texture(layers[1], uv);",
)


def test_a_lowered_module_is_the_same_and_a_changed_one_is_not():
    data, report = transform(TEXTURED("+"), target_env="webgpu")
    assert_same(TEXTURED("+"), data, report=report)
    assert verdict(TEXTURED("-"), data, report=report).verdict == "different"


def test_a_wrong_binding_map_is_a_difference():
    data, report = transform(TEXTURED("+"), target_env="webgpu")
    first, second = (each for each in report.bindings if each["kind"] == "texture")
    first["source"], second["source"] = second["source"], first["source"]
    assert verdict(TEXTURED("+"), data, report=report).verdict == "different"


@pytest.mark.parametrize("binding", [None, (1, 0)])
def test_draw_parameters_are_supplied(binding):
    original = shader(
        "vert", "", "gl_Position = vec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex, gl_BaseInstance);"
    )()
    report = transform(original, target_env="webgpu", draw_parameters_binding=binding, verify=True).report
    assert report.verification["verdict"] == "same"


def test_the_command_finds_each_module_in_a_moved_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vertex = shader("vert", "layout(push_constant) uniform Push { vec4 p; };", "gl_Position = p;")
    for folder, module in {"a": TEXTURED("+"), "b": vertex()}.items():
        (tmp_path / "in" / folder).mkdir(parents=True)
        (tmp_path / "in" / folder / "shader.spv").write_bytes(module)
    assert main(["opt", "in", "--out-dir", "out", "-j1", "--target-env=webgpu", "--report", "map.json"]) == 0
    (tmp_path / "out").rename("web")
    assert main(["verify", "in", "web", "--report", "map.json"]) == 0


def test_an_entry_point_is_followed_to_its_new_name():
    module = shader("comp", "layout(binding = 0) buffer B { float f; };", "f = 50.0;")()
    original = spirv_as(spirv_dis(module).replace('"main"', '"sky::main"'))
    data, report = transform(original, target_env="webgpu")
    assert reflect(data).entry_points[0].name != "sky::main"
    assert_same(original, data, report=report)


def test_dual_source_outputs_run_through_wgpu():
    outputs = "layout(location = 0) out vec4 a; layout(location = 0, index = 1) out vec4 b;"
    original = shader("frag", outputs, "a = gl_FragCoord; b = a.yxzw;")()
    data, report = transform(original, target_env="webgpu", features=["dual-source-blending"])
    assert_same(original, data, report=report)


@pytest.mark.parametrize("where", ["centroid", "sample"])
def test_wgsl_with_any_interpolation_is_comparable(where):
    declarations = f"layout(location = 0) {where} in float x; layout(location = 0) out float o;"
    source = shader("frag", declarations, "o = x * $;")
    text, report = transform(source("2.0"), emit="wgsl")
    assert_same(source("2.0"), text, report=report)
    assert (
        verdict(source("2.0"), text.replace(where.encode(), b"center"), report=report).verdict == "different"
    )
    assert verdict(source("3.0"), text, report=report).verdict == "different"
