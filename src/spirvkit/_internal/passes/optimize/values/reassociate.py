"""Collect the terms of integer sums, so that constants join and equal terms cancel.

    ((a + 1) + b) + 2       =>      (a + b) + 3
    (a + b) - (c + a)       =>      b - c

A sum is rebuilt only if it gets shorter. Its parts must have no other use, and stand in its block.
"""

from __future__ import annotations

from spirvkit._internal.analysis.uses import UseCounts
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_if_unused
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.rules.rewriter import allow_overflow
from spirvkit._internal.spec import enums, op


def reassociate(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if _reassociate_in(module, each)]


def _reassociate_in(module: Module, function: Function) -> bool:
    blocks = [block for block in function.blocks if _has_nested_sum(block)]
    if not blocks:
        return False
    counts = UseCounts(function)
    bypassed = [each for block in blocks for each in _shorten_sums(module, function, block, counts)]
    if bypassed:
        remove_if_unused(function, bypassed)
    return len(bypassed) > 0


def _is_sum(value: Instruction) -> bool:
    return (value.op == op.IAdd or value.op == op.ISub) and value.type.op == op.TypeInt


def _has_nested_sum(block: Block) -> bool:
    for each in block.body:
        if _is_sum(each) and (_is_sum(each.operands[0]) or _is_sum(each.operands[1])):
            return True
    return False


class _Terms:
    """A sum as a constant, and how often each other value is added."""

    def __init__(self, total: Instruction, inner: set[Instruction]) -> None:
        self.constant = 0
        self.times: dict[Instruction, int] = {}
        self.operations = 0
        pending = [(total, 1)]
        while pending:
            value, sign = pending.pop()
            if value is total or value in inner:
                self.operations += 1
                pending.append((value.operands[1], sign if value.op == op.IAdd else -sign))
                pending.append((value.operands[0], sign))
            elif constants.is_scalar(value):
                self.constant += sign * value.bits
            else:
                self.times[value] = self.times.get(value, 0) + sign


def _shorten_sums(module: Module, function: Function, block: Block, counts: UseCounts) -> list[Instruction]:
    """Gives the values that lost a use."""
    sums = {each for each in block.body if _is_sum(each) and not each.has(enums.Decoration.NonUniform)}
    inner = {part for each in sums for part in each.operands if part in sums and counts[part] == 1}
    builder = Builder(module, function, block)
    bypassed: list[Instruction] = []
    body, block.body = block.body, []
    for instruction in body:
        if instruction in sums and instruction not in inner:
            operands = instruction.operands
            if _rebuild(builder, instruction, _Terms(instruction, inner)):
                bypassed += operands
        block.body.append(instruction)
    return bypassed


def _rebuild(builder: Builder, total: Instruction, terms: _Terms) -> bool:
    added = [value for value, times in terms.times.items() for _ in range(times)]
    steps = [(op.IAdd, value) for value in added[1:]]
    steps += [(op.ISub, value) for value, times in terms.times.items() for _ in range(-times)]
    has_constant = terms.constant % (1 << total.type.width) != 0
    if len(steps) + int(has_constant and len(added) > 0) >= terms.operations:
        return False
    constant = builder.module.constant(total.type, terms.constant)
    if added and has_constant:
        steps.append((op.IAdd, constant))
    builder.location = total.location
    value = added[0] if added else constant
    for opcode, operand in steps[:-1]:
        value = builder.emit(opcode, total.type, [value, operand])
    if steps:
        total.become(steps[-1][0], [value, steps[-1][1]])
    else:
        total.become(op.CopyObject if value.type is total.type else op.Bitcast, [value])
    allow_overflow(total)
    return True
