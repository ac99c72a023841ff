"""Which blocks are rewritten for which target, and what becomes of each kind of access."""

import json
import struct

import pytest

from spirvkit._internal.base.errors import UnsupportedError
from support.running import run_buffers, run_compute
from support.tools import case, compile_glsl, opcodes, run_passes, spirv_as, spirv_dis, transform, validate

FLOATS = struct.pack("64f", *range(64))
WORDS = struct.pack("64I", *range(64))


def shader(declarations, code, env="vulkan1.1"):
    source = f"""#version 450
        #extension GL_EXT_scalar_block_layout : require
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_buffer_reference : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 1) in;
        layout(binding = 0, std430) buffer Io {{ uint data[]; }};
        {declarations}
        void main() {{ {code} }}"""
    return compile_glsl(source, env=env)


def legalized(spirv, target="vulkan1.1", **options):
    env = "vulkan1.1" if target == "webgpu" else target
    return run_passes(spirv, env=env, target_env=target, **options)


DEVICES = [
    ({"target_env": "vulkan1.0"}, ["vulkan1.0"]),
    ({"target_env": "vulkan1.1"}, ["vulkan1.1"]),
    (
        {"target_env": "vulkan1.1", "uniform_buffer_standard_layout": True},
        ["vulkan1.1", "--uniform-buffer-standard-layout"],
    ),
    ({"target_env": "vulkan1.1", "scalar_block_layout": True}, ["vulkan1.1", "--scalar-block-layout"]),
    ({"target_env": "webgpu"}, ["vulkan1.1"]),
]


@pytest.mark.parametrize(
    ("packing", "members", "read", "legal"),
    [
        ("std430", "float a[4];", "a[1]", "--++-"),
        ("std430", "vec2 a[4];", "a[1].y", "--++-"),
        ("std140", "vec4 a[4]; mat3 m; vec3 v; float f;", "f", "+++++"),
        ("std140", "float a[4];", "a[1]", "++++-"),
        ("std140", "One a[4];", "a[1].x", "++++-"),
        ("scalar", "vec3 a[4];", "a[1].y", "---+-"),
        ("scalar", "mat3 m;", "m[1].y", "---+-"),
        ("scalar", "vec2 a; vec3 v;", "v.y", "---+-"),
        ("scalar", "float f; vec3 v;", "v.y", "-+++-"),
        ("std430", "float f; One s;", "s.x", "--++-"),
        ("std430", "One s; float f;", "f", "--++-"),
        ("std430", "mat2 m;", "m[1].y", "--++-"),
        ("std140", "mat2 m[2];", "m[1][1].y", "++++-"),
        ("std140", "layout(row_major) mat4 m;", "m[1].y", "++++-"),
        ("std140", "layout(offset = 16) float a; layout(offset = 0) float b;", "a", "++++-"),
        ("std140", "uvec4 a[4];", "a[1].y", "+++++"),
    ],
)
def test_only_illegal_blocks_are_rewritten(packing, members, read, legal):
    block = f"struct One {{ float x; }}; layout(binding = 1, {packing}) uniform U {{ {members} }};"
    spirv = shader(block, f"data[0] = uint({read});", "vulkan1.0")
    found = ""
    for options, validation in DEVICES:
        result = transform(spirv, level="O0", **options)
        validate(result.data, *validation)
        found += "-" if result.report.uniform_layouts else "+"
    assert found == legal


@pytest.mark.parametrize(("target", "api"), [("vulkan1.1", "vulkan"), ("webgpu", "webgpu")])
def test_two_row_matrix_case(target, api):
    known = case("uniform-two-row-matrix-stride.comp")
    words = run_compute(legalized(known.spirv, target), known.input, buffers={1: FLOATS}, api=api)
    assert words[: len(known.expect)] == known.expect


def test_the_report_holds_the_original_layout():
    spirv = shader(
        "layout(binding = 1, std430) uniform U { float f; uint a[5]; } u;", "data[0] = u.a[data[0]];"
    )
    (record,) = json.loads(json.dumps(transform(spirv, target_env="vulkan1.1").report.uniform_layouts))
    assert (record["set"], record["binding"], record["name"], record["size"]) == (0, 1, "u", 32)
    assert record["reason"] == "'a' at offset 4 needs an alignment of 16"
    assert [(each["name"], each["offset"]) for each in record["original"]["members"]] == [("f", 0), ("a", 4)]


def test_webgpu_binds_a_small_block_at_its_old_size():
    spirv = shader("layout(binding = 1, std430) uniform U { uint a[14]; };", "data[0] = a[data[0]];")
    assert run_compute(legalized(spirv, "webgpu"), [13], buffers={1: WORDS[:56]}, api="webgpu")[0] == 13


def test_webgpu_warns_when_a_large_block_rounds_up():
    spirv = shader("layout(binding = 1, std430) uniform U { uint a[99]; };", "data[0] = a[data[0]];")
    assert transform(spirv, target_env="webgpu").report.warnings == [
        "uniform buffer 'U' at 0:1 must be bound with at least 400 bytes"
    ]


def test_a_whole_line_is_one_load():
    spirv = shader(
        "layout(binding = 1, std430) uniform U { vec4 v[3]; float tight[4]; };",
        "data[0] = packUnorm4x8(v[data[0]]);",
    )
    assert opcodes(legalized(spirv))["OpLoad"] == 2


def test_arrays_of_descriptors_keep_their_index_non_uniform():
    spirv = shader(
        "layout(binding = 1, std430) uniform U { uint a[8]; } u[2];",
        "data[0] = u[nonuniformEXT(data[0])].a[data[1]];",
    )
    spirv = legalized(spirv)
    lines = spirv_dis(spirv).splitlines()
    (pointer,) = [line.split()[0] for line in lines if "OpAccessChain %_ptr_Uniform_uint" in line]
    assert f"OpDecorate {pointer} NonUniform" in [line.strip() for line in lines]
    assert run_compute(spirv, [1, 6], buffers={1: WORDS})[0] == 6


def test_a_length_set_by_specialization_may_grow():
    spirv = shader(
        "layout(constant_id = 0) const int n = 2; layout(binding = 1, std430) uniform U { uint a[n]; };",
        "data[0] = a[data[0]];",
    )
    assert run_compute(legalized(spirv), [40], buffers={1: WORDS}, spec={0: 64})[0] == 40


@pytest.mark.parametrize(("target", "api"), [("vulkan1.1", "vulkan"), ("webgpu", "webgpu")])
def test_atomics_and_length_in_a_storage_buffer(target, api):
    swap = "atomicCompSwap(flag, 1u, 9u)" if api == "vulkan" else "atomicExchange(flag, 9u)"
    spirv = shader(
        "layout(binding = 1, scalar) buffer B { int count; uint flag; vec3 points[]; };",
        f"data[0] = points.length(); data[1] = atomicMin(count, -5); data[2] = {swap}; points[1].y = 2.0;",
    )
    written = run_buffers(legalized(spirv, target), buffers={1: WORDS[:48]}, api=api)
    assert struct.unpack_from("3I", written[0, 0]) == (3, 0, 1)
    assert written[0, 1] == struct.pack("iI4If5I", -5, 9, 2, 3, 4, 5, 2.0, 7, 8, 9, 10, 11)


def test_small_stores_beside_a_signed_atomic():
    spirv = shader(
        "layout(binding = 1, scalar) buffer B { int count; uint8_t small[4]; vec3 points[2]; };",
        "atomicMax(count, -5); small[1] = uint8_t(200); data[0] = uint(points[1].x + small[0]);",
    )
    block = struct.pack("i4B6f", -9, 1, 2, 3, 4, *range(6))
    written = run_buffers(legalized(spirv), buffers={1: block})
    assert struct.unpack_from("I", written[0, 0]) == (4,)
    assert written[0, 1] == struct.pack("i4B6f", -5, 1, 200, 3, 4, *range(6))


def test_halves_keep_their_bits_where_the_device_has_them():
    spirv = shader(
        "layout(binding = 1, std430) uniform U { float16_t h[8]; };",
        "float16_t x = h[data[0]]; data[0] = packFloat2x16(f16vec2(x, -x)) & 0xFFFFu;",
    )
    assert run_compute(legalized(spirv), [2], buffers={1: WORDS})[0] == 1  # the smallest denormal


def test_a_layout_behind_an_address_is_refused_with_advice():
    spirv = shader(
        """layout(buffer_reference, scalar) buffer Points { vec3 p[]; };
        layout(push_constant) uniform P { Points points; };""",
        "data[0] = uint(points.p[1].x);",
        "vulkan1.2",
    )
    with pytest.raises(UnsupportedError, match=r"Points.*array stride of 12.*--scalar-block-layout"):
        transform(spirv, target_env="vulkan1.2")


CONSTANT_ARGUMENT = "layout(binding = 1, std430) readonly buffer B {{ {} }};"


@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.2"])
def test_a_buffer_becomes_a_uniform_with_its_members(env):
    spirv = shader(CONSTANT_ARGUMENT.format("uvec4 head; uvec4 v[];"), "data[0] = v[data[0]].y;", env)
    spirv = run_passes(spirv, env=env, buffer_to_uniform=[(0, 1)], max_uniform_size=256)
    assert "%B = OpTypeStruct %v4uint %_arr_v4uint_uint_15" in spirv_dis(spirv)
    assert "OpDecorate %B Block" in spirv_dis(spirv)
    assert run_compute(spirv, [14], buffers={1: WORDS})[0] == 61


def test_a_promoted_array_of_buffers_declares_how_it_is_indexed():
    block = "layout(binding = 1) readonly buffer T { uvec4 v; } t[4];"
    for index, expected in (
        ("1", []),
        ("data[0]", ["Dynamic"]),
        ("nonuniformEXT(data[0])", ["Dynamic", "NonUniform"]),
    ):
        spirv = shader(block, f"data[0] = t[{index}].v.x;", "vulkan1.2")
        text = spirv_dis(legalized(spirv, "vulkan1.2", buffer_to_uniform=[(0, 1)]))
        assert [
            each for each in ("Dynamic", "NonUniform") if f"UniformBufferArray{each}Indexing" in text
        ] == expected


@pytest.mark.parametrize(("read", "expected"), [("v[data[0]]", 6), ("m[data[0]][data[1]]", 14)])
def test_a_lane_index_becomes_no_index_into_an_array_of_push_constants(read, expected):
    block = "layout(push_constant, scalar) uniform P { layout(offset = 8) vec2 pad; vec3 v; mat3 m; };"
    spirv = legalized(shader(block, f"data[0] = uint({read});"))
    assert "OpTypeArray" not in spirv_dis(spirv)
    assert run_compute(spirv, [2, 1], push=FLOATS[:64])[0] == expected


def test_dropping_members_for_size_leaves_strides_that_wgsl_has():
    block = "struct S { float a; vec4 unread; }; layout(binding = 1) readonly buffer B { S items[]; };"
    result = transform(shader(block, "data[0] = uint(items[data[0]].a);"), level="Os", target_env="webgpu")
    assert not result.report.uniform_layouts and "%S = OpTypeStruct %float %v4float" in spirv_dis(result.data)
    assert run_compute(result.data, [2], buffers={1: FLOATS}, api="webgpu")[0] == 16


def test_the_report_names_the_original_binding_of_what_webgpu_moves():
    blocks = """layout(push_constant) uniform P { float p[2]; };
        layout(binding = 3, std430) uniform U { float a[8]; } u[2];"""
    report = transform(shader(blocks, "data[0] = uint(p[1] + u[1].a[2]);"), target_env="webgpu").report
    assert {each["name"]: each["binding"] for each in report.uniform_layouts} == {"P": None, "u_1": 3}


def test_a_tight_buffer_becomes_a_uniform_on_webgpu():
    spirv = shader(CONSTANT_ARGUMENT.format("uint a[];"), "data[0] = a[data[0]];")
    result = transform(spirv, target_env="webgpu", buffer_to_uniform=[(0, 1)], max_uniform_size=256)
    assert result.report.warnings == ["uniform buffer 'B' at 0:1 must be bound with at least 256 bytes"]
    assert run_compute(result.data, [63], buffers={1: WORDS}, api="webgpu")[0] == 63


@pytest.mark.parametrize(("target", "size"), [("vulkan1.1", 16384), ("vulkan1.4", 65536)])
def test_the_default_bound_is_what_the_target_guarantees(target, size):
    spirv = shader(CONSTANT_ARGUMENT.format("uint a[];"), "data[0] = a[data[0]];")
    (record,) = transform(spirv, target_env=target, buffer_to_uniform=[(0, 1)]).report.uniform_layouts
    assert record["size"] == size


@pytest.mark.parametrize(
    ("members", "code", "complaint"),
    [
        ("uint a[];", "a[0] = 1;", "OpStore.*can only be read"),
        ("uint a[];", "data[0] = a.length();", "OpArrayLength.*can only be read"),
        ("uint a[65];", "data[0] = a[data[0]];", "does not fit.*256 bytes"),
    ],
)
def test_buffers_that_cannot_be_uniforms(members, code, complaint):
    spirv = shader(f"layout(binding = 1, std430) buffer B {{ {members} }};", code)
    with pytest.raises(UnsupportedError, match=complaint):
        transform(spirv, buffer_to_uniform=[(0, 1)], max_uniform_size=256)


def test_a_binding_that_is_not_there_gets_a_warning():
    report = transform(shader("", "data[0] = 1;"), buffer_to_uniform=[(3, 4)]).report
    assert report.warnings == ["there is no buffer at 3:4 to turn into a uniform buffer"]


@pytest.mark.parametrize(
    ("code", "aligned", "packed"),
    [
        ("data[0] = b;", "Offset 68", "Offset 70"),
        ("b = data[0];", "Offset 68", "Offset 70"),
        ("atomicAdd(b, 1u);", "Offset 68", "Offset 70"),
        ("data[0] = a[data[0]].x;", "ArrayStride 8", "ArrayStride 9"),
    ],
)
def test_a_number_that_straddles_two_words_is_refused(code, aligned, packed):
    text = spirv_dis(
        shader("layout(binding = 1) buffer B { uvec2 a[4]; layout(offset = 68) uint b; };", code)
    )
    assert aligned in text
    with pytest.raises(UnsupportedError, match="not aligned to 4 bytes"):
        transform(spirv_as(text.replace(aligned, packed)), target_env="vulkan1.1")
