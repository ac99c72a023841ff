"""Dominator trees, by the Semi-NCA algorithm, numbered for constant-time queries."""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.ir.core import Block, Function


class Dominators:
    """Over real edges, which is what values need; with `structural`, over merge and continue edges too.

    Unreachable blocks are not in the tree. Children are in the order of the function.
    """

    def __init__(self, function: Function, structural: bool = False) -> None:
        cfg.number_blocks(function)
        count = len(function.blocks)
        self._parents = _immediate_dominators(function, structural)
        self._children: list[list[Block]] = [[] for _ in range(count)]
        for block in function.blocks:
            parent = self._parents[block.index]
            if parent is not None:
                self._children[parent.index].append(block)

        self.preorder: list[Block] = []
        self._first = [-1] * count
        stack = [function.entry]
        while stack:
            block = stack.pop()
            self._first[block.index] = len(self.preorder)
            self.preorder.append(block)
            for child in reversed(self._children[block.index]):
                stack.append(child)
        self._last = self._first.copy()
        for block in reversed(self.preorder):
            children = self._children[block.index]
            if children:
                self._last[block.index] = self._last[children[-1].index]

    def parent(self, block: Block) -> Block | None:
        return self._parents[block.index]

    def children(self, block: Block) -> list[Block]:
        return self._children[block.index]

    def is_reachable(self, block: Block) -> bool:
        return self._first[block.index] >= 0

    def dominates(self, dominator: Block, block: Block) -> bool:
        """A reachable block dominates itself."""
        position = self._first[block.index]
        return position >= 0 and self._first[dominator.index] <= position <= self._last[dominator.index]

    def frontiers(self, predecessors: list[list[Block]]) -> list[list[Block]]:
        """For each block, by `Block.index`, the joins at which its dominance ends."""
        found: list[list[Block]] = [[] for _ in predecessors]
        for join in self.preorder:
            sources = predecessors[join.index]
            if len(sources) > 1:
                for source in sources:
                    runner = source if self.is_reachable(source) else None
                    while runner is not None and runner is not self.parent(join):
                        frontier = found[runner.index]
                        if frontier and frontier[-1] is join:
                            break
                        frontier.append(join)
                        runner = self.parent(runner)
        return found


def _immediate_dominators(function: Function, structural: bool) -> list[Block | None]:
    if len(function.blocks) == 1:
        return [None]
    # Below, a block goes by its number in a depth-first walk.
    numbers = [-1] * len(function.blocks)
    blocks: list[Block] = []
    parents: list[int] = []
    sources: list[list[int]] = []
    stack = [function.entry]
    reached_from = [0]
    while stack:
        block = stack.pop()
        source = reached_from.pop()
        if numbers[block.index] >= 0:
            sources[numbers[block.index]].append(source)
            continue
        numbers[block.index] = len(blocks)
        for target in reversed(cfg.successors(block, structural)):
            stack.append(target)
            reached_from.append(len(blocks))
        blocks.append(block)
        parents.append(source)
        sources.append([source])

    semi = list(range(len(blocks)))
    lowest = semi.copy()
    ancestors = parents.copy()
    for number in range(len(blocks) - 1, 0, -1):
        for source in sources[number]:
            if source > number:
                _compress(source, number, ancestors, lowest)
            semi[number] = min(semi[number], lowest[source])
        lowest[number] = semi[number]

    found: list[Block | None] = [None] * len(function.blocks)
    for number in range(1, len(blocks)):
        while parents[number] > semi[number]:
            parents[number] = parents[parents[number]]
        found[blocks[number].index] = blocks[parents[number]]
    return found


def _compress(start: int, limit: int, ancestors: list[int], lowest: list[int]) -> None:
    """Give `start` the lowest semidominator on its path up through the numbers above `limit`."""
    path: list[int] = []
    while ancestors[start] > limit:
        path.append(start)
        start = ancestors[start]
    for number in reversed(path):
        ancestor = ancestors[number]
        lowest[number] = min(lowest[number], lowest[ancestor])
        ancestors[number] = ancestors[ancestor]
