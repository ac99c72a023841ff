"""Which branches must go so that all invocations reach the barriers of a function, and what is guarded.

A construct is *opened* if it holds a stranded barrier, or if only some invocations jump out of it. Any other
is left whole. An opened construct that branches uniformly is *kept*, and the rest are *dissolved*.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.constructs import Construct
from spirvkit._internal.analysis.uniformity import Graph
from spirvkit._internal.ir.core import Block
from spirvkit._internal.spec import op

FINISHED: Final = 0  # the number of the first block, which nothing leads to


class Plan:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.blocks = graph.function.blocks
        self.ended_by = {each.merge: each for each in graph.constructs.all}
        self.waiting = self._find_waiting()
        self.opened: set[Construct] = set()
        self.dissolved: set[Construct] = set()
        self._choose_constructs()
        self.guarded = {each for each in self.blocks if self._is_in_the_open(each) and graph.varies_in(each)}
        self.resumed: set[Block] = set()  # reached by its number, and given its phis in variables
        self.idle: set[Block] = set()  # resumed, but with nothing to do
        self._choose_resumed()
        self.unlinked = {each for each in self.blocks if self._loses_branch(each)}
        self.numbers = self._number_blocks()

    def has_ballots(self) -> bool:
        """Whether the invocations must agree on when a loop ends."""
        return any(each.is_loop and self.graph.flows[each].repeats for each in self.waiting & self.dissolved)

    def _find_waiting(self) -> set[Construct]:
        """The constructs that hold a stranded barrier."""
        stranded = set(self.graph.stranded_barriers())
        waiting: set[Construct] = set()
        for block in self.blocks:
            around = None if stranded.isdisjoint(block.body) else self._around_body(block)
            while around is not None and around not in waiting:
                waiting.add(around)
                around = around.parent
        return waiting

    def _around_body(self, block: Block) -> Construct | None:
        """The body of a header is in its loop, but before its selection."""
        constructs = self.graph.constructs
        return constructs.around(block) if block.continue_target is None else constructs.innermost(block)

    def _choose_constructs(self) -> None:
        graph = self.graph
        for each in graph.constructs.all:
            flow = graph.flows[each]
            scatters = flow.is_escaped and graph.varies(flow.end)
            if each in self.waiting or (scatters and self._is_open(each.parent)):
                self.opened.add(each)
                if graph.varies((graph.entering if each.is_loop else graph.leaving)[each.header.index]):
                    self.dissolved.add(each)

    def _is_open(self, construct: Construct | None) -> bool:
        return construct is None or construct in self.opened

    def _is_in_the_open(self, block: Block) -> bool:
        return self._is_open(self._around_body(block))

    def _choose_resumed(self) -> None:
        graph = self.graph
        predecessors = cfg.predecessors(graph.function)
        for block in self.blocks:
            ended, sources = self.ended_by.get(block), predecessors[block.index]
            if ended is not None:
                is_resumed = ended in self.opened and graph.varies(graph.flows[ended].end)
            else:
                is_resumed = block in self.guarded and not self._is_sequel(block, sources)
            if is_resumed:
                self.resumed.add(block)
                if block in self.guarded and (not sources or self._only_leads_on(block)):
                    self.idle.add(block)

    def _is_sequel(self, block: Block, sources: list[Block]) -> bool:
        """Whether it can share the guard of the block before it."""
        source = self.blocks[block.index - 1]
        is_only_way = sources == [source] and source.terminator.op == op.Branch
        return is_only_way and source in self.guarded and source not in self.idle

    def _only_leads_on(self, block: Block) -> bool:
        if block.body or block.phis or block.merge is not None or len(block.targets) > 1:
            return False
        return all(each in self.guarded and not each.phis for each in block.targets)

    def _loses_branch(self, block: Block) -> bool:
        graph = self.graph
        if block.terminator.op == op.Branch and block.targets[0] not in self.resumed:
            return False
        return self._is_open(graph.constructs.innermost(block)) and graph.varies(graph.leaving[block.index])

    def _number_blocks(self) -> dict[Block, int]:
        numbers = {each: each.index for each in self.blocks}
        for block in reversed(self.blocks):
            if block in self.idle:
                numbers[block] = numbers[block.targets[0]] if block.targets else FINISHED
        return numbers
