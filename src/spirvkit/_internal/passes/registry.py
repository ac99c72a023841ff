"""Finding a pass by its name, and running one from inside another."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.census import Census
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.catalog import CATALOG
from spirvkit._internal.passes.contract import Pass

PASSES: Final = {each.name: each for each in CATALOG}


def nameable_passes() -> list[Pass]:
    return [each for each in CATALOG if each.summary]


def pass_named(name: str) -> Pass:
    """By a user."""
    if name.startswith("webgpu-"):
        raise UsageError(f"{name} is no pass that can run alone; use --target-env webgpu")
    if name not in PASSES or not PASSES[name].summary:
        raise UsageError(f"unknown pass {name!r}; `spirvkit passes` lists them")
    return PASSES[name]


def run_passes(names: str, module: Module, context: Context, functions: list[Function] | None = None) -> bool:
    """For work that needs the help of passes midway. Local ones can be held to some `functions`."""
    changed = False
    for name in names.split():
        each = PASSES[name]
        if each.applies_to(Census(module)) and each.run(module, context, functions):
            changed = True
    return changed
