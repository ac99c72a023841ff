"""Telling the user what they gave us in place of a module, and what to do about it."""

from __future__ import annotations

import re
from typing import Final

_SAMPLE_LENGTH: Final = 1 << 16
_FIRST_TOKEN: Final = re.compile(r"(?:[\s\ufeff]++|;[^\r\n]*+)*+")
_INSTRUCTION: Final = re.compile(r"%[^\s=]*+\s*+=?\s*+(?:Op|\Z)|Op[A-Z]|![0-9]")

# Tried in order on text that does not start like assembly. Bytes above 127 are surrogate escapes.
_SIGNS: Final = (
    (r"\Aversion https://git-lfs", "this is a Git LFS pointer, not the module; run `git lfs pull`"),
    (r"\A(?:DXBC|BC\udcc0\udcde)", "this is DXIL, DXBC or LLVM bitcode, not SPIR-V; with DXC, add -spirv"),
    (r"\A(?:MTLB)", "this is a Metal library, not SPIR-V"),
    (
        r"\A(?:\x1f\udc8b|PK\x03\x04|\(\udcb5/\udcfd)",
        "this is a compressed file, not SPIR-V; unpack it first",
    ),
    (r"\A(?:\udcff\udcfe|\udcfe\udcff|(?:[ -~]\0){4})", "this is UTF-16 text; save assembly as UTF-8"),
    (r"\0", "word 0: not SPIR-V: the magic number is missing"),
    (r"\A\x1b\[\d+m", "this text has a terminal's colour codes; disassemble with --no-color"),
    (r"(?i)\A\s*+<(?:!doctype|html)", "this is a web page, not SPIR-V; download the raw file"),
    (
        r"(?i)0x07230203|0x0?3, ?0x0?2, ?0x23, ?0x0?7",
        "this is SPIR-V written out as a list of numbers; give the binary file",
    ),
    (r"\A// Module Version", "this is glslang's listing, not assembly; give the binary that -o writes"),
    (r"(?m)^target (?:datalayout|triple)", "this is DXIL or LLVM assembly, not SPIR-V; with DXC, add -spirv"),
    (
        r"@(?:vertex|fragment|compute|group|location|builtin)\b|\bvar<|\bfn \w++\(",
        "this is WGSL source, not SPIR-V; compile it first, for example with naga",
    ),
    (
        r"#[ \t]*+version[ \t]++\d|\blayout ?\(|\bgl_[A-Z]",
        "this is GLSL source, not SPIR-V; compile it first, for example with `glslang -V`",
    ),
    (
        r"\b(?:SV_\w|cbuffer\b|numthreads\b|register ?\(|float[234]\b)",
        "this is HLSL or Slang source, not SPIR-V; compile it first, for example with `dxc -spirv`",
    ),
    (r"\bvoid\s++main\b", "this is shader source, not SPIR-V; compile it first"),
)


def diagnose(text: str) -> str | None:
    """Why this is not assembly; None if it may be, or if the assembler's own message is the best."""
    lead = _FIRST_TOKEN.match(text)
    start = lead.end() if lead else 0
    if start == len(text):
        return "the file has no instructions" if text else "the file is empty"
    if _INSTRUCTION.match(text, start):
        return None
    sample = text[start : start + _SAMPLE_LENGTH]
    for pattern, message in _SIGNS:
        if re.search(pattern, sample):
            return message
    return None
