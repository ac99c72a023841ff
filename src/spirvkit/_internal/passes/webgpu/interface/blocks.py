"""Give each member of an input or output block a variable of its own, since WGSL has no blocks."""

from __future__ import annotations

from spirvkit._internal.analysis.stage_variables import all_stage_parts
from spirvkit._internal.context import Context
from spirvkit._internal.edit.materialize import store_initializers
from spirvkit._internal.edit.stage_blocks import split_blocks
from spirvkit._internal.ir.core import WHOLE
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass


def split_stage_blocks(module: Module, context: Context) -> bool:
    initialized = [
        each for each in module.variables() if each.storage_class == StorageClass.Output and each.operands
    ]
    store_initializers(module, initialized)
    parts = [
        part
        for side in all_stage_parts(module)
        for part in side
        if part.member != WHOLE and part.variable.type.pointee.op == op.TypeStruct
    ]
    if parts:
        split_blocks(module, parts)
    return len(initialized) + len(parts) > 0
