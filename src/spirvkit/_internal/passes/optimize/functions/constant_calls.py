"""Inline a function whose calls have constant arguments, if so much folds away that this pays.

    uint field(uvec4 w, int at, int n) { if (n == 0) ... if (at >> 5 == ...) ... }
    field(w, 0, 5) + field(w, 35, 5)        =>      bitfieldExtract(w.x, 0, 5) + bitfieldExtract(w.y, 3, 5)

What folds is found by trying: each call is expanded and simplified in a function of its own.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.code_size import function_size
from spirvkit._internal.context import Context
from spirvkit._internal.edit.inlining import Inliner, inline_calls
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.cleanup.dead_code import DeadCode
from spirvkit._internal.passes.optimize.control.simplify_cfg import simplify_cfg_in
from spirvkit._internal.passes.optimize.functions.inline import GROWTH_PER_CALLEE, is_inlinable, may_leave
from spirvkit._internal.passes.optimize.values.simplify import Simplifier
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import effects, op

_MAX_SIZE: Final = 300  # of a callee, in instructions
_SPARE_WORK: Final = 5000  # instructions tried in all, beyond the module's own size
_FUNCTION_OVERHEAD: Final = 5


def inline_constant_calls(module: Module, context: Context) -> bool:
    sites: dict[Function, list[Instruction]] = {}
    for function in module.functions:
        for call in calls.calls_in(function):
            sites.setdefault(call.callee, []).append(call)
    work = _SPARE_WORK + sum([function_size(each) for each in module.functions])
    chosen: set[Function] = set()
    trial: _Trial | None = None
    for callee, own in sites.items():
        size = function_size(callee)
        if not callee.blocks or size > _MAX_SIZE or size * len(own) > work or not _is_candidate(callee, own):
            continue
        work -= size * len(own)
        trial = trial or _Trial(module)
        allowed = len(own) + size + _FUNCTION_OVERHEAD + GROWTH_PER_CALLEE.get(context.options.level, 0)
        if trial.fits(own, allowed):
            chosen.add(callee)
    if not chosen:
        return False
    inliner = Inliner(module, lambda call: call.callee in chosen)
    for function in calls.callees_first(module):
        inliner.expand(function)
    run_passes("dead-globals", module, context)
    return True


def _is_candidate(callee: Function, sites: list[Instruction]) -> bool:
    given = [each for call in sites for each in call.arguments if effects.is_constant(each.op)]
    is_private = not calls.is_exported(callee) and is_inlinable(callee) and not may_leave(callee)
    return len(given) >= len(sites) and is_private


class _Trial:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._simplifier = Simplifier(module)
        self._dead_code = DeadCode(module)

    def fits(self, sites: list[Instruction], allowed: int) -> bool:
        for call in sites:
            allowed -= self._size_of(call)
            if allowed < 0:
                return False
        return True

    def _size_of(self, call: Instruction) -> int:
        function = Function(call.type)
        arguments: list[Instruction] = []
        for each in call.arguments:
            is_known = effects.is_constant(each.op)
            arguments.append(each if is_known else Instruction(op.FunctionParameter, each.type, []))
            function.parameters += [] if is_known else arguments[-1:]
        builder = Builder(self._module, function)
        builder.enter(builder.block)
        result = builder.call(call.callee, arguments)
        builder.ret(None if call.type.op == op.TypeVoid else result)
        inline_calls(self._module, function, lambda each: each is result)
        for _ in range(2):
            self._simplifier.run(function)
            self._dead_code.remove_from(function)
            simplify_cfg_in(self._module, function)
        return function_size(function)
