"""Sizes in instructions, for cost models. Debug information is free, so it sways no decision."""

from __future__ import annotations

from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.spec import effects


def block_size(block: Block) -> int:
    size = 2 + len(block.phis) + int(block.merge is not None)
    for instruction in block.body:
        size += int(not effects.is_debug(instruction.op))
    return size


def function_size(function: Function) -> int:
    """What inlining it adds: all but the first label and the last return."""
    return len(function.variables) + sum([block_size(block) for block in function.blocks]) - 2
