"""Unroll the loops that texel offsets depend on, whatever their size and however they break or continue.

    for (x = -1; x <= 1; x++)                   sum += t.Sample(s, uv, int2(-1, 0));
        sum += t.Sample(s, uv, int2(x, 0));  => sum += t.Sample(s, uv, int2(0, 0)); ...

The trips are chained with no regard for nesting, and the structurizer nests them afterwards.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.code_size import block_size, function_size
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.analysis.legality import variable_offset
from spirvkit._internal.analysis.pointers import is_local, root_of
from spirvkit._internal.analysis.trip_count import Counting
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.cloning import Cloner
from spirvkit._internal.edit.repair import close_regions
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.control.structurize import structurize_function
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import op

_MAX_UNROLLED_SIZE: Final = 1_000_000  # instructions, of a function


def make_offsets_constant(module: Module, context: Context) -> bool:
    changed = False
    for function in module.functions:
        while _unroll_outermost(module, context, function):
            changed = True
    return changed


def _unroll_outermost(module: Module, context: Context, function: Function) -> bool:
    """Inner loops wait, since their bounds may depend on the outer counter."""
    offsets = [found for each in function.instructions() if (found := variable_offset(each)) is not None]
    if not offsets:
        return False
    edges.tidy(module, function)
    dominators = Dominators(function)
    predecessors = cfg.predecessors(function)
    headers = _deciding_loops(function, offsets, dominators, predecessors)
    budget = _MAX_UNROLLED_SIZE - function_size(function)
    loops: list[_CountedLoop] = []
    for header in function.blocks:
        if header in headers and (not loops or header.index > loops[-1].blocks[-1].index):
            loop = _counted(function, header, dominators, predecessors, budget)
            if loop is not None:
                loops.append(loop)
                budget -= loop.trips * sum(map(block_size, loop.blocks))
    if not loops:
        return False
    close_regions(module, function, [each.blocks for each in loops])
    for loop in loops:
        function.blocks += loop.peel_all()
    structurize_function(module, function)
    run_passes("settle simplify-cfg settle", module, context, [function])
    return True


def _deciding_loops(
    function: Function, offsets: list[Instruction], dominators: Dominators, predecessors: list[list[Block]]
) -> set[Block]:
    """The headers of the loops whose counters reach an offset, through values, choices or local tables."""
    homes = {phi: block for block in function.blocks for phi in block.phis}
    stores: dict[Instruction, list[Instruction]] = {}
    for each in function.instructions():
        if each.op == op.Store and is_local(root_of(each.pointer)):
            stores.setdefault(root_of(each.pointer), []).append(each)
    headers: set[Block] = set()
    seen: set[Instruction] = set()
    pending = offsets.copy()
    while pending:
        value = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        pending += value.operands + stores.get(value, [])
        home = homes.get(value)
        if home is not None:
            pending += [source.phi_inputs[value] for source in predecessors[home.index]]
            if home.continue_target is not None:
                headers.add(home)
                if home.merge is not None:  # its number of trips may depend on an outer counter
                    pending += [source.terminator for source in predecessors[home.merge.index]]
            else:
                pending.append((dominators.parent(home) or home).terminator)
    return headers


class _CountedLoop(NamedTuple):
    """`test` runs in every trip, and leaves the loop after `trips` whole ones, if nothing does earlier."""

    blocks: list[Block]
    entry: Block
    latch: Block
    test: Block
    trips: int

    def peel_all(self) -> list[Block]:
        """Put copies in the place of the loop, which is then unreachable."""
        header = self.blocks[0]
        merge = header.merge
        assert merge is not None
        onwards = next(each for each in self.test.targets if each is not merge)
        header.clear_merge()
        added: list[Block] = []
        source, old_target = self.entry, header
        values = [source.phi_inputs[phi] for phi in header.phis]
        for trip in range(self.trips + 1):
            cloner = Cloner()
            cloner.copies.update(zip(header.phis, values, strict=True))
            added += cloner.clone_blocks(self.blocks)
            cloner.block(self.test).jump(cloner.block(onwards) if trip < self.trips else merge)
            edges.redirect(source, old_target, cloner.block(header))
            source, old_target = cloner.block(self.latch), cloner.block(header)
            values = [cloner.value(self.latch.phi_inputs[phi]) for phi in header.phis]
        return added


def _counted(
    function: Function, header: Block, dominators: Dominators, predecessors: list[list[Block]], budget: int
) -> _CountedLoop | None:
    merge = header.merge
    if merge is None or len(predecessors[header.index]) != 2:
        return None
    entry, latch = predecessors[header.index]
    blocks = function.blocks[header.index : merge.index]
    counting = Counting(blocks, entry, latch)
    limit = budget // sum(map(block_size, blocks))
    for test in predecessors[merge.index]:
        is_fork = test.terminator.op == op.BranchConditional and len(test.successors()) == 2
        if is_fork and dominators.dominates(header, test) and dominators.dominates(test, latch):
            trips = counting.trips_until(test.terminator.operand, test.targets[0] is merge, limit)
            if trips is not None:
                return _CountedLoop(blocks, entry, latch, test, trips)
    return None
