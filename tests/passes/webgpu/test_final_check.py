"""What is written is valid for WebGPU, and a refusal starts with the real cause."""

import pytest

from spirvkit._internal.base.errors import UnsupportedError
from support import dawn
from support.tools import case, transform
from support.webgpu import compute, glsl

RAY_TRACING = ["GL_EXT_ray_tracing", "GL_EXT_nonuniform_qualifier"]


def refused(spirv, level="O", **options):
    with pytest.raises(UnsupportedError) as caught:
        transform(spirv, level=level, target_env="webgpu", **options)
    return caught.value.diagnostics


def pipeline_of(spirv, level="O", **options):
    data, report = transform(spirv, level=level, emit="wgsl", **options)
    assert dawn.dawn().refusal_as_reported(data.decode(), report) is None
    return data.decode(), report


@pytest.mark.parametrize("emit", ["spirv", "wgsl"])
@pytest.mark.parametrize(
    ("name", "code", "options"),
    [
        ("large-local-array-refused-by-dawn.comp", "too-large", {}),
        ("stage-limit-ignored.frag", "above-limit", {"limits": {"maxStorageBuffersInFragmentStage": 1}}),
        ("stage-limit-ignored.frag", "above-limit", {"limits": {"maxStorageBuffersInFragmentStage": 0}}),
        ("stage-limit-ignored.frag", "above-limit", {"limits": {"maxStorageBufferBindingSize": 2}}),
        ("subgroups-in-vertex.vert", "wrong-stage", {"features": ["subgroups"]}),
        ("subgroups-in-vertex.vert", "wrong-stage", {}),
    ],
)
def test_a_case_is_refused_for_its_own_cause(name, code, options, emit):
    assert [each.code for each in refused(case(f"exact/{name}").spirv, emit=emit, **options)] == [code]


def test_a_limit_of_another_stage_does_not_count():
    spirv = case("exact/stage-limit-ignored.frag").spirv
    _, report = pipeline_of(spirv, limits={"maxStorageBuffersInVertexStage": 0})
    assert report.webgpu["requiredLimits"] == {}


@pytest.mark.parametrize("features", [[], ["subgroups"]])
def test_a_vertex_shader_has_no_subgroup_size(features):
    source = "void main() { gl_Position = vec4(gl_SubgroupSize); }"
    found = refused(glsl("vert", source, extensions=["GL_KHR_shader_subgroup_basic"]), features=features)
    assert found[0].code == "wrong-stage"
    assert not any("--feature" in each.advice for each in found)


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        ("bool a[16385];", "a[data[0]] = true; data[1] = uint(a[data[2]]);"),
        ("shared uint a[65536];", "a[data[0]] = 1u; data[1] = a[data[2]];"),
        ("layout(binding = 1) buffer C { uint a[20000], b[20000]; };", "uint c[] = a; data[0] = c[data[1]];"),
        (f"const uint a[] = {{ {', '.join(map(str, range(17000)))} }};", "data[0] = a[data[1]];"),
    ],
    ids=["private", "workgroup", "copy", "table"],
)
def test_what_is_too_large_for_dawn_is_refused(declarations, body):
    assert refused(compute(body, declarations), level="O0", emit="wgsl")[0].code == "too-large"


@pytest.mark.parametrize(
    ("declarations", "body", "warnings"),
    [
        ("", "uint a[2048]; a[data[0]] = 1u; data[1] = a[data[2]];", []),
        ("", "uint a[16384]; a[data[0]] = 1u; data[1] = a[data[2]];", ["above-limit"]),
        ("layout(binding = 1) buffer C { uint a[70000]; };", "a[data[0]] = 1u;", []),
    ],
)
def test_what_only_some_browsers_take_gets_a_warning(declarations, body, warnings):
    _, report = pipeline_of(compute(body, declarations))
    assert [each.code for each in report.diagnostics] == warnings


def test_inputs_do_not_give_a_function_too_many_parameters():
    parameters = ", ".join(f"uint p{n}" for n in range(255))
    function = f"void f({parameters}) {{ data[0] = p254 + gl_LocalInvocationIndex; }}"
    text, _ = pipeline_of(compute(f"f({', '.join(['data[1]'] * 255)});", function), level="O0")
    assert text.count("fn ") == 1


def test_the_language_features_in_use_are_required():
    spirv = case("exact/subgroup-id-feature.comp").spirv
    text, report = pipeline_of(spirv, features=["subgroups", "texture-formats-tier1"])
    used = ["readonly_and_readwrite_storage_textures", "subgroup_id", "texture_formats_tier1"]
    assert report.webgpu["wgslLanguageFeatures"] == used
    assert all(f"requires {each};" in text for each in used)
    written = compute("imageStore(t, ivec2(0), vec4(1));", "layout(binding = 1, rgba8) uniform image2D t;")
    assert "requires" not in pipeline_of(written)[0]


def test_a_stage_that_webgpu_lacks_is_the_only_cause():
    source = """layout(binding = 0) writeonly uniform image2D t[];
        layout(location = 0) rayPayloadInEXT vec4 color;
        void main() { imageStore(t[gl_PrimitiveID], ivec2(0), color); }"""
    spirv = glsl("rchit", source, "vulkan1.2", RAY_TRACING)
    assert [each.code for each in refused(spirv)] == ["stage"]


def test_what_no_flag_removes_comes_first():
    body = "imageStore(t, ivec2(0), imageLoad(t, ivec2(1)) * float(double(data[0]) / 3.0lf));"
    spirv = compute(
        body, "layout(binding = 1) uniform image2D t;", extensions=["GL_EXT_shader_image_load_formatted"]
    )
    assert [each.code for each in refused(spirv)] == ["number-width", "storage-format-unknown"]
