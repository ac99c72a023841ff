"""Expressions as text, with just the parentheses that WGSL wants.

Each is made from the finished text of its parts, so nothing recurses. It remembers its form, which lets the
next one be put more simply: `vec2f(v.x, v.y)` is `v.xy`, and `!(i < n)` is `i >= n`.
"""

from __future__ import annotations

from typing import Final

# How loosely an expression binds. From AND on, WGSL lets no two levels mix without parentheses.
PRIMARY: Final = 0
UNARY: Final = 1
PRODUCT: Final = 2
SUM: Final = 3
SHIFT: Final = 4
COMPARISON: Final = 5
AND: Final = 6
OR: Final = 7
BITWISE: Final = 8

# The forms other than an operator, and what `detail` then is.
ABSTRACT: Final = "abstract"  # a literal without its suffix: the suffix
VECTOR: Final = "vector"  # a vector of its parts: its type
SPLAT: Final = "splat"  # a vector of one scalar: its type
SWIZZLE: Final = "swizzle"  # the lanes
CONVERSION: Final = "conversion"  # the type of the operand
NOT: Final = "not"
DEREFERENCE: Final = "dereference"

LANES: Final = "xyzw"

_LEVELS: Final = {
    **dict.fromkeys(["*", "/", "%"], PRODUCT),
    **dict.fromkeys(["+", "-"], SUM),
    **dict.fromkeys(["<<", ">>"], SHIFT),
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], COMPARISON),
    **dict.fromkeys(["&", "|", "^"], BITWISE),
    "&&": AND,
    "||": OR,
}
_OPPOSITES: Final = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


class Variable:
    """A `let` or a `var` of a function. `tree.declarations` finds out which, and where it stands."""

    def __init__(self, name: str, type_name: str, is_memory: bool = False) -> None:
        self.name = name
        self.type_name = type_name
        self.is_memory = is_memory  # it may carry a value around a loop without the loop saying so
        self.may_be_let = not is_memory


class Expression:
    def __init__(self, text: str, level: int = PRIMARY, form: str = "", detail: str = "") -> None:
        self.text = text
        self.level = level
        self.form = form
        self.detail = detail
        self.parts: list[Expression] = []
        self.variables: list[Variable] = []  # all that it mentions
        self.must_run = False  # it has effects, or other invocations take part: no `&&` may skip it


def named(variable: Variable) -> Expression:
    expression = Expression(variable.name)
    expression.variables = [variable]
    return expression


def made_of(
    parts: list[Expression], text: str, level: int = PRIMARY, form: str = "", detail: str = ""
) -> Expression:
    whole = Expression(text, level, form, detail)
    whole.parts = parts
    for part in parts:
        if part.variables:
            whole.variables += part.variables
        if part.must_run:
            whole.must_run = True
    return whole


def _within(operand: Expression, loosest: int) -> str:
    return operand.text if operand.level <= loosest else f"({operand.text})"


def concrete(value: Expression) -> Expression:
    """A literal with its suffix, for where nothing else says its type."""
    return Expression(value.text + value.detail, value.level) if value.form == ABSTRACT else value


def binary(left: Expression, operator: str, right: Expression, is_total: bool = False) -> Expression:
    """A comparison `is_total` if no NaN can make both it and its opposite false."""
    if right.must_run and (operator == "&&" or operator == "||"):
        operator = operator[0]
    level = _LEVELS[operator]
    if level == SHIFT or right.form == ABSTRACT:
        left = concrete(left)
    if level == SHIFT or level == BITWISE:
        loosest = UNARY
    elif operator == "<" and right.form == ">>":  # `a < b >` would be a template
        loosest = SUM
    else:
        loosest = min(level - 1, COMPARISON)
    chains = (left.form == operator and level >= AND) or left.level == level <= SUM
    text = f"{left.text if chains else _within(left, loosest)} {operator} {_within(right, loosest)}"
    return made_of([left, right], text, level, operator, _OPPOSITES[operator] if is_total else "")


def unary(operator: str, operand: Expression) -> Expression:
    return made_of([operand], operator + _within(concrete(operand), PRIMARY), UNARY)


def negation(condition: Expression) -> Expression:
    if condition.form == NOT:
        return condition.parts[0]
    if condition.level == COMPARISON and condition.detail:
        return binary(condition.parts[0], condition.detail, condition.parts[1], True)
    return made_of([condition], "!" + _within(condition, PRIMARY), UNARY, NOT)


def dereference(pointer: Expression) -> Expression:
    return made_of([pointer], "*" + pointer.text, UNARY, DEREFERENCE)


def address(place: Expression) -> Expression:
    return place.parts[0] if place.form == DEREFERENCE else unary("&", place)


def call(function: str, arguments: list[Expression], form: str = "", detail: str = "") -> Expression:
    texts: list[str] = []
    may_close = False
    for argument in reversed(arguments):
        may_open = may_close and COMPARISON <= argument.level <= OR and " < " in argument.text
        texts.append(f"({argument.text})" if may_open else argument.text)  # `a < b, c >` is a template
        may_close = may_close or " >" in argument.text
    texts.reverse()
    return made_of(arguments, f"{function}({', '.join(texts)})", PRIMARY, form, detail)


def action(function: str, arguments: list[Expression]) -> Expression:
    """A call that must run."""
    expression = call(function, arguments)
    expression.must_run = True
    return expression


def conversion(wanted: str, value: Expression, given: str) -> Expression:
    return value if wanted == given else call(wanted, [concrete(value)], CONVERSION, given)


def member(base: Expression, name: str) -> Expression:
    return made_of([base], f"{_within(base, PRIMARY)}.{name}")


def element(base: Expression, index: Expression) -> Expression:
    return made_of([base, index], f"{_within(base, PRIMARY)}[{index.text}]")


def swizzle(base: Expression, lanes: str) -> Expression:
    if base.form == SWIZZLE:
        lanes = "".join([base.detail[LANES.index(lane)] for lane in lanes])
        base = base.parts[0]
    return made_of([base], f"{_within(base, PRIMARY)}.{lanes}", PRIMARY, SWIZZLE, lanes)


def splat(type_name: str, scalar: Expression) -> Expression:
    return call(type_name, [scalar], SPLAT, type_name)


def unspread(value: Expression) -> Expression:
    """The scalar that is plainly in every lane, or else the value itself."""
    if value.form == SWIZZLE and len(value.detail) == value.detail.count(value.detail[0]) > 1:
        return swizzle(value.parts[0], value.detail[0])
    return value.parts[0] if value.form == SPLAT else value


def vector(type_name: str, parts: list[Expression]) -> Expression:
    joined: list[Expression] = []
    for part in parts:
        if joined and _are_lanes_of_one(joined[-1], part):
            joined[-1] = swizzle(part.parts[0], joined[-1].detail + part.detail)
        else:
            joined.append(part)
    return joined[0] if len(joined) == 1 else call(type_name, joined, VECTOR, type_name)


def _are_lanes_of_one(first: Expression, second: Expression) -> bool:
    if first.form != SWIZZLE or second.form != SWIZZLE:
        return False
    return first.parts[0].text == second.parts[0].text and not first.must_run
