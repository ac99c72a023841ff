"""Comparing the types of different modules by structure, and showing them when they differ."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.core import WHOLE, Decoration, Function, Instruction, decoration_set
from spirvkit._internal.spec import effects, enums, grammar, op

_SHOWN_DEPTH: Final = 6
_SHOWN_CHARACTERS: Final = 400

Pairs = list[tuple[Instruction, Instruction]]


def signature(symbol: Instruction) -> list[Instruction]:
    """A value's type; for a function, the types of its result and its parameters."""
    parameters = symbol.parameters if isinstance(symbol, Function) else []
    return [each.type for each in [symbol, *parameters]]


def match_types(first: Instruction, second: Instruction) -> Pairs | None:
    """The declarations to merge so that two symbols have one type, or None if that cannot be done.

    Names do not count. A pair under comparison is assumed equal, which handles recursive types.
    """
    left_types, right_types = signature(first), signature(second)
    if first.op != second.op or len(left_types) != len(right_types):
        return None
    assumed: dict[tuple[Instruction, Instruction], None] = {}
    waiting = list(zip(left_types, right_types, strict=True))
    while waiting:
        left, right = waiting.pop()
        left, right = left.resolved(), right.resolved()
        if left is right or (left, right) in assumed:
            continue
        if left.op == op.Constant and right.op == op.Constant and left.bits == right.bits:
            continue  # the length of an array may be of any integer type
        if _outline(left) != _outline(right):
            return None
        assumed[left, right] = None
        waiting.append((left.type, right.type))
        waiting.extend(zip(left.operands, right.operands, strict=True))
    return list(assumed)


def merge_pairs(pairs: Pairs) -> None:
    """Keep the first of each pair."""
    for first, second in pairs:
        if first.resolved() is not second.resolved():
            second.resolved().replace_with(first.resolved())


def _outline(declaration: Instruction) -> object:
    decorations = decoration_set(declaration.decorations)
    return declaration.op, declaration.literals, len(declaration.operands), decorations


def show_type_of(symbol: Instruction) -> str:
    result, *parameters = [_show(each, _SHOWN_DEPTH) for each in signature(symbol)]
    return f"fn({', '.join(parameters)}) -> {result}" if isinstance(symbol, Function) else result


def show_variable(variable: Instruction) -> str:
    return show_type_of(variable) + _show_decorations(variable, WHOLE)


def _show(declaration: Instruction, depth: int) -> str:
    declaration = declaration.resolved()
    opcode = declaration.op
    if opcode == op.TypeInt:
        return f"{'i' if declaration.signed else 'u'}{declaration.width}"
    if opcode == op.TypeFloat and len(declaration.literals) == 1:
        return f"f{declaration.width}"
    if opcode == op.Constant:
        return str(declaration.bits)
    kind = grammar.form(opcode).name.removeprefix("OpType" if effects.is_type(opcode) else "Op").lower()
    parts = [] if opcode == op.TypePointer else [str(word) for word in declaration.literals]
    if opcode == op.TypePointer:
        kind = f"{grammar.label('StorageClass', declaration.storage_class)} {kind}"
    operands: list[str] = []
    length = 0
    for position, operand in enumerate(declaration.operands):
        if depth == 0 or length > _SHOWN_CHARACTERS:
            operands.append("...")
            break
        operands.append(_show(operand, depth - 1) + _show_decorations(declaration, position))
        length += len(operands[-1])
    inside = ", ".join(operands + parts)
    return (f"{kind}<{inside}>" if inside else kind) + _show_decorations(declaration, WHOLE)


def _show_decorations(declaration: Instruction, member: int) -> str:
    shown = sorted([show_decoration(each) for each in declaration.decorations if each.member == member])
    return f" [{', '.join(shown)}]" if shown else ""


def show_decoration(decoration: Decoration) -> str:
    name = grammar.label("Decoration", decoration.kind)
    if decoration.kind == enums.Decoration.BuiltIn:
        return f"{name} {grammar.label('BuiltIn', decoration.value)}"
    return " ".join([name, *[str(word) for word in decoration.literals]])
