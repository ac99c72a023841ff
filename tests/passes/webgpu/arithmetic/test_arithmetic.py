"""Arithmetic that WebGPU lacks. Each original runs on Vulkan, and its result through wgpu."""

import pytest

from support.operations import EDGES, assembly, assert_same_on, bits
from support.running import run_compute
from support.tools import opcodes
from support.webgpu import compute, lower, lower_and_compare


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
    assert_same_on(spirv, [[bits(each)] for each in (0.46954063, 1 + 2**-11, 1 + 3 * 2**-11, -2047.9)])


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


def test_inverse_hyperbolic_functions():
    spirv = compute(
        """float x = uintBitsToFloat(data[0]); ivec2 pair = ivec2(1000.0 * asinh(vec2(x, -50.0 * x)));
        data[1] = pair.x; data[2] = pair.y;
        data[3] = int(1000.0 * acosh(x * x + 1.0)); data[4] = int(1000.0 * atanh(x));"""
    )
    assert_same_on(spirv, [[bits(each)] for each in (0.0, 0.4, -0.9)])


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
