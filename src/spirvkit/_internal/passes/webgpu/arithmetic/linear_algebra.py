"""Spell out the outer product and the inverse, which WGSL lacks, and a vector that repeats another.

naga gives an outer product the transposed type, and has no inverse for Metal. Tint takes `vec4(v, v)` for a
splat.

    OpOuterProduct %mat2x3 %a %b     =>     OpCompositeConstruct %mat2x3 (%a * %b.x) (%a * %b.y)
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.edit.lanes import lanes_of, vector_of
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_Choice = tuple[int, ...]  # of columns or rows


def expand_linear_algebra(module: Module, context: Context) -> bool:
    opcodes = frozenset([op.OuterProduct, op.GlslMatrixInverse, op.CompositeConstruct])
    return rewrite_opcodes(module, opcodes, _expand)


def _expand(builder: Builder, instruction: Instruction) -> Instruction | None:
    if instruction.op == op.CompositeConstruct:
        parts = instruction.operands
        if instruction.type.op != op.TypeVector or len(parts) != 2 or parts[0] is not parts[1]:
            return None
        return vector_of(builder, lanes_of(builder, parts[0]) * 2) if types.lanes(parts[0].type) > 1 else None
    if instruction.op == op.GlslMatrixInverse:
        return _inverse(builder, instruction.operand)
    column, row = instruction.operands
    columns = [builder.binary(op.VectorTimesScalar, column, each) for each in lanes_of(builder, row)]
    return builder.construct(instruction.type, columns)


def _inverse(builder: Builder, matrix: Instruction) -> Instruction:
    """The transposed cofactors over the determinant."""
    minors = _Minors(builder, matrix)
    every = tuple(range(len(minors.entries)))
    determinant = minors.of(every, every)
    scale = builder.binary(op.FDiv, constants.number(builder.module, determinant.type, 1), determinant)
    columns: list[Instruction] = []
    for column in every:
        lanes: list[Instruction] = []
        for row in every:
            minor = minors.of(_without(every, row), _without(every, column))
            lanes.append(builder.emit(op.FNegate, minor.type, [minor]) if (row + column) % 2 else minor)
        columns.append(builder.binary(op.VectorTimesScalar, vector_of(builder, lanes), scale))
    return builder.construct(matrix.type, columns)


def _without(choice: _Choice, position: int) -> _Choice:
    return choice[:position] + choice[position + 1 :]


class _Minors:
    """Determinants of parts of one matrix, each computed once."""

    def __init__(self, builder: Builder, matrix: Instruction) -> None:
        self._builder = builder
        self._known: dict[tuple[_Choice, _Choice], Instruction] = {}
        count = types.part_count(matrix.type)
        self.entries = [lanes_of(builder, builder.extract(matrix, column)) for column in range(count)]

    def of(self, columns: _Choice, rows: _Choice) -> Instruction:
        first = self.entries[columns[0]]
        if len(rows) == 1:
            return first[rows[0]]
        if (columns, rows) not in self._known:
            total, *terms = [
                self._builder.binary(op.FMul, first[row], self.of(columns[1:], _without(rows, position)))
                for position, row in enumerate(rows)
            ]
            for position, term in enumerate(terms):
                total = self._builder.binary(op.FAdd if position % 2 else op.FSub, total, term)
            self._known[columns, rows] = total
        return self._known[columns, rows]
