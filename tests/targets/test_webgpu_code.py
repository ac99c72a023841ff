"""Rewrites of instructions and control flow. Each original runs on Vulkan, and its result through wgpu."""

import struct

import pytest

from support.running import run_compute
from support.tools import case, opcodes, spirv_as, spirv_dis
from support.webgpu import BUFFER, compute, glsl, lower, lower_and_compare

EDGES = [0, 1, 7, 0x7FFFFFFF, 0x80000001, 0xFFFFFFFF, 0xFFFFFFF9, 0x12345678]


def bits(number):
    return struct.unpack("I", struct.pack("f", number))[0]


def assembly(code, declarations="", annotations="", env="vulkan1.1"):
    """A compute shader that has loaded %a and %b from the first two words, and stores %r in the third."""
    return spirv_as(
        f"""
        OpCapability Shader
        %std = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" {"%io" if env != "vulkan1.1" else ""}
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %words ArrayStride 4
        OpDecorate %Io Block
        OpMemberDecorate %Io 0 Offset 0
        OpDecorate %io DescriptorSet 0
        OpDecorate %io Binding 0
        {annotations}
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %u0 = OpConstant %uint 0
        %u1 = OpConstant %uint 1
        %u2 = OpConstant %uint 2
        %u3 = OpConstant %uint 3
        %words = OpTypeRuntimeArray %uint
        %Io = OpTypeStruct %words
        %to_Io = OpTypePointer StorageBuffer %Io
        %to_word = OpTypePointer StorageBuffer %uint
        %io = OpVariable %to_Io StorageBuffer
        {declarations}
        %main = OpFunction %void None %signature
        %entry = OpLabel
        %at0 = OpAccessChain %to_word %io %u0 %u0
        %at1 = OpAccessChain %to_word %io %u0 %u1
        %at2 = OpAccessChain %to_word %io %u0 %u2
        %a = OpLoad %uint %at0
        %b = OpLoad %uint %at1
        {code}
        OpStore %at2 %r
        OpReturn
        OpFunctionEnd
        """,
        env,
    )


def assert_same_on(spirv, inputs, level="O0"):
    lowered = lower(spirv, level).data
    for words in inputs:
        assert run_compute(lowered, words, api="webgpu") == run_compute(spirv, words), words


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize("name", ["nan-and-infinity-tests.comp", "cfg-loop-exit-from-inside-switch.spvasm"])
def test_known_answers(name, level):
    known = case(name)
    words = run_compute(lower(known.spirv, level).data, known.input, api="webgpu")
    assert words[: len(known.expect)] == known.expect


@pytest.mark.parametrize(
    "code",
    [
        "%r = OpSNegate %uint %a",
        "%r = OpSDiv %uint %a %b",
        "%r = OpSRem %uint %a %b",
        "%r = OpSMod %uint %a %b",
        "%r = OpShiftRightArithmetic %uint %a %u3",
        "%s = OpBitcast %int %a\n%r = OpShiftRightLogical %uint %s %u3",
        "%s = OpBitcast %int %a\n%r = OpIAdd %uint %s %b",
        "%s = OpBitcast %int %a\n%c = OpULessThan %bool %s %b\n%r = OpSelect %uint %c %u1 %u2",
        "%c = OpSLessThan %bool %a %b\n%r = OpSelect %uint %c %u1 %u2",
        "%f = OpConvertSToF %float %a\n%r = OpBitcast %uint %f",
        "%r = OpExtInst %uint %std SMin %a %b",
        "%r = OpExtInst %uint %std SAbs %a",
        "%r = OpExtInst %uint %std FindSMsb %a",
        "%r = OpBitFieldSExtract %uint %a %u1 %u3",
    ],
)
def test_the_opcode_decides_signedness(code):
    assert_same_on(
        assembly(code), [(0xFFFFFFF9, 3), (0x7FFFFFF1, 0xFFFFFFFD), (0x80000003, 0x12345), (6, 0xFFFFFFFD)]
    )


@pytest.mark.parametrize("logic", ["And", "Or"])
def test_logic_on_vectors(logic):
    declarations = """%pair = OpTypeVector %uint 2\n%flags = OpTypeVector %bool 2
        %ones = OpConstantComposite %pair %u1 %u1\n%twos = OpConstantComposite %pair %u2 %u2"""
    code = f"""%v = OpCompositeConstruct %pair %b %a
        %p = OpUGreaterThan %flags %v %ones\n%q = OpINotEqual %flags %v %twos
        %both = OpLogical{logic} %flags %p %q
        %w = OpSelect %pair %both %v %ones\n%r = OpCompositeExtract %uint %w 1"""
    assert_same_on(assembly(code, declarations), [[0], [2], [3]])


def test_carries_and_high_words():
    spirv = compute(
        """uint a = data[0], b = data[1]; int high, low;
        data[2] = uaddCarry(a, b, data[3]); data[4] = usubBorrow(a, b, data[5]);
        umulExtended(a, b, data[6], data[7]); imulExtended(int(a), int(b), high, low);
        data[8] = high; data[9] = low;
        uvec2 h, l; umulExtended(uvec2(a, b), uvec2(b, b), h, l); data[10] = h.y; data[11] = l.x;"""
    )
    assert_same_on(spirv, zip(EDGES * 2, EDGES[3:] + EDGES[::-1] + EDGES[:3], strict=True))


def test_splitting_floats_and_scalar_geometry():
    spirv = compute(
        """float x = uintBitsToFloat(data[0]), whole; int exponent; ivec2 exponents;
        data[1] = floatBitsToUint(modf(x, whole) + 8.0); data[2] = floatBitsToUint(whole);
        data[3] = floatBitsToUint(frexp(x, exponent)); data[4] = exponent;
        data[5] = floatBitsToUint(frexp(vec2(1, x), exponents).y); data[6] = exponents.y;
        data[7] = int(round(normalize(x + 0.25))); data[8] = floatBitsToUint(reflect(x, 1.0) + 8.0);
        data[9] = floatBitsToUint(faceforward(2.0, x, 1.0)); data[10] = int(refract(-1.0, 1.0, 0.5) * x);
        data[11] = floatBitsToUint(ldexp(x, 3));"""
    )
    assert_same_on(spirv, [[bits(each)] for each in (0.0, 1.0, -2.75, 1000.5, 0.001)])


def test_quantizing_to_half_precision():
    spirv = assembly("%x = OpBitcast %float %a\n%q = OpQuantizeToF16 %float %x\n%r = OpBitcast %uint %q")
    assert_same_on(spirv, [[bits(each)] for each in (1.5, -1e-6, 1e9, -1e9, 65504.0, 1.0001, float("inf"))])


@pytest.mark.parametrize("test", ["Equal", "NotEqual", "LessThan", "GreaterThanEqual"])
def test_unordered_comparisons_hold_for_nan(test):
    code = f"""%x = OpBitcast %float %a\n%y = OpBitcast %float %b
        %c = OpFUnord{test} %bool %x %y\n%r = OpSelect %uint %c %u1 %u0"""
    assert_same_on(assembly(code), [(0x7FC00000, bits(1)), (bits(1), bits(2)), (bits(2), bits(2))])


@pytest.mark.parametrize("level", ["O0", "O"])
def test_infinite_literals(level):
    spirv = compute(
        """vec2 local = vec2(1.0 / 0.0, 2); float x = uintBitsToFloat(data[0]);
        data[1] = floatBitsToUint(min(local[data[0] & 1u], x));
        data[2] = floatBitsToUint(table[data[0] & 1u]);""",
        "const float table[2] = float[](-1.0 / 0.0, 3.0);",
    )
    assert_same_on(spirv, [[bits(5)], [bits(5) + 1]], level)


@pytest.mark.parametrize(
    "code",
    [
        "%r = OpUDiv %uint %a %u0",
        "%big = OpIMul %uint %u3 %huge\n%r = OpShiftLeftLogical %uint %a %big",
        "%s = OpIAdd %int %most %most\n%r = OpBitcast %uint %s",
        "%f = OpFDiv %float %f1 %f0\n%r = OpBitcast %uint %f",
        "%f = OpExtInst %float %std Log %f0\n%r = OpBitcast %uint %f",
        "%x = OpBitcast %float %a\n%f = OpExtInst %float %std SmoothStep %f1 %f0 %x\n%r = OpBitcast %uint %f",
        "%x = OpBitcast %float %a\n%f = OpExtInst %float %std FClamp %x %f1 %f0\n%r = OpBitcast %uint %f",
        "%f = OpBitcast %float %nan\n%g = OpFAdd %float %f %f1\n%r = OpConvertFToU %uint %g",
        "%r = OpBitFieldUExtract %uint %a %huge %u3",
        "%r = OpUMod %uint %a %none",
        "%r = OpExtInst %uint %std UClamp %a %u3 %u1",
        "%v = OpCompositeConstruct %pair %a %b\n%r = OpVectorExtractDynamic %uint %v %u3",
        "%at = OpAccessChain %to_word %io %u0 %below\n%r = OpLoad %uint %at",
        "%x = OpBitcast %float %a\n%f = OpExtInst %float %std Ldexp %x %most\n%r = OpBitcast %uint %f",
    ],
)
def test_constant_operands_that_wgsl_would_refuse(code):
    constants = """%huge = OpConstant %uint 40\n%most = OpConstant %int 2147483647
        %nan = OpConstant %uint 0x7FC00000\n%f0 = OpConstant %float 0\n%f1 = OpConstant %float 1
        %none = OpSpecConstant %uint 0\n%pair = OpTypeVector %uint 2\n%below = OpConstant %int -1"""
    lowered = lower(assembly(code, constants, "OpDecorate %none SpecId 0")).data
    assert run_compute(lowered, [5, 6], api="webgpu")[:2] == [5, 6]


def test_reversed_smoothstep_keeps_its_value():
    lower_and_compare(compute("data[1] = uint(1000.0 * smoothstep(8.0, 0.0, float(data[0] & 7u)));"), "O")


SWITCHES = {
    "chain": "switch (x) { case 0: r += 1; case 1: r *= 3; case 2: case 5: r += 7; break; case 3: r = 9; }",
    "default first": "switch (x) { default: r += 1; case 1: r *= 3; break; case 2: r += 5; case 3: r *= r; }",
    "default inside": "switch (x) { case 4: r += 1; default: r *= 3; case 2: r += 5; break; case 1: r = 0; }",
    "conditional": """switch (x) {
        case 0: case 1: if (x == 1) break; r += 4; case 2: r *= 5; if (r > 20) return; }""",
    "nested in a loop": """for (uint i = 0; i < 4; i++) switch (x + i) {
        case 1: r += i; case 2: switch (i) { case 0: r += 2; case 1: r *= 2; } case 3: if (r > 9) continue;
        case 6: r += 100; }""",
}


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize("switch", SWITCHES.values(), ids=SWITCHES)
def test_fall_through(switch, level):
    assert_same_on(
        compute(f"uint x = data[0], r = data[1]; {switch} data[2] = r;"), [[x, 2] for x in range(7)], level
    )


def test_leaving_a_loop_from_two_switches_carries_values():
    code = """OpBranch %head
        %head = OpLabel
        %i = OpPhi %uint %u0 %entry %next %latch
        OpLoopMerge %done %latch None
        OpBranch %outer
        %outer = OpLabel
        OpSelectionMerge %after_outer None
        OpSwitch %i %inner 0 %after_outer
        %inner = OpLabel
        %sum = OpIAdd %uint %i %b
        OpSelectionMerge %after_inner None
        OpSwitch %i %test 3 %last
        %last = OpLabel
        OpBranch %done
        %test = OpLabel
        %stays = OpULessThan %bool %i %a
        OpBranchConditional %stays %after_inner %done
        %after_inner = OpLabel
        OpBranch %after_outer
        %after_outer = OpLabel
        %step = OpPhi %uint %u1 %outer %u1 %after_inner
        OpBranch %latch
        %latch = OpLabel
        %next = OpIAdd %uint %i %step
        OpBranch %head
        %done = OpLabel
        %way = OpPhi %uint %u3 %last %u2 %test
        %r = OpIMul %uint %sum %way"""
    assert_same_on(assembly(code), [[a, 10] for a in range(5)])


def test_a_pointer_made_in_a_loop_is_used_after_it():
    code = """OpBranch %head
        %head = OpLabel
        %i = OpPhi %uint %u0 %entry %next %body
        OpLoopMerge %done %body None
        OpBranch %test
        %test = OpLabel
        %at = OpAccessChain %to_word %io %u0 %i
        %more = OpULessThan %bool %i %a
        OpBranchConditional %more %body %done
        %body = OpLabel
        %next = OpIAdd %uint %i %u1
        OpBranch %head
        %done = OpLabel
        %r = OpLoad %uint %at"""
    assert_same_on(assembly(code), [[1, 8], [3, 0, 0, 9]])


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


def test_barriers_atomics_and_the_vulkan_memory_model():
    source = """#pragma use_vulkan_memory_model
        layout(local_size_x = 4) in;
        layout(binding = 0) coherent buffer Io { uint total; uint data[4]; uint copies[4]; };
        shared uint tile[4]; shared int least;
        void main() {
            uint i = gl_LocalInvocationIndex;
            tile[i] = data[i]; data[i] += i; if (i == 0) least = 100;
            memoryBarrierShared(); memoryBarrierBuffer(); barrier();
            atomicAdd(total, tile[3 - i]); atomicMin(least, int(i) - 2);
            groupMemoryBarrier(); barrier();
            copies[i] = data[(i + 1) & 3] + least;
        }"""
    result = lower_and_compare(glsl("comp", source, "vulkan1.3", ["GL_KHR_memory_scope_semantics"]))
    assert "OpMemoryBarrier" not in opcodes(result.data)
    assert "Logical GLSL450" in spirv_dis(result.data)


def test_initialized_workgroup_memory_starts_at_zero_in_every_workgroup():
    source = f"""layout(local_size_x = 2) in; {BUFFER} shared uint sums[2] = {{}};
        void main() {{
            uint i = gl_LocalInvocationID.x, at = gl_GlobalInvocationID.x;
            sums[i] += data[at]; barrier(); data[at] = sums[1 - i];
        }}"""
    lowered = lower(glsl("comp", source, "vulkan1.3", ["GL_EXT_null_initializer"])).data
    words = run_compute(lowered, range(1, 9), groups=(4, 1, 1), api="webgpu")
    assert words[:8] == [2, 1, 4, 3, 6, 5, 8, 7]


def test_inverse_hyperbolic_functions():
    spirv = compute(
        """float x = uintBitsToFloat(data[0]); ivec2 pair = ivec2(1000.0 * asinh(vec2(x, -50.0 * x)));
        data[1] = pair.x; data[2] = pair.y;
        data[3] = int(1000.0 * acosh(x * x + 1.0)); data[4] = int(1000.0 * atanh(x));"""
    )
    assert_same_on(spirv, [[bits(each)] for each in (0.0, 0.4, -0.9)])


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


@pytest.mark.parametrize("size", [2, 3, 4])
def test_inverses(size):
    """The matrix has the determinant 2, so each entry of its inverse is exact."""
    matrix = {
        2: [3, 1, 4, 2],
        3: [1, 2, 3, 2, 5, 7, 3, 8, 13],
        4: [1, 2, 3, 1, 2, 5, 7, 4, 3, 8, 12, 8, 1, 3, 6, 9],
    }
    every = f"for (int i = 0; i < {size * size}; i++)"
    entry = f"m[i / {size}][i % {size}]"
    spirv = compute(
        f"mat{size} m; {every} {entry} = data[i]; m = inverse(m); {every} data[i] = int(round(2 * {entry}));"
    )
    assert_same_on(spirv, [matrix[size]])
    assert "MatrixInverse" not in opcodes(lower(spirv).data)


@pytest.mark.parametrize(
    ("members", "use", "is_flattened"),
    [
        (
            "uint count; float gain; uint bins[4];",
            "atomicAdd(bins[count & 3u], uint(gain)); bins[0]++;",
            False,
        ),
        ("uint count; vec2 items[];", "items[atomicAdd(count, 1u) & 1u] = vec2(items.length());", True),
        ("uint count; uint items[4];", "items[atomicAdd(count, 1u) & 3u] = 5u;", True),
        ("int least; float all[2];", "atomicMin(least, -5); all[0] = all[1];", True),
        ("uvec2 counts;", "atomicAdd(counts.y, 2u);", True),
        ("uint bins[2]; uint copy[2];", "atomicOr(bins[1], 8u); copy = bins;", True),
    ],
)
def test_atomics_beside_other_data(members, use, is_flattened):
    result = lower_and_compare(compute(use, f"layout(binding = 1) buffer Shared {{ {members} }};"))
    assert ("OpMemberName %Shared" not in spirv_dis(result.data)) == is_flattened


def test_a_local_passed_twice_is_inlined():
    declarations = """%to_local = OpTypePointer Function %uint
        %takes_two = OpTypeFunction %uint %to_local %to_local
        %bump = OpFunction %uint None %takes_two
        %p = OpFunctionParameter %to_local\n%q = OpFunctionParameter %to_local
        %start = OpLabel\nOpStore %p %u3\n%seen = OpLoad %uint %q\nOpReturnValue %seen\nOpFunctionEnd
        %outer = OpFunction %uint None %gives\n%begin = OpLabel\n%x = OpVariable %to_local Function %u1
        %got = OpFunctionCall %uint %bump %x %x\nOpReturnValue %got\nOpFunctionEnd"""
    spirv = assembly("%r = OpFunctionCall %uint %outer", "%gives = OpTypeFunction %uint\n" + declarations)
    assert run_compute(lower(spirv).data, api="webgpu")[2] == 3
