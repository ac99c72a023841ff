"""Spell out the outer product and the inverse, which WGSL lacks, and a vector that repeats another.

naga gives an outer product the transposed type, and has no inverse for Metal. Tint takes `vec4(v, v)` for a
splat.

    OpOuterProduct %mat2x3 %a %b     =>     OpCompositeConstruct %mat2x3 (%a * %b.x) (%a * %b.y)
"""

from __future__ import annotations

from functools import cache

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Value, replace, vector
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_Choice = tuple[int, ...]  # of columns or rows


def expand_linear_algebra(module: Module, context: Context) -> bool:
    found = find(module, frozenset([op.OuterProduct, op.GlslMatrixInverse, op.CompositeConstruct]))
    return replace(module, [it for it in found if it.op != op.CompositeConstruct or _repeats(it)], _expand)


def _repeats(construct: Instruction) -> bool:
    parts = construct.operands
    is_pair = len(parts) == 2 and parts[0] is parts[1] and construct.type.op == op.TypeVector
    return is_pair and types.lanes(parts[0].type) > 1


def _expand(code: Code, instruction: Instruction) -> Value:
    parts = instruction.operands
    if instruction.op == op.CompositeConstruct:
        return vector(*list(code.value(parts[0])) * 2)
    if instruction.op == op.GlslMatrixInverse:
        return _inverse(code.value(instruction.operand))
    column, row = code.values(parts)
    return code.construct(instruction.type, *[column.scaled(each) for each in row])


def _inverse(matrix: Value) -> Value:
    """The transposed cofactors over the determinant."""
    entries = [list(matrix[column]) for column in range(types.part_count(matrix.type))]

    @cache
    def minor(columns: _Choice, rows: _Choice) -> Value:
        first = entries[columns[0]]
        if len(rows) == 1:
            return first[rows[0]]
        total, *terms = [first[row] * minor(columns[1:], _without(rows, at)) for at, row in enumerate(rows)]
        for position, term in enumerate(terms):
            total = total + term if position % 2 else total - term
        return total

    def cofactor(column: int, row: int) -> Value:
        found = minor(_without(every, column), _without(every, row))
        return -found if (row + column) % 2 else found

    every = tuple(range(len(entries)))
    scale = 1 / minor(every, every)
    columns = [vector(*[cofactor(row, column) for row in every]).scaled(scale) for column in every]
    return matrix.code.construct(matrix.type, *columns)


def _without(choice: _Choice, position: int) -> _Choice:
    return choice[:position] + choice[position + 1 :]
