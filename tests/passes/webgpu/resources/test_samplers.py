"""`--sampler` and `--texture`: their words, what the report says, and that `verify` follows it."""

import copy

import pytest

from spirvkit import Options, UnsupportedError, UsageError, optimize_pipeline
from support.running import assert_same, verdict
from support.tools import transform
from support.webgpu import glsl, lower


def fragment(declarations, color):
    source = f"""{declarations}
    layout(location = 0) in vec3 p; layout(location = 1) flat in uint i; layout(location = 0) out vec4 o;
    void main() {{ o = vec4({color}); }}"""
    return glsl("frag", source, extensions=["GL_EXT_nonuniform_qualifier"])


def one(kind, color):
    return fragment(f"layout(binding = 0) uniform {kind};", color)


DEPTH, LAYERS = {"textures": {(0, 0): "depth"}}, {"textures": {(0, 0): "layers"}}
PORTED = {
    "border": ("sampler2D t", "texture(t, p.xy)", {"sampler": "border-white"}),
    "bias": ("sampler3D t", "textureLod(t, p, p.x)", {"sampler": "lod-bias=1"}),
    "dynamic": ("sampler2DArray t", "textureLod(t, p, p.y)", {"sampler": "dynamic"}),
    "comparison": ("sampler2DShadow t", "texture(t, p)", {"sampler": "border-black"}),
    "depth": ("sampler2D t", "texture(t, p.xy)", {"sampler": "linear", **DEPTH}),
    "integers": ("isampler1D t", "textureLod(t, p.x, 0)", {"sampler": "dynamic"}),
    "layers": ("sampler2D t[]", "texture(t[nonuniformEXT(i)], p.xy)", LAYERS),
    "shared": ("sampler2D t[3]", "texture(t[1], p.xy) + texture(t[2], p.xy)", {"sampler": "shared"}),
}


@pytest.mark.parametrize("name", PORTED)
def test_verify_follows_the_report(name):
    kind, color, options = PORTED[name]
    spirv = one(kind, color)
    data, report = transform(spirv, emit="wgsl", **options)
    excuses = ["estimates a level"] if name in ("border", "depth") else []
    assert_same(spirv, data, excuses, report=report)


@pytest.mark.parametrize("name", PORTED)
def test_spirv_output_suits_naga(name):
    kind, color, options = PORTED[name]
    assert lower(one(kind, color), front_ends=["naga"], **options).report.bindings


def test_verify_gives_vulkan_the_real_border():
    spirv = one("sampler2D t", "textureLod(t, p.xy, 0)")
    data, report = transform(spirv, emit="wgsl", sampler="border-white")
    other = copy.deepcopy(report)
    other.webgpu["samplings"][0]["border"] = "black"
    assert verdict(spirv, data, report=other).verdict == "different"


def kinds(report):
    return [(each["kind"], each["source"]["kind"]) for each in report.bindings]


def test_a_static_border_adds_no_binding_and_is_reported():
    report = transform(
        one("sampler2D t", "texture(t, p.xy).ga, 0, 0"), emit="wgsl", sampler="border-black"
    ).report
    assert kinds(report) == [("texture", "descriptor"), ("sampler", "descriptor")]
    (sampling,) = report.webgpu["samplings"]
    assert (sampling["border"], sampling["filter"], sampling["borderTexel"]) == (
        "black",
        "linear",
        [None, 0, None, 1],
    )


def test_stages_share_one_table_of_dynamic_samplers():
    declarations = "layout(binding = 0) uniform sampler2D a; layout(binding = 1) uniform sampler2D b;"
    vertex = glsl("vert", declarations + "void main() { gl_Position = texture(b, vec2(gl_VertexIndex)); }")
    pixel = fragment(declarations, "texture(a, p.xy) + texture(b, p.xy)")
    reports = [
        each.report for each in optimize_pipeline([vertex, pixel], Options(emit="wgsl", sampler="dynamic"))
    ]
    rows = [{each["texture"][1]: each["row"] for each in report.webgpu["samplings"]} for report in reports]
    assert rows == [{1: 0}, {0: 1, 1: 0}]
    (layout,) = reports[0].webgpu["bindGroupLayouts"]
    assert [each["buffer"]["minBindingSize"] for each in layout["entries"] if "buffer" in each] == [128]


def test_many_textures_share_one_sampler():
    spirv = one("sampler2D t[32]", "texture(t[nonuniformEXT(i)], p.xy)")
    assert kinds(transform(spirv, emit="wgsl", sampler="shared").report).count(("sampler", "descriptor")) == 1


def test_layers_go_with_depth_and_with_a_separate_sampler():
    declarations = "layout(binding = 0) uniform texture2D t[2][3]; layout(binding = 1) uniform sampler s;"
    spirv = fragment(declarations, "texture(sampler2D(t[i & 1][2], s), p.xy)")
    _, report = transform(spirv, emit="wgsl", textures={(0, 0): "layers,depth"}, samplers={(0, 1): "nearest"})
    texture, _ = report.bindings
    assert (texture["layout"]["sample_type"], texture["layout"]["view_dimension"]) == ("depth", "2d-array")


@pytest.mark.parametrize(
    ("kind", "color", "options", "message"),
    [
        ("sampler2D t", "texture(t, p.xy)", DEPTH, "--sampler 0:0=linear to filter it in code"),
        ("samplerCube t", "texture(t, p)", {"sampler": "linear", **DEPTH}, "no cube is filtered in code"),
        ("sampler3D t[2]", "texture(t[i], p)", LAYERS, r"0:0 \(t\) cannot become layers"),
    ],
)
def test_what_cannot_be_exact_is_refused(kind, color, options, message):
    with pytest.raises(UnsupportedError, match=message):
        transform(one(kind, color), emit="wgsl", **options)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("border-whit", "border-white"),
        ("linear,nearest", "one filter"),
        ("dynamic,linear", "says too much"),
        ("lod-bias=nan", "a number from -16"),
        ("lod-bias=16", "a number from -16"),
        ("", "unknown word"),
    ],
)
def test_wrong_words_are_explained(words, message):
    with pytest.raises(UsageError, match=message):
        Options(emit="wgsl", sampler=words)
