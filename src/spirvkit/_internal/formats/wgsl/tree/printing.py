"""From a tree of statements to lines of text."""

from __future__ import annotations

import re
from typing import Final

from spirvkit._internal.formats.wgsl.syntax.expressions import BITWISE, PRODUCT, SHIFT
from spirvkit._internal.formats.wgsl.tree.statements import (
    BREAK,
    CONTINUE,
    RETURN,
    Assign,
    Body,
    Declare,
    If,
    Jump,
    Loop,
    Perform,
    Statement,
    Switch,
    break_condition,
)

INDENT: Final = "    "
_JUMPS: Final = {BREAK: "break", CONTINUE: "continue", RETURN: "return"}
_LONGEST_LINE: Final = 120  # characters
_ARRAY_LENGTH: Final = re.compile(r", \d+>")
_ONES: Final = ("1", "1u")
# Space is needed between two words, and between two operators that would read as another or as a comment.
_SPARE_SPACE: Final = r" (?:(?![-+*&=>\w])|(?<!\w )(?=\w)|(?<![-+/&>] )(?!\w))"
_SPARE_PUNCTUATION: Final = r",(?=[)}])|(?<=\d\.)0(?![\dA-Fa-fp])|(?<![\w.])0(?=\.\d*[1-9])"


def lines_of(root: Body) -> list[str]:
    """The statements of a function, indented."""
    printer = _Printer()
    printer.add_body(root, INDENT)
    return printer.finish()


def compacted(text: str) -> str:
    """The same program in the fewest characters."""
    return re.sub(_SPARE_PUNCTUATION, "", re.sub(_SPARE_SPACE, "", " ".join(text.split()))) + "\n"


class _Printer:
    """A statement prints as lines and as the statements within it, which wait for their turn."""

    def __init__(self) -> None:
        self._items: list[tuple[Statement | None, str]] = []  # a statement and its indent, or else a line

    def finish(self) -> list[str]:
        lines: list[str] = []
        pending = self._items[::-1]
        while pending:
            statement, text = pending.pop()
            if statement is None:
                lines.append(text)
            elif not statement.bodies:
                line = f"{text}{_simple(statement)};"
                if len(line) > _LONGEST_LINE and line.endswith(");"):
                    lines += _with_arguments_apart(line, text)
                else:
                    lines.append(line)
            else:
                self._items = []
                self._add_compound(statement, text)
                pending += self._items[::-1]
        return lines

    def add_body(self, body: Body, indent: str) -> None:
        for statement in body:
            self._items.append((statement, indent))

    def _add_line(self, line: str) -> None:
        self._items.append((None, line))

    def _add_compound(self, statement: Statement, indent: str) -> None:
        if isinstance(statement, If):
            self._add_if(statement, indent)
        elif isinstance(statement, Loop):
            self._add_loop(statement, indent)
        elif isinstance(statement, Switch):
            self._add_switch(statement, indent)
        self._add_line(indent + "}")

    def _add_if(self, branch: If, indent: str) -> None:
        opening = "if"
        while True:
            self._add_line(f"{indent}{opening} {branch.condition.text} {{")
            self.add_body(branch.if_true, indent + INDENT)
            following = branch.else_if
            if following is None:
                break
            opening, branch = "} else if", following
        if branch.if_false:
            self._add_line(indent + "} else {")
            self.add_body(branch.if_false, indent + INDENT)

    def _add_loop(self, loop: Loop, indent: str) -> None:
        inner = indent + INDENT
        if loop.condition is None:
            self._add_line(indent + "loop {")
        elif loop.step is None:
            self._add_line(f"{indent}while {loop.condition.text} {{")
        else:
            start = "" if loop.start is None else _simple(loop.start)
            self._add_line(f"{indent}for ({start}; {loop.condition.text}; {_simple(loop.step)}) {{")
        self.add_body(loop.body, inner)
        if loop.continuing:
            leaving = break_condition(loop.continuing[-1])
            self._add_line(inner + "continuing {")
            self.add_body(loop.continuing if leaving is None else loop.continuing[:-1], inner + INDENT)
            if leaving is not None:
                self._add_line(f"{inner}{INDENT}break if {leaving.text};")
            self._add_line(inner + "}")

    def _add_switch(self, switch: Switch, indent: str) -> None:
        inner = indent + INDENT
        self._add_line(f"{indent}switch {switch.selector.text} {{")
        for labels, body in zip(switch.labels, switch.bodies, strict=True):
            heading = f"{inner}case {', '.join(labels)}" if labels else inner + "default"
            self._add_line(heading + (" {" if body else " {}"))
            if body:
                self.add_body(body, inner + INDENT)
                self._add_line(inner + "}")


def _with_arguments_apart(line: str, indent: str) -> list[str]:
    """Each argument of the final call gets a line, if there are several."""
    ends = [len(line) - len(");")]
    depth = 0
    for position in range(ends[0] - 1, -1, -1):
        character = line[position]
        if character == ")" or character == "]":
            depth += 1
        elif character == "(" or character == "[":
            depth -= 1
        if depth < 0 or (depth == 0 and character == "," and not _ARRAY_LENGTH.match(line, position)):
            ends.append(position)
        if depth < 0:
            break
    if len(ends) < 3:
        return [line]
    ends.reverse()
    arguments = [f"{indent}{INDENT}{line[ends[i] + 1 : ends[i + 1]].lstrip()}," for i in range(len(ends) - 1)]
    return [line[: ends[0] + 1], *arguments, indent + ");"]


def _simple(statement: Statement) -> str:
    if isinstance(statement, Assign):
        return _assignment(statement)
    if isinstance(statement, Declare):
        return f"var {statement.variable.name}: {statement.variable.type_name}"
    if isinstance(statement, Perform):
        return statement.action.text
    assert isinstance(statement, Jump)
    return _JUMPS[statement.endings] if statement.value is None else f"return {statement.value.text}"


def _assignment(assignment: Assign) -> str:
    place, value = assignment.place.text, assignment.value
    if assignment.keyword:
        return f"{assignment.keyword} {place} = {value.text}"
    has_compound_form = PRODUCT <= value.level <= SHIFT or value.level == BITWISE
    if not has_compound_form or value.parts[0].text != place:
        return f"{place} = {value.text}"
    amount = value.parts[1].text
    is_counter = assignment.variable is not None and assignment.variable.type_name in ("i32", "u32")
    if is_counter and amount in _ONES and value.form in ("+", "-"):
        return place + value.form * 2
    return f"{place} {value.form}= {amount}"
