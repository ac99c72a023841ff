"""The part of the optimizer that legalization needs between its own steps."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir.core import Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.cleanup.dead_code import DeadCode
from spirvkit._internal.passes.optimize.memory.split_aggregates import split_aggregates_in
from spirvkit._internal.passes.optimize.values.simplify import Simplifier

_MAX_ROUNDS: Final = 8  # each sees through one more level of pointers to pointers, or of tables of indices


def settle(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    """Turn locals into values, and fold those."""
    return _settled(module, functions, False)


def settle_references(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    """Also let pointers and handles meet in phis."""
    return _settled(module, functions, True)


def _settled(module: Module, functions: list[Function], with_references: bool) -> list[Function]:
    simplifier = Simplifier(module)
    dead_code = DeadCode(module)
    changed: dict[Function, None] = {}
    for function in functions:
        for _ in range(_MAX_ROUNDS):
            changes = [
                split_aggregates_in(module, function),
                promote_locals(module, function, with_references),
                simplifier.run(function),
                dead_code.remove_from(function),
            ]
            if not any(changes):
                break
            changed[function] = None
    return list(changed)
