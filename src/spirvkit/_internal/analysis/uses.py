"""Who uses an opcode, or a value within one function. Debug instructions do not count."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.core import Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects
from spirvkit._internal.spec.opcode_set import OpcodeSet


def all_values(module: Module) -> list[Instruction]:
    """The globals, and then each function with its parameters and its code."""
    found = module.globals.copy()
    for function in module.functions:
        found += [function, *function.parameters, *function.instructions()]
    return found


def users(function: Function) -> dict[Instruction, list[Instruction]]:
    """The users of each value, once per use. A phi uses what its predecessors pass to it."""
    found: dict[Instruction, list[Instruction]] = {}
    for instruction in function.instructions():
        if not effects.is_debug(instruction.op):
            for operand in instruction.operands:
                found.setdefault(operand, []).append(instruction)
    for block in function.blocks:
        for phi, value in block.phi_inputs.items():
            found.setdefault(value, []).append(phi)
    return found


def users_among(functions: list[Function], values: list[Instruction]) -> dict[Instruction, list[Instruction]]:
    """`users` for a few values. Each has an entry."""
    found: dict[Instruction, list[Instruction]] = {each: [] for each in values}
    wanted = fresh_mark()
    for each in values:
        each.mark = wanted
    for function in functions:
        for instruction in function.instructions():
            for operand in instruction.operands:
                if operand.mark == wanted and not effects.is_debug(instruction.op):
                    found[operand].append(instruction)
        for block in function.blocks:
            for phi, value in block.phi_inputs.items():
                if value.mark == wanted:
                    found[value].append(phi)
    return found


class UseCounts:
    """How often each value is used. The numbers lie in the values, and hold until the next count."""

    def __init__(self, function: Function) -> None:
        self._none = fresh_mark()
        self._count(function.variables)
        for block in function.blocks:
            self._count(block.body)
            for value in block.terminator.operands:
                self.add(value, 1)
            for value in block.phi_inputs.values():
                self.add(value, 1)

    def __getitem__(self, value: Instruction) -> int:
        return max(value.tally - self._none, 0)

    def add(self, value: Instruction, uses: int) -> None:
        value.tally = max(value.tally, self._none) + uses

    def _count(self, instructions: list[Instruction]) -> None:
        for instruction in instructions:
            if not effects.is_debug(instruction.op):
                for operand in instruction.operands:
                    self.add(operand, 1)


_opcode_sets: Final[dict[frozenset[int], OpcodeSet]] = {}


def find(module: Module, opcodes: frozenset[int]) -> list[Instruction]:
    """The body instructions with these opcodes, in order."""
    wanted = _opcode_sets.get(opcodes)
    if wanted is None:
        wanted = OpcodeSet()
        for opcode in opcodes:
            wanted.add(opcode)
        _opcode_sets[opcodes] = wanted
    return [
        each
        for function in module.functions
        for block in function.blocks
        for each in block.body
        if wanted.has(each.op)
    ]
