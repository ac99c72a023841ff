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
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.uniformity.counts import Counts
from spirvkit._internal.spec import op

FINISHED: Final = 0  # the number of the first block, which nothing leads to


class Plan:
    def __init__(self, module: Module, graph: Graph) -> None:
        self.graph = graph
        self.blocks = graph.function.blocks
        self._predecessors = cfg.predecessors(graph.function)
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
        self._joint_loops = [each for each in graph.constructs.all if self._must_end_jointly(each)]
        self.counts = Counts(module, graph, self._predecessors, set(filter(self._is_joint, self.guarded)))
        for loop in self._joint_loops:
            self.counts.try_loop(loop)

    def has_ballots(self) -> bool:
        counted = self.counts.loops
        return any(each not in counted or counted[each].needs_ballot for each in self._joint_loops)

    def _is_joint(self, block: Block) -> bool:
        """Whether all invocations pass it equally often. Each leaves a loop without barriers by itself."""
        inside = self.graph.constructs.innermost(block)
        return inside is None or inside.loop is None or inside.loop in self.waiting

    def _must_end_jointly(self, construct: Construct) -> bool:
        is_loop = construct.is_loop and self.graph.flows[construct].repeats
        return is_loop and construct in self.waiting and construct in self.dissolved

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
        for block in self.blocks:
            ended, sources = self.ended_by.get(block), self._predecessors[block.index]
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
