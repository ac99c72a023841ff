"""Memory that has several views, or atomics that WGSL cannot type, and the order that fences give."""

import re

import pytest

from support.both_routes import assert_ports, ported_words
from support.operations import assembly, bits
from support.tools import opcodes, spirv_as, spirv_dis
from support.webgpu import BUFFER, compute, glsl, lower

BLOCKS = {"env": "vulkan1.3", "extensions": ["GL_EXT_shared_memory_block", "GL_EXT_null_initializer"]}
FLOAT_ATOMICS = ["GL_EXT_shader_atomic_float", "GL_EXT_shader_atomic_float2"]


@pytest.mark.parametrize("level", ["O0", "O"])
def test_workgroup_blocks_overlap_at_their_offsets(level):
    declarations = """shared A { uint words[12]; } a; shared P { uint head; vec2 pair; mat2 m; } p;
        shared Far { layout(offset = 60) int last; } far; uint apart;"""
    body = """for (int i = 0; i < 12; i++) a.words[i] = floatBitsToUint(float(i));
        apart = 9u; far.last = -1; barrier();
        data[1] = uint(p.pair.y + 10.0 * p.m[data[0]].x); p.head = 5u; barrier();
        data[2] = a.words[0] + apart; data[3] = uint(far.last);"""
    words = ported_words(compute(body, declarations, **BLOCKS), [1], level=level)
    assert words[:4] == [1, 63, 14, 2**32 - 1]


def test_the_initializer_of_one_block_zeroes_what_another_reads():
    source = f"""layout(local_size_x = 2) in; {BUFFER}
        shared A {{ uint w[5]; }} a; shared B {{ uvec4 v; }} b;
        void main() {{ data[gl_GlobalInvocationID.x] = a.w[3] + 1u; barrier(); b.v.w = 7u; }}"""
    text = spirv_dis(glsl("comp", source, **BLOCKS))  # GLSL has no initializer for a block
    text = re.sub(r"%b = OpVariable .*", r"%zeros = OpConstantNull %B\n\g<0> %zeros", text)
    assert ported_words(spirv_as(text, "vulkan1.3"), groups=(4, 1, 1))[:8] == [1] * 8


def test_written_views_share_one_binding():
    declarations = """layout(binding = 0) readonly buffer Wide { uvec4 wide[]; };
        layout(binding = 0) buffer Floats { float head; float floats[]; };"""
    spirv = compute(
        "data[8] = wide[1].y + wide.length(); floats[8] = 2.0; data[10] = floats.length();", declarations
    )
    assert ported_words(spirv, range(8))[8:11] == [9, bits(2.0), 15]
    report = lower(spirv).report
    assert [(each["binding"], each["layout"]["type"]) for each in report.bindings] == [(0, "storage")]
    assert sorted((each["name"], each["binding"]) for each in report.uniform_layouts) == [
        ("Floats", 0),
        ("Io", 0),
        ("Wide", 0),
    ]


@pytest.mark.parametrize(("views", "bindings"), [(2, 3), (8, 2)])
def test_views_that_are_only_read_merge_when_bindings_run_out(views, bindings):
    declarations = "".join(
        f"layout(binding = 1) readonly buffer V{n} {{ uint pad{n}[{n + 1}]; uint v{n}; }};"
        for n in range(views)
    )
    result = lower(compute("".join(f"data[0] += v{n};" for n in range(views)), declarations))
    assert len(result.report.bindings) == bindings and not result.report.warnings


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        ("shared uvec2 n;", "n = uvec2(data[0], 2); atomicAdd(n.y, 5u); data[2] = n.x * n.y;"),
        ("shared uint a[2], b[2];", "a = uint[](3, 4); atomicAdd(a[data[0]], 1u); b = a; data[2] = b[1];"),
        (
            "struct S { bool on; vec3 v; uint n; mat3 m; bvec2 b; float f[3]; }; shared S s[2];",
            """S t = S(true, vec3(1, 2, 3), 4u, mat3(5), bvec2(false, true), float[](6, 7, 8));
            s[data[0]] = t; t.on = false; s[0] = t; atomicAdd(s[1].n, 10u); S u = s[1];
            data[2] = u.n; data[3] = uint(u.v.z + u.m[2][2] + s[1].m[data[0]].y + s[1].f[data[0]]);
            data[4] = uint(u.on) + 2 * uint(s[0].on) + 4 * uint(u.b.x) + 8 * uint(s[1].b[data[0]]);""",
        ),
        (
            "layout(constant_id = 0) const int n = 3; shared ivec2 a[n];",
            "a[2] = ivec2(5, 6); a[0].x = 1; atomicMin(a[2].y, -4); data[2] = a[2].x + a[2].y + a[0].x;",
        ),
        (
            "struct S { uint n; float f[2]; }; shared S s;",
            "s.n = 1u; s.f[data[0]] = 2.5; atomicAdd(s.n, 2u); data[2] = uint(s.f[1] * s.n);",
        ),
    ],
    ids=["lane", "array", "struct", "specialized", "beside an array"],
)
def test_workgroup_atomics_that_wgsl_cannot_type(declarations, body):
    assert_ports(compute(body, declarations), [1])


def test_zeroing_a_large_array_of_atomics_is_a_loop():
    source = f"""layout(local_size_x = 3) in; {BUFFER} shared uint bins[100][10] = {{}};
        void main() {{
        data[gl_GlobalInvocationID.x] = atomicAdd(bins[97 + gl_LocalInvocationIndex][9], 1u) + 1u; }}"""
    spirv = glsl("comp", source, **BLOCKS)
    assert ported_words(spirv, groups=(4, 1, 1))[:12] == [1] * 12
    assert opcodes(lower(spirv).data)["OpAtomicStore"] == 1


def test_a_signed_minimum_of_unsigned_words():
    signed = "%r = OpAtomicSMin %uint %at0 %u1 %u0 %b"
    assert ported_words(assembly(signed), [5, -3])[:3] == [2**32 - 3, 2**32 - 3, 5]
    mixed = assembly(signed + "\n%s = OpAtomicUMin %uint %at1 %u1 %u0 %a")
    assert ported_words(mixed, [5, -3], routes=["wgsl"])[:3] == [2**32 - 3, 5, 5]


def test_floats_are_exchanged_by_their_bits():
    declarations = "layout(binding = 0) buffer F { float f[]; }; shared float s;"
    body = "s = 3.0; f[1] = atomicExchange(f[0], atomicExchange(s, 1.0));"
    words = ported_words(compute(body, declarations, extensions=FLOAT_ATOMICS), [bits(7.0)])
    assert words[:2] == [bits(3.0), bits(7.0)]


def test_sums_and_extremes_of_floats_lose_no_update():
    source = """layout(local_size_x = 32) in; layout(binding = 0) buffer F { float sum, low, high, nan; };
        void main() {
            float x = float(gl_GlobalInvocationID.x) - 5.0;
            for (int i = 0; i < 2; i++) atomicAdd(sum, x);
            atomicMin(low, x); atomicMax(high, x); atomicAdd(nan, 1.0);
        }"""
    spirv = glsl("comp", source, extensions=FLOAT_ATOMICS)
    *words, nan = ported_words(spirv, [0, 0, 0, 0x7FC00000], routes=["wgsl"], groups=(2, 1, 1))[:4]
    assert words == [bits(2.0 * sum(range(-5, 59))), bits(-5.0), bits(58.0)] and nan & 0x7FFFFFFF > 0x7F800000
