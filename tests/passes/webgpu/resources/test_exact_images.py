"""A read of an image gives what it does on Vulkan, or the module is refused."""

import re

import pytest

from spirvkit._internal.base.errors import UnsupportedError
from support import dawn
from support.running import assert_same
from support.tools import case, transform
from support.webgpu import glsl, lower, lower_and_compare

FRAGMENT = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 o;"
KERNEL = """layout(local_size_x = 64) in; layout(binding = 0) buffer B { vec4 v[]; };
    uint i = gl_GlobalInvocationID.x;"""
VARYING = "nonuniformEXT(int(gl_FragCoord.x) & 1)"


def text_of(spirv, compare=True, level="O", **options):
    data, report = transform(spirv, level=level, emit="wgsl", **options)
    assert dawn.dawn().refusal_as_reported(data.decode(), report) is None
    if compare:
        assert_same(spirv, data, report=report)
    return data.decode(), report


def refused(spirv, **options):
    with pytest.raises(UnsupportedError) as caught:
        transform(spirv, level="O", emit="wgsl", **options)
    return caught.value.diagnostics


def assert_differs(spirv, code, **options):
    """It is refused for that alone, and ports once that is allowed."""
    (difference,) = refused(spirv, **options)
    assert difference.code == code
    assert f"--allow {code}" in difference.advice
    _, report = text_of(spirv, compare=False, allow=[code], **options)
    assert difference.message in [each.message for each in report.diagnostics]
    return difference


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        ("usampler2D", "textureLod(T, p.xy, 0)"),
        ("isampler2D", "textureLodOffset(T, p.xy, -1, ivec2(3, -2))"),
        ("usampler2D", "textureProjLod(T, vec3(p.xy, 2), 0)"),
        ("usampler2D", "textureGrad(T, p.xy, vec2(0), vec2(0))"),
        ("isampler2DArray", "textureLod(T, p.xyz, 0)"),
        ("usampler1D", "textureLod(T, p.x, 0)"),
        ("usampler1DArray", "textureLod(T, p.xy, 0)"),
        ("usamplerCube", "textureLod(T, p.xyz, 0)"),
        ("isamplerCubeArray", "textureLod(T, p, 0)"),
    ],
)
def test_level_0_of_integers_wraps_as_the_sampler_says(kind, sample):
    """Neighbouring bindings get different address modes, and the places lie all around the texture."""
    textures = "".join(f"layout(binding = {n}) uniform {kind} t{n};" for n in (1, 2, 3))
    samples = "".join(f"v[3 * i + {n - 1}] = vec4({sample.replace('T', f't{n}')});" for n in (1, 2, 3))
    place = "vec4 p = vec4(i * uvec4(37, 59, 83, 11) % 101u) / 21.3 - 2.377;"
    spirv = glsl("comp", f"{KERNEL} {textures} void main() {{ {place} {samples} }}")
    _, report = text_of(spirv)
    assert {each.code for each in report.diagnostics} <= {"image-now-2d"}
    lower_and_compare(spirv, front_ends=["naga"])


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        ("usampler2D", "textureLod(t, uv, 1)"),
        ("usampler1D", "textureProj(t, uv, 1.0)"),
        ("isampler3D", "textureLod(t, uv.xyx, 0)"),
        ("usamplerCube", "texture(t, uv.xyx)"),
    ],
)
def test_other_samples_of_integers_differ(kind, sample):
    source = f"{FRAGMENT} layout(binding = 0) uniform {kind} t; void main() {{ o = vec4({sample}); }}"
    assert_differs(glsl("frag", source), "integer-sampling")


def test_an_implicit_level_of_integers_differs_but_wraps_where_it_is_0():
    assert_differs(case("exact/integer-sampling.frag").spirv, "integer-sampling")
    textures = "".join(f"layout(binding = {n}) uniform usampler2D t{n};" for n in range(3))
    samples = ", ".join(f"texture(t{n}, gl_FragCoord.xy / 128 + 1.3).x" for n in range(3))
    source = f"{FRAGMENT} {textures} void main() {{ o = vec4({samples}, 1); }}"
    text_of(glsl("frag", source), allow=["integer-sampling"])


def assert_derives_before_it_branches(text):
    before, inside = re.split(r"\b(?:switch|if)\b", text, maxsplit=1)
    deriving = re.compile(r"dpd[xy]|textureSample(?:Bias|Compare)?\(")
    assert deriving.search(before), text
    assert not deriving.search(inside), text
    assert "derivative_uniformity" not in text


def test_a_varying_index_gets_gradients():
    text, _ = text_of(case("exact/texture-array-divergent-sample.frag").spirv, compare=False)
    assert_derives_before_it_branches(text)
    assert text.count("textureSampleGrad(") == 2


@pytest.mark.parametrize(
    ("kind", "sample"),
    [
        ("2D", "texture(T, p.xy, 1.0)"),
        ("2D", "textureProjOffset(T, vec3(p.xy, 2), ivec2(1))"),
        ("2DArray", "texture(T, p.xyz)"),
        ("3D", "texture(T, p.xyz)"),
        ("Cube", "texture(T, vec3(p.xy / 4, 1))"),
        ("1D", "texture(T, p.x)"),
        ("2DShadow", "vec4(texture(T, p.xyz))"),
    ],
)
def test_a_varying_index_gives_what_sampling_both_does(kind, sample):
    def shader(color):
        source = f"""{FRAGMENT} layout(binding = 0) uniform sampler{kind} t[2];
            void main() {{ vec4 p = gl_FragCoord / 8; o = {color}; }}"""
        return glsl("frag", source, extensions=["GL_EXT_nonuniform_qualifier"])

    text, report = text_of(shader(sample.replace("T", f"t[{VARYING}]")), compare=False)
    assert_derives_before_it_branches(text)
    first, second = (sample.replace("T", f"t[{n}]") for n in (0, 1))
    assert_same(shader(f"mix({first}, {second}, bvec4({VARYING}))"), text.encode(), report=report)


def test_a_uniform_index_keeps_its_implicit_level():
    source = f"""{FRAGMENT} layout(binding = 0) uniform sampler2D t[2];
        layout(push_constant) uniform P {{ int n; }}; void main() {{ o = texture(t[n & 1], uv); }}"""
    text, _ = text_of(glsl("frag", source))
    assert text.count("textureSample(") == 2


def test_a_texel_buffer_needs_its_own_format():
    spirv = case("exact/texel-buffer-format-guessed.frag").spirv
    assert "--storage-format 0:1=" in assert_differs(spirv, "texel-buffer").advice
    assert_differs(spirv, "texel-buffer", storage_format="rgba8")
    _, report = text_of(spirv, storage_formats={(0, 1): "r32f"})
    assert report.bindings[0]["emulates"]["format"] == "r32float"


@pytest.mark.parametrize(
    ("declaration", "body", "code", "options"),
    [
        ("uniform sampler2D t", "o = textureQueryLod(t, uv).xyxy", "level-query", {}),
        ("uniform sampler2D t", "o = texture(t, uv)", "unfilterable", {"textures": {(0, 0): "depth"}}),
        ("layout(r8) readonly uniform imageBuffer t", "o = vec4(imageSize(t))", "array-length-rounded", {}),
        (
            "writeonly uniform uimage2D t",
            "imageStore(t, ivec2(uv), uvec4(300))",
            "storage-format-adapted",
            {"storage_format": "r8"},
        ),
        (
            "uniform uimage2D t",
            "imageStore(t, ivec2(uv), uvec4(300)); o = vec4(imageLoad(t, ivec2(1)))",
            "texel-buffer",
            {"storage_format": "rgba8"},
        ),
        (
            "layout(r32f) writeonly uniform image2D t; layout(binding = 0, r32f) readonly uniform image2D u",
            "imageStore(t, ivec2(uv), imageLoad(u, ivec2(1)))",
            "conflicting-bindings",
            {},
        ),
    ],
)
def test_what_the_host_cannot_make_up_for_is_a_difference(declaration, body, code, options):
    source = f"{FRAGMENT} layout(binding = 0) {declaration}; void main() {{ {body}; }}"
    assert_differs(glsl("frag", source, extensions=["GL_EXT_shader_image_load_formatted"]), code, **options)


def test_a_gather_needs_no_filter():
    source = (
        f"{FRAGMENT} layout(binding = 0) uniform sampler2D t; void main() {{ o = textureGather(t, uv); }}"
    )
    _, report = text_of(glsl("frag", source), textures={(0, 0): "depth"})
    assert report.bindings[1]["layout"] == {"type": "non-filtering"}


def with_level(read):
    source = f"""{FRAGMENT} layout(binding = 0) uniform sampler2D t;
        layout(binding = 1, r32f) uniform image2D image; void main() {{ o = {read}; }}"""
    extensions = ["GL_AMD_texture_gather_bias_lod", "GL_AMD_shader_image_load_store_lod"]
    return glsl("frag", source, extensions=extensions)


def test_a_level_that_wgsl_has_no_place_for_is_refused():
    reads = ["textureGather(t, uv, 0, 1.0)", "imageLoadLodAMD(image, ivec2(uv), 1)"]
    for spirv in [case("exact/gather-with-level.frag").spirv, *map(with_level, reads)]:
        assert [each.code for each in refused(spirv)] == ["image-operand"]


def test_level_0_needs_no_place():
    spirv = with_level("textureGatherLodAMD(t, uv, 0.0) + imageLoadLodAMD(image, ivec2(1), 0)")
    text, _ = text_of(spirv, compare=False)
    assert text == text_of(with_level("textureGather(t, uv) + imageLoad(image, ivec2(1))"), compare=False)[0]
    lower(spirv)


def test_a_wider_format_holds_the_same_values_and_no_more_channels():
    source = f"""{KERNEL} layout(binding = 1, rg8) readonly uniform image2D pair;
        layout(binding = 2, rgb10_a2) readonly uniform image2D fine;
        void main() {{ v[i] = imageLoad(pair, ivec2(i & 3u)); v[i] += imageLoad(fine, ivec2(i & 3u)); }}"""
    text, report = text_of(glsl("comp", source))
    assert [each["layout"]["format"] for each in report.bindings[1:]] == ["rgba8unorm", "rgba32float"]
    assert "0.0, 1.0)" in text
