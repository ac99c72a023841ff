"""Remove the stores to workgroup variables that nothing reads.

shared uint scratch[64];
scratch[id] = id * 7u;      =>      (nothing)
"""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import may_be_aliased, trace
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op


def remove_unread_memory(module: Module, context: Context) -> bool:
    shared = [
        each
        for each in module.globals
        if each.op == op.Variable
        and each.storage_class == enums.StorageClass.Workgroup
        and not (
            may_be_aliased(each)
            or each.has(enums.Decoration.LinkageAttributes)
            or each.has(enums.Decoration.Volatile)
        )
    ]
    gone: set[Instruction] = set()
    for uses in trace(module, shared):
        if all(each.op == op.Store for each in uses.accesses) and not uses.escapes():
            gone.update(uses.accesses)
    if gone:
        for function in module.functions:
            remove_instructions(function, gone)
    return len(gone) > 0
