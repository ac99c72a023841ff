"""Constants as expressions. An array, or anything else that is long, is declared once as a `const`."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression
from spirvkit._internal.formats.wgsl.syntax.literals import literal
from spirvkit._internal.formats.wgsl.syntax.names import Names
from spirvkit._internal.formats.wgsl.types import Types, scalar_name
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import grammar, op

_LONGEST_IN_PLACE: Final = 100  # characters
_LINE_LENGTH: Final = 96


def lane_bits(value: Instruction) -> list[int] | None:
    """As `constants.lane_bits`, with zeros for what is undefined."""
    if value.op == op.Undef and types.is_scalar(types.scalar_of(value.type)):
        return [0] * types.lanes(value.type)
    if value.op == op.ConstantComposite and value.type.op == op.TypeVector:
        return [0 if lane.op == op.Undef else lane.bits for lane in value.operands]
    return constants.lane_bits(value)


class Constants:
    def __init__(self, names: Names, type_names: Types) -> None:
        self.declarations: list[str] = []
        self._names = names
        self._types = type_names
        self._known: dict[Instruction, Expression] = {}

    def of(self, constant: Instruction) -> Expression:
        pending = [constant]
        while pending:
            current = pending.pop()
            if current in self._known:
                continue
            parts = current.operands if current.type.op != op.TypeVector else []
            missing = [each for each in parts if each not in self._known]
            if missing:
                pending.append(current)
                pending += missing[::-1]
            else:
                self._known[current] = self._spell(current)
        return self._known[constant]

    def _spell(self, constant: Instruction) -> Expression:
        type_name = self._types.name(constant.type)
        lanes = lane_bits(constant)
        if lanes is not None:
            return literal(scalar_name(constant.type), lanes)
        if constant.op == op.ConstantNull or constant.op == op.Undef:
            return expressions.call(type_name, [])
        if constant.op != op.ConstantComposite:
            raise refusal(
                "instruction",
                constant,
                grammar.form(constant.op).name,
                "build a variant of the shader without it",
            )
        parts = self._types.arguments(constant.type, [self._known[each] for each in constant.operands])
        value = expressions.call(type_name, parts)
        if len(value.text) <= _LONGEST_IN_PLACE and not constant.name:
            return value
        name = self._names.give(constant.name, "TABLE")
        self.declarations.append(f"const {name} = {type_name}(\n{_in_lines(parts)});")
        return Expression(name)


def _in_lines(parts: list[Expression]) -> str:
    count = max(_LINE_LENGTH // max([len(each.text) + 2 for each in parts]), 1)
    rows = [parts[start : start + count] for start in range(0, len(parts), count)]
    return "".join(["    " + ", ".join([each.text for each in row]) + ",\n" for row in rows])
