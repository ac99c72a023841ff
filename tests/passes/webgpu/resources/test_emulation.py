"""What stands in for the resources and built-ins that WebGPU lacks."""

import pytest

from spirvkit._internal.base.errors import UnsupportedError, UsageError
from spirvkit._internal.config.options import Options
from support import dawn
from support.command import spirvkit as command
from support.running import assert_same, verdict
from support.tools import CASES, case, transform
from support.webgpu import glsl, lower, lower_and_compare

FRAGMENT = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 o;"
KERNEL = """layout(local_size_x = 8) in; layout(binding = 0) buffer B { vec4 v[]; };
    uint i = gl_GlobalInvocationID.x;"""
CASE_OPTIONS = {
    "unsized-texture-array.frag": {"array_size": 3},
    "more-than-four-groups.comp": {"fit_limits": True},
    "depth-read-as-colour.frag": {"textures": {(0, 0): "depth"}, "allow": ["unfilterable"]},
    "sampler-shared-with-depth.frag": {"allow": ["unfilterable"]},
    "sampled-integer-texture.frag": {"allow": ["integer-sampling"]},
    "texel-buffer.comp": {"storage_formats": {(0, 1): "r32ui"}},
}


def ported(spirv, compare=True, level="O", excuses=(), **options):
    """The report of WGSL from which Dawn makes a pipeline as that report says, and which does the same."""
    data, report = transform(spirv, level=level, emit="wgsl", **options)
    assert dawn.dawn().refusal_as_reported(data.decode(), report) is None
    if compare:
        assert_same(spirv, data, excuses, report=report)
    return report


def codes(report):
    return [each.code for each in report.diagnostics]


def layouts(report, kind):
    return [each["layout"] for each in report.bindings if each["kind"] == kind]


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize("name", sorted(each.name for each in (CASES / "wgsl").iterdir()))
def test_a_case_reaches_a_pipeline_and_does_the_same(name, level):
    """A driver only estimates the level at which integers are sampled, and the case of subgroup ids races."""
    spirv, _, words, expected = case(f"wgsl/{name}")
    options = CASE_OPTIONS.get(name, {"features": ["subgroups"] * ("subgroup" in name or "ballot" in name)})
    ported(
        spirv,
        level=level,
        compare=not words and not name.startswith(("sampled-integer", "subgroup-id")),
        **options,
    )
    if words:
        text = transform(spirv, level=level, emit="wgsl").data.decode()
        assert dawn.run_compute(text, words)[: len(expected)] == expected


@pytest.mark.parametrize(
    "name", ["rgba32f", "r32f", "rgba16f", "r16f", "rgba8", "rg8_snorm", "r8", "rgb10_a2"]
)
def test_texel_buffers_are_decoded_and_encoded(name):
    spirv = glsl(
        "comp",
        f"""{KERNEL} layout(binding = 1, {name}) readonly uniform imageBuffer a;
        layout(binding = 2, {name}) writeonly uniform imageBuffer b;
        void main() {{ vec4 t = imageLoad(a, int(i)); v[i] = t + imageSize(a);
        imageStore(b, int(i), t.yxzw); }}""",
    )
    allow = ["array-length-rounded"] * (name in ("r16f", "rg8_snorm", "r8"))
    assert codes(ported(spirv, allow=allow)) == allow + ["texel-buffer"] * 2
    lower_and_compare(spirv, allow=allow)


@pytest.mark.parametrize(
    ("kind", "at"), [("2D", "ivec2(i & 3u, 2)"), ("3D", "ivec3(1, i, 3)"), ("1DArray", "ivec2(i, 2)")]
)
def test_image_atomics_go_to_a_buffer_that_starts_with_the_size(kind, at):
    spirv = glsl(
        "comp",
        f"""{KERNEL} layout(binding = 1, r32i) uniform iimage{kind} counts[2];
        void main() {{ imageAtomicAdd(counts[1], {at}, int(i) - 3); v[i].x = imageSize(counts[0]).y; }}""",
    )
    report = ported(spirv)
    assert report.bindings[-1]["emulates"] == {
        "kind": "image",
        "format": "r32sint",
        "texel_size": 4,
        "header_size": 16,
    }
    lower_and_compare(spirv)


@pytest.mark.parametrize(
    ("name", "wider"),
    [("r8", "rgba8unorm"), ("r16f", "r32float"), ("rg16f", "rgba16float"), ("rg16", "rg32float")],
)
def test_a_format_of_a_higher_tier_is_widened_unless_the_device_has_it(name, wider):
    source = f"""{KERNEL} layout(binding = 1, {name}) writeonly uniform image2D target;
        void main() {{ imageStore(target, ivec2(i, 1), v[i] * 0.3); }}"""
    assert layouts(ported(glsl("comp", source)), "storage_texture")[0]["format"] == wider
    kept = transform(glsl("comp", source), emit="wgsl", features=["texture-formats-tier1"]).report
    assert (kept.warnings, kept.webgpu["requiredFeatures"]) == ([], ["texture-formats-tier1"])


@pytest.mark.parametrize(
    ("name", "after", "kinds"),
    [
        ("r8", "v[i] = imageLoad(image, at);", ["storage-format"]),
        ("rgba8", "", [None, "read-copy"]),
        ("rgba8", "v[i] = imageLoad(image, at);", ["image"]),
    ],
)
def test_an_image_that_is_read_and_written(name, after, kinds):
    source = f"""{KERNEL} layout(binding = 1, {name}) uniform image2D image; void main() {{
        ivec2 at = ivec2(i, 1);
        imageStore(image, at, imageLoad(image, at).wzyx * 0.25 + 0.11); {after} }}"""
    found = [each.get("emulates", {}).get("kind") for each in ported(glsl("comp", source)).bindings]
    assert sorted(found[-len(kinds) :], key=str) == kinds


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        ("2D", "textureLodOffset(t, fract(uv) / 4, 1.2, ivec2(1, 2))"),
        ("3D", "textureLod(t, vec3(uv, 1.2), 0)"),
    ],
)
def test_integers_are_loaded_where_no_gather_reaches(kind, sample):
    source = f"{FRAGMENT} layout(binding = 0) uniform isampler{kind} t; void main() {{ o = vec4({sample}); }}"
    report = ported(
        glsl("frag", source), excuses=["integer-sampling"] * (kind == "3D"), allow=["integer-sampling"]
    )
    assert layouts(report, "sampler") == [{"type": "non-filtering"}] * (kind == "2D")


def test_the_level_of_detail_comes_from_derivatives():
    def shader(level):
        return glsl(
            "frag",
            f"{FRAGMENT} layout(binding = 0) uniform sampler2D t; void main() {{ o = vec4({level}); }}",
        )

    data, report = transform(
        shader("textureQueryLod(t, gl_FragCoord.xy / 8.0), 0, 0"), emit="wgsl", allow=["level-query"]
    )
    assert codes(report) == ["level-query"]
    assert_same(shader("2, 2, 0, textureSize(t, 0).x - 32"), data, report=report)


@pytest.mark.parametrize(
    ("hint", "read", "sample_type"),
    [
        (
            "depth",
            "textureLod(depth, uv, 1.0) + texelFetch(depth, ivec2(1), 0) + textureGather(depth, uv)",
            "depth",
        ),
        ("depth", "texture(depth, uv, 1.0)", "unfilterable-float"),
        ("unfilterable", "texture(depth, uv)", "unfilterable-float"),
    ],
)
def test_the_user_says_what_cannot_be_filtered(hint, read, sample_type):
    source = f"""{FRAGMENT} layout(binding = 0) uniform texture2D d;
        layout(binding = 1) uniform texture2D color;
        layout(binding = 2) uniform sampler s;
        #define depth sampler2D(d, s)
        void main() {{ o = {read} + texture(sampler2D(color, s), uv); }}"""
    report = ported(glsl("frag", source), textures={(0, 0): hint}, allow=["unfilterable"])
    assert [each["sample_type"] for each in layouts(report, "texture")] == [sample_type, "float"]
    assert sorted(each["type"] for each in layouts(report, "sampler")) == ["filtering", "non-filtering"]
    lower(glsl("frag", source), textures={(0, 0): hint}, allow=["unfilterable"])


SPREAD = """layout(set = 0, binding = 7) uniform A { vec4 a; };
    layout(set = 6, binding = 7) uniform B { vec4 b; };"""


def test_groups_fold_alike_in_stages_that_are_lowered_apart():
    stages = {"vert": "void main() { gl_Position = b; }", "frag": f"{FRAGMENT} void main() {{ o = a - b; }}"}
    vertex, fragment = (ported(glsl(stage, SPREAD + code), fit_limits=True) for stage, code in stages.items())
    assert [(each["group"], each["binding"]) for each in fragment.bindings] == [(0, 7), (3, 307)]
    assert vertex.bindings[0]["binding"] == 307


def test_stated_limits_are_fitted_or_refused():
    spirv = glsl("frag", f"{SPREAD} {FRAGMENT} void main() {{ o = a - b; }}")
    limits = {"maxBindGroups": 1, "maxBindingsPerBindGroup": 2}
    report = ported(spirv, fit_limits=True, limits=limits)
    assert [(each["group"], each["binding"]) for each in report.bindings] == [(0, 0), (0, 1)]
    with pytest.raises(UnsupportedError, match=r"maxBindGroups is 1.*--fit-limits"):
        transform(spirv, emit="wgsl", limits=limits)
    with pytest.raises(UsageError, match="did you mean maxBindGroups"):
        Options(emit="wgsl", limits={"max_bind_groups": 4})


def test_the_report_has_what_a_javascript_host_needs():
    source = """layout(constant_id = 3) const float scale = 2; layout(location = 2) in uvec2 at;
        layout(set = 1, binding = 4) uniform sampler2D heights;
        void main() { gl_Position = texelFetch(heights, ivec2(at), 0) * scale; gl_ClipDistance[0] = 1; }"""
    setup = ported(glsl("vert", source), features=["clip-distances", "shader-f16"]).webgpu
    texture = {"sampleType": "unfilterable-float", "viewDimension": "2d", "multisampled": False}
    assert setup["bindGroupLayouts"] == [
        {"entries": []},
        {"entries": [{"binding": 4, "visibility": 1, "texture": texture}]},
    ]
    assert setup["attributes"] == {"main": [{"shaderLocation": 2, "format": "uint32x2"}]}
    assert (setup["constants"], setup["requiredFeatures"]) == ({"3": 2.0}, ["clip-distances"])
    large = glsl("comp", KERNEL.replace("= 8", "= 512") + "void main() { v[i].x = 1; }")
    assert ported(large).webgpu["requiredLimits"] == {
        "maxComputeInvocationsPerWorkgroup": 512,
        "maxComputeWorkgroupSizeX": 512,
    }


@pytest.mark.parametrize("emit", ["spirv", "wgsl"])
def test_y_is_flipped_by_default(emit):
    def shader(sign):
        body = f"gl_Position = p * vec4(1, {sign}, 1, 1); if (p.x > 0) return; gl_Position.y += {sign};"
        return glsl("vert", f"layout(location = 0) in vec4 p; void main() {{ {body} }}")

    data, report = transform(shader(1), target_env="webgpu", emit=emit)
    assert_same(shader(1), data, report=report)
    report.webgpu["flipY"] = False
    assert_same(shader(-1), data, report=report)
    assert verdict(shader(1), data, report=report).verdict == "different"


@pytest.mark.parametrize(
    ("feature", "declarations", "value", "sign"),
    [
        ("immediate_address_space", "layout(push_constant) uniform P { vec4 p; };", "p", "var<immediate>"),
        (
            "uniform_buffer_standard_layout",
            "layout(binding = 1, std430) uniform U { float u[4]; };",
            "vec4(u[i])",
            "array<f32, 4>",
        ),
        ("packed_4x8_integer_dot_product", "", "vec4(dotPacked4x8EXT(i, i + 9u))", "dot4U8Packed"),
    ],
)
def test_a_language_feature_is_used_only_if_it_is_given(feature, declarations, value, sign):
    extensions = ["GL_EXT_scalar_block_layout", "GL_EXT_integer_dot_product"]
    spirv = glsl("comp", f"{KERNEL} {declarations} void main() {{ v[i] = {value}; }}", extensions=extensions)
    assert sign not in transform(spirv, emit="wgsl").data.decode()
    assert sign in transform(spirv, emit="wgsl", features=[feature]).data.decode()
    assert ported(spirv, compare="packed" in feature, features=[feature]).webgpu["wgslLanguageFeatures"] == [
        feature
    ]


BLOCKED = f"""{FRAGMENT} layout(binding = 0) uniform sampler2D all_of_them[];
    layout(binding = 1) uniform U {{ double d; }};
    void main() {{ o = texture(all_of_them[int(uv.x)], uv) * float(d * d)
        + subgroupAdd(uv.y) + gl_Layer; }}"""
BLOCKED_NEEDS = ["GL_EXT_nonuniform_qualifier", "GL_KHR_shader_subgroup_arithmetic"]


def test_a_refusal_lists_every_obstacle():
    with pytest.raises(UnsupportedError) as caught:
        transform(glsl("frag", BLOCKED, extensions=BLOCKED_NEEDS), emit="wgsl")
    assert {each.code for each in caught.value.diagnostics} == {
        "number-width",
        "subgroups",
        "unsized-array",
        "built-in",
    }


def test_a_folder_gets_an_overview_and_verifies(tmp_path):
    for name in ("input-attachment.frag", "names-that-wgsl-reserves.frag", "view-index.vert"):
        (tmp_path / f"{name}.spv").write_bytes(case(f"wgsl/{name}").spirv)
    (tmp_path / "blocked.spv").write_bytes(glsl("frag", BLOCKED, extensions=BLOCKED_NEEDS))
    web, report = tmp_path / "web", tmp_path / "web.json"
    table = " ".join(
        command("opt", tmp_path, "--emit", "wgsl", "--out-dir", web, "--report", report).err.split()
    )
    assert "1 port as they are 2 port with the host's help" in table
    assert "1 are blocked 1 64-bit floats 3 modules" in table
    (tmp_path / "blocked.spv").unlink()
    assert command("verify", tmp_path, web, "--report", report).status == 0
    text = web / "view-index.vert.wgsl"
    assert "needs the --report" in command("verify", tmp_path / "view-index.vert.spv", text).err


def test_the_page_and_the_check_are_of_the_text(tmp_path):
    source, page = tmp_path / "in.spv", tmp_path / "page.html"
    source.write_bytes(case("wgsl/names-that-wgsl-reserves.frag").spirv)
    assert (
        "verified" in command("opt", source, "-o", tmp_path / "out.wgsl", "--verify", "--explain", page).err
    )
    assert "@fragment" in page.read_text()
