"""Dissolve loops and switches that run their one body once, as inlining and folding leave them.

Such a loop becomes a switch with only a default. Such a switch goes when its breaks can be had by
nesting what follows them in an else.

    switch (0) { default:
        if (a) { x(); break; }      =>      if (a) { x(); } else { y(); }
        y();
    }
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.constructs import Construct
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.branches import taken_target
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_MAX_BREAKS: Final = 8  # each adds a level of nesting


def dissolve_one_trip(module: Module, function: Function) -> bool:
    """Needs a tidy function, and leaves one."""
    changed = False
    if any(block.continue_target is not None for block in function.blocks):
        shapes = _Shapes(module, function)
        for construct in reversed(shapes.constructs.all):  # a rewrite changes who enters a later loop
            changed = (construct.is_loop and shapes.loop_to_switch(construct)) or changed
        if changed:
            edges.tidy(module, function)
            function.resolve()
    if any(_is_one_trip_switch(block) for block in function.blocks):
        shapes = _Shapes(module, function)
        dissolved = False
        for construct in shapes.constructs.all:
            dissolved = (_is_one_trip_switch(construct.header) and shapes.dissolve(construct)) or dissolved
        if dissolved:
            edges.tidy(module, function)
        changed = changed or dissolved
    return changed


def _is_one_trip_switch(block: Block) -> bool:
    return block.terminator.op == op.Switch and len(block.targets) == 1 and block.merge is not None


class _Shapes:
    """Rewriting one construct leaves the analysis true for all the others."""

    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.function = function
        graph = graph_of(function)
        self.constructs = graph.constructs()
        self.predecessors = graph.predecessors()

    def _sources(self, landmark: Block) -> list[Block]:
        """The blocks that lead to a merge block or continue target, back edges aside."""
        return [source for source in self.predecessors[landmark.index] if source.index < landmark.index]

    def loop_to_switch(self, loop: Construct) -> bool:
        header = loop.header
        continue_target = header.continue_target
        assert continue_target is not None
        entries = self._sources(header)
        latch = self.predecessors[header.index][-1]
        continuing = [] if continue_target is header else self._sources(continue_target)
        is_latch_reached = continue_target is header or len(continuing) > 0
        if is_latch_reached and not (len(latch.targets) == 2 and taken_target(latch) is loop.merge):
            return False
        if len(entries) != 1 or len(continuing) > 1:
            return False
        for source in continuing:
            if self.constructs.innermost(source) is not loop or (
                len(source.targets) > 1 and loop.merge not in source.targets
            ):
                return False
        for source in self._sources(loop.merge):
            inside = self.constructs.innermost(source)
            if inside is None or inside.breakable is not loop:
                return False
        if len(header.targets) > 1 and loop.merge not in header.targets:
            return False

        for phi in header.phis:
            phi.replace_with(entries[0].phi_inputs[phi])
        if is_latch_reached:
            latch.jump(loop.merge)
        builder = Builder(self.module, self.function)
        body = Block()
        builder.enter(body)
        body.take_exit(header)
        builder.block = header
        header.clear_merge()
        builder.switch(self.module.uint(0), body, {}, loop.merge)
        return True

    def dissolve(self, switch: Construct) -> bool:
        breaks = self._sources(switch.merge)
        if len(breaks) > _MAX_BREAKS:
            return False
        tail: Block | None = None  # ends the part that is not yet nested
        if breaks and len(breaks[-1].targets) == 1 and self.constructs.innermost(breaks[-1]) is switch:
            tail = breaks.pop()
        groups: dict[Block, list[Block]] = {}
        for source in breaks:
            fork = self._fork_of(source, switch)
            if fork is None:
                return False
            groups.setdefault(fork, []).append(source)

        for fork, sources in reversed(groups.items()):
            tail = edges.join_edges(sources if tail is None else [*sources, tail], switch.merge)
            self.function.blocks.append(tail)
            fork.merge = tail
        switch.header.clear_merge()
        switch.header.jump(switch.header.targets[0])
        return True

    def _fork_of(self, source: Block, switch: Construct) -> Block | None:
        """The block, directly in the switch, that decides on a break, if the rest can become its else."""
        inside = self.constructs.innermost(source)
        if inside is switch:
            return source if len(source.successors()) == 2 else None
        if inside is None or inside.parent is not switch or inside.breakable is not switch:
            return None
        onwards = self._sources(inside.merge)
        for each in [source, *onwards]:
            if len(each.targets) > 1 and each is not inside.header:
                return None
        return inside.header if len(onwards) <= 1 else None
