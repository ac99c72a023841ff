"""What an invocation must not go on to after WGSL's `discard`, which makes it a helper.

A loop may never end on the values that it was discarded for, and it must not count in an operation of the
subgroup.
"""

from __future__ import annotations

from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.families import SUBGROUP_OPCODES


class Hazards:
    """Give it callees before their callers, with their blocks in structural order."""

    def __init__(self, functions: list[Function]) -> None:
        self.ends: dict[Function, int] = {}  # the index of the block from which on there is none
        self.loop_ends: dict[Function, int] = {}  # likewise for the function's own loops
        for function in functions:
            loops = [each.merge.index for each in function.blocks if each.merge and each.continue_target]
            others = [each.index + 1 for each in function.blocks if any(map(self.includes, each.body))]
            self.loop_ends[function] = max(loops, default=0)
            self.ends[function] = max(loops + others, default=0)

    def includes(self, instruction: Instruction) -> bool:
        if instruction.op == op.FunctionCall:
            return self.ends[instruction.callee] > 0
        # A compare-exchange is written as a loop.
        return instruction.op == op.AtomicCompareExchange or instruction.op in SUBGROUP_OPCODES
