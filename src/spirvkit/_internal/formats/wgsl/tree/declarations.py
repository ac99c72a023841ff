"""Declare each variable in the innermost body that holds all its mentions, just before the first.

One that is assigned there and never again is a `let`. A loop's `continuing` is taken to lie beside its
body, so that no `continue` skips a declaration that it needs.

    if c { x = 1; } else { x = 2; }  y = x;    =>    var x: i32;  if c { x = 1; } else { x = 2; }  let y = x;
"""

from __future__ import annotations

from spirvkit._internal.formats.wgsl.syntax.expressions import Variable
from spirvkit._internal.formats.wgsl.tree.statements import Assign, Body, Declare, Loop, Statement


class _Scope:
    """A body. Statements are numbered in the order of the text."""

    def __init__(self, body: Body, owner: Statement | None, parent: _Scope | None) -> None:
        self.body = body
        self.owner = owner
        self.parent = parent
        self.is_in_loop: bool = parent is not None and (parent.is_in_loop or isinstance(owner, Loop))
        self.visited = 0
        self.end = 0


class Mentions:
    """Where a variable is first mentioned, and the number of the last statement that does."""

    def __init__(self, first: Statement, scope: _Scope) -> None:
        self.first = first
        self.scope = scope
        self.last = 0
        self.assignments = 0


class Extents:
    """How far each variable is needed, and how far each statement with bodies goes."""

    def __init__(self, root: Body) -> None:
        self.mentions: dict[Variable, Mentions] = {}
        self.ends: dict[Statement, int] = {}
        number = 0
        open_scopes = [_Scope(root, None, None)]
        while open_scopes:
            scope = open_scopes[-1]
            if scope.visited == len(scope.body):
                open_scopes.pop().end = number
                if scope.owner is not None:
                    self.ends[scope.owner] = number
                continue
            statement = scope.body[scope.visited]
            scope.visited += 1
            number += 1
            for variable in statement.variables:
                found = self.mentions.get(variable)
                if found is None:
                    found = self.mentions[variable] = Mentions(statement, scope)
                found.last = number
            if isinstance(statement, Assign) and statement.place.variables:
                self.mentions[statement.place.variables[0]].assignments += int(_is_base(statement))
            for body in reversed(statement.bodies):
                open_scopes.append(_Scope(body, statement, scope))


def _is_base(assignment: Assign) -> bool:
    """Whether the first variable in the place is what is assigned, and no index into something else."""
    base = assignment.place
    while base.parts:
        base = base.parts[0]
    return len(base.variables) > 0


def declare_variables(root: Body) -> Extents:
    extents = Extents(root)
    declared: dict[Statement, Body] = {}  # before each statement
    scopes: dict[_Scope, None] = {}
    for variable, mentions in extents.mentions.items():
        first, scope = mentions.first, mentions.scope
        is_set_first = (
            isinstance(first, Assign) and first.variable is variable and variable not in first.value.variables
        )
        if isinstance(first, Assign) and is_set_first and scope.end >= mentions.last:
            first.keyword = "let" if variable.may_be_let and mentions.assignments == 1 else "var"
            continue
        while scope.end < mentions.last or (variable.is_memory and scope.is_in_loop):
            assert scope.owner is not None and scope.parent is not None
            first, scope = scope.owner, scope.parent
        declared.setdefault(first, []).append(Declare(variable))
        scopes[scope] = None
    for scope in scopes:
        statements = scope.body.copy()
        scope.body.clear()
        for statement in statements:
            scope.body += declared.get(statement, [])
            scope.body.append(statement)
    return extents
