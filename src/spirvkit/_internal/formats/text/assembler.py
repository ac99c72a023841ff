"""Assembly to words. Like spirv-as, it checks the syntax of each instruction and no more."""

from __future__ import annotations

import re
from typing import Final

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.binary.words import pack
from spirvkit._internal.formats.text import numbers
from spirvkit._internal.formats.text.declarations import Declarations, surplus_kind, word_type
from spirvkit._internal.formats.text.tokens import Tokens, excerpt, quote, unquote
from spirvkit._internal.spec import grammar, strings, tables

_LEADING_COMMENTS: Final = re.compile(r"(?:\s++|;[^\r\n]*+)*+")
_VERSION_COMMENT: Final = re.compile(r";\s*Version:\s*1\.([0-6])\b")
_PLACE: Final = re.compile(r"^word (\d+):|%(\d+)\b")

_OPCODES: Final = {name: opcode for opcode, row in tables.INSTRUCTIONS.items() for name in row[0].split()}
_values_by_name: Final[dict[str, dict[str, int]]] = {}


class Assembler:
    """Ids are numbered in the order of their first mention.

    Unless `version` fixes it, the version is that of a leading `; Version: 1.3` comment, else the
    default, and is raised to what the instructions need.
    """

    def __init__(self, text: str, version: int | None = None, preserve_numeric_ids: bool = False) -> None:
        self._fixed_version = version
        self._needed_version = grammar.V1_0
        self._tokens = Tokens(text.removeprefix("\ufeff"))
        self._declarations = Declarations()
        self._words = [0] * grammar.HEADER_WORDS
        self._first_tokens: dict[int, int] = {}  # by the first word of each instruction
        self._ids = _numeric_ids(self._tokens) if preserve_numeric_ids else {}
        self._reserved = set(self._ids.values())
        self._last_id = 0
        self._defined: set[str] = set()

    def run(self, default_version: int = grammar.V1_6) -> bytes:
        tokens = self._tokens
        try:
            while tokens.peek():
                self._first_tokens[len(self._words)] = tokens.position
                self._instruction()
        except InvalidModuleError as error:
            raise InvalidModuleError(f"line {tokens.line_of(tokens.position - 1)}: {error}") from None
        bound = max(self._ids.values(), default=0) + 1
        wished = _stated_version(tokens.text) or default_version
        version = self._fixed_version or max(wished, self._needed_version)
        self._words[: grammar.HEADER_WORDS] = [grammar.MAGIC, version, 0, bound, 0]
        return pack(self._words)

    def in_source_terms(self, message: str) -> str:
        """A message about the words that `run` gave, with the lines and names of the text instead."""
        names = {number: name for name, number in self._ids.items()}

        def translate(match: re.Match[str]) -> str:
            word, number = match.groups()
            if number is not None:
                return names.get(int(number), match.group())
            position = self._first_tokens.get(int(word))
            return match.group() if position is None else f"line {self._tokens.line_of(position)}:"

        return _PLACE.sub(translate, message)

    def _instruction(self) -> None:
        tokens = self._tokens
        name = tokens.take()
        result = ""
        if name.startswith("%"):
            if tokens.peek() != "=":
                raise InvalidModuleError(f"expected '=' after {excerpt(name)}")
            if name in self._defined:
                raise InvalidModuleError(f"{name} is defined twice")
            self._defined.add(name)
            tokens.take()
            result, name = name, tokens.take()
        if name in _OPCODES:
            self._known_instruction(_OPCODES[name], result)
        elif not result and (name.startswith("!") or name == "OpUnknown"):
            self._words.append(self._unknown_opcode() if name == "OpUnknown" else _one_word(name[1:]))
            self._raw_operands()
        elif name.startswith("Op"):
            raise InvalidModuleError(f"unknown opcode {excerpt(name)}{_suggestion(name, _OPCODES)}")
        else:
            raise InvalidModuleError(f"expected an instruction, not {excerpt(name)}")

    def _known_instruction(self, opcode: int, result: str) -> None:
        words = self._words
        form = grammar.form(opcode)
        if form.has_result != bool(result):
            raise InvalidModuleError(
                f"{form.name} has no result" if result else f"{form.name} needs `%name =` before it"
            )
        if form.version > self._needed_version and not (form.capabilities or form.extensions):
            self._needed_version = form.version
            if self._fixed_version is not None and form.version > self._fixed_version:
                raise InvalidModuleError(f"{form.name} needs SPIR-V 1.{form.version >> 8 & 0xFF} or later")
        start = len(words)
        words.append(opcode)
        is_raw = False
        if form.has_type:
            if self._tokens.at_instruction():
                raise InvalidModuleError(f"{form.name} needs a result type")
            token = self._tokens.take()
            is_raw = token.startswith("!")
            words.append(_one_word(token[1:]) if is_raw else self._id(token))
        if result:
            words.append(self._id(result))
        if is_raw:
            self._raw_operands()
        else:
            self._operands(opcode, form, start)
        if len(words) - start > grammar.MAX_WORDS:
            raise InvalidModuleError(f"{form.name} has more than {grammar.MAX_WORDS} words")
        words[start] |= len(words) - start << 16
        self._declarations.record(opcode, form, tuple(words[start + 1 :]))

    def _operands(self, opcode: int, form: grammar.Form, start: int) -> None:
        tokens = self._tokens
        words = self._words
        cursor = grammar.OperandCursor(form.slots)
        set_name = ""
        while not tokens.at_instruction():
            kind = cursor.next() or surplus_kind(set_name)
            if tokens.peek().startswith("!"):
                if kind is not None:  # else it opens the next instruction
                    self._raw_operands()
                return
            token = tokens.take()
            if kind is None:
                raise InvalidModuleError(f"{form.name} takes no more operands, but {excerpt(token)} follows")
            if kind.encoding == grammar.ID:
                words.append(self._id(token))
            elif kind.encoding == grammar.STRING:
                words.extend(strings.encode(unquote(token)))
            elif kind.encoding == grammar.NUMBER:
                words.extend(self._declarations.number_type(opcode, words[start + 1]).parse(token))
            elif kind.encoding == grammar.WORD:
                words.extend(word_type(kind).parse(token))
            else:
                if kind.encoding == grammar.EXTENDED_NUMBER:
                    set_name = self._declarations.set_name(words[-1])
                words.append(_named_value(kind, token, set_name))
                cursor.saw(kind, words[-1], set_name)
        missing = None if cursor.may_end() else cursor.next()
        if missing is not None:
            raise InvalidModuleError(f"{form.name} lacks an operand of kind {missing.name}")

    def _raw_operands(self) -> None:
        """After `!number` the grammar no longer applies, and each token stands for itself."""
        while not self._tokens.at_instruction():
            token = self._tokens.take()
            if token.startswith("%"):
                self._words.append(self._id(token))
            elif token.startswith('"'):
                self._words.extend(strings.encode(unquote(token)))
            elif "." in token:
                self._words.extend(numbers.FLOAT32.parse(token))
            else:
                self._words.append(_one_word(token.removeprefix("!")))

    def _unknown_opcode(self) -> int:
        opening, opcode, comma, word_count, closing = [self._tokens.take() for _ in range(5)]
        if opening + comma + closing != "(,)" or max(_one_word(opcode), _one_word(word_count)) > 0xFFFF:
            raise InvalidModuleError("expected OpUnknown(opcode, word count)")
        return _one_word(word_count) << 16 | _one_word(opcode)

    def _id(self, token: str) -> int:
        number = self._ids.get(token)
        if number is None:
            if not token.startswith("%") or token == "%":
                raise InvalidModuleError(f"expected an id such as %name, not {excerpt(token)}")
            self._last_id += 1
            while self._last_id in self._reserved:
                self._last_id += 1
            number = self._ids[token] = self._last_id
        return number


def _stated_version(text: str) -> int | None:
    comments = _LEADING_COMMENTS.match(text)
    stated = _VERSION_COMMENT.search(comments.group() if comments else "")
    return None if stated is None else grammar.V1_0 | int(stated.group(1)) << 8


def _numeric_ids(tokens: Tokens) -> dict[str, int]:
    ids: dict[str, int] = {}
    ahead = 0
    while token := tokens.peek(ahead):
        if re.fullmatch(r"%[1-9][0-9]{0,9}", token) and int(token[1:]) < 0xFFFFFFFF:
            ids[token] = int(token[1:])
        ahead += 1
    return ids


def _one_word(text: str) -> int:
    (word,) = (numbers.INT32 if text.startswith("-") else numbers.UINT32).parse(text)
    return word


def _named_value(kind: grammar.OperandKind, token: str, set_name: str) -> int:
    """An enumerant, a mask, the opcode of `OpSpecConstantOp` or an extended instruction."""
    if kind.encoding == grammar.EXTENDED_NUMBER and token[0].isdigit():
        return _one_word(token)
    values = _values_of(kind, set_name)
    value = 0
    for name in token.split("|") if kind.encoding == grammar.MASK else [token]:
        if name not in values:
            what = kind.name
            if kind.encoding == grammar.EXTENDED_NUMBER:
                what = f"instruction of {quote(set_name)}"
            elif kind.encoding == grammar.SPEC_OPCODE:
                what = "opcode"
            raise InvalidModuleError(f"{name[:60]!r} is not a known {what}{_suggestion(name, values)}")
        value |= values[name]
    return value


def _values_of(kind: grammar.OperandKind, set_name: str) -> dict[str, int]:
    is_extended = kind.encoding == grammar.EXTENDED_NUMBER
    key = grammar.set_key(set_name) if is_extended else kind.name
    if key not in _values_by_name:
        if is_extended:
            values = {form.name: number for number, form in grammar.extended_set(set_name).items()}
        elif kind.encoding == grammar.SPEC_OPCODE:
            values = {name.removeprefix("Op"): opcode for name, opcode in _OPCODES.items()}
        else:
            values = {name: value for value, each in kind.enumerants.items() for name in each.names}
        _values_by_name[key] = values
    return _values_by_name[key]


def _suggestion(name: str, known: dict[str, int]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name[:100], list(known), 1, 0.8)
    return f"; did you mean {close[0]}?" if close else ""
