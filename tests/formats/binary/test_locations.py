"""Each instruction keeps its location, and the output spends the fewest instructions on saying so."""

import re

import pytest

from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.formats.text.disassembler import disassemble
from spirvkit._internal.formats.text.loading import to_binary
from support.snippets import compute
from support.tools import run_passes, spirv_dis

STORE = "OpStore %slot0 %a"


def outline(spirv, pattern):
    """What `pattern` finds after the loads that every snippet starts with."""
    return [" ".join(each.split()) for each in re.findall(pattern, spirv_dis(spirv).rpartition("OpLoad")[2])]


def test_lines():
    spirv = compute(
        f"""OpLine %file 1 0
        OpLine %file 2 0
        {STORE}
        OpLine %file 2 0
        {STORE}
        OpNoLine
        OpLine %same_file 2 0
        {STORE}
        OpNoLine
        OpNoLine
        {STORE}
        OpLine %file 3 0
        OpBranch %next
        %next = OpLabel
        OpLine %file 3 0
        {STORE}""",
        debug='%file = OpString "a.comp"\n%same_file = OpString "a.comp"',
    )
    found = outline(run_passes(spirv, level="O0"), r"OpStore|OpNoLine|OpBranch|\d \d(?=\n)")
    assert found == ["2 0", *["OpStore"] * 3, "OpNoLine", "OpStore", "3 0", "OpBranch", "3 0", "OpStore"]


def test_debug_lines_and_scopes():
    def line(n):
        return f"OpExtInst %void %dbg DebugLine %source %u{n} %u{n} %u0 %u0"

    def scope(name):
        return f"OpExtInst %void %dbg DebugScope %{name}"

    steps = [scope("inner"), scope("unit"), line(1), line(2), STORE, scope("unit"), line(2), STORE]
    steps += [line(3), scope("inner"), STORE, "OpExtInst %void %dbg DebugNoLine", STORE]
    spirv = compute(
        "\n".join(step if step == STORE else f"%step{n} = {step}" for n, step in enumerate(steps)),
        header="""OpExtension "SPV_KHR_non_semantic_info"
        %dbg = OpExtInstImport "NonSemantic.Shader.DebugInfo.100" """,
        debug='%file = OpString "a.comp"',
        declarations="""%source = OpExtInst %void %dbg DebugSource %file
        %unit = OpExtInst %void %dbg DebugCompilationUnit %u1 %u4 %source %u2
        %inner = OpExtInst %void %dbg DebugLexicalBlock %source %u1 %u1 %unit""",
    )
    found = outline(run_passes(spirv, level="O0"), r"OpStore|DebugScope|DebugNoLine|%uint_[1-7](?= %uint_0)")
    assert found == [
        *("DebugScope", "%uint_2", "OpStore", "OpStore"),
        *("DebugScope", "%uint_3", "OpStore", "DebugNoLine", "OpStore"),
    ]


RUST = {
    "store": STORE,
    "at1": "SetDebugSrcLoc %file %u1 %u1 %u0 %u0",
    "at2": "SetDebugSrcLoc %file %u2 %u2 %u0 %u0",
    "clear": "ClearDebugSrcLoc",
    "push_f": "PushInlinedCallFrame %f",
    "push_g": "PushInlinedCallFrame %g",
    "pop": "PopInlinedCallFrame",
}


def with_frames(steps):
    code = [
        STORE if s == "store" else f"%s{n} = OpExtInst %void %rust {RUST[s]}"
        for n, s in enumerate(steps.split())
    ]
    return f"""OpCapability Shader
        %rust = OpExtInstImport "Rust.rustc_codegen_spirv.0_10_0.27bf7c44931bdc5f7dac04afcc1229f2"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        %file = OpString "lib.rs"
        %f = OpString "f"
        %g = OpString "g"
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %u0 = OpConstant %uint 0
        %u1 = OpConstant %uint 1
        %u2 = OpConstant %uint 2
        %a = OpConstant %uint 7
        %pointer = OpTypePointer Private %uint
        %slot0 = OpVariable %pointer Private
        %main = OpFunction %void None %action
        %entry = OpLabel
        {chr(10).join(code)}
        OpReturn
        OpFunctionEnd"""


@pytest.mark.parametrize(
    ("steps", "fewest"),
    [
        ("at1 at2 store at2 store", "at2 store store"),
        ("at1 clear store", "store"),
        ("at1 push_f at2 pop store", "at1 store"),
        ("at1 push_f store pop push_f store pop", "at1 push_f store store pop"),
        ("at1 push_f store pop at2 push_f store pop", "at1 push_f store pop at2 push_f store pop"),
        ("at1 push_f store pop push_g store pop", "at1 push_f store pop push_g store pop"),
        ("at1 push_f store pop at1 store", "at1 push_f store pop store"),
        ("pop store pop", "store"),
    ],
)
def test_inlined_frames(steps, fewest):
    text = disassemble(write(read(to_binary(with_frames(steps)))))
    found = re.findall(r"OpStore|\w+DebugSrcLoc|\w+InlinedCallFrame", text)
    assert found == [RUST[step].split()[0] for step in fewest.split()]
