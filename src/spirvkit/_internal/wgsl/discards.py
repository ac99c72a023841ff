"""Which of the blocks that end an invocation can be a bare `discard`.

After WGSL's `discard` the invocation goes on as a helper, which keeps its neighbours' derivatives right. But
it must not enter a loop, which might never end on the values that it was discarded for. There it returns.
"""

from __future__ import annotations

from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.spec import op


def is_discard(terminator: Instruction) -> bool:
    return terminator.op == op.Kill or terminator.op == op.TerminateInvocation


def bare_discards(functions: list[Function]) -> set[Block]:
    """Callees come before their callers, and blocks are in structural order."""
    found: set[Block] = set()
    looping: set[Instruction] = set()
    for function in functions:
        last = _end_of_loops(function, looping)
        if last:
            looping.add(function)
        found.update([block for block in function.blocks[last:] if is_discard(block.terminator)])
    return found


def _end_of_loops(function: Function, looping: set[Instruction]) -> int:
    """The index of the block from which on no loop is run, here or in a callee; 0 if there is none."""
    last = 0
    for block in function.blocks:
        if block.merge is not None and block.continue_target is not None:
            last = max(last, block.merge.index)
        for each in block.body:
            if each.op == op.FunctionCall and each.callee in looping:
                last = max(last, block.index + 1)
    return last
