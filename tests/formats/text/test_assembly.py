import array
import random
import struct

import pytest

from spirvkit import assemble
from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.formats.text.assembler import Assembler
from spirvkit._internal.formats.text.disassembler import disassemble
from spirvkit._internal.formats.text.loading import to_binary
from support.command import SHADER
from support.tools import corpus, spirv_as, spirv_dis, tool

HEADER_BYTES = 20


def swapped(binary):
    words = array.array("I", binary)
    words.byteswap()
    return words.tobytes()


@pytest.mark.corpus
def test_the_corpus_assembles_as_with_spirv_as():
    compared = 0
    for path, _ in corpus():
        if path.with_suffix(".spvasm").exists():
            source = path.with_suffix(".spvasm").read_bytes()
            theirs = tool("spirv-as", "--target-env", "spv1.6", "-", "-o", "-", data=source)
            assert to_binary(source)[HEADER_BYTES:] == theirs[HEADER_BYTES:], path
            compared += 1
    assert compared > 400


@pytest.mark.corpus
def test_spirv_as_reads_our_disassembly_of_the_corpus_and_nothing_is_lost():
    for path, _ in corpus():
        binary = path.read_bytes()
        text = disassemble(binary).encode("utf-8", "surrogateescape")
        theirs = tool("spirv-as", "-", "-o", "-", data=text)
        assert len(theirs) == len(binary), path
        if len(binary) < 20_000:
            raw = disassemble(binary, raw_ids=True)
            assert Assembler(raw, preserve_numeric_ids=True).run()[HEADER_BYTES:] == binary[HEADER_BYTES:], (
                path
            )
            assert assemble(raw)[HEADER_BYTES:] == theirs[HEADER_BYTES:], path


def test_either_byte_order_is_read():
    binary = assemble(SHADER)
    assert disassemble(swapped(binary)) == disassemble(binary)
    assert runs.optimize(swapped(binary), Options()).data == runs.optimize(binary, Options()).data


@pytest.mark.parametrize(
    "saved",
    [
        SHADER.replace("\n", "\r\n"),
        SHADER.replace("\n", "\r"),
        "\ufeff" + SHADER,
        "\ufeff" + SHADER.replace("\n", " \t\r\n"),
        SHADER.replace(" ", "\t"),
        SHADER.replace(" ", "\u00a0"),
        SHADER.replace(" = ", "="),
        SHADER.replace("%data", "%données").replace("%slot", "%位置"),
        SHADER.replace("OpReturn", 'OpReturn ; «déjà" vu»'),
        SHADER.rstrip(),
    ],
    ids=["crlf", "cr", "bom", "all", "tabs", "nbsp", "tight", "names", "comments", "no last newline"],
)
def test_assembly_may_be_saved_in_any_way(saved):
    assert to_binary(saved.encode()) == assemble(SHADER)


@pytest.mark.parametrize(
    "text", ["größe 位置 🙂", r"a \"quoted\" \\ word", "two\nlines; no comment", "", "four"]
)
def test_strings_survive(text):
    source = f'%1 = OpString "{text}"\n'
    binary = assemble(source)
    assert binary[HEADER_BYTES:] == spirv_as(source)[HEADER_BYTES:]
    assert disassemble(binary, header=False, indent=False) == source
    for line_end in ("\r\n", "\r"):
        assert to_binary(source.replace("\n", line_end).encode()) == binary


@pytest.mark.parametrize(
    "kind", ["Float 16", "Float 32", "Float 64", "Int 8 1", "Int 16 1", "Int 32 0", "Int 64 1"]
)
def test_numbers_are_spelled_and_read_as_the_khronos_tools_do(kind):
    width = int(kind.split()[1])
    chance = random.Random(kind)
    patterns = [chance.getrandbits(width) for _ in range(200)]
    patterns += [(1 << high) - (1 << low) for high in (width - 1, width) for low in range(high + 1)]
    lines = [f"%type = OpType{kind}"]
    for index, bits in enumerate(patterns):
        if kind.startswith("Int") and kind.endswith(" 1") and bits >> width - 1:
            bits -= 1 << width
        words = struct.unpack("<2I", struct.pack("<Q", bits % 2**64))[: (width + 31) // 32]
        lines.append(f"%c{index} = OpConstant %type " + " ".join(f"!{word}" for word in words))
    binary = assemble("\n".join(lines))
    text = disassemble(binary, header=False)
    assert text == spirv_dis(binary)
    assert assemble(text) == binary


def test_the_set_of_rust_gpu_is_known_by_name():
    source = (
        '%1 = OpExtInstImport "Rust.rustc_codegen_spirv.0_9_0.abc"\n%2 = OpString "panic"\n'
        "%void = OpTypeVoid\n%4 = OpExtInst %void %1 Abort %2\n"
    )
    assert assemble(source) == assemble(source.replace("Abort", "4"))
    assert disassemble(assemble(source), header=False, indent=False) == source


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("OpCapability Shadr", "'Shadr' is not a known Capability; did you mean Shader?"),
        ("OpMemoryModel Logical", "OpMemoryModel lacks an operand of kind MemoryModel"),
        ("OpReturn %x", "OpReturn takes no more operands, but '%x' follows"),
        ("OpTypeVoid", "OpTypeVoid needs `%name =` before it"),
        ("%int = OpTypeBool", "%int is defined twice"),
        ("%c = OpConstant %int 256", "256 does not fit in an unsigned integer of 8 bits"),
        ('OpName %int "open', "a string has no closing quote"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, complaint):
    with pytest.raises(InvalidModuleError) as caught:
        assemble(f"; a comment\r\n%int = OpTypeInt 8 0\r\n{line}\r\n")
    assert str(caught.value) == f"line 3: {complaint}"
