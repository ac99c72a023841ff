"""The control-flow graph of a function: its edges, and the order of its blocks."""

from __future__ import annotations

from spirvkit._internal.ir.core import Block, Function, fresh_mark


def number_blocks(function: Function) -> None:
    for index, block in enumerate(function.blocks):
        block.index = index


def successors(block: Block, structural: bool) -> list[Block]:
    """With `structural`, a header also leads to its continue target and its merge block, in that order."""
    if not structural or block.merge is None:
        return block.successors()
    found = block.successors().copy()
    if block.continue_target is not None:
        found.append(block.continue_target)
    found.append(block.merge)
    return found


def predecessors(function: Function) -> list[list[Block]]:
    """The distinct predecessors of each block, by `Block.index`, in the order of the function."""
    number_blocks(function)
    found: list[list[Block]] = [[] for _ in function.blocks]
    for block in function.blocks:
        for target in block.successors():
            found[target.index].append(block)
    return found


def landmarks(function: Function) -> list[bool]:
    """Whether each block, by `Block.index`, is a merge block or a continue target."""
    found = [False] * len(function.blocks)
    for block in function.blocks:
        if block.merge is not None:
            found[block.merge.index] = True
        if block.continue_target is not None:
            found[block.continue_target.index] = True
    return found


def reverse_postorder(function: Function, structural: bool = False) -> list[Block]:
    """The reachable blocks. In structural order each construct is contiguous, and its merge follows it."""
    entered = fresh_mark()
    finished = entered + 1
    order: list[Block] = []
    stack = [function.entry]  # a block stays on it until all that it leads to is finished
    while stack:
        block = stack[-1]
        if block.mark < entered:
            block.mark = entered
            for target in successors(block, structural):
                if target.mark < entered:
                    stack.append(target)
            continue
        stack.pop()
        if block.mark == entered:
            block.mark = finished
            order.append(block)
    order.reverse()
    return order
