"""Let each trip of a hinted loop end in one place, so that it can be unrolled.

    for (...) { if (a) continue; f(); }     =>      for (...) switch (0) { default: if (a) break; f(); }

`simplify-cfg` then makes an `else` of that, where it can.
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.constructs import Construct, Constructs
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.control.unroll import asks_to_be_unrolled


def nest_continues(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    hinted = [each for each in functions if any(map(asks_to_be_unrolled, each.blocks))]
    return [each for each in hinted if _nest_in(module, each)]


def _nest_in(module: Module, function: Function) -> bool:
    tidied = edges.tidy(module, function)
    constructs, predecessors = Constructs(function), cfg.predecessors(function)
    count = len(function.blocks)
    for loop in constructs.all:
        target = loop.header.continue_target
        if target is None or target is loop.header or not asks_to_be_unrolled(loop.header):
            continue
        exits, continuing = predecessors[loop.merge.index], predecessors[target.index]
        if len(exits) == 1 and len(continuing) > 1 and _can_nest(constructs, loop, exits[0], continuing):
            (body,) = [each for each in exits[0].successors() if each is not loop.merge]
            end = edges.join_edges(continuing, target)
            builder = Builder(module, function)
            builder.enter(builder.block)
            edges.redirect(exits[0], body, builder.block)
            builder.switch(module.uint(0), body, {}, end)
            function.blocks.append(end)
    if len(function.blocks) == count:
        return tidied
    edges.tidy(module, function)
    return True


def _can_nest(constructs: Constructs, loop: Construct, test: Block, continuing: list[Block]) -> bool:
    """The test must come first, and no switch may catch what becomes a break."""
    if constructs.innermost(test) is not loop or len(test.successors()) != 2:
        return False
    if any(each.phis for each in test.successors() if each is not loop.merge):
        return False
    for source in continuing:
        inside = constructs.innermost(source)
        if source.index <= test.index or inside is None or inside.breakable is not loop:
            return False
    return True
