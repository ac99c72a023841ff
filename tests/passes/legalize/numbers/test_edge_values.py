"""Each emulated operation on its edge values, against Python's integers.

A narrow operand arrives with rubbish, with zeros or with signs above it, and a narrow result is read back
both with zeros and with signs. So every claim about the high bits is put to the test.
"""

import itertools
import random
import struct
from fractions import Fraction

import numpy as np
import pytest

from support.emulating import emulated
from support.running import run_compute
from support.tools import spirv_as

WORD = 2**32


def signed(bits, width):
    return bits - (bits >> width - 1 << width)


def quotient(a, b):
    return int(Fraction(a, b))


def nearest_float(number):
    """The bits of the nearest 32-bit float, without a detour through a double."""
    unit = 1 << max(abs(number).bit_length() - 24, 0)
    return struct.unpack("I", struct.pack("f", round(Fraction(number, unit)) * unit))[0]


def operations(width):
    """Assembly that gives %r, and what that must be for `a`, `b` and `c`, or None where it is undefined.

    %n and %k are `b` and `c` made into counts, and so are `n` and `k`. Predicates give 0 or 1.
    """
    ones = 2**width - 1

    def s(bits):
        return signed(bits, width)

    def field(a, n, k, extend):
        return None if n + k > width else 0 if k == 0 else extend(a >> n & (1 << k) - 1, k)

    def divides(a, b):
        return b and (s(a), s(b)) != (-(2 ** (width - 1)), -1)

    found = {
        "OpIAdd %T %a %b": lambda a, b, **_: a + b,
        "OpISub %T %a %b": lambda a, b, **_: a - b,
        "OpIMul %T %a %b": lambda a, b, **_: a * b,
        "OpBitwiseAnd %T %a %b": lambda a, b, **_: a & b,
        "OpBitwiseOr %T %a %b": lambda a, b, **_: a | b,
        "OpBitwiseXor %T %a %b": lambda a, b, **_: a ^ b,
        "OpBitwiseAnd %T %a %top": lambda a, **_: a & 2 ** (width - 1),
        "OpSNegate %T %a": lambda a, **_: -a,
        "OpNot %T %a": lambda a, **_: ~a,
        "OpUDiv %U %ua %ub": lambda a, b, **_: a // b if b else None,
        "OpUMod %U %ua %ub": lambda a, b, **_: a % b if b else None,
        "OpSDiv %T %a %b": lambda a, b, **_: quotient(s(a), s(b)) if divides(a, b) else None,
        "OpSRem %T %a %b": lambda a, b, **_: s(a) - quotient(s(a), s(b)) * s(b) if divides(a, b) else None,
        "OpSMod %T %a %b": lambda a, b, **_: s(a) % s(b) if divides(a, b) else None,
        "OpShiftLeftLogical %T %a %n": lambda a, n, **_: a << n,
        "OpShiftRightLogical %T %a %n": lambda a, n, **_: a >> n,
        "OpShiftRightLogical %T %a %one": lambda a, **_: a >> 1,
        "OpShiftRightArithmetic %T %a %n": lambda a, n, **_: s(a) >> n,
        "OpBitReverse %T %a": lambda a, **_: int(f"{a:0{width}b}"[::-1], 2),
        "OpBitCount %T %a": lambda a, **_: a.bit_count(),
        "OpBitFieldUExtract %T %a %n0 %k0": lambda a, n, k, **_: field(a, n, k, lambda bits, _: bits),
        "OpBitFieldSExtract %T %a %n0 %k0": lambda a, n, k, **_: field(a, n, k, signed),
        "OpBitFieldInsert %T %a %b %n0 %k0": lambda a, b, n, k, **_: (
            None if n + k > width else a ^ (a ^ b << n) & (1 << k) - 1 << n
        ),
        "OpExtInst %T %glsl SAbs %a": lambda a, **_: abs(s(a)),
        "OpExtInst %T %glsl SSign %a": lambda a, **_: (s(a) > 0) - (s(a) < 0),
        "OpExtInst %T %glsl UMin %a %b": lambda a, b, **_: min(a, b),
        "OpExtInst %T %glsl UMax %a %b": lambda a, b, **_: max(a, b),
        "OpExtInst %T %glsl SMin %a %b": lambda a, b, **_: min(s(a), s(b)),
        "OpExtInst %T %glsl SMax %a %b": lambda a, b, **_: max(s(a), s(b)),
        "OpExtInst %T %glsl UClamp %a %b %c": lambda a, b, c, **_: min(max(a, b), c) if b <= c else None,
        "OpExtInst %T %glsl SClamp %a %b %c": lambda a, b, c, **_: (
            min(max(s(a), s(b)), s(c)) if s(b) <= s(c) else None
        ),
        "OpExtInst %T %glsl FindILsb %a": lambda a, **_: (a & -a).bit_length() - 1,
        "OpExtInst %T %glsl FindUMsb %a": lambda a, **_: a.bit_length() - 1,
        "OpExtInst %T %glsl FindSMsb %a": lambda a, **_: max(s(a), ~s(a)).bit_length() - 1,
        "OpIEqual %B %a %b": lambda a, b, **_: a == b,
        "OpINotEqual %B %a %b": lambda a, b, **_: a != b,
        "OpIEqual %B %a %top": lambda a, **_: a == 2 ** (width - 1),
        "OpConvertUToF %F %a": lambda a, **_: nearest_float(a),
        "OpConvertSToF %F %a": lambda a, **_: nearest_float(s(a)),
    }
    for sign, read in (("U", int), ("S", s)):
        for name, test in (("LessThan", int.__lt__), ("GreaterThan", int.__gt__)):
            for suffix, if_equal in (("", False), ("Equal", True)):
                found[f"Op{sign}{name}{suffix} %B %a %b"] = (
                    lambda a, b, test=test, read=read, eq=if_equal, **_: (
                        test(read(a), read(b)) or (eq and a == b)
                    )
                )
    for name, whole in (
        ("IAddCarry", lambda a, b: a + b),
        ("ISubBorrow", lambda a, b: (a - b & ones) + ((a < b) << width)),
        ("UMulExtended", lambda a, b: a * b),
        ("SMulExtended", lambda a, b: s(a) * s(b)),
    ):
        for part in (0, 1):
            text = f"Op{name} %Two %ua %ub; OpCompositeExtract %U %_ {part}"
            found[text] = lambda a, b, whole=whole, part=part, **_: whole(a, b) >> part * width
    return found


def edges(width):
    top, half = 2 ** (width - 1), 2 ** (width // 2)
    common = [
        0,
        1,
        2,
        7,
        half - 1,
        half,
        half + 1,
        top - 1,
        top,
        top + 1,
        2 * top - half,
        2 * top - 2,
        2 * top - 1,
    ]
    # Ties of the conversion to a float, and their neighbours.
    return common + ([2**31, 2**62 + 2**38, 2**62 + 2**38 + 1, 2**62 + 3 * 2**38 - 1] if width == 64 else [])


def cases(width):
    chance = random.Random(width)
    some = [chance.getrandbits(chance.randint(1, width)) for _ in range(150)]
    pairs = [*itertools.product(edges(width), repeat=2), *zip(some, reversed(some), strict=True)]
    return [(a, b, chance.choice(edges(width) + some)) for a, b in pairs]


class Kernel:
    """Workgroup i reads three operands from row i, and puts two words after them for each text."""

    def __init__(self, width, is_signed, lanes, arrival, texts):
        self.width, self.lanes, self.row = width, lanes, 6 + 2 * len(texts)
        self.declared, self.lines, self.names = {}, [], itertools.count()
        self.types = {
            "%T": self.type_of(f"Int {width} {int(is_signed)}"),
            "%U": self.type_of(f"Int {width} 0"),
            "%B": self.type_of("Bool"),
            "%F": self.type_of("Float 32"),
        }
        self.types["%Two"] = self.declare(f"OpTypeStruct {self.types['%U']} {self.types['%U']}")
        self.uint, self.scalar = self.declare("OpTypeInt 32 0"), self.declare(f"OpTypeInt {width} 0")
        self.start = self.emit(f"OpIMul {self.uint} %group {self.number(self.row)}")
        values = {"%top": self.splat(2 ** (width - 1)), "%one": self.splat(1)}
        for position, name in enumerate("abc"):
            scalar = self.operand(position, arrival)
            values[f"%u{name}"] = self.spread(scalar)
            values[f"%{name}"] = self.emit(f"OpBitcast %T {values[f'%u{name}']}")
            if name != "a":
                mask = self.declare(f"OpConstant {self.scalar} {width - 1}")
                count = self.emit(f"OpBitwiseAnd {self.scalar} {scalar} {mask}")
                values["%n0" if name == "b" else "%k0"] = count
        values["%n"] = self.spread(values["%n0"])
        for position, text in enumerate(texts):
            for step in text.split("; "):
                values["%_"] = self.emit(" ".join(values.get(word, word) for word in step.split()))
            self.observe(values["%_"], step.split()[1], 6 + 2 * position)

    def declare(self, text):
        return self.declared.setdefault(text, f"%d{len(self.declared)}")

    def type_of(self, scalar):
        name = self.declare(f"OpType{scalar}")
        return name if self.lanes == 1 else self.declare(f"OpTypeVector {name} {self.lanes}")

    def number(self, value):
        return self.declare(f"OpConstant {self.uint} {value}")

    def splat(self, bits):
        return self.emit(f"OpBitcast %T {self.spread(self.declare(f'OpConstant {self.scalar} {bits}'))}")

    def emit(self, text):
        name = f"%v{next(self.names)}"
        self.lines.append(f"{name} = " + " ".join(self.types.get(word, word) for word in text.split()))
        return name

    def spread(self, scalar):
        """In the last lane. The others hold ones, so that a mix-up shows."""
        one = self.declare(f"OpConstant {self.scalar} 1")
        return (
            scalar
            if self.lanes == 1
            else self.emit(f"OpCompositeConstruct %U {f'{one} ' * (self.lanes - 1)}{scalar}")
        )

    def word(self, position):
        index = self.emit(f"OpIAdd {self.uint} {self.start} {self.number(position)}")
        return self.emit(f"OpAccessChain %pointer %data {self.number(0)} {index}")

    def operand(self, position, arrival):
        low, high = [self.emit(f"OpLoad {self.uint} {self.word(2 * position + each)}") for each in (0, 1)]
        if self.width == 64:
            pair = self.declare(f"OpTypeVector {self.uint} 2")
            return self.emit(
                f"OpBitcast {self.scalar} {self.emit(f'OpCompositeConstruct {pair} {low} {high}')}"
            )
        narrow = self.emit(f"OpUConvert {self.scalar} {low}")
        shift = arrival[position % 2]
        return self.emit(f"{shift} {self.scalar} {narrow} {self.number(0)}") if shift else narrow

    def observe(self, value, kind, position):
        if kind == "%B":
            value, kind = self.emit(f"OpSelect %T {value} {self.splat(1)} {self.splat(0)}"), "%T"
        if kind == "%F":
            value = self.emit(f"OpBitcast {self.type_of('Int 32 0')} {value}")
        elif kind == "%T":
            value = self.emit(f"OpBitcast %U {value}")
        if self.lanes > 1:
            value = self.emit(
                f"OpCompositeExtract {self.uint if kind == '%F' else self.scalar} {value} {self.lanes - 1}"
            )
        if kind == "%F":
            words = [value]
        elif self.width == 64:
            high = self.emit(f"OpShiftRightLogical {self.scalar} {value} {self.number(32)}")
            words = [self.emit(f"OpUConvert {self.uint} {each}") for each in (value, high)]
        else:
            words = [self.emit(f"Op{sign}Convert {self.uint} {value}") for sign in "US"]
        for offset, word in enumerate(words):
            self.lines.append(f"OpStore {self.word(position + offset)} {word}")

    def spirv(self):
        declared = "\n".join(f"{name} = {text}" for text, name in self.declared.items())
        code = "\n".join(self.lines)
        return spirv_as(f"""
            OpCapability Shader
            OpCapability Int{self.width}
            %glsl = OpExtInstImport "GLSL.std.450"
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %id
            OpExecutionMode %main LocalSize 1 1 1
            OpDecorate %id BuiltIn WorkgroupId
            OpDecorate %words ArrayStride 4
            OpDecorate %Io Block
            OpMemberDecorate %Io 0 Offset 0
            OpDecorate %data DescriptorSet 0
            OpDecorate %data Binding 0
            {declared}
            %void = OpTypeVoid
            %signature = OpTypeFunction %void
            %ids = OpTypeVector {self.uint} 3
            %input = OpTypePointer Input %ids
            %id = OpVariable %input Input
            %words = OpTypeRuntimeArray {self.uint}
            %Io = OpTypeStruct %words
            %buffer = OpTypePointer StorageBuffer %Io
            %pointer = OpTypePointer StorageBuffer {self.uint}
            %data = OpVariable %buffer StorageBuffer
            %main = OpFunction %void None %signature
            %entry = OpLabel
            %groups = OpLoad %ids %id
            %group = OpCompositeExtract {self.uint} %groups 0
            {code}
            OpReturn
            OpFunctionEnd
        """)


ZEROS, SIGNS = "OpShiftRightLogical", "OpShiftRightArithmetic"  # by no bits, they only clean the high ones


@pytest.mark.parametrize(
    ("width", "is_signed", "lanes", "arrival", "api", "level"),
    [
        (8, False, 1, (None, None), "vulkan", "O0"),
        (8, True, 4, (None, None), "webgpu", "O"),
        (8, True, 1, (ZEROS, SIGNS), "vulkan", "O0"),
        (8, False, 1, (SIGNS, SIGNS), "webgpu", "O0"),
        (16, True, 1, (None, ZEROS), "webgpu", "O0"),
        (16, False, 3, (SIGNS, None), "vulkan", "O"),
        (16, True, 2, (ZEROS, ZEROS), "vulkan", "O0"),
        (64, True, 1, None, "webgpu", "O"),
        (64, False, 2, None, "vulkan", "O0"),
    ],
)
def test_operations(width, is_signed, lanes, arrival, api, level):
    table, inputs, chance = operations(width), cases(width), random.Random(0)
    kernel = Kernel(width, is_signed, lanes, arrival, table)
    rows = []
    for operands in inputs:
        with_rubbish = [each | chance.getrandbits(64) << width for each in operands]
        rows += [word for each in with_rubbish for word in (each, each >> 32)] + [0] * (kernel.row - 6)
    result = emulated(kernel.spirv(), api, level)
    found = np.reshape(run_compute(result.data, rows, groups=(len(inputs), 1, 1), api=api), (-1, kernel.row))

    wrong = {}
    for (a, b, c), row in zip(inputs, found.tolist(), strict=True):
        for position, (text, compute) in enumerate(table.items()):
            number = compute(a=a, b=b, c=c, n=b % width, k=c % width)
            # Vulkan does not define the remainder of negative words, of which the narrow ones are made.
            is_open = (
                api == "vulkan" and width < 64 and text[:6] in ("OpSRem", "OpSMod") and (a | b) >> width - 1
            )
            if number is None or is_open:
                continue
            bits = number % 2**width
            if "%F" in text:
                expected = [number, 0]
            else:
                expected = [bits % WORD, bits // WORD] if width == 64 else [bits, signed(bits, width) % WORD]
            if row[6 + 2 * position :][:2] != expected:
                wrong.setdefault(text, (a, b, c, row[6 + 2 * position :][:2], expected))
    assert wrong == {}
