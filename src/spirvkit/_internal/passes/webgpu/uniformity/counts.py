"""Finding the loops that make the same trips for every invocation that enters them.

The whole workgroup can count those trips itself, and so needs no ballot after each.

    if (id >= n) return;                next = select(2, 0, id >= n);
    for (k = 0; k < 4; k++) {    =>     for (k = 0; k < 4; k++) {
        a; barrier();                       if next == 2 { a; }  workgroupBarrier();
    }                                   }
"""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvkit._internal.analysis.constructs import Construct
from spirvkit._internal.analysis.trip_count import Counting
from spirvkit._internal.analysis.uniformity import Graph, loads_fixed_value
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op

_FEW_TRIPS: Final = 256
_MOST_STEPS: Final = 64  # instructions that decide about one loop


class Count(NamedTuple):
    entry: Block
    test: Block  # the only way out
    needs_ballot: bool  # before the loop: if nobody enters, its bound may mean nothing


class Counts:
    """The whole workgroup walks through the `guarded` blocks together, so any part can be left unguarded."""

    def __init__(
        self, module: Module, graph: Graph, predecessors: list[list[Block]], guarded: set[Block]
    ) -> None:
        self._module = module
        self._graph = graph
        self._predecessors = predecessors
        self._computed = {each for block in guarded for each in block.body}
        self.loops: dict[Construct, Count] = {}
        self.common: set[Instruction] = set()  # what all must compute for those, outside any guard

    def try_loop(self, loop: Construct) -> None:
        """Outer and earlier loops come first, since their counters may bound this one."""
        graph, test = self._graph, self._only_test(loop)
        if test is None or len(self._predecessors[loop.header.index]) != 2:
            return
        entry, latch = self._predecessors[loop.header.index]
        steps = self._steps_to(test.terminator.operand, loop.header, entry, latch)
        if steps is None or steps.isdisjoint(loop.header.phis):
            return
        counting = Counting(list(dict.fromkeys([loop.header, test, latch])), entry, latch)
        leaves_on = test.targets[0] is loop.merge
        is_short = counting.trips_until(test.terminator.operand, leaves_on, _FEW_TRIPS) is not None
        # Where invocations return from a loop, that may be all that ends it.
        if is_short or not graph.flows[loop].is_escaped:
            self.common |= steps
            self.loops[loop] = Count(entry, test, not is_short and graph.varies_in(entry))

    def _only_test(self, loop: Construct) -> Block | None:
        """The block that breaks, if no other does and every trip reaches it."""
        exits, step = self._predecessors[loop.merge.index], loop.header.continue_target
        if len(exits) != 1 or step is None:
            return None
        (test,) = exits
        if self._graph.constructs.innermost(test) is not loop or len(test.successors()) != 2:
            return None
        continuing = self._predecessors[step.index]
        is_skipped = test.index < step.index and any(each.index < test.index for each in continuing)
        return None if is_skipped else test

    def _steps_to(
        self, condition: Instruction, header: Block, entry: Block, latch: Block
    ) -> set[Instruction] | None:
        """What the condition is computed from, if that varies only because not all invocations are there."""
        steps: set[Instruction] = set()
        pending = [condition]
        while pending and len(steps) <= _MOST_STEPS:
            value = pending.pop()
            if value in steps or value in self.common or not self._graph.value_varies(value):
                continue
            steps.add(value)
            if value.op == op.Phi and value in header.phis:
                pending += [entry.phi_inputs[value], latch.phi_inputs[value]]
            elif value in self._computed and self._is_repeatable(value):
                pending += value.operands
            else:
                return None
        return None if pending else steps

    def _is_repeatable(self, value: Instruction) -> bool:
        return effects.is_pure(value.op) or loads_fixed_value(self._module, value)
