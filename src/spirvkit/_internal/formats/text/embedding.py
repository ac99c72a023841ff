"""A module as text that a build can include: a C header, or assembly."""

from __future__ import annotations

import re
from binascii import crc32
from collections.abc import Mapping
from typing import Final

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.config.options import Options
from spirvkit._internal.formats.binary.words import unpack
from spirvkit._internal.formats.text.disassembler import disassemble

_WORDS_PER_LINE: Final = 8
GUARD_PREFIX: Final = "SPIRVKIT_"


def as_text(binary: bytes, options: Options) -> bytes:
    text = _c_header(binary, options.symbol) if options.emit == "c" else disassemble(binary)
    return text.encode("utf-8", "surrogateescape")


def check_symbols(stems: Mapping[str, str]) -> None:
    """`stems` has what each header's array is named after, by its path."""
    paths: dict[str, str] = {}
    for path, stem in stems.items():
        name = _array_name(stem)
        if paths.setdefault(name, path) != path:
            raise UsageError(f"{paths[name]} and {path} would both define {name}; rename one")


def _array_name(stem: str) -> str:
    """The suffix keeps the name apart from every keyword."""
    spelled = "".join([each if each.isascii() else f"u{ord(each):04x}" for each in stem.removesuffix(".spv")])
    name = "_".join(re.findall(r"[A-Za-z0-9]+", spelled)) + "_spv"
    return name if name[0].isalpha() else "shader_" + name.lstrip("_")


def _c_header(binary: bytes, stem: str) -> str:
    name = _array_name(stem)
    words = [f"0x{word:08x}," for word in unpack(binary)]
    rows = [
        "    " + " ".join(words[start : start + _WORDS_PER_LINE])
        for start in range(0, len(words), _WORDS_PER_LINE)
    ]
    # With the checksum, two modules of one name are a compiler's error, and neither is skipped in silence.
    guard = f"{GUARD_PREFIX}{name}_{crc32(binary):08X}_H"
    lines = [f"#ifndef {guard}", f"#define {guard}", "", "#include <stdint.h>", ""]
    return "\n".join([*lines, f"static const uint32_t {name}[] = {{", *rows, "};", "", "#endif", ""])
