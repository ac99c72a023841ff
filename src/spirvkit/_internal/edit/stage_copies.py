"""Making an input or output private, and copying between it and the variables that take its place."""

from __future__ import annotations

from spirvkit._internal.edit.convert import move_variables
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec.enums import Decoration, StorageClass


def by_location(entry_point: EntryPoint, storage_class: int) -> dict[int, Instruction]:
    found: dict[int, Instruction] = {}
    for each in entry_point.interface:
        location = each.decoration_value(Decoration.Location)
        if each.storage_class == storage_class and location is not None:
            found[location] = each
    return found


def make_private(module: Module, variables: list[Instruction]) -> None:
    move_variables(module, variables, StorageClass.Private)
    for variable in variables:
        variable.decorations = ()
    for entry_point in module.entry_points:
        entry_point.interface = [
            each for each in entry_point.interface if each.storage_class != StorageClass.Private
        ]
