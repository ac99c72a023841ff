"""The call graph, and what is reachable through it."""

from __future__ import annotations

from spirvkit._internal.base.errors import InvalidModuleError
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
    return _callees_first(roots, {})


def _callees_first(roots: list[Function], known_callees: dict[Function, list[Function]]) -> list[Function]:
    if len(roots) == 1 and not _distinct_callees(roots[0], known_callees):
        return roots.copy()  # as for most shaders, once they are inlined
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
            waiting.append(_distinct_callees(function, known_callees)[::-1])
        elif not finished[function]:
            raise InvalidModuleError(f"{function!r} calls itself, and recursion is not allowed")
    return order


def _distinct_callees(function: Function, known: dict[Function, list[Function]]) -> list[Function]:
    found = known.get(function)
    if found is None:
        found = callees(function)
        found = known[function] = list(dict.fromkeys(found)) if len(found) > 1 else found
    return found


def callees_first(module: Module) -> list[Function]:
    return reachable_functions(module.functions) if len(module.functions) > 1 else module.functions.copy()


def reject_recursion(module: Module) -> None:
    reachable_functions(module.functions)


def is_exported(symbol: Instruction) -> bool:
    linkage = symbol.decoration(enums.Decoration.LinkageAttributes)
    return linkage is not None and linkage.literals[-1] != enums.LinkageType.Import


def globals_used(function: Function) -> list[Instruction]:
    """The global variables that a function or its callees really use, each once."""
    return GlobalUsage().of(function)


class GlobalUsage:
    """`globals_used` for many functions, which reads each body once."""

    def __init__(self) -> None:
        self._own: dict[Function, dict[Instruction, None]] = {}
        self._callees: dict[Function, list[Function]] = {}

    def of(self, function: Function) -> list[Instruction]:
        used: dict[Instruction, None] = {}
        for reached in _callees_first([function], self._callees):
            if reached not in self._own:
                self._own[reached] = _own_globals(reached)
            used.update(self._own[reached])
        return list(used)


def _own_globals(function: Function) -> dict[Instruction, None]:
    used: dict[Instruction, None] = {}
    for variable in function.variables:
        _note_globals(variable, used)
    for block in function.blocks:
        for instruction in block.body:
            _note_globals(instruction, used)
        _note_globals(block.terminator, used)
    for block in function.blocks:
        for value in block.phi_inputs.values():
            _note_global(value, used)
    return used


def is_global_variable(value: Instruction) -> bool:
    return effects.is_variable(value.op) and value.storage_class != enums.StorageClass.Function


def _note_globals(user: Instruction, used: dict[Instruction, None]) -> None:
    for operand in user.operands:
        if effects.is_variable(operand.op) and not effects.is_debug(user.op):
            _note_global(operand, used)


def _note_global(value: Instruction, used: dict[Instruction, None]) -> None:
    while is_global_variable(value) and value not in used:
        used[value] = None
        if value.operands:  # a pointer may be initialized with another variable
            value = value.operands[-1]
