"""What a module has in it, so that a pass with nothing to do is not even imported."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.opcode_set import OpcodeSet


class Census:
    """Of a module as it is now. Each part is taken when it is first asked for."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._opcodes: OpcodeSet | None = None
        self._declarations: Declarations | None = None
        self._verdicts: dict[Trigger, bool] = {}

    def has(self, trigger: Trigger) -> bool:
        verdict = self._verdicts.get(trigger)
        if verdict is None:
            verdict = self._verdicts[trigger] = trigger(self)
        return verdict

    def opcodes(self) -> OpcodeSet:
        """Those in the bodies and terminators of functions."""
        if self._opcodes is None:
            found = self._opcodes = OpcodeSet()
            for function in self.module.functions:
                for block in function.blocks:
                    found.add(block.terminator.op)
                    for each in block.body:
                        found.add(each.op)
        return self._opcodes

    def declarations(self) -> Declarations:
        if self._declarations is None:
            self._declarations = Declarations(self.module)
        return self._declarations


class Declarations:
    """What the globals have."""

    def __init__(self, module: Module) -> None:
        self.opcodes = OpcodeSet()
        self.storage_classes: set[int] = set()  # of variables
        for each in module.globals:
            self.opcodes.add(each.op)
            if effects.is_variable(each.op):
                self.storage_classes.add(each.storage_class)


Trigger = Callable[[Census], bool]


def uses(*opcodes: int) -> Trigger:
    return lambda census: census.opcodes().has_any(opcodes)


def declares(*opcodes: int) -> Trigger:
    return lambda census: census.declarations().opcodes.has_any(opcodes)


def has_variable_in(*storage_classes: int) -> Trigger:
    return lambda census: any(each in census.declarations().storage_classes for each in storage_classes)


def has_capability(*capabilities: int) -> Trigger:
    return lambda census: any(each in census.module.capabilities for each in capabilities)


def has_stage(model: int) -> Trigger:
    return lambda census: any(each.model == model for each in census.module.entry_points)


def module_with(test: Callable[[Module], object]) -> Trigger:
    return lambda census: bool(test(census.module))


def function_with(test: Callable[[Function], bool]) -> Trigger:
    return lambda census: any(test(each) for each in census.module.functions)


def global_with(test: Callable[[Instruction], bool]) -> Trigger:
    return lambda census: any(test(each) for each in census.module.globals)


def image_with(test: Callable[[ImageType], bool]) -> Trigger:
    return lambda census: any(
        each.op == op.TypeImage and test(ImageType(each)) for each in census.module.globals
    )


def either(*triggers: Trigger) -> Trigger:
    return lambda census: any(census.has(each) for each in triggers)
