"""Inline the calls that must go, and those that pay.

A callee must go if its signature, its arguments or its code are only legal once it has, as in DXC's
output before legalization. Otherwise `DontInline` is obeyed. A callee with one call always pays.
Others are simplified first and then weighed, against a budget that rules out exponential growth.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.code_size import function_size
from spirvkit._internal.analysis.legality import is_illegal_call, needs_its_caller
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.edit.inlining import Inliner
from spirvkit._internal.edit.returns import unify_returns
from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.cleanup.dead_code import DeadCode
from spirvkit._internal.passes.optimize.control.simplify_cfg import simplify_cfg_in
from spirvkit._internal.passes.optimize.memory.split_aggregates import split_aggregates_in
from spirvkit._internal.passes.optimize.values.simplify import Simplifier
from spirvkit._internal.spec import effects, enums, op

MAX_FORCED_GROWTH: Final = 500_000  # instructions
GROWTH_PER_CALLEE: Final = {"O": 24, "Os": 0}
_SPARE_GROWTH: Final = 2000  # in all, beyond the module's own size
_FUNCTION_OVERHEAD: Final = 5  # its type, its start and end, a label and a return
_POINTER_OVERHEAD: Final = 3  # a variable, a store and a load


def inline_functions(module: Module, context: Context) -> bool:
    return _Plan(module, GROWTH_PER_CALLEE.get(context.options.level, 0)).carry_out()


class _Plan:
    def __init__(self, module: Module, growth_per_callee: int) -> None:
        self.module = module
        self.growth_per_callee = growth_per_callee
        self.roots = {entry_point.function for entry_point in module.entry_points}
        self.roots.update([function for function in module.functions if calls.is_exported(function)])
        self.functions = calls.reachable_functions([each for each in module.functions if each in self.roots])
        self.calls_to: dict[Function, list[Instruction]] = {function: [] for function in self.functions}
        for function in self.functions:
            for call in calls.calls_in(function):
                self.calls_to[call.callee].append(call)
        self.budget = _SPARE_GROWTH + sum([function_size(function) for function in self.functions])
        self.forced_growth = 0
        self.chosen: set[Function] = set()
        self.inliner = _inliner_of(module, self.chosen)
        self.simplifier = Simplifier(module)
        self.dead_code = DeadCode(module)

    def carry_out(self) -> bool:
        changed = False
        for function in self.functions:
            sites = self.calls_to[function]
            is_forced = self.module.is_shader and any(is_illegal_call(self.module, call) for call in sites)
            is_candidate = len(sites) > 0 and (is_forced or is_inlinable(function))
            if is_candidate and len(sites) == 1 and function not in self.roots and not may_leave(function):
                self.chosen.add(function)  # its own calls are expanded once it stands in its caller
                if function.blocks:
                    # This is cheaper now than as part of a large function.
                    promote_locals(self.module, function)
                    unify_returns(self.module, function)
                    self._simplify(function)
                    changed = True
                continue
            changed = self.inliner.expand(function) or changed
            if sites and function.blocks and (is_candidate or self._needs_its_caller(function)):
                changed = self._simplify(function) or changed
                if is_candidate and self._pays(function, sites):
                    self.chosen.add(function)
                elif is_forced or self._needs_its_caller(function):
                    self._force(function, sites)
        return changed

    def _needs_its_caller(self, function: Function) -> bool:
        return self.module.is_shader and needs_its_caller(self.module, function)

    def _simplify(self, function: Function) -> bool:
        changes = [
            split_aggregates_in(self.module, function),
            promote_locals(self.module, function),
            self.simplifier.run(function),
            self.dead_code.remove_from(function),
            simplify_cfg_in(self.module, function),
        ]
        return any(changes)

    def _pays(self, function: Function, sites: list[Instruction]) -> bool:
        size = function_size(function)
        pointers = len([each for each in function.parameters if _points_to_local(each)])
        saved = len(sites) * (1 + _POINTER_OVERHEAD * pointers)
        if function not in self.roots:
            saved += size + _FUNCTION_OVERHEAD + len(function.parameters)
        growth = len(sites) * size - saved
        is_asked_for = function.control & enums.FunctionControl.Inline != 0 and self.growth_per_callee > 0
        copied = (len(sites) - 1) * size
        if (growth > self.growth_per_callee and not is_asked_for) or (growth > 0 and copied > self.budget):
            return False
        self.budget -= max(growth, 0)
        return True

    def _force(self, function: Function, sites: list[Instruction]) -> None:
        self.forced_growth += (len(sites) - 1) * function_size(function)
        if self.forced_growth > MAX_FORCED_GROWTH:
            raise UnsupportedError(
                Diagnostic(
                    "inlining-too-large",
                    f"{function!r} uses pointers or handles in a way that is only legal once it is "
                    f"inlined, which would add more than {MAX_FORCED_GROWTH} instructions",
                )
            )
        self.chosen.add(function)


def _inliner_of(module: Module, chosen: set[Function]) -> Inliner:
    """A method of the plan would make a cycle, and leave the whole module to the collector."""
    return Inliner(module, lambda call: call.callee in chosen)


def is_inlinable(function: Function) -> bool:
    """A kernel's `ByVal` pointer leads to a copy, which only the call makes."""
    by_value = enums.FunctionParameterAttribute.ByVal
    return not function.control & enums.FunctionControl.DontInline and not any(
        each.kind == enums.Decoration.FuncParamAttr and each.value == by_value
        for parameter in function.parameters
        for each in parameter.decorations
    )


def may_leave(function: Function) -> bool:
    """Whether a call might have to stay, for being in a continue construct."""
    return any(not (block.targets or effects.is_return(block.terminator.op)) for block in function.blocks)


def _points_to_local(value: Instruction) -> bool:
    return value.type.op == op.TypePointer and value.type.storage_class == enums.StorageClass.Function
