"""A word stream cut into instructions and operands, each with its spelling."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.binary.words import instruction_end
from spirvkit._internal.formats.text.declarations import Declarations, surplus_kind, word_type
from spirvkit._internal.spec import grammar, strings, tables

_NO_ID: Final = -1
# spirv-as reads the instructions of these sets only as numbers.
_NUMBERED_SETS: Final = (grammar.PRINTF_SET, "NonSemantic.DebugBreak", "NonSemantic.VkspReflection")


class Operand:
    """`word` is the first of its words. An id has no `text`, and a string's has no quotes."""

    def __init__(self, encoding: int, word: int, text: str) -> None:
        self.encoding = encoding
        self.word = word
        self.text = text


class Line:
    """One instruction, whose result type, if any, is its first operand."""

    def __init__(self, opcode: int, result: int, operands: list[Operand]) -> None:
        self.opcode = opcode
        self.result = result
        self.operands = operands

    @property
    def has_result(self) -> bool:
        return self.result != _NO_ID


def list_instructions(words: tuple[int, ...]) -> list[Line]:
    declarations = Declarations()
    lines: list[Line] = []
    start = grammar.HEADER_WORDS
    try:
        while start < len(words):
            end = instruction_end(words, start)
            lines.append(_line(words[start] & 0xFFFF, words[start + 1 : end], declarations))
            start = end
    except InvalidModuleError as error:
        raise InvalidModuleError(f"word {start}: {error}") from None
    return lines


def _line(opcode: int, words: tuple[int, ...], declarations: Declarations) -> Line:
    if opcode not in tables.INSTRUCTIONS:
        raise InvalidModuleError(f"unknown opcode {opcode}")
    form = grammar.form(opcode)
    position = int(form.has_type) + int(form.has_result)
    if position > len(words):
        raise InvalidModuleError(f"{form.name} has too few operands")
    result = words[position - 1] if form.has_result else _NO_ID
    operands = [Operand(grammar.ID, words[0], "")] if form.has_type else []
    cursor = grammar.OperandCursor(form.slots)
    set_name = ""
    while position < len(words):
        kind = cursor.next() or surplus_kind(set_name)
        if kind is None:
            raise InvalidModuleError(f"{form.name} has too many operands")
        word = words[position]
        end = position + 1
        text = ""
        if kind.encoding == grammar.STRING:
            end = strings.skip(words, position, len(words))
            text = strings.decode(words[position:end])
        elif kind.encoding == grammar.NUMBER:
            number_type = declarations.number_type(opcode, words[0])
            end = position + number_type.word_count
            text = number_type.format(words[position:end])
        elif kind.encoding != grammar.ID:
            if kind.encoding == grammar.EXTENDED_NUMBER:
                set_name = declarations.set_name(words[position - 1])
            cursor.saw(kind, word, set_name)
            text = _spell(kind, word, set_name)
        operands.append(Operand(kind.encoding, word, text))
        position = end
    if position > len(words) or not cursor.may_end():
        raise InvalidModuleError(f"{form.name} has too few operands")
    declarations.record(opcode, form, words)
    return Line(opcode, result, operands)


def _spell(kind: grammar.OperandKind, word: int, set_name: str) -> str:
    if kind.encoding == grammar.WORD:
        return word_type(kind).format((word,))
    if kind.encoding == grammar.SPEC_OPCODE:
        return grammar.form(word).name.removeprefix("Op")
    if kind.encoding == grammar.EXTENDED_NUMBER:
        known = grammar.extended_set(set_name).get(word)
        return str(word) if known is None or set_name.startswith(_NUMBERED_SETS) else known.name
    names = [enumerant.name for enumerant in kind.selected(word)]
    return "|".join(names) if names else kind.enumerants[0].name if 0 in kind.enumerants else "!0"
