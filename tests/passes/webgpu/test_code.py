"""Whole shaders, and rewrites of single instructions. Originals run on Vulkan, results through wgpu."""

import struct

import pytest

from support.operations import assembly, assert_same_on
from support.running import run_compute
from support.tools import case, opcodes, spirv_dis
from support.webgpu import compute, glsl, lower, lower_and_compare


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize("name", ["nan-and-infinity-tests.comp", "cfg-loop-exit-from-inside-switch.spvasm"])
def test_known_answers(name, level):
    known = case(name)
    words = run_compute(lower(known.spirv, level).data, known.input, api="webgpu")
    assert words[: len(known.expect)] == known.expect


def test_newer_instructions_become_those_of_1_3():
    declarations = """%pair = OpTypeVector %uint 2
        %A = OpTypeStruct %uint %pair\n%B = OpTypeStruct %uint %pair
        %undefined = OpUndef %uint\n%half = OpConstantComposite %pair %u3 %undefined"""
    code = """%v = OpCompositeConstruct %pair %a %b\n%x = OpCompositeConstruct %A %a %v
        %y = OpCompositeConstruct %A %b %half\n%less = OpULessThan %bool %a %b
        %z = OpSelect %A %less %x %y\n%copy = OpCopyLogical %B %z\n%r = OpCompositeExtract %uint %copy 1 0
        OpCopyMemory %at0 %at1"""
    spirv = assembly(code, declarations, env="vulkan1.3")
    assert_same_on(spirv, [[1, 2], [9, 2]])
    assert struct.unpack_from("I", lower(spirv).data, 4) == (0x10300,)


def test_hints_to_the_compiler_go():
    body = "assumeEXT(data[0] != 9u); data[1] = expectEXT(data[0], 3u);"
    lowered = lower(compute(body, extensions=["GL_EXT_expect_assume"])).data
    assert run_compute(lowered, [5], api="webgpu")[:2] == [5, 5]


@pytest.mark.parametrize("drop", ["demote", "terminateInvocation", "discard"])
def test_dropping_fragments(drop):
    source = f"""layout(location = 0) out vec4 color;
        void main() {{ color = gl_FragCoord; if (gl_FragCoord.x < 4.0) {drop}; color.w = 2.0; }}"""
    extensions = ["GL_EXT_demote_to_helper_invocation", "GL_EXT_terminate_invocation"]
    assert opcodes(lower_and_compare(glsl("frag", source, "vulkan1.3", extensions)).data)["OpKill"] == 1


def test_specialization_constants_stay_overrides_unless_they_give_a_size():
    source = """layout(local_size_x_id = 3) in;
        layout(binding = 0) buffer Io { uint data[16]; };
        layout(constant_id = 0) const int count = 3;
        layout(constant_id = 1) const int gain = 5;
        layout(constant_id = 2) const bool on = true;
        const ivec2 gains = ivec2(gain * 2, count);
        uint table[count + 1];
        void main() {
            table[count] = gains[data[0] & 1u] + gl_WorkGroupSize.x;
            data[1] = on && gain > 1 ? table[count] : table.length();
        }"""
    for env in ("vulkan1.1", "vulkan1.3"):
        result = lower_and_compare(glsl("comp", source, env))
        assert run_compute(result.data, spec={1: 20}, api="webgpu")[1] == 41
        assert run_compute(result.data, spec={2: 0}, api="webgpu")[1] == 4
        frozen = sorted(each.split()[2] for each in result.report.warnings)
        assert frozen == ["0", "3"]


def test_debug_information_and_printing_go_but_lines_stay():
    spirv = compute(
        'debugPrintfEXT("%u", data[0]); data[1] = data[0] + 1u;',
        extensions=["GL_EXT_debug_printf"],
        flags=("-gVS",),
    )
    result = lower_and_compare(spirv)
    text = spirv_dis(result.data)
    assert "OpLine" in text
    assert "NonSemantic" not in text
    assert "DebugPrintf is dropped" in result.report.warnings[0]


MIXED = {
    "matrices": """mat3 m = mat3(2, 0, float(data[0] & 3u), 0, 4, 0, 0, 0, 1);
        vec3 v = vec3(data[1] & 7u, 1, 2); mat2x3 o = outerProduct(v, v.xy); m[data[2] & 1u][1] += 4.0;
        data[3] = uint(64.0 + 8.0 * (inverse(m) * v).x + determinant(m));
        data[4] = uint((transpose(o) * v).y + (m / 2.0)[0][0]);""",
    "indexed values": """const vec2 table[3] = vec2[](vec2(1), vec2(2), vec2(3, 4));
        vec4 v = vec4(1, 2, 3, 4); v[data[0] & 3u] = 9.0;
        data[1] = uint(table[data[1] % 3u].y + (v * 2.0)[data[2] & 3u]);""",
    "boolean vectors": """bvec2 p = lessThan(uvec2(data[0], data[1]), uvec2(data[2])), q = not(p);
        data[3] = uint(any(equal(p, q))) + uint(all(p) ^^ q.x) + uint(mix(vec2(2), vec2(4), p).y);""",
    "bits": """data[4] = bitCount(data[0]) + findLSB(data[1]) + findMSB(int(data[2])) + findMSB(data[3]);
        data[5] = bitfieldInsert(data[0], data[1], 3, 5) ^ bitfieldReverse(data[2]);
        data[6] = packUnorm4x8(unpackUnorm4x8(data[3]));""",
    "loops": """uint a = data[0], b = data[1], n = 0;
        do { uint t = a; a = b; b = t + 1u; n++; if (n == 2u) continue; data[4] += a; }
        while (n < (data[2] & 7u));
        data[2] = a; data[3] = b;""",
    "atomics": """atomicCompSwap(data[1], data[2], 7u);
        data[0] = atomicExchange(data[3], 1u) + atomicMax(data[4], 9u);""",
    "repeated vectors": "uvec2 v = uvec2(data[0], data[1]); data[2] = uvec4(v, v)[data[3] & 3u];",
}


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize("body", MIXED.values(), ids=MIXED)
def test_ordinary_code_survives_both_front_ends(body, level):
    lower_and_compare(compute(body), level)
