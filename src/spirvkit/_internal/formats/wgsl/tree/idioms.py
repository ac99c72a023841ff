"""Put statements as a person would, once the variables are declared.

var i = 0;  loop { if i >= n { break; } a; i = i + 1; }     =>     for (var i = 0; i < n; i++) { a; }
var color = a * b;  return color;                           =>     return a * b;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Variable
from spirvkit._internal.formats.wgsl.tree.declarations import Extents
from spirvkit._internal.formats.wgsl.tree.statements import (
    CONTINUE,
    Assign,
    Body,
    Declare,
    If,
    Jump,
    Loop,
    Statement,
    all_bodies,
    break_condition,
)

_FARTHEST_START: Final = 16  # statements before its loop


def use_idioms(root: Body, extents: Extents) -> None:
    for body in all_bodies(root):
        statements = body.copy()
        body.clear()
        for statement in statements:
            if isinstance(statement, Loop):
                _make_for(statement, body, extents)
            elif isinstance(statement, If):
                _start_with_else(statement, body)
            elif isinstance(statement, Jump):
                _return_directly(statement, body)
            body.append(statement)


def _make_for(loop: Loop, before: Body, extents: Extents) -> None:
    body, continuing = loop.body, loop.continuing
    leaving = break_condition(body[0]) if body else None
    if leaving is None:
        return
    if continuing:
        step = continuing[0]
        if len(continuing) > 1 or not isinstance(step, Assign) or step.keyword:
            return
        loop.step = step
        continuing.clear()
    elif _ends_in_step(body, leaving.variables):
        last = body.pop()
        assert isinstance(last, Assign)
        loop.step = last
    loop.condition = expressions.negation(leaving)
    del body[0]
    counter = None if loop.step is None else loop.step.variable
    if counter is not None and extents.mentions[counter].last <= extents.ends[loop]:
        loop.start = _take_start(counter, before)


def _ends_in_step(body: Body, tested: list[Variable]) -> bool:
    step = body[-1]
    if not isinstance(step, Assign) or step.variable is None or step.variable not in tested:
        return False
    for statement in body:
        if statement.endings & CONTINUE or _declared_by(statement) in step.variables:
            return False
    return True


def _declared_by(statement: Statement) -> Variable | None:
    if isinstance(statement, Declare):
        return statement.variable
    return statement.variable if isinstance(statement, Assign) and statement.keyword else None


def _take_start(counter: Variable, before: Body) -> Assign | None:
    """Its declaration, if only those of other variables follow, and their order cannot matter."""
    for position in range(len(before) - 1, max(len(before) - _FARTHEST_START, 0) - 1, -1):
        statement = before[position]
        if isinstance(statement, Assign) and statement.keyword and statement.variable is counter:
            if statement.value.must_run and position < len(before) - 1:
                return None
            del before[position]
            return statement
        if _declared_by(statement) is None or counter in statement.variables:
            return None
        if isinstance(statement, Assign) and statement.value.must_run:
            return None
    return None


def _start_with_else(branch: If, before: Body) -> None:
    """`var x: T; if c { ... } else { x = 0; }` is `var x = 0; if c { ... }`."""
    last = before[-1] if before else None
    if not isinstance(last, Declare) or last.variable.is_memory or not branch.if_true:
        return
    only = branch.if_false[0] if len(branch.if_false) == 1 else None
    if (
        isinstance(only, Assign)
        and only.variable is last.variable
        and _is_plain(only)
        and not branch.condition.must_run
    ):
        only.keyword = "var"
        before[-1] = only
        branch.if_false.clear()


def _is_plain(assignment: Assign) -> bool:
    """Whether the value is a literal, or the name of another value."""
    value = assignment.value.parts[0] if assignment.value.form == expressions.SPLAT else assignment.value
    return not value.parts and not value.must_run and assignment.variable not in value.variables


def _return_directly(jump: Jump, before: Body) -> None:
    last = before[-1] if before else None
    if (
        jump.value is not None
        and isinstance(last, Assign)
        and last.keyword
        and last.place.text == jump.value.text
    ):
        jump.value = last.value
        before.pop()
