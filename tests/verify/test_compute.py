"""Each kind of resource that a kernel can read or write takes part in the comparison."""

import pytest

from spirvkit._internal.analysis.calls import is_global_variable
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from support.running import assert_same, verdict
from support.variants import OUTPUT, kernel, noticed


def test_a_difference_names_the_element_both_values_and_the_seed():
    source = kernel(
        "struct Light { vec3 color; int mode; };"
        "layout(set = 1, binding = 2, std430) buffer Scene { float first; Light lights[3]; } scene;",
        "scene.first = 1.0; scene.lights[2].color.y = $;",
    )
    result = noticed(source, "2.5", "3.5", seed=7)
    assert result.reason == (
        "main: set 1 binding 2 (scene), lights[2].color.y at byte 52: 2.5 before, 3.5 after (seed 7, round 0)"
    )
    assert (result.difference.before, result.difference.after, result.difference.seed) == (2.5, 3.5, 7)


def test_the_seed_alone_decides_the_data():
    source = kernel(OUTPUT, "f[0] = f[1] $ f[2];")
    first, again, other = (noticed(source, "+", "-", seed=seed).difference for seed in (1, 1, 2))
    assert first == again
    assert first.before != other.before


READS = {
    "uniform matrix": ("layout(binding = 1, row_major) uniform U { mat3x2 m; };", "m[2][$]"),
    "push constants": ("layout(push_constant) uniform P { layout(offset = 32) vec2 p; };", "p[$]"),
    "array of buffers": ("layout(binding = 1) readonly buffer B { float x; } b[2];", "b[$].x"),
    "1d image": ("layout(binding = 1) uniform sampler1D t;", "texelFetch(t, $, 0).x"),
    "mip levels": ("layout(binding = 1) uniform sampler2D t;", "textureLod(t, vec2(0.3), $).x"),
    "layers": ("layout(binding = 1) uniform sampler2DArray t;", "texture(t, vec3(0.3, 0.3, $)).x"),
    "3d image": ("layout(binding = 1) uniform sampler3D t;", "texelFetch(t, ivec3(0, 0, $), 0).x"),
    "cubes": ("layout(binding = 1) uniform samplerCubeArray t;", "texture(t, vec4(1, 0, 0, $)).x"),
    "integer image": ("layout(binding = 1) uniform isampler2D t;", "texture(t, vec2(0.3))[$]"),
    "depth image": ("layout(binding = 1) uniform sampler2DShadow t;", "textureLod(t, vec3(0.3, 0.3, $), 0)"),
    "multisampled image": ("layout(binding = 1) uniform sampler2DMS t;", "texelFetch(t, ivec2(0), 1)[$]"),
    "texel buffer": ("layout(binding = 1) uniform samplerBuffer t;", "texelFetch(t, $).x"),
    "array of images": ("layout(binding = 1) uniform sampler2D t[2];", "texture(t[$], vec2(0.3)).x"),
    "separate samplers": (
        "layout(binding = 1) uniform texture2D t; layout(binding = 2) uniform sampler s[2];",
        "texture(sampler2D(t, s[$]), vec2(1.3)).x",
    ),
}
WRITES = {
    "normalized image": (
        "layout(binding = 0, rgba8) uniform image2D o;",
        "imageStore(o, ivec2(3), vec4($));",
    ),
    "formatless layers": (
        "layout(binding = 0) writeonly uniform uimage2DArray o;",
        "imageStore(o, ivec3(1, 2, 2), uvec4(100 + $));",
    ),
    "texel buffer": ("layout(binding = 0, r32f) uniform imageBuffer o;", "imageStore(o, $, vec4(99));"),
    "image atomic": ("layout(binding = 0, r32i) uniform iimage2D o;", "imageAtomicAdd(o, ivec2(1), 1 + $);"),
    "double": ("layout(binding = 0) buffer O { double d; };", "d += 1.0lf + 1e-7lf * $;"),
    "byte": ("layout(binding = 0) buffer O { uint8_t b[3]; };", "b[2] = uint8_t(100 + $);"),
    "half": ("layout(binding = 0) buffer O { float16_t h[3]; };", "h[2] = float16_t(50 + $);"),
    "high word": ("layout(binding = 0) buffer O { uint64_t q; };", "q = (1ul << 62) + $;"),
}


@pytest.mark.parametrize(("declaration", "value"), READS.values(), ids=READS)
def test_reading_another_place_is_noticed(declaration, value):
    noticed(kernel(OUTPUT + declaration, f"f[0] = {value};"), "0", "1")


@pytest.mark.parametrize(("declaration", "statement"), WRITES.values(), ids=WRITES)
def test_another_write_is_noticed(declaration, statement):
    noticed(kernel(declaration, statement), "0", "1")


def test_a_stray_write_is_noticed():
    noticed(kernel(OUTPUT, "f[0] = 50.0; $"), "", "f[200] = 50.0;")


def test_integers_reach_the_ends_of_their_range():
    noticed(
        kernel("layout(binding = 0) buffer O { uint u[]; };", "u[g] = $;", 64), "u[g] / 2", "u[g] * 2 / 4"
    )


def test_floats_are_sometimes_exactly_equal():
    source = kernel(OUTPUT, "f[2 * g] = f[2 * g] $ f[2 * g + 1] ? 50.0 : 60.0;", 32)
    noticed(source, "<", "<=")


SWITCHED = kernel(OUTPUT + "layout(constant_id = 4) const bool fancy = false;", "f[0] = fancy ? $ : 50.0;")


def test_specialization_constants_are_varied():
    assert noticed(SWITCHED, "1.0", "2.0").difference.spec_constants == ((4, 1),)


def test_a_specialization_constant_can_be_pinned():
    assert_same(SWITCHED("1.0"), SWITCHED("2.0"), spec_constants={4: 0})


def test_an_unused_resource_may_be_dropped():
    source = kernel(OUTPUT + "layout(binding = 1) uniform U { float u; };", "$ f[0] = 50.0;")
    assert_same(source("float unused = u;"), source(""))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (kernel(OUTPUT, "f[0] = 50.0;", 2), "the workgroup size is (1, 1, 1) before, (2, 1, 1) after"),
        (
            kernel(OUTPUT.replace("= 0", "= 3"), "f[0] = 50.0;"),
            "only the second module has set 0 binding 3 (a result for WebGPU needs its report)",
        ),
        (
            kernel(OUTPUT + "layout(push_constant) uniform P { float p; };", "f[0] = p;"),
            "only the second module has push constants",
        ),
    ],
)
def test_a_changed_interface_is_a_difference(change, reason):
    assert str(verdict(kernel(OUTPUT, "f[0] = 50.0;")(), change())) == f"different: main: {reason}"


def test_a_module_that_writes_nothing_is_never_the_same():
    idle = kernel(OUTPUT, "if (g > 5) f[1] = 1.0;")()
    result = verdict(idle, idle)
    assert not result
    assert str(result) == "not comparable: main: the first module writes nothing that is defined"


def test_a_kernel_that_needs_a_large_count_is_compared():
    source = kernel(OUTPUT + "layout(push_constant) uniform P { uint n; };", "if (n > 500) f[0] = $;")
    noticed(source, "50.0", "60.0")


def test_an_unknown_entry_point_is_a_wrong_call():
    module = kernel(OUTPUT, "f[0] = 50.0;")()
    with pytest.raises(UsageError, match="no entry point named 'other'"):
        verdict(module, module, entry="other")


WORDS = "layout(binding = 0) buffer W { uint w[]; }; layout(push_constant) uniform P { uint count; };"


@pytest.mark.parametrize(
    "loop", ["for (uint i = 0; i < count; i++)", "for (uint i = 0; ; i++) if (i >= count) break; else"]
)
def test_only_the_integers_that_bound_a_loop_stay_small(loop):
    result = noticed(kernel(WORDS, f"{loop} w[i] = (w[i] >> 24) * $ + 50;"), "1", "2")
    assert not result.notes


def test_a_bound_is_traced_through_calls_and_variables():
    helpers = "void get(out uint n) { n = count; } uint twice(uint n) { return n * 2; }"
    runnable = Runnable(
        kernel(WORDS + helpers, "uint n; get(n); for (uint i = 0; i < twice(n); i++) w[i]++;")()
    )
    steering = Entry(runnable).usage.steering
    assert [each.type.pointee.name for each in steering if is_global_variable(each)] == ["P"]


def test_words_that_are_read_as_floats_hold_ordinary_floats():
    noticed(kernel(WORDS, "w[g] = 50 + uint(abs(uintBitsToFloat(w[g]) - 1.4) < 0.3) * $;", 16), "1", "2")


def test_a_long_array_of_descriptors_is_filled():
    declarations = (
        OUTPUT
        + "layout(binding = 1) uniform sampler2D all[5000]; layout(push_constant) uniform P { uint i; };"
    )
    noticed(kernel(declarations, "f[0] = texelFetch(all[i + $], ivec2(0), 0).x;"), "0", "4000")


@pytest.mark.parametrize(
    ("declaration", "counter"),
    [
        ("layout(push_constant) uniform P { float step; };", "float"),
        ("layout(constant_id = 0) const int step = 2;", "int"),
    ],
)
def test_the_step_of_a_loop_is_positive(declaration, counter):
    source = kernel(
        OUTPUT + declaration,
        f"for ({counter} x = 0; x < 4; x += step) f[1] += 1.0; f[0] = step > 0 ? 50 : $;",
    )
    assert_same(source("1"), source("2"))


def test_an_index_into_an_unsized_array_of_descriptors_may_have_an_offset():
    declarations = (
        "\n#extension GL_EXT_nonuniform_qualifier : require\nlayout(binding = 1) uniform sampler2D all[];"
    )
    source = kernel(
        WORDS + declarations, "w[0] = floatBitsToUint(texelFetch(all[count + $], ivec2(0), 0).x);"
    )
    assert not noticed(source, "20", "21").notes


def test_resources_of_different_kinds_on_one_binding_are_moved_apart():
    declarations = (
        OUTPUT + "layout(binding = 0) uniform U { float u; }; layout(binding = 0) uniform sampler2D t;"
    )
    result = noticed(kernel(declarations, "f[0] = texelFetch(t, ivec2(0), 0).x $ u;"), "+", "-")
    assert "bindings collide" in result.notes[0]


def test_a_loop_that_ends_on_a_flag_is_bounded_by_what_sets_it():
    body = "uint i = 0; bool more = true; do { if (i++ >= count) more = false; } while (more); w[0] = i + 50;"
    source = kernel(WORDS, body + "w[1] = count > 100000 ? $ : 0;")
    assert_same(source("1"), source("2"))
