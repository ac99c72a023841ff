"""The call graph, and what is reachable through it."""

from __future__ import annotations

from spirvkit._internal.errors import InvalidModuleError
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


def calls_in(function: Function) -> list[Instruction]:
    return [each for block in function.blocks for each in block.body if each.op == op.FunctionCall]


def callees(function: Function) -> list[Function]:
    """One entry for each call."""
    return [call.callee for call in calls_in(function)]


def reachable_functions(roots: list[Function]) -> list[Function]:
    """The roots and all that they call, each once, callees before their callers."""
    order: list[Function] = []
    finished: dict[Function, bool] = {}
    path: list[Function] = []
    waiting = [roots[::-1]]
    while waiting[-1] or path:
        if not waiting[-1]:
            waiting.pop()
            finished[path[-1]] = True
            order.append(path.pop())
            continue
        function = waiting[-1].pop()
        if function not in finished:
            finished[function] = False
            path.append(function)
            waiting.append(callees(function)[::-1])
        elif not finished[function]:
            raise InvalidModuleError(f"{function!r} calls itself, and recursion is not allowed")
    return order


def callees_first(module: Module) -> list[Function]:
    return reachable_functions(module.functions) if len(module.functions) > 1 else module.functions.copy()


def reject_recursion(module: Module) -> None:
    reachable_functions(module.functions)


def is_exported(symbol: Instruction) -> bool:
    linkage = symbol.decoration(enums.Decoration.LinkageAttributes)
    return linkage is not None and linkage.literals[-1] != enums.LinkageType.Import


def globals_used(function: Function) -> list[Instruction]:
    """The global variables that a function or its callees really use, each once."""
    used: dict[Instruction, None] = {}
    for reached in reachable_functions([function]):
        for instruction in reached.instructions():
            if not effects.is_debug(instruction.op):
                for operand in instruction.operands:
                    _note_global(operand, used)
        for block in reached.blocks:
            for value in block.phi_inputs.values():
                _note_global(value, used)
    return list(used)


def is_global_variable(value: Instruction) -> bool:
    return effects.is_variable(value.op) and value.storage_class != enums.StorageClass.Function


def _note_global(value: Instruction, used: dict[Instruction, None]) -> None:
    while is_global_variable(value) and value not in used:
        used[value] = None
        if value.operands:  # a pointer may be initialized with another variable
            value = value.operands[-1]
