"""Unroll loops with a constant trip count, if the source asks or the code shrinks.

The whole trips are copied in front of the loop, which stays as the last, partial one. Values that
are used after it therefore need no mending.

    for (i = 0; i < 2; i++) { f(i); }       =>      f(0); f(1);

A loop that also breaks is left to the driver, if that gets the hint. Otherwise its copies stand in a loop
of one trip, which the breaks leave.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.code_size import block_size
from spirvkit._internal.analysis.constructs import Construct
from spirvkit._internal.analysis.float_controls import rounds_to_nearest
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.analysis.trip_count import Counting
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.cloning import Cloner
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.edit.repair import close_regions
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op

_MAX_UNROLLED_SIZE: Final = 4096  # instructions, of a loop that asks for it
_MAX_VARIANT_SIZE: Final = 256  # likewise; unrolling is work that the variants of a module cannot share
_MAX_HINTED_TRIPS: Final = 8  # drivers do better with longer loops if they get the hint instead
_MAX_SHRINKING_SIZE: Final = 256  # a larger body cannot be repeated for the price of the loop around it
_MAX_SHRINKING_TRIPS: Final = 16
_LOOP_OVERHEAD: Final = 9  # four blocks with their branches, and the merge instruction
_MAX_FUNCTION_SIZE: Final = 1_000_000


def unroll(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    hinted_trips = _most_hinted_trips(context)
    hinted_size = _MAX_VARIANT_SIZE if context.is_variant else _MAX_UNROLLED_SIZE
    changed: list[Function] = []
    for function in functions:
        if module.is_shader and function.has_loop():
            tidied = edges.tidy(module, function)
            if _Unrolling(module, function, hinted_trips, hinted_size).run() or tidied:
                changed.append(function)
    return changed


def asks_to_be_unrolled(header: Block) -> bool:
    return header.continue_target is not None and header.control[0] & enums.LoopControl.Unroll != 0


def _most_hinted_trips(context: Context) -> int:
    """A loop that is left keeps its hint for the driver, if the target can pass it on."""
    if context.is_for_size:
        return 0
    is_named = "unroll" in (context.options.passes or ())
    return _MAX_HINTED_TRIPS if context.target.has_unroll_hints and not is_named else _MAX_UNROLLED_SIZE


class _Choice:
    def __init__(
        self, loop: Construct, blocks: list[Block], test: Block, trips: int, size: int, breaks: bool
    ) -> None:
        self.loop = loop
        self.blocks = blocks
        self.test = test
        self.trips = trips
        self.size = size
        self.breaks = breaks  # other than at its test


class _Unrolling:
    """Of loops that nest, one run takes only the innermost that it can."""

    def __init__(self, module: Module, function: Function, hinted_trips: int, hinted_size: int) -> None:
        self.hinted_size = hinted_size
        self.hinted_trips = hinted_trips
        self.module = module
        self.function = function
        graph = graph_of(function)
        self.constructs = graph.constructs()
        self.predecessors = graph.predecessors()
        self.sizes_before = [0]
        for block in function.blocks:
            self.sizes_before.append(self.sizes_before[-1] + block_size(block))
        self.rounds_to_nearest = rounds_to_nearest(module)
        self.added: list[Block] = []

    def run(self) -> bool:
        budget = _MAX_FUNCTION_SIZE - self.sizes_before[-1]
        next_unrolled = len(self.function.blocks)
        chosen: list[_Choice] = []
        for loop in reversed(self.constructs.all):
            if loop.is_loop and loop.merge.index <= next_unrolled and budget > 0:
                choice = self._weigh(loop)
                if choice is not None:
                    chosen.append(choice)
                    budget -= choice.trips * choice.size
                    next_unrolled = loop.header.index
        if not chosen:
            return False
        breaking = [each.blocks for each in chosen if each.breaks]
        if breaking:
            close_regions(self.module, self.function, breaking)
        for choice in chosen:
            self._unroll(choice)
        self.function.blocks.extend(self.added)
        edges.tidy(self.module, self.function)
        self.function.resolve()
        keep_handles_local(self.function)
        return True

    def _weigh(self, loop: Construct) -> _Choice | None:
        header = loop.header
        size = self.sizes_before[loop.merge.index] - self.sizes_before[header.index]
        is_asked_for = self.hinted_trips > 0 and asks_to_be_unrolled(header)
        if header.control[0] & enums.LoopControl.DontUnroll or size > (
            self.hinted_size if is_asked_for else _MAX_SHRINKING_SIZE
        ):
            return None
        test, breaks = self._test_of(loop), len(self._exits(loop)) > 1
        sources = self.predecessors[header.index]
        is_ours = is_asked_for and self.hinted_trips > _MAX_HINTED_TRIPS
        if test is None or len(sources) != 2 or (breaks and not is_ours):
            return None
        entry, latch = sources
        if latch is not test and loop.merge in latch.targets:
            return None
        blocks = self.function.blocks[header.index : loop.merge.index]
        counting = Counting(blocks, entry, latch)
        if not self.rounds_to_nearest and any(each.type.op == op.TypeFloat for each in counting.counters):
            return None
        if is_asked_for and not is_ours and self._keeps_a_loop(blocks, counting):
            is_asked_for = False  # it would gain only copies of that loop, and the driver gets the hint
        granted = min(self.hinted_size // size, self.hinted_trips) if is_asked_for else -1
        limit = max(granted, _MAX_SHRINKING_TRIPS if size <= _MAX_SHRINKING_SIZE else 0)
        trips = counting.trips_until(test.terminator.operand, test.targets[0] is loop.merge, limit)
        if trips is None:
            return None
        per_trip = (
            size
            - _LOOP_OVERHEAD
            - len(counting.counters)
            - len([each for each in header.phis if each not in counting.counters])
        )
        bodies = trips + int(test is latch)
        if trips > granted and bodies * max(per_trip, 0) + bodies > size:
            return None
        return _Choice(loop, blocks, test, trips, size, breaks)

    def _keeps_a_loop(self, blocks: list[Block], counting: Counting) -> bool:
        """A loop that is still inside has had its turn, so it stays unless it waits for our counters."""
        for block in blocks[1:]:
            inner = self.constructs.innermost(block) if block.continue_target is not None else None
            if inner is not None and not self._waits_for(inner, counting):
                return True
        return False

    def _waits_for(self, inner: Construct, outer: Counting) -> bool:
        """Whether it asks to be unrolled, and its bounds are constant in each trip of the outer loop."""
        header = inner.header
        test = self._test_of(inner)
        if test is None or len(self._exits(inner)) > 1 or not asks_to_be_unrolled(header):
            return False
        entry = self.predecessors[header.index][0]
        compared = test.terminator.operand.operands
        bounds = [entry.phi_inputs[each] if each in header.phis else each for each in compared]
        varying = [each for each in bounds if each.op != op.Constant]
        return len(varying) > 0 and all(each in outer.counters for each in varying)

    def _exits(self, loop: Construct) -> list[Block]:
        return [each for each in self.predecessors[loop.merge.index] if each.index < loop.merge.index]

    def _test_of(self, loop: Construct) -> Block | None:
        """The first block that breaks, if it runs in every trip and nothing continues early."""
        header = loop.header
        continue_target = header.continue_target
        exits = self._exits(loop)
        if continue_target is None or not exits or len(header.targets) > 1 + int(exits[0] is header):
            return None
        test = exits[0]
        if len(test.successors()) != 2 or self.constructs.innermost(test) is not loop:
            return None
        continuing = [test] if continue_target is header else self.predecessors[continue_target.index]
        if len(continuing) != 1 or self.constructs.innermost(continuing[0]) is not loop:
            return None
        onwards = [each for each in continuing[0].targets if each is not loop.merge]
        return test if len(onwards) == 1 else None

    def _unroll(self, choice: _Choice) -> None:
        loop, blocks, test = choice.loop, choice.blocks, choice.test
        header = loop.header
        entry, latch = self.predecessors[header.index]
        phis = header.phis
        values: list[Instruction] = [entry.phi_inputs[phi] for phi in phis]
        onwards = next(target for target in test.targets if target is not loop.merge)
        # The header stays in front, empty, since it may be the merge block of something before it.
        first = Block()
        first.body = header.body
        first.take_exit(header)
        header.phis, header.body = [], []
        header.clear_merge()
        latch, test = first if latch is header else latch, first if test is header else test
        blocks = [first, *blocks[1:]]
        self.added.append(first)
        test.jump(onwards)
        previous = header
        for _ in range(choice.trips):
            cloner = Cloner()
            cloner.copies.update(zip(phis, values, strict=True))
            self.added.extend(cloner.clone_blocks(blocks))
            previous.jump(cloner.block(first))
            previous = cloner.block(latch)
            values = [cloner.value(latch.phi_inputs[phi]) for phi in phis]
        previous.jump(first)
        for phi, value in zip(phis, values, strict=True):
            phi.replace_with(value)
        test.jump(loop.merge)
        if choice.breaks:
            never = Block()
            never.jump(header)
            header.merge, header.continue_target, header.control = loop.merge, never, (0,)
            self.added.append(never)
