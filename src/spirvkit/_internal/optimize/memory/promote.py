"""Turn the local variables of every function into SSA values. `edit/ssa.py` says which qualify."""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir.module import Module


@define("promote", "Turn local variables into SSA values", is_local=True)
def promote(module: Module, context: Context) -> bool:
    changed = False
    for function in context.due("promote", module.functions):
        changed = context.note(function, promote_locals(module, function)) or changed
    return changed
