"""Rewrites of textures, samplers and buffers, and the binding map that describes them."""

import struct

import pytest

from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.report.bindings import layout_entries
from support.running import run_compute
from support.tools import case, corpus, corpus_binary
from support.webgpu import compute, fed_by, glsl, lower, lower_and_compare

FLOATS = struct.pack("32f", *range(32))


def fragment(declarations, color, **options):
    source = f"""layout(location = 0) in vec4 at; layout(location = 1) flat in int pick;
        layout(location = 0) out vec4 color; {declarations}
        void main() {{ color = vec4({color}); }}"""
    return glsl("frag", source, **options)


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize(
    "name",
    [
        "combined-sampler-through-two-calls.comp",
        "depth-texture-compared-and-read.comp",
        "prune-textures-used-without-sampling.comp",
        "push-constants-keep-offsets.comp",
        "uniform-two-row-matrix-stride.comp",
    ],
)
def test_known_answers(name, level):
    known = case(name)
    lowered = lower(known.spirv, level, allow=["unfilterable"]).data
    words = run_compute(lowered, known.input, buffers={1: FLOATS}, api="webgpu")
    assert words[: len(known.expect)] == known.expect


def test_a_texture_keeps_its_binding_and_its_sampler_takes_a_free_one():
    declarations = """layout(set = 1, binding = 0) uniform sampler2D albedo;
        layout(set = 1, binding = 1) uniform sampler2D fetched;
        layout(set = 1, binding = 2) uniform sampler2D unused;"""
    report = lower_and_compare(
        fragment(declarations, "texture(albedo, at.xy) + texelFetch(fetched, ivec2(0), 0)")
    ).report
    assert fed_by(report) == {
        (1, 0): ("texture", 1, 0, 0),
        (1, 1): ("texture", 1, 1, 0),
        (1, 3): ("sampler", 1, 0, 0),
    }
    assert [each["binding"] for each in report.removed_resources] == [2]
    texture = {"view_dimension": "2d", "multisampled": False}
    assert layout_entries([report.bindings]) == [
        [],
        [
            {"binding": 0, "visibility": 2, "texture": {"sample_type": "float", **texture}},
            {"binding": 1, "visibility": 2, "texture": {"sample_type": "unfilterable-float", **texture}},
            {"binding": 3, "visibility": 2, "sampler": {"type": "filtering"}},
        ],
    ]


SAMPLING = {
    "layers": ("sampler2DArray", "texture(t, at.xyz * 3.0) + texelFetch(t, ivec3(0, 0, pick & 1), 0)"),
    "layered size": ("sampler2DArray", "textureSize(t, 0).xy, (vec3(textureSize(t, 0)) * at.xyz).yx"),
    "cubes": ("samplerCubeArray", "textureLod(t, at, 0.0)"),
    "projection": ("sampler2D", "textureProj(t, vec4(at.xy, 9, 2)) + textureProjLod(t, vec3(at.xy, 4), 0.0)"),
    "offsets": (
        "sampler2D",
        "textureOffset(t, at.xy, ivec2(1, -2)) + texelFetchOffset(t, ivec2(0), 0, ivec2(1))",
    ),
    "gradients": ("sampler3D", "textureGrad(t, at.xyz, vec3(0.1), vec3(0.2)) + texture(t, at.xyz, 1.0)"),
    "gathers": ("sampler2D", "textureGather(t, at.xy, 1)"),
    "four offsets": (
        "sampler2D",
        "textureGatherOffsets(t, at.xy, ivec2[](ivec2(0), ivec2(1), ivec2(-2, 1), ivec2(0, 3)))",
    ),
    "computed offset": ("sampler2DArray", "textureGatherOffset(t, at.xyz, ivec2(pick & 3, -1))"),
    "far offsets": (
        "sampler2DShadow",
        "textureGatherOffsets(t, at.xy, at.z, ivec2[](ivec2(9), ivec2(1), ivec2(-13, 1), ivec2(0, 22)))",
    ),
    "1D": ("sampler1D", "texture(t, at.x)"),
    "1D by level": ("sampler1D", "textureLod(t, at.x, 0.0) + textureSize(t, 0)"),
    "1D layers": ("sampler1DArray", "textureOffset(t, at.xy, 1) + texelFetch(t, ivec2(1, 0), 0)"),
    "1D layered size": ("sampler1DArray", "textureSize(t, 0).x"),
    "1D projection": ("sampler1D", "textureProjLod(t, vec4(at.x, 9, 9, 2), 0.0)"),
    "1D shadow": ("sampler1DShadow", "textureProj(t, vec4(at.xyz, 2))"),
    "shadow": ("sampler2DShadow", "texture(t, at.xyz), textureProj(t, vec4(at.xyz, 2)), textureSize(t, 0)"),
    "shadow layers": ("sampler2DArrayShadow", "textureGrad(t, at, vec2(0), vec2(0))"),
    "shadow gather": ("sampler2DShadow", "textureGather(t, at.xy, at.z)"),
    "levels": ("sampler2D", "textureQueryLevels(t)"),
}


@pytest.mark.parametrize(("kind", "color"), SAMPLING.values(), ids=SAMPLING)
def test_sampling(kind, color):
    lower_and_compare(fragment(f"layout(binding = 1) uniform {kind} t;", color))


def test_naga_gathers_integers():
    spirv = fragment("layout(binding = 1) uniform usampler2D t;", "textureGather(t, at.xy)")
    lower_and_compare(spirv, front_ends=["naga"])


def test_depth_that_is_compared_and_read_gets_two_bindings():
    declarations = """layout(binding = 0) uniform texture2D depth;
        layout(binding = 1) uniform texture2D paint;
        layout(binding = 2) uniform samplerShadow compare; layout(binding = 3) uniform sampler plain;"""
    color = """texture(sampler2DShadow(depth, compare), at.xyz), texture(sampler2D(paint, plain), at.xy).xy,
        texture(sampler2D(depth, plain), at.xy).x"""
    report = lower_and_compare(fragment(declarations, color), allow=["unfilterable"]).report
    roles = [(each["source"]["binding"], *each["layout"].values())[:2] for each in report.bindings]
    assert roles == [
        *((0, "depth"), (1, "float"), (2, "comparison"), (3, "filtering")),
        *((0, "unfilterable-float"), (3, "non-filtering")),
    ]
    assert "needs a nearest sampler" in report.warnings[0]


@pytest.mark.parametrize("level", ["O0", "O"])
def test_a_computed_index_into_resources_becomes_a_switch(level):
    declarations = """layout(binding = 1) uniform sampler2D pages[3];
        layout(binding = 2) uniform texture2D sheets[2]; layout(binding = 3) uniform sampler ways[2];
        layout(binding = 4) buffer Bin { uint count; uint items[]; } bins[2];
        layout(binding = 5) uniform Gain { uvec4 gain; } gains[2];
        float tap(sampler2D all[3], uint i) { return textureLod(all[i], vec2(0.3), 0.0).g; }"""
    body = """for (uint i = 0; i < 6; i++) {
            data[i] = floatBitsToUint(tap(pages, i % 3));
            vec4 texel = textureLod(sampler2D(sheets[i & 1], ways[i / 3]), vec2(0.4), 0.0);
            data[8 + i] = floatBitsToUint(texel.r);
            bins[i & 1].items[i / 2] = gains[bins[1].count & 1].gain.y + bins[i / 3].items.length();
            atomicAdd(bins[0].count, i);
        }"""
    report = lower_and_compare(compute(body, declarations), level).report
    fed = fed_by(report)
    assert [fed[0, number][2:] for number in range(6)] == [(number, 0) for number in range(6)]
    assert len(set(fed.values())) == len(fed) == 1 + 6 + 2 + 2 + 2 + 2


def test_only_the_elements_that_are_used_get_bindings():
    spirv = fragment(
        "layout(binding = 0) uniform sampler2D grid[50][100];", "texelFetch(grid[2][7], ivec2(0), 0)"
    )
    spirv_of_row = fragment(
        "layout(binding = 0) uniform sampler2D grid[3][2];", "texelFetch(grid[pick][1], ivec2(0), 0)"
    )
    for module, elements in ((spirv, [207]), (spirv_of_row, [1, 3, 5])):
        assert [each["source"]["element"] for each in lower(module).report.bindings] == elements


def test_a_default_limit_that_is_passed_gets_a_warning():
    spirv = fragment("layout(set = 4, binding = 0) uniform sampler2D many[17];", "texture(many[pick], at.xy)")
    assert lower(spirv).report.warnings == [
        "the layout has 5 bind groups, and WebGPU's default limit is 4; pass --fit-limits",
        "the fragment stage has 17 sampled textures, and WebGPU's default limit is 16; "
        "ask the device for maxSampledTexturesPerShaderStage",
        "the fragment stage has 17 samplers, and WebGPU's default limit is 16; "
        "ask the device for maxSamplersPerShaderStage",
    ]


def test_a_storage_cube_is_a_2d_array():
    declarations = """layout(binding = 1, rgba32f) uniform writeonly imageCube faces;
        layout(binding = 2, r32ui) uniform uimageCube counts;"""
    body = """for (int face = 0; face < 6; face++) {
            imageStore(faces, ivec3(1, 0, face), vec4(face, imageSize(faces), 1));
            imageStore(counts, ivec3(0, 1, face), imageLoad(counts, ivec3(1, 1, 5 - face)) + 1u);
        }"""
    report = lower_and_compare(compute(body, declarations)).report
    assert [each["layout"] for each in report.bindings if each["kind"] == "storage_texture"] == [
        {"access": "write-only", "format": "rgba32float", "view_dimension": "2d-array"},
        {"access": "read-write", "format": "r32uint", "view_dimension": "2d-array"},
    ]


def test_storage_formats_come_from_the_options():
    declarations = (
        "layout(binding = 1) uniform writeonly image2D a; layout(binding = 2) uniform writeonly uimage2D b;"
    )
    spirv = compute("imageStore(a, ivec2(1), vec4(0.2)); imageStore(b, ivec2(0), uvec4(7));", declarations)
    report = lower_and_compare(spirv, storage_format="rgba8", storage_formats={(0, 2): "rgba32ui"}).report
    assert [each["layout"]["format"] for each in report.bindings] == ["rgba8unorm", "rgba32uint"]
    with pytest.raises(UnsupportedError, match=r"unknown format.*--storage-format 0:1=rgba8$"):
        lower(spirv)
    with pytest.raises(UnsupportedError, match=r"another type.*--storage-format 0:2=rgba8ui$"):
        lower(spirv, storage_format="rgba8", storage_formats={(0, 2): "rgba8"})
    adapted = lower(spirv, storage_format="rgba8").report
    assert [each["layout"]["format"] for each in adapted.bindings] == ["rgba8unorm", "rgba8uint"]
    assert [each.code for each in adapted.diagnostics] == ["storage-format-adapted"]


def test_buffers_are_read_only_or_read_write():
    declarations = """layout(binding = 1) writeonly buffer Out { vec3 written; };
        layout(binding = 2) readonly buffer In { float head; vec2 rest[]; };
        layout(binding = 3) buffer Mixed { readonly uint given; uint kept; };"""
    spirv = compute("written = vec3(head, rest[0]); kept = given;", declarations, env="vulkan1.0")
    assert [each["layout"] for each in lower_and_compare(spirv).report.bindings] == [
        {"type": "storage", "min_binding_size": 16},
        {"type": "read-only-storage", "min_binding_size": 16},
        {"type": "storage", "min_binding_size": 8},
    ]


def test_a_vertex_shader_only_reads_its_buffers():
    source = """layout(binding = 0) buffer Points { vec4 at[]; };
        void main() { gl_Position = at[gl_VertexIndex & 3]; }"""
    (binding,) = lower_and_compare(glsl("vert", source)).report.bindings
    assert binding["layout"]["type"] == "read-only-storage"


def test_push_constants_go_where_they_are_asked_to():
    spirv = compute(
        "data[0] = b[data[1] & 1u];", "layout(push_constant) uniform Push { uint a; uint b[2]; };"
    )
    assert list(fed_by(lower_and_compare(spirv).report)) == [(0, 0), (0, 1)]
    _, pushed = lower_and_compare(spirv, push_constant_binding=(2, 5)).report.bindings
    assert (pushed["group"], pushed["binding"], pushed["source"]["kind"]) == (2, 5, "push-constants")
    with pytest.raises(UnsupportedError, match="push-constants, 0:0, is taken"):
        lower(spirv, push_constant_binding=(0, 0))
    with pytest.raises(UnsupportedError, match="0:1000, is too high"):
        lower(spirv, push_constant_binding=(0, 1000))


def test_two_views_of_one_binding_get_two_bindings():
    declarations = """layout(binding = 1) readonly buffer A { uint words[4]; };
        layout(binding = 1) readonly buffer B { uvec4 line; };"""
    report = lower_and_compare(compute("data[0] = words[1] + line.w;", declarations)).report
    assert fed_by(report)[0, 1] == fed_by(report)[0, 2] == ("buffer", 0, 1, 0)


@pytest.mark.corpus
@pytest.mark.parametrize("level", ["O0", "O"])
def test_the_corpus_of_webgpu_transforms_is_accepted(level):
    modules = [corpus_binary(path, env) for path, env in corpus() if path.parent.name == "webgpu-transform"]
    assert len(modules) == 40
    for spirv in modules:
        lower(spirv, level, storage_format="rgba8")


def test_a_hint_about_a_binding_that_is_not_there_gets_a_warning():
    spirv = fragment("layout(binding = 0) uniform sampler2D picture;", "texture(picture, at.xy)")
    hints = {(0, 0): "unfilterable", (0, 5): "depth"}
    report = lower(spirv, textures=hints, array_sizes={(1, 0): 4}, allow=["unfilterable"]).report
    assert [each.message for each in report.diagnostics if each.code == "no-such-binding"] == [
        "--texture names 0:5, where there is no resource",
        "--array-size names 1:0, where there is no resource",
    ]
