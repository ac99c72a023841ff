"""Keep statements within the depth that browsers take.

Where `if`s go too deep, each arm gets a flag, and its statements stand side by side under that flag.

    if a { x; if b { y; } z; }     =>     p = a;  q = false;  if p { x; q = b; }  if q { y; }  if p { z; }
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.formats.wgsl.syntax.names import Names
from spirvkit._internal.formats.wgsl.tree.statements import Assign, Body, If, Loop, Statement, all_bodies

# Dawn counts a statement and its braces as a level each, and allows 127.
_DEEPEST: Final = 124
_KEPT_DEPTH: Final = 8  # the outermost statements stay as they are


def limit_nesting(root: Body, names: Names) -> bool:
    """False if it is still too deep, since loops and switches cannot be flattened."""
    heights = _heights(root)
    if _height_of(root, heights) <= _DEEPEST:
        return True
    pending = [(root, 0)]
    while pending:
        body, depth = pending.pop()
        statements = body.copy()
        body.clear()
        for statement in statements:
            if (
                isinstance(statement, If)
                and depth >= _KEPT_DEPTH
                and depth + heights.get(statement, 0) > _DEEPEST
            ):
                body += _flattened(statement, names)
            else:
                body.append(statement)
        for statement in body:
            pending += [(each, depth + _levels(statement, each)) for each in statement.bodies]
    return _height_of(root, _heights(root)) <= _DEEPEST


def _levels(statement: Statement, body: Body) -> int:
    if isinstance(statement, If):
        return 2
    return 2 if isinstance(statement, Loop) and body is statement.body else 3


def _heights(root: Body) -> dict[Statement, int]:
    heights: dict[Statement, int] = {}
    for body in reversed(all_bodies(root)):
        for statement in body:
            if statement.bodies:
                heights[statement] = max(
                    [_levels(statement, each) + _height_of(each, heights) for each in statement.bodies]
                )
    return heights


def _height_of(body: Body, heights: dict[Statement, int]) -> int:
    height = 0
    for statement in body:
        height = max(height, heights.get(statement, 0))
    return height


def _flattened(outermost: If, names: Names) -> Body:
    flat: Body = []
    pending: list[tuple[Statement, Expression | None]] = [(outermost, None)]  # each with the flag of its arm
    while pending:
        statement, flag = pending.pop()
        if not isinstance(statement, If):
            _add_under(flag, statement, flat)
            continue
        if_true, if_false = [expressions.named(Variable(names.give(None, "taken"), "bool")) for _ in range(2)]
        settings = [Assign(if_true, statement.condition)]
        if statement.if_false:
            settings.append(Assign(if_false, expressions.negation(if_true)))
        flat += [Assign(each.place, Expression("false")) for each in settings]
        for setting in settings:
            _add_under(flag, setting, flat)
        pending += [(each, if_false) for each in reversed(statement.if_false)]
        pending += [(each, if_true) for each in reversed(statement.if_true)]
    return flat


def _add_under(flag: Expression | None, statement: Statement, flat: Body) -> None:
    last = flat[-1]
    if flag is None:
        flat.append(statement)
    elif isinstance(last, If) and last.condition is flag:
        last.if_true.append(statement)
    else:
        flat.append(If(flag, [statement], []))
