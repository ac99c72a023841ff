"""Copying blocks."""

from __future__ import annotations

from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration


class Cloner:
    """Copies refer to each other. What is not copied stays shared, unless `copies` gives a stand-in."""

    def __init__(self) -> None:
        self.copies: dict[Instruction, Instruction] = {}

    def value(self, original: Instruction) -> Instruction:
        return self.copies.get(original, original)

    def block(self, original: Block) -> Block:
        copy = self.value(original)
        assert isinstance(copy, Block)
        return copy

    def clone_all(self, originals: list[Instruction]) -> list[Instruction]:
        """Copy instructions, leaving their operands as they are. Those with a stand-in are left out."""
        clones: list[Instruction] = []
        for original in originals:
            if original not in self.copies:
                clone = original.clone()
                self.copies[original] = clone
                clones.append(clone)
        return clones

    def clone_function(self, original: Function) -> Function:
        """The copy is not yet in the module. It is no entry point, export or debug definition."""
        copy = self.copies[original] = Function(original.type, original.control)
        copy.name = original.name
        copy.decorations = tuple([d for d in original.decorations if d.kind != Decoration.LinkageAttributes])
        copy.parameters = self.clone_all(original.parameters)
        copy.variables = self.clone_all(original.variables)
        copy.blocks = self.clone_blocks(original.blocks)
        copy.entry.body = [each for each in copy.entry.body if each.op != op.DebugFunctionDefinition]
        return copy

    def clone_blocks(self, originals: list[Block]) -> list[Block]:
        clones: list[Block] = []
        for original in originals:
            clone = Block()
            self.copies[original] = clone
            clone.phis = self.clone_all(original.phis)
            clone.body = self.clone_all(original.body)
            clone.terminator = original.terminator.clone()
            clones.append(clone)
        for original in originals:
            self._connect(original, self.block(original))
        return clones

    def _connect(self, original: Block, clone: Block) -> None:
        for instruction in clone.body:
            self._redirect(instruction.operands)
        self._redirect(clone.terminator.operands)
        clone.targets = [self.block(target) for target in original.targets]
        for phi, value in original.phi_inputs.items():
            clone.phi_inputs[self.value(phi)] = self.value(value)
        if original.merge is not None:
            clone.merge = self.block(original.merge)
            clone.control = original.control
        if original.continue_target is not None:
            clone.continue_target = self.block(original.continue_target)

    def _redirect(self, operands: list[Instruction]) -> None:
        for position in range(len(operands)):
            operands[position] = self.value(operands[position])
