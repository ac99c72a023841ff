"""Take the needless jumps and nesting out of a tree, and give its loops the form that WGSL demands.

loop { if c { a; continue; } else { break; } continuing { b; } }     =>     loop { if !c { break; } a; b; }
"""

from __future__ import annotations

from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.formats.wgsl.syntax.names import Names
from spirvkit._internal.formats.wgsl.tree.statements import (
    BREAK,
    CONTINUE,
    NEXT,
    RETURN,
    Assign,
    Body,
    If,
    Jump,
    Loop,
    Statement,
    Switch,
    all_bodies,
    break_condition,
)


def tidy_jumps(root: Body, names: Names) -> None:
    _drop_final(root, RETURN)
    for body in all_bodies(root):
        for statement in body:
            if isinstance(statement, Loop):
                _drop_final(statement.body, CONTINUE)
            elif isinstance(statement, Switch):
                for case in statement.bodies:
                    _drop_final(case, BREAK)
    for body in reversed(all_bodies(root)):
        for statement in body:
            if isinstance(statement, Loop):
                _settle_loop(statement, names)
        _update_endings(body)
    pending = [root]
    while pending:
        body = pending.pop()
        _unnest(body)
        for statement in body:
            pending += statement.bodies


def find_endings(root: Body) -> int:
    """The ways in which a body can end. What WGSL knows cannot be reached is dropped."""
    for body in reversed(all_bodies(root)):
        _update_endings(body)
    return _endings_of(root)


def ends_in_loop(root: Body) -> bool:
    """naga expects a statement after a last loop, even after one that only a return leaves."""
    pending = [root]
    while pending:
        for last in pending.pop()[-1:]:
            if isinstance(last, Loop):
                return True
            pending += last.bodies
    return False


def _endings_of(body: Body) -> int:
    endings = NEXT
    for statement in body:
        endings = endings & ~NEXT | statement.endings
    return endings


def _update_endings(body: Body) -> None:
    """Those of the bodies within it are up to date."""
    for position, statement in enumerate(body):
        if statement.bodies:
            inner = 0
            for each in statement.bodies:
                inner |= _endings_of(each)
            if isinstance(statement, Loop):
                inner &= ~(NEXT | CONTINUE)
            statement.endings = (
                inner & ~BREAK | NEXT if inner & BREAK and not isinstance(statement, If) else inner
            )
        if not statement.endings & NEXT:
            del body[position + 1 :]
            return


def _drop_final(root: Body, ending: int) -> None:
    """Drop the jumps that lead where running off the end of the body leads too."""
    pending = [root]
    while pending:
        body = pending.pop()
        if body and isinstance(body[-1], Jump):
            last = body[-1]
            if isinstance(last, Jump) and last.endings == ending and last.value is None:
                body.pop()
                pending.append(body)
        elif body and (isinstance(body[-1], If) or (isinstance(body[-1], Switch) and ending != BREAK)):
            pending += body[-1].bodies


def _settle_loop(loop: Loop, names: Names) -> None:
    body, continuing = loop.body, loop.continuing
    endings = _endings_of(body)
    if not endings & CONTINUE:
        if endings & NEXT:
            body += continuing
        continuing.clear()
    elif _endings_of(continuing) & BREAK:
        _end_in_break_if(continuing, names)
    if not (_endings_of(body) | _endings_of(continuing)) & (BREAK | RETURN):
        body.insert(0, _break_if(Expression("false")))  # WGSL refuses a loop without an exit


def _break_if(condition: Expression) -> Statement:
    statement = If(condition, [Jump(BREAK)], [])
    statement.endings = NEXT | BREAK
    return statement


def _end_in_break_if(continuing: Body, names: Names) -> None:
    """The branch at the end goes back or out, and either way may have copies to make."""
    branch = continuing[-1]
    assert isinstance(branch, If)
    if not _endings_of(branch.if_true) & BREAK:
        branch.invert()
    if break_condition(branch) is None:
        is_done = Variable(names.give("done", "t"), "bool")
        flag = expressions.named(is_done)
        copies = If(flag, branch.if_true[:-1], branch.if_false)
        continuing[-1:] = [Assign.to(is_done, branch.condition), copies, _break_if(flag)]


def _unnest(body: Body) -> None:
    """After an arm that jumps away, the other needs no `else`. No empty arm comes before a full one."""
    pending = body[::-1]
    body.clear()
    while pending:
        statement = pending.pop()
        if isinstance(statement, If):
            if _jumps_away(statement.if_false) and (
                not _jumps_away(statement.if_true)
                or _is_lone_jump(statement.if_false) > _is_lone_jump(statement.if_true)
            ):
                statement.invert()
            if _jumps_away(statement.if_true):
                pending += statement.if_false[::-1]
                statement.if_false.clear()
                statement.endings |= NEXT
            elif not statement.if_true:
                if not statement.if_false and not statement.condition.must_run:
                    continue
                statement.invert()
        body.append(statement)


def _jumps_away(body: Body) -> bool:
    """At its end, and nowhere else. To WGSL, a jump under a condition would make what follows vary."""
    return len(body) > 0 and isinstance(body[-1], Jump) and all(each.endings == NEXT for each in body[:-1])


def _is_lone_jump(body: Body) -> bool:
    return len(body) == 1 and isinstance(body[0], Jump)
