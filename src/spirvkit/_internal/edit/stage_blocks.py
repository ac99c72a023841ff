"""Give each member of an input or output block a variable of its own.

%out = OpVariable %PerVertex Output            %position = OpVariable %v4float Output
%p = OpAccessChain %ptr %out %zero      =>     OpStore %position %value
OpStore %p %value
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import Trace
from spirvkit._internal.analysis.stage_variables import StagePart
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.edit.convert import with_element
from spirvkit._internal.edit.removal import remove_decorations, remove_variables
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration

_USES: Final = frozenset([op.AccessChain, op.InBoundsAccessChain, op.Load, op.Store])
_OF_TYPES: Final = (Decoration.Offset, Decoration.MatrixStride, Decoration.RowMajor, Decoration.ColMajor)


def can_split(uses: Trace, is_arrayed: bool) -> bool:
    """`is_arrayed` says that there is a block for each vertex."""
    variable = uses.variable
    held = variable.type.pointee
    if variable.operands or (held.element if is_arrayed else held).op != op.TypeStruct:
        return False
    return all(
        len(each.indices) > is_arrayed
        if effects.is_access_chain(each.op)
        else each.op in _USES and not is_arrayed
        for each in uses.pointers + uses.accesses
        if variable in each.operands
    )


def split_blocks(module: Module, parts: list[StagePart]) -> None:
    """`parts` are all the members, in order, of variables that `can_split`."""
    members: dict[Instruction, list[Instruction]] = {}
    for part in parts:
        made = members.setdefault(part.variable, [])
        if len(made) == part.member:  # or else it was made for another entry point
            made.append(_variable_for(module, part))
    for entry_point in module.entry_points:
        entry_point.interface = [
            each for listed in entry_point.interface for each in members.get(listed, [listed])
        ]

    def split(builder: Builder, use: Instruction) -> Instruction:
        variables = members[use.pointer]
        if use.op == op.Load:
            return builder.construct(use.type, [builder.load(each) for each in variables])
        if use.op == op.Store:
            return [
                builder.store(each, builder.extract(use.stored, at)) for at, each in enumerate(variables)
            ][-1]
        indices = use.indices
        member = indices.pop(int(types.is_array(use.pointer.type.pointee)))
        return builder.access(variables[member.bits], indices)

    rewrite(module, {each for each in find(module, _USES) if each.pointer in members}, split)
    for variable in members:  # the type may live on as that of a value
        remove_decorations(types.without_arrays(variable.type.pointee), (Decoration.BuiltIn,))
    remove_variables(module, list(members))


def _variable_for(module: Module, part: StagePart) -> Instruction:
    held = part.variable.type.pointee
    name = part.name.replace(".", "_") if types.without_arrays(held).member_names else None
    variable = module.variable(part.variable.storage_class, with_element(module, held, part.type), name)
    variable.decorations = tuple(
        [each.on_member(WHOLE) for each in part.decorations.values() if each.kind not in _OF_TYPES]
    )
    if part.location is not None:
        variable.decorate(Decoration.Location, part.location)
    return variable
