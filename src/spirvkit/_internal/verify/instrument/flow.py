"""Emitting a structured `if` or loop in the middle of a block."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Block, Instruction
from spirvkit._internal.spec import op


@contextmanager
def when(builder: Builder, condition: Instruction) -> Iterator[Block]:
    """Gives the block that branches."""
    inside, after = Block(), Block()
    builder.branch_if(condition, inside, after, after)
    header = builder.block
    builder.enter(inside)
    yield header
    builder.branch(after)
    builder.enter(after)


def only_if(builder: Builder, condition: Instruction, emit: Callable[[], Instruction]) -> Instruction:
    """What `emit` gives, or zero if the condition is false."""
    with when(builder, condition) as header:
        result = emit()
        last = builder.block
    if result.type is NO_TYPE or result.type.op == op.TypeVoid:
        return result
    return builder.phi(result.type, {header: constants.zero(builder.module, result.type), last: result})


@contextmanager
def counted_loop(
    builder: Builder, first: Instruction, end: Instruction, step: Instruction
) -> Iterator[Instruction]:
    """Gives the counter, which stays below `end` as an unsigned number."""
    before, header, body, latch, after = builder.block, Block(), Block(), Block(), Block()
    builder.branch(header)
    builder.enter(header)
    counter = builder.phi(first.type, {before: first})
    builder.branch_if(builder.compare(op.ULessThan, counter, end), body, after)
    header.merge, header.continue_target = after, latch
    builder.enter(body)
    yield counter
    builder.branch(latch)
    builder.enter(latch)
    latch.phi_inputs[counter] = builder.binary(op.IAdd, counter, step)
    builder.branch(header)
    builder.enter(after)
