"""What any change to a module may leave to be put right at the end."""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.edit import clspv
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.ir.module import Module


def localize_handles(module: Module, context: Context) -> bool:
    return len([each for each in module.functions if keep_handles_local(each)]) > 0


def update_reflection(module: Module, context: Context) -> bool:
    return clspv.update_records(module)
