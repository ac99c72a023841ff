"""Give each `Generic` pointer the class of its variable, and copy a function that is called with several.

    %x = OpVariable %to_any Function                    %x = OpVariable %to_local Function
    OpFunctionCall %void %bump %x               =>      OpFunctionCall %void %bump_local %x
    OpFunctionCall %void %bump %shared                  OpFunctionCall %void %bump_shared %shared

Functions that nothing reaches go, since nothing says what their pointers are.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.code_size import function_size
from spirvkit._internal.analysis.legality import has_generic_pointers
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.edit.cloning import Cloner
from spirvkit._internal.edit.removal import remove_unused_declarations
from spirvkit._internal.ir.core import Function, Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.generic.constraints import (
    CASTS,
    Solution,
    Solver,
    Unknown,
    is_placeholder,
)
from spirvkit._internal.passes.legalize.generic.slots import Classes, Slots
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Decoration, StorageClass

_MOST_COPIED: Final = 1_000_000  # instructions

_Key = tuple[Function, Classes]


def infer_storage_classes(module: Module, context: Context) -> bool:
    if not has_generic_pointers(module):
        return False
    slots = Slots(module)
    linked = [each for each in module.functions if calls.is_exported(each) or not each.blocks]
    if _awaits_linking(linked + module.variables(), slots, context):
        return False
    roots = list(dict.fromkeys([each.function for each in module.entry_points] + linked))
    solver = Solver(slots, [each for each in module.globals if _is_global_value(each)])
    for function in calls.reachable_functions(roots):
        solver.solve(function)
    _Instances(module, slots, solver).make_all(roots)
    module.resolve()
    remove_unused_declarations(module)
    if Capability.GenericPointer in module.capabilities:
        module.capabilities.remove(Capability.GenericPointer)
    return True


def _is_global_value(each: Instruction) -> bool:
    return each.op in (op.Variable, op.ConstantComposite, op.SpecConstantComposite)


def _awaits_linking(symbols: list[Instruction], slots: Slots, context: Context) -> bool:
    """Whether another module has a say. Until it has had it, no pass can trust these types."""
    for symbol in symbols:
        if not symbol.has(Decoration.LinkageAttributes):
            continue
        is_function = isinstance(symbol, Function)
        values = [symbol, *symbol.parameters] if isinstance(symbol, Function) else [symbol]
        if any(StorageClass.Generic in slots.declared(each.type)[1 - is_function :] for each in values):
            message = "its Generic pointers get their storage classes only in the last link"
            found = diagnose("generic-pointers", symbol, message, "link it first, and optimize the result")
            if context.promises_legality or context.options.passes is not None:
                raise UnsupportedError(found)
            context.report.warn(found)
            return True
    return False


class _Instances:
    """Each function once for each choice of what its signature leaves open."""

    def __init__(self, module: Module, slots: Slots, solver: Solver) -> None:
        self._module = module
        self._slots = slots
        self._solver = solver

    def make_all(self, roots: list[Function]) -> None:
        wanted = self._wanted(roots)
        made: dict[tuple[Function, Classes], tuple[Function, Cloner]] = {}
        originals: set[Function] = set()
        for function, classes in wanted:  # all copies first, since the originals change next
            cloner = Cloner()
            made[function, classes] = (
                cloner.clone_function(function) if function in originals else function,
                cloner,
            )
            originals.add(function)
        self._fill_in(self._solver.globals, {}, Cloner())
        for (function, classes), (instance, cloner) in made.items():
            solution = self._solver.functions[function]
            self._fill_in(solution, dict(zip(solution.open, classes, strict=True)), cloner)
            for call, callee in wanted[function, classes]:
                cloner.value(call).operands[0] = made[callee][0]
            self._settle(instance)
        kept = [each for each in self._module.functions if each in originals]
        self._module.functions = kept + [each for each, _ in made.values() if each not in originals]

    def _wanted(self, roots: list[Function]) -> dict[_Key, list[tuple[Instruction, _Key]]]:
        """Each instance, with the instance that each of its calls needs."""
        solutions = self._solver.functions
        pending: list[_Key] = [(each, _classes(solutions[each].open, {})) for each in roots]
        wanted: dict[_Key, list[tuple[Instruction, _Key]]] = {key: [] for key in pending}
        budget = _MOST_COPIED + sum(map(function_size, solutions))
        for function, classes in pending:
            budget -= function_size(function)
            if budget < 0:
                message = (
                    f"a copy for each choice of storage classes would add over {_MOST_COPIED:,} instructions"
                )
                raise UnsupportedError(diagnose("generic-pointers", function, message, "pass values instead"))
            given = dict(zip(solutions[function].open, classes, strict=True))
            for call, chosen in solutions[function].chosen.items():
                key = call.callee, _classes(chosen, given)
                wanted[function, classes].append((call, key))
                if key not in wanted:
                    wanted[key] = []
                    pending.append(key)
        return wanted

    def _fill_in(self, solution: Solution, given: dict[Unknown, int], cloner: Cloner) -> None:
        for value, unknowns in solution.values.items():
            copy = cloner.value(value)
            copy.type = self._slots.filled(copy.type, _classes(unknowns, given))
        for (user, position), unknowns in solution.placeholders.items():
            operands = cloner.value(user).operands
            filled = self._slots.filled(operands[position].type, _classes(unknowns, given))
            operands[position] = self._module.intern(operands[position].op, filled, [])

    def _settle(self, instance: Function) -> None:
        for block in instance.blocks:
            for phi, value in block.phi_inputs.items():
                if is_placeholder(value):
                    block.phi_inputs[phi] = self._module.intern(value.op, phi.type, [])
            for each in block.body:
                if each.op in CASTS:
                    each.replace_with(each.operand)


def _classes(unknowns: list[Unknown], given: dict[Unknown, int]) -> Classes:
    """A pointer that no variable reaches is never followed, so any class will do."""
    found = [given.get(each.root(), each.root().storage_class) for each in unknowns]
    return tuple([StorageClass.Function if each == StorageClass.Generic else each for each in found])
