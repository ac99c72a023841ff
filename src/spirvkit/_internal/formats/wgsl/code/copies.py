"""Assignments that happen at once, put in an order in which none spoils another.

a, b = b, a     =>     let t = b;  b = a;  a = t;
"""

from __future__ import annotations

from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.formats.wgsl.syntax.names import Names
from spirvkit._internal.formats.wgsl.tree.statements import Assign, Body


def in_sequence(copies: dict[Variable, Expression], names: Names) -> Body:
    readers = dict.fromkeys(copies, 0)  # how many of the other values that are still to come mention each
    for variable, value in copies.items():
        for each in value.variables:
            if each in readers and each is not variable:
                readers[each] += 1
    body: Body = []
    last: Body = []
    waiting = list(copies)[::-1]
    ready = [each for each in waiting if not readers[each]]
    while waiting:
        variable = ready.pop() if ready else waiting.pop()
        if variable not in copies:
            continue
        value = copies.pop(variable)
        if readers[variable]:  # a cycle
            saved = Variable(names.give(None, "t"), variable.type_name)
            body.append(Assign.to(saved, value))
            last.append(Assign.to(variable, expressions.named(saved)))
        else:
            body.append(Assign.to(variable, value))
        for each in value.variables:
            if each in copies:
                readers[each] -= 1
                if not readers[each]:
                    ready.append(each)
    return body + last
