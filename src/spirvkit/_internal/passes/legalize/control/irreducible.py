"""Give each cycle one entry.

A cycle with several entries gets a dispatcher: a block that switches on a variable. Edges that enter
the cycle, or go back to one of its entries, set the variable and go there instead.

    if p goto a else goto b             next = p ? a : b
    a: ...; goto b               =>     top: switch next { a: goto a; b: goto b }
    b: ...; if q goto a                 a: ...; goto b
                                        b: ...; if q { next = a; goto top }

Forward edges stay, so the paths through them still meet within one trip. No entry is left on an
inner cycle, so no edge moves twice and the result is linear in size.
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.passes.legalize.control.nesting import check_depth

Graph = dict[Block, list[Block]]


def make_reducible(builder: Builder) -> None:
    """Needs reachable blocks in reverse post-order, and no phis."""
    bypassed = _bypassed_entries(builder.function)
    if bypassed:
        _Dispatchers(builder).run(bypassed)


def _bypassed_entries(function: Function) -> set[Block]:
    """The blocks that an edge goes back to without having passed them. Each irreducible cycle has one."""
    dominators = Dominators(function)
    return {
        target
        for block in function.blocks
        for target in block.targets
        if target.index <= block.index and not dominators.dominates(target, block)
    }


class _Dispatchers:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.predecessors = cfg.predecessors(builder.function)
        self.detours: dict[Block, dict[Block, Block]] = {}  # by source, then by original target

    def run(self, bypassed: set[Block]) -> None:
        regions = [(self.builder.function.blocks.copy(), 0)]
        while regions:
            region, depth = regions.pop()
            check_depth(self.builder.function, depth)
            for cycle in _cycles(_graph_of(region)):
                members = set(cycle)
                if members.isdisjoint(bypassed):
                    continue
                entries = {
                    each: None for each in cycle if not members.issuperset(self.predecessors[each.index])
                }
                if len(entries) > 1:
                    self.add_dispatcher(cycle, entries)
                regions.append(([each for each in cycle if each not in entries], depth + 1))
        for source, detours in self.detours.items():
            source.targets = [detours.get(target, target) for target in source.targets]

    def add_dispatcher(self, cycle: list[Block], entries: dict[Block, None]) -> None:
        builder = self.builder
        forward = {
            block: [each for each in targets if each not in entries or each.index > block.index]
            for block, targets in _graph_of(cycle).items()
        }
        inner_cycle_of = {block: inner for inner in _cycles(forward) for block in inner}
        selector = builder.local(builder.module.uint_type())
        dispatcher = Block()
        for number, entry in enumerate(entries):
            inner = inner_cycle_of.get(entry)
            entering: list[Block] = []
            returning: list[Block] = []
            for source in self.predecessors[entry.index]:
                if source not in forward:
                    entering.append(source)
                elif source.index >= entry.index or (
                    inner is not None and inner_cycle_of.get(source) is inner
                ):
                    returning.append(source)
            for sources in (entering, returning):
                if sources:
                    builder.enter(Block())
                    builder.store(selector, builder.module.uint(number))
                    builder.branch(dispatcher)
                for source in sources:
                    self.detours.setdefault(source, {})[entry] = builder.block
        builder.enter(dispatcher)
        first, *others = entries
        builder.switch(builder.load(selector), first, dict(enumerate(others, 1)))


def _graph_of(region: list[Block]) -> Graph:
    members = set(region)
    return {block: [each for each in block.successors() if each in members] for block in region}


def _cycles(graph: Graph) -> list[list[Block]]:
    """The strongly connected components of several blocks, by Gabow's path-based algorithm."""
    found: list[list[Block]] = []
    unassigned: list[Block] = []
    positions: dict[Block, int] = {}  # in `unassigned`, or -1 once assigned
    starts: list[int] = []  # of the components that are still open
    path: list[Block] = []
    waiting = [list(graph)]
    while waiting[-1] or path:
        if not waiting[-1]:
            waiting.pop()
            if starts[-1] == positions[path.pop()]:
                component = unassigned[starts[-1] :]
                del unassigned[starts.pop() :]
                for member in component:
                    positions[member] = -1
                if len(component) > 1:
                    found.append(component)
            continue
        block = waiting[-1].pop()
        if block not in positions:
            positions[block] = len(unassigned)
            starts.append(len(unassigned))
            unassigned.append(block)
            path.append(block)
            waiting.append(graph[block].copy())
        elif positions[block] >= 0:
            while starts[-1] > positions[block]:
                starts.pop()
    return found
