"""Reading a built-in input that the shader may not have declared."""

from __future__ import annotations

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.edit.rewriting import prepend
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec.enums import Decoration, StorageClass


def built_in_of(module: Module, entry_point: EntryPoint, built_in: int, held: Instruction) -> Instruction:
    """The entry point's input, which it gets if it has none. It may have the other signedness."""
    for each in entry_point.interface:
        if each.storage_class == StorageClass.Input and each.decoration_value(Decoration.BuiltIn) == built_in:
            return each
    variable = module.variable(StorageClass.Input, held)
    variable.decorate(Decoration.BuiltIn, built_in)
    entry_point.interface.append(variable)
    return variable


def built_in_for(module: Module, users: list[Instruction], built_in: int, held: Instruction) -> Instruction:
    """A variable of type `held` from which these instructions can load it, in any entry point."""
    wanted = set(users)
    entry_points = [
        entry_point
        for entry_point in module.entry_points
        if any(
            not wanted.isdisjoint(each.instructions()) for each in reachable_functions([entry_point.function])
        )
    ]
    inputs = [built_in_of(module, each, built_in, held) for each in entry_points]
    if len(set(inputs)) == 1 and inputs[0].type.pointee is held:
        return inputs[0]
    copy = module.variable(StorageClass.Private, held)
    for entry_point, variable in zip(entry_points, inputs, strict=True):
        prologue = Builder(module, entry_point.function)
        prologue.store(copy, prologue.bitcast(prologue.load(variable), held))
        prepend(entry_point.function, prologue)
    return copy
