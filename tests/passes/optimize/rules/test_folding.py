"""The folder gives the bits that the driver computes from the same operands in a buffer."""

import itertools
import re

import numpy as np
import pytest

from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.spec import op
from support.optimizing import glsl, remaining, remaining_after_run
from support.running import run_buffers
from support.snippets import compute, kernel
from support.tools import opcodes, run_passes, spirv_as, spirv_dis

WIDTHS = (8, 16, 32, 64)


def each(names, pattern):
    return [pattern.format(name) for name in names.split()]


def on_integers(width):
    """Rows of a result type and an operation on `%x`, `%y` and `%z`."""
    rows = each("IAdd ISub IMul UDiv SDiv UMod SRem SMod BitwiseAnd BitwiseOr BitwiseXor", "%own Op{} %x %y")
    rows += each("ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic", "%own Op{} %x %y")
    rows += each("SNegate Not", "%own Op{} %x") + each("SAbs SSign", "%own {} %x")
    rows += each("UMin UMax SMin SMax", "%own {} %x %y") + each("UClamp SClamp", "%own {} %x %y %z")
    rows += each("IEqual INotEqual ULessThan SLessThan UGreaterThan SGreaterThan", "%bool Op{} %x %y")
    rows += each("ULessThanEqual SLessThanEqual UGreaterThanEqual SGreaterThanEqual", "%bool Op{} %x %y")
    rows += [f"%u{other} Op{sign}Convert %x" for other in WIDTHS if other != width for sign in "US"]
    rows += [f"%f{other} OpConvert{sign}ToF %x" for other in WIDTHS[1:] for sign in "US"]
    if width == 32:
        rows += each("BitCount BitReverse", "%own Op{} %x") + each("FindILsb FindSMsb FindUMsb", "%own {} %x")
        rows += each("BitFieldSExtract BitFieldUExtract", "%own Op{} %z %x %y")
        rows += ["%own OpBitFieldInsert %z %y %x %y"]
    top = 1 << width - 1
    return rows, [0, 1, 3, width - 1, width, top - 1, top, 2 * top - 1]


def on_floats(width):
    rows = each("FAdd FSub FMul FDiv", "%own Op{} %x %y") + ["%own OpFNegate %x"]
    rows += each("FAbs FSign Floor Ceil Trunc Round RoundEven Fract Sqrt", "%own {} %x")
    rows += each("FMin FMax NMin NMax Step", "%own {} %x %y") + each("FClamp NClamp", "%own {} %x %y %z")
    rows += each("IsNan IsInf", "%bool Op{} %x")
    rows += each("Equal NotEqual LessThan GreaterThanEqual", "%bool OpFOrd{} %x %y")
    rows += each("Equal NotEqual GreaterThan LessThanEqual", "%bool OpFUnord{} %x %y")
    rows += [f"%f{other} OpFConvert %x" for other in WIDTHS[1:] if other != width]
    rows += [f"%u{other} OpConvertFTo{sign} %x" for other in WIDTHS for sign in "US"]
    limits = np.finfo(f"f{width // 8}")
    values = [
        0,
        -0.1,
        2.5,
        -128.5,
        255.7,
        limits.max,
        -limits.tiny,
        limits.smallest_subnormal,
        np.inf,
        np.nan,
    ]
    return rows, float_bits(values, width)


def float_bits(values, width):
    return np.array(values, f"f{width // 8}").view(f"u{width // 8}").tolist()


class Table:
    """Every operation on every pair of values. Each result is widened and stored as a 64-bit word."""

    def __init__(self, kind, width, rows, values):
        self.own, self.width, self.values = f"%{kind}{width}", width, values
        self.rows = [row.replace("%own", self.own) for row in rows]
        pairs = enumerate(itertools.product(values, repeat=2))
        self.operands = [(x, y, values[(n + n // len(values) + 3) % len(values)]) for n, (x, y) in pairs]

    def folded(self):
        """The bits of each result that the optimizer folds, by its row and operands."""
        cases = {}
        for operands, row in itertools.product(self.operands, self.rows):
            code = re.sub(r"%([xyz])\b", lambda name, at=operands: f"%v{at['xyz'.index(name[1])]}", row)
            cases.setdefault(code, (row, operands))
        code = [f"%v{bits} = {self._as_own(f'%c{bits}')}" for bits in self.values]
        code += [f"{self._computed(row, n)}\nOpStore %first %wide{n}" for n, row in enumerate(cases)]
        constants = [f"%c{bits} = OpConstant %u{self.width} {bits}" for bits in self.values]
        (main,) = read(run_passes(self._module(code, constants), ["simplify"], "vulkan1.1")).functions
        stored = [each.stored for each in main.entry.body if each.op == op.Store]
        results = zip(cases.values(), stored, strict=True)
        return {case: value.bits for case, value in results if value.op == op.Constant}

    def computed(self):
        """The same from the driver, with one invocation for each set of operands."""
        stride = 3 + len(self.rows)
        code = [
            "%ids = OpLoad %triple %id",
            "%n = OpCompositeExtract %u32 %ids 0",
            f"%base = OpIMul %u32 %n %k{stride}",
        ]
        for at in range(stride):
            code += [
                f"%at{at} = OpIAdd %u32 %base %k{at}",
                f"%p{at} = OpAccessChain %to_word %io %k0 %at{at}",
            ]
        for at, name in enumerate("xyz"):
            narrowing = "OpCopyObject" if self.width == 64 else "OpUConvert"
            code += [f"%{name}64 = OpLoad %u64 %p{at}", f"%{name}_ = {narrowing} %u{self.width} %{name}64"]
            code += [f"%{name} = {self._as_own(f'%{name}_')}"]
        code += [f"{self._computed(row, n)}\nOpStore %p{n + 3} %wide{n}" for n, row in enumerate(self.rows)]
        spirv = self._module(code, [f"%k{n} = OpConstant %u32 {n}" for n in range(1, stride + 1)])
        words = np.zeros((len(self.operands), stride), "u8")
        words[:, :3] = np.array(self.operands, "u8")
        written = run_buffers(spirv, buffers={0: words.tobytes()}, groups=(len(words), 1, 1))[0, 0]
        results = np.frombuffer(written, "u8").reshape(words.shape)[:, 3:].ravel().tolist()
        cases = [(row, operands) for operands, row in itertools.product(self.operands, self.rows)]
        return dict(zip(cases, results, strict=True))

    def _as_own(self, bits):
        return f"{'OpBitcast' if 'f' in self.own else 'OpCopyObject'} {self.own} {bits}"

    def _computed(self, row, n):
        kind, name, operands = row.split(maxsplit=2)
        operation = f"{name} {kind}" if name.startswith("Op") else f"OpExtInst {kind} %glsl {name}"
        lines = [f"%result{n} = {operation} {operands}"]
        if kind == "%bool":
            return f"{lines[0]}\n%wide{n} = OpSelect %u64 %result{n} %one %zero"
        if kind.startswith("%f"):
            lines.append(f"%bits{n} = OpBitcast %u{kind[2:]} %result{n}")
        widening = "OpCopyObject" if kind.endswith("64") else "OpUConvert"
        return "\n".join([*lines, f"%wide{n} = {widening} %u64 {lines[-1].split()[0]}"])

    def _module(self, code, constants):
        capabilities = each("Shader Int8 Int16 Int64 Float16 Float64", "OpCapability {}")
        types = [f"%u{width} = OpTypeInt {width} 0" for width in WIDTHS]
        types += [f"%f{width} = OpTypeFloat {width}" for width in WIDTHS[1:]]
        # The decoration keeps out the algebraic rules, which need not flush a denormal.
        sums = re.findall(r"(%result\d+) = OpF(?:Add|Sub)", "\n".join(code))
        types = [f"OpDecorate {name} NoContraction" for name in sums] + types
        return spirv_as(_MODULE.format(*["\n".join(part) for part in (capabilities, types, constants, code)]))


_MODULE = """{}
    %glsl = OpExtInstImport "GLSL.std.450"
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %id
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %id BuiltIn GlobalInvocationId
    OpDecorate %words ArrayStride 8
    OpDecorate %Io Block
    OpMemberDecorate %Io 0 Offset 0
    OpDecorate %io DescriptorSet 0
    OpDecorate %io Binding 0
    {}
    %void = OpTypeVoid
    %bool = OpTypeBool
    %action = OpTypeFunction %void
    %triple = OpTypeVector %u32 3
    %to_id = OpTypePointer Input %triple
    %id = OpVariable %to_id Input
    %words = OpTypeRuntimeArray %u64
    %Io = OpTypeStruct %words
    %to_Io = OpTypePointer StorageBuffer %Io
    %to_word = OpTypePointer StorageBuffer %u64
    %io = OpVariable %to_Io StorageBuffer
    %k0 = OpConstant %u32 0
    %zero = OpConstant %u64 0
    %one = OpConstant %u64 1
    {}
    %main = OpFunction %void None %action
    %entry = OpLabel
    %first = OpAccessChain %to_word %io %k0 %k0
    {}
    OpReturn
    OpFunctionEnd"""


@pytest.mark.parametrize(
    ("kind", "width"), [("u", width) for width in WIDTHS] + [("f", width) for width in WIDTHS[1:]]
)
def test_exact_operations(kind, width):
    table = Table(kind, width, *(on_floats if kind == "f" else on_integers)(width))
    folded, computed = table.folded(), table.computed()
    assert {case: (bits, computed[case]) for case, bits in folded.items() if bits != computed[case]} == {}
    assert {row for row, _ in folded} == set(table.rows)


@pytest.mark.parametrize(("width", "tolerance"), [(16, 1e-2), (32, 5e-4)])
def test_approximate_functions(width, tolerance):
    rows = each("Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh", "%own {} %x")
    rows += each("Exp Exp2 Log Log2 InverseSqrt", "%own {} %x")
    rows += each("Atan2 Pow", "%own {} %x %y") + each("FMix Fma", "%own {} %x %y %z")
    table = Table("f", width, rows, float_bits([0, 0.3, -0.7, 1, 2.5, -3], width))
    folded, computed = table.folded(), table.computed()
    ours, theirs = (
        np.array([results[case] for case in folded], f"u{width // 8}").view(f"f{width // 8}").tolist()
        for results in (folded, computed)
    )
    assert ours == pytest.approx(theirs, rel=tolerance, abs=tolerance)
    assert {row for row, _ in folded} == set(table.rows)


def test_vectors_and_what_mixes_their_lanes():
    spirv = glsl(
        """vec3 u = vec3(1, 2, 2), v = vec3(-3, 0, 4); uvec2 w = uvec2(0xFFFF0001u, 7);
        data[3] = floatBitsToUint(dot(u, v) + length(v) * cross(u, v).y + (u * 2.0).z);
        data[4] = uint(pack64(w) >> 16) + unpack8(w.x).w + uint(any(lessThan(u, v))) + uint(all(equal(u, v)));
        data[5] = mix(w, w.yx << 3, bvec2(true, false)).x;"""
    )
    left = remaining_after_run(spirv)
    assert set(left) <= {"OpLabel", "OpAccessChain", "OpStore", "OpReturn", "OpFunctionEnd", "void"}


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        ("7u / zero", "OpUDiv"),
        ("(int(zero) - 7) % 2", "OpSMod"),
        ("(int(zero) - 2147483647 - 1) / -1", "OpSDiv"),
        ("1u << zero + 32u", "OpShiftLeftLogical"),
        ("uint(zero - 2.0)", "OpConvertFToU"),
        ("round(zero + 2.5)", "Round"),
        ("sqrt(zero - 1.0)", "Sqrt"),
        ("sin(zero + 1e6)", "Sin"),
        ("fract(zero - 1e-20)", "Fract"),
    ],
)
def test_what_drivers_disagree_on_is_left_to_them(expression, name):
    assert remaining(glsl(f"uint zero = 0; data[0] = uint({expression});"))[name] == 1


@pytest.mark.parametrize(("mode", "sums"), [("RoundingModeRTZ", 1), ("RoundingModeRTE", 0)])
def test_another_rounding_mode_stops_the_folder(mode, sums):
    spirv = compute(
        "%sum = OpFAdd %float %f1 %tenth\n%bits = OpBitcast %uint %sum\nOpStore %slot0 %bits",
        header=f"OpCapability {mode}",
        modes=f"OpExecutionMode %main {mode} 32",
        declarations="%tenth = OpConstant %float 0.1",
        env="vulkan1.2",
    )
    assert remaining(spirv)["OpFAdd"] == sums


@pytest.mark.parametrize(
    ("conversion", "decoration"),
    [
        ("OpUConvert %uchar %large", "SaturatedConversion"),
        ("OpConvertFToU %uchar %nearly", "FPRoundingMode RTE"),
    ],
)
def test_a_kernel_conversion_that_saturates_or_rounds(conversion, decoration):
    spirv = kernel(
        f"%byte = {conversion}\n%result = OpUConvert %uint %byte",
        decorations=f"OpDecorate %byte {decoration}",
        declarations="%large = OpConstant %uint 300\n%nearly = OpConstant %float 1.9",
    )
    result = run_passes(spirv, env="spv1.2")
    assert opcodes(result) == opcodes(spirv)
    assert decoration in spirv_dis(result)
