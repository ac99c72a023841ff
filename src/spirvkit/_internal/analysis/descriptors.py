"""The set and binding of a variable."""

from __future__ import annotations

from spirvkit._internal.config.options import Binding
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec.enums import Decoration


def slot_of(variable: Instruction) -> Binding:
    descriptor_set = variable.decoration_value(Decoration.DescriptorSet)
    return descriptor_set or 0, variable.decoration_value(Decoration.Binding) or 0


def bind(variable: Instruction, slot: Binding) -> None:
    descriptor_set, binding = slot
    variable.decorate(Decoration.DescriptorSet, descriptor_set)
    variable.decorate(Decoration.Binding, binding)


def resources(module: Module) -> list[Instruction]:
    return [each for each in module.variables() if each.has(Decoration.Binding)]
