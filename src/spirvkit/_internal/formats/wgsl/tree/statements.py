"""The statements that a function is made of."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable

# The ways in which a statement can end, as bits. WGSL calls them behaviors.
NEXT: Final = 1
BREAK: Final = 2
CONTINUE: Final = 4
RETURN: Final = 8


class Statement:
    def __init__(self, variables: list[Variable], bodies: list[list[Statement]]) -> None:
        self.variables = variables  # those that it mentions, its bodies aside
        self.bodies = bodies
        self.endings = NEXT  # as of the last `jumps.find_endings`


Body = list[Statement]


class Declare(Statement):
    def __init__(self, variable: Variable) -> None:
        super().__init__([variable], [])
        self.variable = variable


class Assign(Statement):
    """`variable` is set if the place is all of one. With a `keyword`, this declares it too."""

    def __init__(self, place: Expression, value: Expression) -> None:
        super().__init__(place.variables + value.variables, [])
        self.place = place
        self.value = value
        self.variable = place.variables[0] if place.variables and not place.parts else None
        self.keyword = ""

    @staticmethod
    def to(variable: Variable, value: Expression) -> Assign:
        return Assign(expressions.named(variable), value)


class Perform(Statement):
    """A call whose result is not wanted, or `discard`."""

    def __init__(self, action: Expression) -> None:
        super().__init__(action.variables, [])
        self.action = action


class Jump(Statement):
    def __init__(self, ending: int, value: Expression | None = None) -> None:
        super().__init__([] if value is None else value.variables, [])
        self.endings = ending
        self.value = value


class If(Statement):
    def __init__(self, condition: Expression, if_true: Body, if_false: Body) -> None:
        super().__init__(condition.variables, [if_true, if_false])
        self.condition = condition

    @property
    def if_true(self) -> Body:
        return self.bodies[0]

    @property
    def if_false(self) -> Body:
        return self.bodies[1]

    @property
    def else_if(self) -> If | None:
        only = self.if_false[0] if len(self.if_false) == 1 else None
        return only if isinstance(only, If) else None

    def invert(self) -> None:
        self.condition = expressions.negation(self.condition)
        self.bodies.reverse()


class Switch(Statement):
    """`labels` has the selectors of each body."""

    def __init__(self, selector: Expression) -> None:
        super().__init__(selector.variables, [])
        self.selector = selector
        self.labels: list[list[str]] = []


class Loop(Statement):
    """`carried` are the variables that keep their value from one trip to the next."""

    def __init__(self, carried: list[Variable]) -> None:
        super().__init__(carried, [[], []])
        # The parts of a `for` or a `while`.
        self.start: Assign | None = None
        self.condition: Expression | None = None
        self.step: Assign | None = None

    @property
    def body(self) -> Body:
        return self.bodies[0]

    @property
    def continuing(self) -> Body:
        """It may end in `if condition { break; }`, and has no other jump."""
        return self.bodies[1]


def all_bodies(root: Body) -> list[Body]:
    """Each comes before those within it."""
    found = [root]
    for body in found:
        for statement in body:
            if statement.bodies:
                found += statement.bodies
    return found


def break_condition(statement: Statement) -> Expression | None:
    """Of `if condition { break; }`; None for any other statement."""
    if not isinstance(statement, If) or statement.if_false or len(statement.if_true) != 1:
        return None
    only = statement.if_true[0]
    return statement.condition if isinstance(only, Jump) and only.endings == BREAK else None
