"""Computing in code what a module states as a constant or as an initializer."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.edit.rewriting import prepend
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

# Emits the code for a global value, given what stands for each of its operands.
Computation = Callable[[Builder, Instruction, list[Instruction]], Instruction]


def store_initializers(module: Module, variables: list[Instruction]) -> None:
    """Replace the initializers of global variables with stores at the start of each entry point."""
    chosen = set(variables)
    if chosen:
        for entry_point in {each.function: each for each in module.entry_points}.values():
            prologue = Builder(module, entry_point.function)
            for variable in dict.fromkeys(entry_point.interface + globals_used(entry_point.function)):
                if variable in chosen:
                    prologue.store(variable, variable.operand)
            prepend(entry_point.function, prologue)
    for variable in variables:
        variable.operands = []


def materialize(module: Module, values: list[Instruction], compute: Computation) -> None:
    """Have each function compute the values that it uses, and the constant composites that hold them."""
    holders: dict[Instruction, list[Instruction]] = {}
    for each in module.globals:
        if each.op == op.ConstantComposite:
            for part in each.operands:
                holders.setdefault(part, []).append(each)
    affected = values.copy()
    for value in affected:
        affected += holders.pop(value, [])
    chosen = set(affected)
    store_initializers(module, [each for each in module.variables() if each.initializer in chosen])
    for function in module.functions:
        _Materializer(module, function, chosen, compute).run()


class _Materializer:
    def __init__(
        self, module: Module, function: Function, chosen: set[Instruction], compute: Computation
    ) -> None:
        self._function = function
        self._chosen = chosen
        self._compute = compute
        self._prologue = Builder(module, function)
        self._computed: dict[Instruction, Instruction] = {}

    def run(self) -> None:
        function, chosen = self._function, self._chosen
        for variable in function.variables:
            if variable.initializer in chosen:
                self._prologue.store(variable, self._value(variable.operands.pop()))
        for each in function.instructions():
            if not chosen.isdisjoint(each.operands):
                each.operands = [self._value(operand) for operand in each.operands]
        for block in function.blocks:
            block.phi_inputs = {phi: self._value(value) for phi, value in block.phi_inputs.items()}
        if self._computed:
            prepend(function, self._prologue)

    def _value(self, wanted: Instruction) -> Instruction:
        computed = self._computed
        pending = [wanted] if wanted in self._chosen else []
        while pending:
            value = pending.pop()
            if value in computed:
                continue
            missing = [each for each in value.operands if each in self._chosen and each not in computed]
            if missing:
                pending += [value, *missing]
                continue
            parts = [computed.get(each, each) for each in value.operands]
            if value.op == op.ConstantComposite or value.op == op.SpecConstantComposite:
                computed[value] = self._prologue.construct(value.type, parts)
            else:
                computed[value] = self._compute(self._prologue, value, parts)
        return computed.get(wanted, wanted)


def compute_spec_operation(builder: Builder, value: Instruction, operands: list[Instruction]) -> Instruction:
    """The `Computation` of an `OpSpecConstantOp`."""
    opcode, *literals = value.literals
    return builder.emit(opcode, value.type, operands, tuple(literals))
