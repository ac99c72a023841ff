"""The passes that hold a module to the rules of its target, since status 0 promises a legal module."""

from __future__ import annotations

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.check import rules
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec.enums import Capability


def first_check(module: Module, context: Context) -> bool:
    return _check(module, context, rules.FIRST, [])


def early_check(module: Module, context: Context) -> bool:
    return _check(module, context, rules.EARLY, [])


def last_check(module: Module, context: Context) -> bool:
    return _check(module, context, rules.LAST, context.obstacles())


def _check(module: Module, context: Context, check: int, obstacles: list[Diagnostic]) -> bool:
    # A library's callers may yet make it legal.
    is_promised = context.promises_legality and Capability.Linkage not in module.capabilities
    first_places: dict[str, Diagnostic] = {}
    for fault, outcome in rules.faults(module, context.target, check):
        if outcome == rules.REFUSAL or (outcome == rules.BROKEN_PROMISE and is_promised):
            first_places.setdefault(fault.message, fault)
        else:
            context.report.warn(fault)
    if first_places or obstacles:
        raise UnsupportedError(*first_places.values(), *obstacles)
    return False
