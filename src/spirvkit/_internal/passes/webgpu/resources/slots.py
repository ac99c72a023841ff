"""Bindings for the variables that the rewrites add, and the record of what feeds each.

These numbers only keep the variables apart. `webgpu-bindings` chooses the final ones.
"""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import bind, resources, slot_of
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.bindings import DESCRIPTOR, Emulation, Origin
from spirvkit._internal.spec import op


def origin_of(variable: Instruction, context: Context) -> Origin:
    descriptor_set, binding = slot = slot_of(variable)
    return context.origins.get(slot) or Origin(DESCRIPTOR, descriptor_set, binding)


class Slots:
    def __init__(self, module: Module, context: Context) -> None:
        self._module = module
        self._context = context
        taken = [slot_of(each) for each in resources(module)] + list(context.origins)
        self._highest = max([binding for _, binding in taken], default=-1)

    def place(self, variable: Instruction, origin: Origin) -> None:
        """Give a variable a binding of its own."""
        self._highest += 1
        slot = (origin.set, self._highest)
        bind(variable, slot)
        self._context.origins[slot] = origin

    def derive(self, variable: Instruction, held: Instruction, suffix: str, element: int = 0) -> Instruction:
        """A new variable fed by the same descriptor as `variable`, or by one element of it."""
        name = variable.name + suffix if variable.name else None
        derived = self._module.variable(variable.storage_class, held, name)
        derived.decorations = variable.decorations
        origin = origin_of(variable, self._context)
        own = Origin(origin.kind, origin.set, origin.binding, origin.element + element)
        is_of_pair = held.op == op.TypeSampler and variable.type.pointee.op == op.TypeSampledImage
        own.emulates = None if is_of_pair else origin.emulates
        self.place(derived, own)
        return derived

    def note(self, variable: Instruction, emulation: Emulation, warning: Diagnostic | None) -> None:
        """Record that the host must bind something else than before."""
        old = origin_of(variable, self._context)
        origin = Origin(*old.key())
        origin.emulates = emulation | old.emulates if old.emulates else emulation
        self.place(variable, origin)
        if warning is not None:
            self._context.report.warn(warning)


def spelled(variable: Instruction, context: Context) -> str:
    """As the host knows it, for messages."""
    origin = origin_of(variable, context)
    return f"{origin.set}:{origin.binding}" + (f" ({variable.name})" if variable.name else "")
