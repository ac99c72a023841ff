"""A copy of a function for each of its calls.

An optimizer inlines each call and may get just one of them wrong, so a search must reach the code by every
way that leads to it.
"""

from spirvkit._internal.analysis.calls import calls_in, reachable_functions
from spirvkit._internal.analysis.code_size import function_size
from spirvkit._internal.edit.cloning import Cloner
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module

_MOST_COPIED = 20_000  # instructions; deeper calls then share a function


def separate_calls(module: Module, originals: dict[Instruction, Instruction]) -> None:
    """`originals` gains an entry for each copied instruction."""
    functions = reachable_functions([module.entry_points[0].function])
    calls: dict[Function, list[Instruction]] = {each: [] for each in functions}
    budget = _MOST_COPIED
    for function in reversed(functions):
        instances, size = [function], function_size(function)
        for call in calls[function][1:]:
            if size > budget:
                break
            budget -= size
            cloner = Cloner()
            instances.append(cloner.clone_function(function))
            call.operands[0] = instances[-1]
            originals |= {copy: originals[each] for each, copy in cloner.copies.items() if each in originals}
        module.functions += instances[1:]
        for instance in instances:
            for call in calls_in(instance):
                calls[call.callee].append(call)
