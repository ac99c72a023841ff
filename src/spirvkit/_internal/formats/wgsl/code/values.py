"""What stands in the text for each value."""

from __future__ import annotations

from spirvkit._internal.formats.wgsl.constants import Constants, lane_bits
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import CONVERSION, Expression
from spirvkit._internal.formats.wgsl.syntax.literals import literal, numeric_type
from spirvkit._internal.formats.wgsl.syntax.names import Names
from spirvkit._internal.formats.wgsl.types import Types, scalar_name
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.spec import op


class ModuleScope:
    """What all functions share. `known` has the global variables, overrides and functions."""

    def __init__(self, is_compact: bool) -> None:
        self.is_compact = is_compact
        self.names = Names(is_compact)
        self.known: dict[Instruction, Expression] = {}
        self.types = Types(self.names, self.known)
        self.constants = Constants(self.names, self.types)
        self.extensions: set[str] = set()  # to enable
        self.inputs: dict[Function, list[Instruction]] = {}  # of the stage, which it takes as parameters
        self.bare_discards: set[Block] = set()
        self.acting: set[Instruction] = set()  # functions that write memory, and loads that are barriers too
        self.implied: set[Instruction] = set()  # the barriers that those loads stand for


class Values:
    """The values of one function. A pointer stands for the place that it leads to."""

    def __init__(self, scope: ModuleScope) -> None:
        self.scope = scope
        self.types = scope.types
        self.known: dict[Instruction, Expression] = {}

    def of(self, value: Instruction) -> Expression:
        found = self.known.get(value)
        if found is None:
            found = self.scope.known.get(value)
            if found is None:
                found = self.scope.constants.of(value)
            self.known[value] = found
        return found

    def each(self, values: list[Instruction]) -> list[Expression]:
        return [self.of(value) for value in values]

    def taken_as(self, value: Instruction, scalar: str) -> Expression:
        """An integer with the signedness of `scalar`. Anything else stays as it is."""
        if types.scalar_of(value.type).op != op.TypeInt or scalar_name(value.type) == scalar:
            return self.of(value)
        lanes = lane_bits(value)
        if lanes is not None:
            return literal(scalar, lanes)
        return _recast(
            self.of(value), self.types.name(value.type), numeric_type(scalar, types.lanes(value.type))
        )

    def result(self, value: Expression, scalar: str, wanted: Instruction) -> Expression:
        """What WGSL computes with the signedness of `scalar`, as a value of the type that is wanted."""
        if types.scalar_of(wanted).op != op.TypeInt:
            return value
        return _recast(value, numeric_type(scalar, types.lanes(wanted)), self.types.name(wanted))

    def index(self, value: Instruction) -> Expression:
        """An integer for a place that takes either signedness."""
        index = self.of(value)
        return index.parts[0] if index.form == CONVERSION and index.detail in ("i32", "u32") else index


def _recast(value: Expression, given: str, wanted: str) -> Expression:
    if value.form == CONVERSION and value.detail == wanted:
        return value.parts[0]
    return expressions.conversion(wanted, value, given)
