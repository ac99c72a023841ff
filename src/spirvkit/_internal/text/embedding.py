"""A module as text that a build can include: a C header, or assembly."""

from __future__ import annotations

import re
from typing import Final

from spirvkit._internal.binary.words import unpack
from spirvkit._internal.options import Options
from spirvkit._internal.text.disassembler import disassemble

_WORDS_PER_LINE: Final = 8


def as_text(binary: bytes, options: Options) -> bytes:
    text = _c_header(binary, options.symbol) if options.emit == "c" else disassemble(binary)
    return text.encode("utf-8", "surrogateescape")


def _c_header(binary: bytes, stem: str) -> str:
    """The suffix keeps the name apart from every keyword."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", stem.removesuffix(".spv"))) + "_spv"
    name = name if name[0].isalpha() else "shader_" + name.lstrip("_")
    words = [f"0x{word:08x}," for word in unpack(binary)]
    rows = [
        "    " + " ".join(words[start : start + _WORDS_PER_LINE])
        for start in range(0, len(words), _WORDS_PER_LINE)
    ]
    guard = f"SPIRVKIT_{name}_H"
    lines = [f"#ifndef {guard}", f"#define {guard}", "", "#include <stdint.h>", ""]
    return "\n".join([*lines, f"static const uint32_t {name}[] = {{", *rows, "};", "", "#endif", ""])
