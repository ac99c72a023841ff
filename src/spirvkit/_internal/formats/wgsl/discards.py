"""Which of the blocks that end an invocation can be a bare `discard`.

After WGSL's `discard` the invocation goes on as a helper, which keeps its neighbours' derivatives right.
It must return instead if a hazard may follow, as `analysis/hazards.py` explains.
"""

from __future__ import annotations

from spirvkit._internal.analysis.hazards import Hazards
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.spec import op


def is_discard(terminator: Instruction) -> bool:
    return terminator.op == op.Kill or terminator.op == op.TerminateInvocation


def bare_discards(functions: list[Function]) -> set[Block]:
    """Callees come before their callers, and blocks are in structural order."""
    hazards = Hazards(functions)
    return {
        block
        for function in functions
        for block in function.blocks[hazards.ends[function] :]
        if is_discard(block.terminator)
    }
