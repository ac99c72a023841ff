"""Random programs that choose pointers and handles, as a front end leaves them before legalization."""

import random

from support import running, tools

WORDS = 16
HEADER = """
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Words ArrayStride 4
OpMemberDecorate %Io 0 Offset 0
OpDecorate %Io Block
OpDecorate %io DescriptorSet 0
OpDecorate %io Binding 0
OpDecorate %t0 DescriptorSet 0
OpDecorate %t0 Binding 1
OpDecorate %t1 DescriptorSet 0
OpDecorate %t1 Binding 2
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%vec4 = OpTypeVector %float 4
%uvec2 = OpTypeVector %uint 2
{numbers}
%corner = OpConstantComposite %uvec2 %u0 %u0
%Words = OpTypeArray %uint %u16
%Four = OpTypeArray %uint %u4
%Io = OpTypeStruct %Words
%to_io = OpTypePointer StorageBuffer %Io
%shared = OpTypePointer StorageBuffer %uint
%own = OpTypePointer Function %uint
%to_four = OpTypePointer Function %Four
%image = OpTypeImage %float 2D 0 0 0 1 Unknown
%to_image = OpTypePointer UniformConstant %image
%zeros = OpConstantNull %Four
%io = OpVariable %to_io StorageBuffer
%t0 = OpVariable %to_image UniformConstant
%t1 = OpVariable %to_image UniformConstant
%action = OpTypeFunction %void
"""
PER_KIND = """%held_{kind} = OpTypePointer Function %{kind}
%pair_{kind} = OpTypeStruct %uint %{kind}
%chooser_{kind} = OpTypeFunction %{kind} %bool %{kind} %{kind}
"""
CHOOSER = """%choose_{kind} = OpFunction %{kind} None %chooser_{kind}
%c_{kind} = OpFunctionParameter %bool
%a_{kind} = OpFunctionParameter %{kind}
%b_{kind} = OpFunctionParameter %{kind}
%entry_{kind} = OpLabel
OpSelectionMerge %else_{kind} None
OpBranchConditional %c_{kind} %then_{kind} %else_{kind}
%then_{kind} = OpLabel
OpReturnValue %a_{kind}
%else_{kind} = OpLabel
OpReturnValue %b_{kind}
OpFunctionEnd
"""
KINDS = ("shared", "own", "image")
TEXELS = {1: 0.25, 2: 0.75}


class Program:
    """Writes the assembly, and runs it meanwhile. A reference means a list and an index, or a texel."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.given = [self.chance.randrange(100) for _ in range(WORDS)]
        self.words, self.locals = self.given.copy(), {"x": [0] * 4, "y": [0] * 4}
        self.lines, self.held, self.is_running = [], {}, True
        for kind in KINDS:
            self.keep(kind, self.fresh(kind))
        for _ in range(self.chance.randint(4, 10)):
            self.statement(2)
        for name, at in (("x", 1), ("y", 2)):
            self.add(
                self.element("shared", f"%u{at}", at), self.read("own", self.element("own", "%u1", 1, name))
            )

    def text(self):
        return "".join(
            [
                HEADER.format(numbers="\n".join(f"%u{n} = OpConstant %uint {n}" for n in range(17))),
                "%eight = OpConstant %float 8\n",
                *(PER_KIND.format(kind=each) for each in KINDS),
                *(CHOOSER.format(kind=each) for each in KINDS),
                "%main = OpFunction %void None %action\n%start = OpLabel\n",
                *(f"%{each} = OpVariable %to_four Function %zeros\n" for each in "xy"),
                *(f"%slot_{each} = OpVariable %held_{each} Function\n" for each in KINDS),
                "\n".join([*self.lines, "OpReturn", "OpFunctionEnd", ""]),
            ]
        )

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def element(self, kind, index, value, local=None):
        if kind == "shared":
            return self.emit(f"OpAccessChain %shared %io %u0 {index}"), (self.words, value)
        local = local or self.chance.choice("xy")
        return self.emit(f"OpAccessChain %own %{local} {index}"), (self.locals[local], value)

    def number(self, below):
        at = self.chance.randrange(WORDS)
        if self.chance.random() < 0.4:
            return f"%u{at % below}", at % below
        word, value = self.read("shared", self.element("shared", f"%u{at}", at))
        return self.emit(f"OpUMod %uint {word} %u{below}"), value % below

    def condition(self):
        number, value = self.number(2)
        return self.emit(f"OpIEqual %bool {number} %u1"), value == 1

    def fresh(self, kind):
        if kind == "image":
            which = self.chance.randrange(2)
            return self.emit(f"OpLoad %image %t{which}"), int(TEXELS[which + 1] * 8)
        return self.element(kind, *self.number(WORDS if kind == "shared" else 4))

    def reference(self, kind, depth):
        form = self.chance.choice(["fresh", "held", *["select", "call", "struct"] * (depth > 0)])
        if form == "fresh":
            return self.fresh(kind)
        if form == "held":
            return self.emit(f"OpLoad %{kind} %slot_{kind}"), self.held[kind]
        first = self.reference(kind, depth - 1)
        if form == "struct":
            pair = self.emit(f"OpCompositeConstruct %pair_{kind} %u1 {first[0]}")
            return self.emit(f"OpCompositeExtract %{kind} {pair} 1"), first[1]
        second, (condition, holds) = self.reference(kind, depth - 1), self.condition()
        start = f"OpSelect %{kind}" if form == "select" else f"OpFunctionCall %{kind} %choose_{kind}"
        return self.emit(f"{start} {condition} {first[0]} {second[0]}"), (first if holds else second)[1]

    def read(self, kind, reference):
        name, meant = reference
        if kind != "image":
            return self.emit(f"OpLoad %uint {name}"), meant[0][meant[1]]
        red = self.emit(
            f"OpCompositeExtract %float {self.emit(f'OpImageFetch %vec4 {name} %corner Lod %u0')} 0"
        )
        return self.emit(f"OpConvertFToU %uint {self.emit(f'OpFMul %float {red} %eight')}"), meant

    def add(self, place, amount):
        name, (memory, at) = place
        total = self.emit(f"OpIAdd %uint {self.emit(f'OpLoad %uint {name}')} {amount[0]}")
        self.lines.append(f"OpStore {name} {self.emit(f'OpIAdd %uint {total} %u1')}")
        memory[at] += (amount[1] + 1) * self.is_running

    def keep(self, kind, reference):
        self.lines.append(f"OpStore %slot_{kind} {reference[0]}")
        self.held[kind] = reference[1] if self.is_running else self.held[kind]

    def statement(self, depth):
        kind, form = (
            self.chance.choice(KINDS),
            self.chance.choice(["add", "add", "keep", *["if"] * (depth > 0)]),
        )
        if form == "add":
            self.add(
                self.reference(self.chance.choice(KINDS[:2]), 2), self.read(kind, self.reference(kind, 2))
            )
        elif form == "keep":
            self.keep(kind, self.reference(kind, 2))
        else:
            (condition, holds), label, was_running = self.condition(), f"%l{len(self.lines)}", self.is_running
            self.lines += [
                f"OpSelectionMerge {label}e None",
                f"OpBranchConditional {condition} {label} {label}e",
            ]
            self.lines.append(f"{label} = OpLabel")
            self.is_running = was_running and holds
            for _ in range(self.chance.randint(1, 3)):
                self.statement(depth - 1)
            self.is_running = was_running
            self.lines += [f"OpBranch {label}e", f"{label}e = OpLabel"]


def assert_agrees(seeds):
    for seed in seeds:
        program = Program(seed)
        level = program.chance.choice(["O", "Os", "O0"])
        legal = tools.run_passes(tools.spirv_as(program.text()), level=level, target_env="vulkan1.1")
        assert running.run_compute(legal, program.given, texel=TEXELS) == program.words, seed
