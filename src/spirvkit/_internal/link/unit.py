"""One input of a link."""

from __future__ import annotations

from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module


class Unit:
    """`name` stands for the module in messages."""

    def __init__(self, name: str, module: Module) -> None:
        self.name = name
        self.module = module


class Declaration:
    """A function, variable or constant, and the input that it came from."""

    def __init__(self, unit: Unit, declared: Instruction) -> None:
        self.unit = unit
        self._declared = declared

    @property
    def value(self) -> Instruction:
        return self._declared.resolved()
