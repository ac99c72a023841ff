"""Splitting assembly into words, strings and equals signs."""

from __future__ import annotations

import re
from itertools import islice
from typing import Final

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.formats.binary import limits

# Comments match outside the group. A string without its closing quote runs to the end of the text.
_TOKEN: Final = re.compile(r';[^\r\n]*+|([^\s;"=(),]++|"(?:[^"\\]++|\\.)*+"?|[=(),])', re.DOTALL)
_CLOSED_STRING: Final = re.compile(r'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
_ESCAPE: Final = re.compile(r"\\(.)", re.DOTALL)
_LINE_END: Final = re.compile(r"\r\n?|\n")


class Tokens:
    """The tokens of a text, and a position among them."""

    def __init__(self, text: str) -> None:
        # In a file with bare line feeds too, a CR in a string is the shader's and not the editor's.
        line_end = "\r\n" if "\n" in text else "\r"
        self.text = text.replace(line_end, "\n") if text.count("\r\n") == text.count("\n") else text
        if len(self.text) > limits.ASSEMBLY_TOKENS:  # count before keeping them
            count = sum(1 for _ in islice(_TOKEN.finditer(self.text), limits.ASSEMBLY_TOKENS + 1))
            limits.enforce(count, limits.ASSEMBLY_TOKENS, "words and comments of assembly")
        self._tokens: list[str] = [token for token in _TOKEN.findall(self.text) if token]
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        """A token that is still to come; "" at the end."""
        index = self.position + ahead
        return self._tokens[index] if index < len(self._tokens) else ""

    def take(self) -> str:
        token = self.peek()
        self.position += 1
        return token

    def at_instruction(self) -> bool:
        """Whether the operands of an instruction end here."""
        token = self.peek()
        if token.startswith("%"):
            return self.peek(1) == "="
        return not token or (token.startswith("Op") and token[2:3].isupper())

    def line_of(self, position: int) -> int:
        """Found by scanning again, since only errors need it."""
        offset = 0
        for match in _TOKEN.finditer(self.text):
            if match.lastindex is not None and position >= 0:
                offset = match.start()
                position -= 1
        return len(_LINE_END.findall(self.text, 0, offset)) + 1


def unquote(token: str) -> str:
    match = _CLOSED_STRING.fullmatch(token)
    if match is None:
        is_open = token.startswith('"')
        raise InvalidModuleError(
            "a string has no closing quote" if is_open else f"expected a quoted string, not {excerpt(token)}"
        )
    if "\0" in token:
        raise InvalidModuleError("a string holds a zero byte")
    return _ESCAPE.sub(r"\1", match.group(1))


def quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def excerpt(token: str) -> str:
    """A token as a message shows it."""
    return repr(token if len(token) <= 60 else token[:60] + "...") if token else "the end of the file"
