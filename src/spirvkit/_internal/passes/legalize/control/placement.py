"""Where each block goes in the nesting. The dominator tree decides.

- A block with one way in stands where the branch to it is: it is an *arm*.
- A block where paths meet *follows* the selection that its immediate dominator heads.
- A block outside a cycle follows that loop, so that invocations which leave on different trips meet
  before they run it. A short way out that cannot tell the difference stays inside as an arm, which
  spares the loop a test after its merge block.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.passes.legalize.control.loops import DeclaredLoop, enclosing_loops, is_solitary
from spirvkit._internal.spec import effects, op

_SHORT_EXIT: Final = 48  # instructions


class Placement:
    """Needs the function as `shape_loops` leaves it."""

    def __init__(self, function: Function, declared: dict[Block, DeclaredLoop]) -> None:
        self.arms: set[Block] = set()
        self.followers: dict[Block, list[Block]] = {}  # by header, in an order that branches respect
        self._blocks = function.blocks
        self.predecessors = cfg.predecessors(function)
        self.dominators = Dominators(function)
        self._enclosing = enclosing_loops(function, self.predecessors)
        self._latches = {each.continue_target for each in self._blocks if each.continue_target is not None}
        self._weights = [0] * len(self._blocks)
        self._is_short = [False] * len(self._blocks)
        self._weigh()
        self._place(self._exits_to_keep(declared))

    def weight(self, block: Block) -> int:
        """The number of instructions that a block dominates."""
        return self._weights[block.index]

    def _weigh(self) -> None:
        for block in reversed(self._blocks):
            weight = 1 + len([each for each in block.body if not effects.is_debug(each.op)])
            is_dead_end = block.terminator.op == op.Unreachable  # as after a call that panics
            is_short = block not in self._latches and (is_dead_end or is_solitary(block))
            for child in self.dominators.children(block):
                weight += self._weights[child.index]
                is_short = is_short and self._is_short[child.index]
            self._weights[block.index] = weight
            self._is_short[block.index] = is_short and weight <= _SHORT_EXIT

    def _has_one_way_in(self, block: Block) -> bool:
        return len(self.predecessors[block.index]) == (1 if block.continue_target is None else 2)

    def _exits_to_keep(self, declared: dict[Block, DeclaredLoop]) -> set[Block]:
        """The blocks that are off a cycle, and yet stay inside its loop with all that they dominate."""
        kept: set[Block] = set()
        ways_on: dict[Block, list[Block]] = {}  # by loop, its exits to the code right around it
        for source in self._blocks:
            loop = self._enclosing[source.index]
            if loop is None or source.continue_target is not None:
                continue
            for block in self.dominators.children(source):
                if self._enclosing[block.index] is loop:
                    continue
                if loop in declared:
                    stays = block is not declared[loop].merge
                else:
                    stays = self._is_short[block.index]
                    if self._enclosing[block.index] is self._enclosing[loop.index]:
                        ways_on.setdefault(loop, []).append(block)
                if stays and self._has_one_way_in(block):
                    kept.add(block)
        for exits in ways_on.values():
            if kept.issuperset(exits):  # one can be the merge block at no cost
                kept.remove(max(exits, key=self.weight))
        return kept

    def _place(self, kept: set[Block]) -> None:
        hosts: list[Block | None] = [None] * len(self._blocks)  # the loop that each block is placed in
        anchors = [0] * len(self._blocks)  # the index of the nearest kept dominator: no earlier loop is left
        for block in self._blocks:
            dominator = self.dominators.parent(block)
            if dominator is None or block in self._latches:
                continue
            anchor = anchors[block.index] = block.index if block in kept else anchors[dominator.index]
            host = hosts[dominator.index] if dominator.continue_target is None else dominator
            leader = dominator
            while host is not None and host is not self._enclosing[block.index] and host.index >= anchor:
                leader = host
                host = hosts[host.index]
            hosts[block.index] = host
            if leader is dominator and self._has_one_way_in(block):
                self.arms.add(block)
            else:
                self.followers.setdefault(leader, []).append(block)
