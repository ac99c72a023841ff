"""What WebGPU cannot express is refused with the construct, its line and a remedy."""

import pytest

from spirvkit._internal.base.errors import UnsupportedError, UsageError
from spirvkit._internal.config.options import Options
from support.tools import transform
from support.webgpu import BUFFER, compute, glsl, lower

SAMPLER = "layout(binding = 1) uniform sampler2D t;"
REFUSED = {
    "64-bit floats": ("", "data[0] = uint(double(data[1]) / 3.0lf);"),
    "unsized array of resources": (SAMPLER.replace("t;", "t[];"), "data[0] = textureSize(t[data[1]], 0).x;"),
    "group of more than 1000": (SAMPLER.replace("t;", "t[5000];"), "data[0] = textureSize(t[data[1]], 0).x;"),
    "variable or value of more than 65,536 bytes": (
        "",
        "uint a[17000]; a[data[0]] = 1u; data[1] = a[data[2]];",
    ),
    "depth comparison at a chosen level": (
        SAMPLER.replace("2D", "2DShadow"),
        "data[0] = uint(textureLod(t, vec3(0), 2.0));",
    ),
    "memory fence without a barrier": (
        "",
        "if (data[2] > 0) { data[0] = 1u; memoryBarrierBuffer(); data[1] = 1u; }",
    ),
}


@pytest.mark.parametrize("debug", ["-g", "-gV"])
@pytest.mark.parametrize("construct", REFUSED)
def test_a_refusal_names_the_construct_the_line_and_a_remedy(construct, debug):
    declarations, body = REFUSED[construct]
    spirv = compute(body, declarations, extensions=["GL_EXT_nonuniform_qualifier"], flags=(debug,))
    with pytest.raises(UnsupportedError, match=rf"shader\.comp:6\): WebGPU has no {construct}.*; \w"):
        lower(spirv)


@pytest.mark.parametrize(
    ("stage", "source", "construct"),
    [
        ("geom", "layout(points) in; layout(points, max_vertices = 1) out; void main() {}", "Geometry stage"),
        ("vert", "void main() { gl_CullDistance[0] = 1.0; }", "built-in CullDistance"),
        (
            "frag",
            """#extension GL_EXT_fragment_shader_barycentric : require
            layout(location = 0) pervertexEXT in vec4 corners[3]; layout(location = 0) out vec4 color;
            void main() { color = corners[1]; }""",
            "per-vertex fragment inputs",
        ),
        (
            "vert",
            "layout(binding = 0) buffer B { int x; }; void main() { x = 1; }",
            "writable storage buffer",
        ),
        (
            "vert",
            "layout(binding = 0, r32f) uniform image1D t; void main() { imageStore(t, 0, vec4(1)); }",
            "writable storage image",
        ),
    ],
)
def test_stages_are_refused_what_they_lack(stage, source, construct):
    with pytest.raises(UnsupportedError, match=f"WebGPU has no {construct}"):
        lower(glsl(stage, source))


@pytest.mark.parametrize(
    ("extension", "declarations", "value", "construct"),
    [
        (
            "GL_NV_compute_shader_derivatives",
            "layout(local_size_x = 4, derivative_group_linearNV) in;",
            "dFdx(x[0])",
            "derivatives in compute shaders",
        ),
        ("GL_EXT_long_vector", "", "vector<float, 5>(x[0])[int(x[1])]", "vectors of more than 4 lanes"),
        (
            "GL_EXT_scalar_block_layout",
            "#pragma use_replicated_composites\n",
            "vec2(2)[int(x[1])]",
            "OpConstantCompositeReplicateEXT",
        ),
    ],
)
def test_extensions_are_refused(extension, declarations, value, construct):
    source = (
        f"{declarations} layout(binding = 0) buffer B {{ float x[2]; }}; void main() {{ x[0] = {value}; }}"
    )
    with pytest.raises(UnsupportedError, match=f"WebGPU has no {construct}"):
        lower(glsl("comp", source, "vulkan1.3", [extension]))


def test_what_is_unused_is_not_refused():
    declarations = (
        "layout(binding = 1) uniform samplerBuffer t; double never() { return texelFetch(t, 0).x; }"
    )
    report = lower(compute("data[0] = 1u;", declarations), preserve_bindings=True).report
    assert [each["binding"] for each in report.removed_resources] == [1]


def test_a_size_cannot_stay_a_specialization_constant():
    spirv = compute("uint t[n]; t[data[0]] = 1u; data[1] = t[1];", "layout(constant_id = 4) const int n = 2;")
    with pytest.raises(UnsupportedError, match="override that sizes an array"):
        lower(spirv, preserve_spec_constants=True)


def test_calls_that_would_double_without_end_are_refused():
    calls = "".join(f"float f{n + 1}(sampler2D s) {{ return f{n}(s) + f{n}(s); }}" for n in range(30))
    declarations = SAMPLER + "float f0(sampler2D s) { return textureLod(s, vec2(0), 0.0).x; }" + calls
    with pytest.raises(UnsupportedError, match="so many calls"):
        transform(compute("data[0] = uint(f30(t));", declarations), level="O0", target_env="webgpu")


@pytest.mark.parametrize(
    ("body", "construct"),
    [
        ("data[0] = textureSize(t, 0).z;", "the number of a texture's layers"),
        ("data[0] = uint((vec3(textureSize(t, 0)) * 2.0).zx[data[1] & 1u]);", "the number of"),
        ("data[0] = atomicCompSwap(data[1], 0u, 1u);", "the result of a compare-exchange"),
        ("gl_SampleMask[0] = gl_SampleMaskIn[0] & 1;", "the sample mask"),
    ],
)
def test_what_naga_cannot_read_is_only_for_tint(body, construct):
    declarations = BUFFER + SAMPLER.replace("2D", "2DArray")
    spirv = glsl("frag", f"{declarations}\nvoid main() {{ {body} }}", flags=("-g",))
    with pytest.raises(
        UnsupportedError, match=rf"shader\.frag:4\): naga cannot read {construct}.*--feature tint"
    ):
        lower(spirv)
    lower(spirv, front_ends=["tint"], features=["tint"])


@pytest.mark.parametrize(
    "fields",
    [
        {"target_env": "metal"},
        {"target_env": "webgpu", "storage_format": "rgb7"},
        {"target_env": "webgpu", "features": ["magic"]},
        {"target_env": "vulkan1.1", "push_constant_binding": (0, 1)},
    ],
)
def test_wrong_options(fields):
    with pytest.raises(UsageError):
        Options(**fields)


def test_an_unsized_array_does_not_hide_the_next_obstacle():
    declarations = SAMPLER.replace("t;", "t[];") + "layout(binding = 2) writeonly uniform image2D image;"
    body = "imageStore(image, ivec2(0), texelFetch(t[data[1]], ivec2(0), 0));"
    spirv = compute(body, declarations, extensions=["GL_EXT_nonuniform_qualifier"])
    with pytest.raises(UnsupportedError) as caught:
        transform(spirv, target_env="webgpu")
    assert [each.code for each in caught.value.diagnostics] == ["unsized-array", "storage-format-unknown"]
