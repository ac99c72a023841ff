"""Which functions come to run an instruction, and what may run after it."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.analysis.calls import callees_first
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_Test = Callable[[Instruction], bool]


class Reach:
    """`functions` have one of the opcodes, themselves or in what they call. Callees come first."""

    def __init__(self, module: Module, opcodes: frozenset[int]) -> None:
        self._opcodes = opcodes
        self.functions: dict[Function, None] = {}
        for function in callees_first(module):
            if any(self.includes(each) for each in function.instructions()):
                self.functions[function] = None

    def includes(self, instruction: Instruction) -> bool:
        """Whether it has one of the opcodes, or calls one of the functions."""
        opcode = instruction.op
        return opcode in self._opcodes or (opcode == op.FunctionCall and instruction.callee in self.functions)


def may_follow(function: Function, is_earlier: _Test, is_later: _Test) -> bool:
    """Whether a path through the function passes an instruction of the one kind, and then of the other."""
    pending = [(each, False) for each in function.blocks]
    entered: set[Block] = set()  # after one of the earlier kind
    while pending:
        block, is_after = pending.pop()
        for each in block.body:
            if is_after and is_later(each):
                return True
            is_after = is_after or is_earlier(each)
        for target in block.targets:
            if is_after and target not in entered:
                entered.add(target)
                pending.append((target, True))
    return False
