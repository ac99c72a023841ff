"""The part of the optimizer that legalization needs between its own steps."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir.core import Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.optimize.cleanup.dead_code import DeadCode
from spirvkit._internal.optimize.memory.split_aggregates import split_aggregates_in
from spirvkit._internal.optimize.values.simplify import Simplifier

_MAX_ROUNDS: Final = 8  # each sees through one more level of pointers to pointers, or of tables of indices


def settle(module: Module, functions: list[Function], with_references: bool = False) -> None:
    """Turn locals into values, and fold those. `with_references` lets pointers and handles meet in phis."""
    simplifier = Simplifier(module)
    dead_code = DeadCode(module)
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
