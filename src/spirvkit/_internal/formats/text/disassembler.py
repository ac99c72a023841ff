"""Words to assembly."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from spirvkit._internal.formats.binary.words import unpack
from spirvkit._internal.formats.text.listing import Line, list_instructions
from spirvkit._internal.formats.text.names import FriendlyNames
from spirvkit._internal.formats.text.tokens import quote
from spirvkit._internal.spec import grammar

_OPCODE_COLUMN: Final = 15
_GREY: Final = "90"
_BLUE: Final = "94"
_COLOURS: Final = {grammar.ID: "33", grammar.WORD: "31", grammar.NUMBER: "31", grammar.STRING: "32"}
# A terminal would obey these, so they must not reach it from a shader's strings.
_CONTROL: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\udc80-\udcff](?<!\r(?=\n))")


def disassemble(
    data: bytes, *, raw_ids: bool = False, header: bool = True, indent: bool = True, colour: bool = False
) -> str:
    """Bytes of a string that are not UTF-8 come out as Python's surrogate escapes."""
    words = unpack(data)
    lines = list_instructions(words)
    printer = Printer(str if raw_ids else FriendlyNames(lines).of, indent, colour)
    text = printer.header(words) if header else []
    return "\n".join([*text, *[printer.line(line) for line in lines], ""])


def fit_for_terminal(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


class Printer:
    def __init__(self, name_of: Callable[[int], str], indent: bool = True, colour: bool = False) -> None:
        self._name_of = name_of
        self._opcode_column = _OPCODE_COLUMN if indent else 0
        self._colour = colour

    def header(self, words: tuple[int, ...]) -> list[str]:
        _, version, generator, bound, schema = words[: grammar.HEADER_WORDS]
        comments = [
            "SPIR-V",
            f"Version: {version >> 16}.{version >> 8 & 0xFF}",
            f"Generator: {generator >> 16}; {generator & 0xFFFF}",
            f"Bound: {bound}",
            f"Schema: {schema}",
        ]
        return [self._paint("; " + comment, _GREY) for comment in comments]

    def line(self, line: Line) -> str:
        lead = " " * self._opcode_column
        if line.has_result:
            result = "%" + self._name_of(line.result)
            lead = lead[len(result + " = ") :] + self._paint(result, _BLUE) + " = "
        parts = [lead + grammar.form(line.opcode).name]
        for operand in line.operands:
            text = operand.text
            if operand.encoding == grammar.ID:
                text = "%" + self._name_of(operand.word)
            elif operand.encoding == grammar.STRING:
                text = quote(fit_for_terminal(text) if self._colour else text)
            parts.append(self._paint(text, _COLOURS.get(operand.encoding, "")))
        return " ".join(parts)

    def _paint(self, text: str, colour: str) -> str:
        return f"\x1b[{colour}m{text}\x1b[0m" if self._colour and colour else text
