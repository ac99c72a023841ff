"""Fold the loads from private variables that keep their initializers, which is how rust-gpu has constants.

%table = OpVariable %ptr Private %three_and_five
%p = OpAccessChain %ptr_uint %table %uint_1
%x = OpLoad %uint %p                                 =>     (its users take %uint_5)
"""

from __future__ import annotations

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.pointers import Trace, locate
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def fold_constant_globals(module: Module, privates: list[Trace]) -> bool:
    """The traces lose the loads that went."""
    folded: set[Instruction] = set()
    for uses in privates:
        variable = uses.variable
        if not variable.operands or uses.non_reads() or not types.is_plain_data(variable.type.pointee):
            continue
        for access in uses.accesses:
            value = _loaded(module, variable, access)
            if value is not None:
                access.replace_with(value)
                folded.add(access)
        uses.accesses = [each for each in uses.accesses if each not in folded]
    if folded:
        for function in module.functions:
            if not folded.isdisjoint(function.instructions()):
                function.resolve()
    return len(folded) > 0


def _loaded(module: Module, variable: Instruction, access: Instruction) -> Instruction | None:
    if access.op != op.Load or not memory.is_plain_access(access):
        return None
    place = locate(module, access.pointer)
    value = variable.initializer if place.variable is variable else None
    for index in place.indices:
        position = types.UNKNOWN if value is None else constants.index_into(value.type, index)
        if value is None or position == types.UNKNOWN:
            return None
        value = constants.part_of(module, value, position)
    return value if value is not None and value.type is access.type else None
