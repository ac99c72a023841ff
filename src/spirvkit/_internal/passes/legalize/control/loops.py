"""The loops of a reducible graph: giving each a header and a latch of its own, and how they nest."""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.spec import effects, op


class DeclaredLoop:
    """What an `OpLoopMerge` of the input said."""

    def __init__(self, merge: Block, control: tuple[int, ...]) -> None:
        self.merge = merge
        self.control = control


def shape_loops(function: Function, declared: dict[Block, DeclaredLoop]) -> dict[Block, DeclaredLoop]:
    """Start each loop with an empty header, whose `continue_target` is the one block that leads back.

    Leaves the blocks in reverse post-order, and returns `declared` by the new headers.
    """
    function.blocks = cfg.reverse_postorder(function)
    predecessors = cfg.predecessors(function)
    headers: dict[Block, Block] = {}
    latches: dict[Block, Block] = {}
    for first in function.blocks:
        returning = [each for each in predecessors[first.index] if each.index >= first.index]
        if not returning:
            continue
        header = headers[first] = Block()
        header.jump(first)
        last = returning[0]
        # A join at the end of the body becomes the latch, so that nested code can `continue` to it.
        is_join = len(returning) == 1 and last is not first and len(predecessors[last.index]) > 1
        if is_join and last.terminator.op == op.Branch and is_solitary(last):
            header.continue_target = last
            latches[first] = header
        else:
            header.continue_target = latches[first] = Block()
            latches[first].jump(header)
    for block in function.blocks:
        block.targets = [
            (headers if target.index > block.index else latches).get(target, target)
            for target in block.targets
        ]
    function.blocks = cfg.reverse_postorder(function)
    still_declared = {header: declared[first] for first, header in headers.items() if first in declared}
    for header, loop in still_declared.items():
        header.control = loop.control
        loop.merge = headers.get(loop.merge, loop.merge)
    return still_declared


def is_solitary(block: Block) -> bool:
    """Whether a block surely does the same, whichever other invocations run it at the same time."""
    for instruction in block.body:
        opcode = instruction.op
        if effects.is_convergent(opcode) or not (
            effects.only_computes(opcode) or opcode == op.Store or effects.is_debug(opcode)
        ):
            return False
    return True


def enclosing_loops(function: Function, predecessors: list[list[Block]]) -> list[Block | None]:
    """By `Block.index`, the header of the innermost cycle through a block, apart from the one it heads."""
    enclosing: list[Block | None] = [None] * len(function.blocks)
    outermost = function.blocks.copy()  # a union-find forest: finished loops shrink to their headers
    for header in reversed(function.blocks):
        waiting = [] if header.continue_target is None else [header.continue_target]
        while waiting:
            block = waiting.pop()
            while outermost[block.index] is not block:
                outermost[block.index] = outermost[outermost[block.index].index]
                block = outermost[block.index]
            if block is not header:
                enclosing[block.index] = outermost[block.index] = header
                waiting.extend(predecessors[block.index])
    return enclosing
