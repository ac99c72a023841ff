"""Who uses an opcode, or a value within one function. Debug instructions do not count."""

from __future__ import annotations

from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects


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


def use_counts(function: Function) -> dict[Instruction, int]:
    counts: dict[Instruction, int] = {}
    for instruction in function.instructions():
        if not effects.is_debug(instruction.op):
            for operand in instruction.operands:
                counts[operand] = counts.get(operand, 0) + 1
    for block in function.blocks:
        for value in block.phi_inputs.values():
            counts[value] = counts.get(value, 0) + 1
    return counts


def find(module: Module, opcodes: frozenset[int]) -> list[Instruction]:
    """The body instructions with these opcodes, in order."""
    return [
        each
        for function in module.functions
        for block in function.blocks
        for each in block.body
        if each.op in opcodes
    ]
