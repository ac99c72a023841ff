"""Replacing instructions, one at a time, by others that do the same."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module

# A rule emits what it needs and returns the value that takes the instruction's place. That may be the
# instruction itself, edited. It returns None if there is nothing to change.
Rule = Callable[[Builder, Instruction], Instruction | None]


def rewrite_opcodes(module: Module, opcodes: frozenset[int], rule: Rule) -> bool:
    return rewrite(module, set(find(module, opcodes)), rule)


def rewrite(module: Module, chosen: set[Instruction], rule: Rule) -> bool:
    """Apply a rule to chosen body instructions, in one sweep of each function that has any."""
    changed = False
    if chosen:
        for function in module.functions.copy():
            if any(not chosen.isdisjoint(block.body) for block in function.blocks):
                changed = _rewrite_function(module, function, chosen, rule) or changed
    return changed


def _rewrite_function(module: Module, function: Function, chosen: set[Instruction], rule: Rule) -> bool:
    changed = False
    builder = Builder(module, function)
    for block in builder.take_blocks():
        if chosen.isdisjoint(block.body):
            builder.enter(block)
            continue
        for instruction in builder.rebuild(block):
            result: Instruction | None = None
            if instruction in chosen:
                instruction.resolve_operands()
                builder.location = instruction.location
                result = rule(builder, instruction)
            changed = changed or result is not None
            if result is None or result is instruction:
                builder.keep(instruction)
            else:
                instruction.replace_with(result)
        builder.finish()
    if changed:
        function.resolve()
    return changed


def redirect(access: Instruction, source: Instruction) -> Instruction:
    """Give an access another pointer, or an image instruction another handle."""
    _, *rest = access.operands
    access.operands = [source, *rest]
    return access


def prepend(function: Function, prologue: Builder) -> None:
    """Start a function with what a builder, made without a block, has emitted."""
    function.entry.body = prologue.block.body + function.entry.body
