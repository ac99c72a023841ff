"""Copy a function for each set of constants that bound its hinted loops, so that those can be unrolled.

A driver does that itself if it gets the hints, so this is for targets that cannot pass them on.

    void sum(uint n) { [[unroll]] for (i = 0; i < n; i++) ... }
    sum(4); sum(count);         =>      sum_4(); sum(count);
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.code_size import function_size
from spirvkit._internal.context import Context
from spirvkit._internal.edit.cloning import Cloner
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.control.unroll import asks_to_be_unrolled
from spirvkit._internal.passes.optimize.functions.inline import is_inlinable
from spirvkit._internal.spec import effects, op

_SPARE_GROWTH: Final = 4000  # instructions in all copies, beyond the module's own size


def specialize_loop_bounds(module: Module, context: Context) -> bool:
    order = calls.callees_first(module)
    bounds: dict[Function, list[int]] = {}
    for function in order:
        positions = _bounding_parameters(function, bounds) if function.parameters else []
        if positions and is_inlinable(function):
            bounds[function] = positions
    if not bounds:
        return False
    budget = _SPARE_GROWTH + sum([function_size(each) for each in order])
    copies: dict[tuple[Function, tuple[tuple[int, Instruction], ...]], Function] = {}
    while order:
        for call in calls.calls_in(order.pop()):
            callee, arguments = call.callee, call.arguments
            known = {at: arguments[at] for at in bounds.get(callee, []) if constants.is_scalar(arguments[at])}
            key = (callee, tuple(known.items()))
            if known and key not in copies and budget > 0:
                budget -= function_size(callee)
                copies[key] = _copy_with(callee, known)
                order.append(copies[key])
            if key in copies:
                call.operands = [copies[key], *[each for at, each in enumerate(arguments) if at not in known]]
    module.functions.extend(copies.values())
    return len(copies) > 0


def _copy_with(function: Function, known: dict[int, Instruction]) -> Function:
    cloner = Cloner()
    cloner.copies.update({function.parameters[at]: value for at, value in known.items()})
    return cloner.clone_function(function)


def _bounding_parameters(function: Function, bounds: dict[Function, list[int]]) -> list[int]:
    """The positions of those that decide when a hinted loop ends, here or in a callee."""
    merges = {block.merge for block in function.blocks if asks_to_be_unrolled(block)}
    pending = [call.arguments[at] for call in calls.calls_in(function) for at in bounds.get(call.callee, [])]
    arriving: dict[Instruction, list[Instruction]] = {}
    for block in function.blocks:
        if block.terminator.op == op.BranchConditional and not merges.isdisjoint(block.targets):
            pending.append(block.terminator.operand)
        for phi, value in block.phi_inputs.items():
            arriving.setdefault(phi, []).append(value)
    deciding: set[Instruction] = set()
    while pending:
        value = pending.pop()
        if value not in deciding:
            deciding.add(value)
            pending += value.operands if effects.is_lanewise(value.op) else arriving.get(value, [])
    return [at for at, each in enumerate(function.parameters) if each in deciding]
