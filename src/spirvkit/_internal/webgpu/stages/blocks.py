"""Give each member of an input or output block a variable of its own.

%out = OpVariable %PerVertex Output            %position = OpVariable %v4float Output
%p = OpAccessChain %ptr %out %zero      =>     OpStore %position %value
OpStore %p %value
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.stage_variables import StagePart, stage_parts
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.materialize import store_initializers
from spirvkit._internal.edit.removal import remove_variables
from spirvkit._internal.edit.rewriting import find, rewrite
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass
from spirvkit._internal.webgpu.facts import DIRECT_RESOURCES, FIXED_SIZES, NO_COPIES, NO_STAGE_BLOCKS

_USES: Final = frozenset([op.AccessChain, op.InBoundsAccessChain, op.Load, op.Store])
_OF_TYPES: Final = (Decoration.Offset, Decoration.MatrixStride, Decoration.RowMajor, Decoration.ColMajor)


@define(
    "webgpu-stage-blocks",
    "Split input and output blocks into their members",
    requires=[DIRECT_RESOURCES, FIXED_SIZES, NO_COPIES],
    provides=[NO_STAGE_BLOCKS],
)
def split_stage_blocks(module: Module, context: Context) -> bool:
    initialized = [
        each for each in module.variables() if each.storage_class == StorageClass.Output and each.operands
    ]
    store_initializers(module, initialized)
    members: dict[Instruction, list[Instruction]] = {}
    for entry_point in module.entry_points:
        for part in stage_parts(entry_point, StorageClass.Input) + stage_parts(
            entry_point, StorageClass.Output
        ):
            if part.member != WHOLE and part.variable.type.pointee.op == op.TypeStruct:
                made = members.setdefault(part.variable, [])
                if len(made) == part.member:  # or else it was made for another entry point
                    made.append(_variable_for(module, part))
        entry_point.interface = [
            each for listed in entry_point.interface for each in members.get(listed, [listed])
        ]
    if not members:
        return len(initialized) > 0

    def split(builder: Builder, use: Instruction) -> Instruction:
        variables = members[use.pointer]
        if use.op == op.Load:
            return builder.construct(use.type, [builder.load(each) for each in variables])
        if use.op == op.Store:
            return [
                builder.store(each, builder.extract(use.stored, index))
                for index, each in enumerate(variables)
            ][-1]
        member, *rest = use.indices
        return builder.access(variables[member.bits], rest)

    rewrite(module, {each for each in find(module, _USES) if each.pointer in members}, split)
    for variable in members:  # the type may live on as that of a value
        block = variable.type.pointee
        block.decorations = tuple([each for each in block.decorations if each.kind != Decoration.BuiltIn])
    remove_variables(module, list(members))
    return True


def _variable_for(module: Module, part: StagePart) -> Instruction:
    name = part.name.replace(".", "_") if part.variable.type.pointee.member_names else None
    variable = module.variable(part.variable.storage_class, part.type, name)
    variable.decorations = tuple(
        [each.on_member(WHOLE) for each in part.decorations.values() if each.kind not in _OF_TYPES]
    )
    if part.location is not None:
        variable.decorate(Decoration.Location, part.location)
    return variable
