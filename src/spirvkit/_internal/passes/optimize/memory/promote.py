"""Turn the local variables of every function into SSA values. `edit/ssa.py` says which qualify."""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir.core import Function
from spirvkit._internal.ir.module import Module


def promote(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if promote_locals(module, each)]
