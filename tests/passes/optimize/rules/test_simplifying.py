"""Algebraic rules, composites and value numbering, and the float rewrites that are not allowed."""

import pytest

from support.optimizing import ENV, glsl, remaining, remaining_after_run
from support.snippets import compute
from support.tools import opcodes, run_passes

_PLUMBING = {"OpLabel", "OpAccessChain", "OpLoad", "OpStore", "OpReturn", "OpFunctionEnd", "void"}


def work(left):
    return {name: count for name, count in left.items() if name not in _PLUMBING}


def stores(*values):
    return "".join(f"data[{3 + at}] = uint({value});" for at, value in enumerate(values))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a + 0", "a * 1", "a / 1", "a | 0", "a ^ 0", "a & ~0u", "a << 0", "a >> 0"], {}),
        (["a * 0", "a & 0", "a | ~0u", "a % 1", "a - a", "a ^ a", "a & a", "b"], {}),
        (["~~a", "-(-a)", "a + b - b", "a - b + b", "b + a - b", "uint(int(a))", "uint64_t(a)"], {}),
        (["a + 1 + 2", "a - 1 - 2", "a + 0xFFFFFFFFu - 7", "a - 3 + 9"], {"OpIAdd": 2, "OpISub": 2}),
        (["a * 3 * 0x80000001u", "(a | 1) | 4", "a - -b"], {"OpIMul": 1, "OpBitwiseOr": 1, "OpIAdd": 1}),
        (["a == a", "a < a", "(a > b ? c : c)", "(a > b ? 1 : 2) == 3"], {}),
        (["!(a < b) ? c : 9", "!!(a >= b) ? c : 9"], {"OpUGreaterThanEqual": 1, "OpSelect": 1}),
        (["a * b", "b * a", "a - b", "b - a"], {"OpIMul": 1, "OpISub": 2}),
    ],
)
def test_integer_and_boolean_rules(values, expected):
    assert work(remaining_after_run(glsl(stores(*values)))) == expected


def test_rules_that_do_not_hold_when_numbers_wrap_or_round():
    values = ["a / 2 * 2", "a * 0x80000000u / 0x80000000u", "a - 3 < a", "uint8_t(a - 1)", "(a << 31) >> 31"]
    values += ["-int(a) / 2", "int(a - 4) >> 1", "(a | 1) & 6", "7 - a - 2", "int64_t(int(a - 4)) >> 32"]
    assert remaining_after_run(glsl(stores(*values)))["OpStore"] == len(values)


def test_lanes_and_members_are_taken_from_where_they_came():
    spirv = glsl(
        """uvec4 v = uvec4(a, b, c, 1); v.zx = v.xy; v = v.wzyx; v[2] = c;
        Pair p = Pair(v.xy, uint[](a, b)); p.n[1] = v.w; Pair q = Pair(p.v, p.n);"""
        + stores("q.v.y", "q.n[1]", "v.z", "v.xxyy.z"),
        "struct Pair { uvec2 v; uint n[2]; };",
    )
    assert work(remaining_after_run(spirv)) == {}


@pytest.mark.parametrize(
    ("code", "products"),
    [
        ("data[3] = a * b; if (c > 1) data[4] = a * b;", 1),
        ("if (c > 1) data[3] = a * b; if (c > 2) data[4] = a * b;", 2),
        ("for (uint i = 0; i < c; i++) if (data[3] > i) data[3] += a * b; data[4] = a * b;", 2),
    ],
)
def test_a_value_is_reused_only_where_it_dominates(code, products):
    assert remaining_after_run(glsl(code))["OpIMul"] == products


LONG_VECTORS = {"header": 'OpCapability LongVectorEXT\nOpExtension "SPV_EXT_long_vector"', "env": "vulkan1.3"}


def test_a_vector_whose_length_is_a_specialization_constant():
    spirv = compute(
        """%long = OpLoad %Long %own
        %same = OpIEqual %Flags %long %long
        %all = OpAll %bool %same
        %pair = OpVectorShuffle %uvec2 %long %long 2 1
        %lane = OpCompositeExtract %uint %pair 0
        %result = OpSelect %uint %all %lane %a
        OpStore %slot0 %result""",
        declarations="""%n = OpSpecConstant %uint 5
        %Long = OpTypeVectorIdEXT %uint %n
        %Flags = OpTypeVectorIdEXT %bool %n
        %to_own = OpTypePointer Workgroup %Long
        %own = OpVariable %to_own Workgroup""",
        interface="%own",
        **LONG_VECTORS,
    )
    assert opcodes(run_passes(spirv, env="vulkan1.3"))["OpVectorShuffle"] == 1


def test_a_far_lane_of_a_long_vector_is_computed():
    spirv = compute(
        f"""%long = OpCompositeConstruct %Long {"%a " * 69} %b
        %squares = OpIMul %Long %long %long
        %last = OpCompositeExtract %uint %squares 69
        OpStore %slot0 %last""",
        declarations="%Long = OpTypeVector %uint 70",
        **LONG_VECTORS,
    )
    left = opcodes(run_passes(spirv, env="vulkan1.3"))
    assert (left["OpIMul"], left["OpStore"]) == (1, 1)


def on_floats(expression, qualifier=""):
    return glsl(
        f"float x = uintBitsToFloat(a), y = uintBitsToFloat(b); {qualifier} float r = {expression};"
        "data[3] = floatBitsToUint(r);"
    )


@pytest.mark.parametrize(
    ("expression", "name", "count"),
    [
        ("x * 0.0", "OpFMul", 1),
        ("x - x", "OpFSub", 1),
        ("x / x", "OpFDiv", 1),
        ("x / 3.0", "OpFDiv", 1),
        ("x + y - y", "OpFSub", 1),
        ("x + 1e8 + 1.0", "OpFAdd", 2),
        ("x == x ? 1 : 2", "OpFOrdEqual", 1),
        ("!(x < y) ? 1 : 2", "OpFOrdLessThan", 1),
    ],
)
def test_rules_that_nans_and_rounding_break_are_not_applied(expression, name, count):
    assert remaining(on_floats(expression))[name] == count


def test_float_rules_keep_the_answers():
    values = ["x + 0.0", "x * 1.0", "x * -1.0", "-(-x)", "x - -y", "-x + y", "-x * -y", "-x / 4.0", "abs(-x)"]
    spirv = glsl("float x = a, y = b - 2.5;" + stores(*[f"({each}) * 8 + 999" for each in values]))
    assert remaining_after_run(spirv)["OpFNegate"] <= 1


@pytest.mark.parametrize(("qualifier", "count"), [("", 0), ("precise", 1)])
def test_no_contraction_keeps_even_neutral_operations(qualifier, count):
    left = remaining(on_floats("x * 1.0 + 0.0", qualifier))
    assert (left["OpFMul"], left["OpFAdd"]) == (count, count)


def test_a_precise_value_does_not_reuse_a_loose_one():
    spirv = compute(
        """%x = OpBitcast %float %a
        %loose = OpFMul %float %x %x
        %precise = OpFMul %float %x %x
        %error = OpFSub %float %loose %precise
        %bits = OpBitcast %uint %error
        OpStore %slot0 %bits""",
        decorations="OpDecorate %precise NoContraction",
        env=ENV,
    )
    assert remaining(spirv)["OpFMul"] == 2


@pytest.mark.parametrize("mode", ["SignedZeroInfNanPreserve", "DenormFlushToZero"])
def test_float_controls_keep_a_sum_with_zero(mode):
    spirv = compute(
        """%x = OpBitcast %float %a
        %sum = OpFAdd %float %x %f0
        %bits = OpBitcast %uint %sum
        OpStore %slot0 %bits""",
        header=f"OpCapability {mode}",
        modes=f"OpExecutionMode %main {mode} 32",
        env=ENV,
    )
    assert remaining(spirv)["OpFAdd"] == 1
