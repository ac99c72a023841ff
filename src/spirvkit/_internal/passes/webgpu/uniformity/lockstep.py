"""Lead all invocations past a barrier that only some of them would have reached.

The varying branches that decide about the barrier are taken out. All invocations then walk through the same
blocks in order, while each notes in `next` which block it really wants, and runs only that. A loop goes on
for as long as any invocation wants it, which a ballot or `counts` tells. So none ever acts on another's
condition, and uniform branches stay.

    if (id >= n) return;          next = select(2, 0, id >= n);
    a;                     =>     if next == 2 { a; }
    barrier();                    workgroupBarrier();
    b;                            if next == 2 { b; }
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.constructs import Construct
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.merge_blocks import merge_blocks
from spirvkit._internal.edit.repair import carry_in_variables
from spirvkit._internal.emit import U32, Code, Value, select
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.uniformity.ballot import Ballot
from spirvkit._internal.passes.webgpu.uniformity.plan import FINISHED, Plan
from spirvkit._internal.spec import op


def give_loops_entries(module: Module, function: Function) -> None:
    """Have each loop entered from a block that does nothing else, and be no other construct's end."""
    predecessors = cfg.predecessors(function)
    entries: dict[Block | None, Block] = {}
    for block in function.blocks:
        if block.continue_target is not None:
            outside = [each for each in predecessors[block.index] if each.index < block.index]
            entry = entries[block] = edges.join_edges(outside, block)
            if len(outside) == 1:  # a phi here would hide a counter's first value
                entry.phi_inputs = {
                    phi: outside[0].phi_inputs.pop(entry.phi_inputs[phi]) for phi in block.phis
                }
                entry.phis = []
    for block in function.blocks:
        block.merge = entries.get(block.merge, block.merge)
        if block.continue_target is not block:
            block.continue_target = entries.get(block.continue_target, block.continue_target)
    function.blocks += entries.values()
    edges.tidy(module, function)


def walk_together(module: Module, plan: Plan, ballot: Ballot) -> None:
    """For an entry point, after `give_loops_entries`."""
    _Rewrite(module, plan, ballot).run()
    carry_in_variables(module, plan.graph.function)
    merge_blocks(module, plan.graph.function)


class _Rewrite:
    """The builder's block stays unterminated while control is to flow on into whatever is placed next."""

    def __init__(self, module: Module, plan: Plan, ballot: Ballot) -> None:
        self.plan = plan
        self.builder = Builder(module, plan.graph.function)
        self.code = Code(self.builder)
        self.next = self.code.local(U32, "next")
        self.slots = {  # the variables that carry the phis of each resumed block
            block: {phi: self.builder.local(phi.type, phi.name) for phi in block.phis}
            for block in plan.blocks
            if block in plan.resumed
        }
        self.number = FINISHED  # of the code that is being placed
        self.guard_end: Block | None = None  # set while a guard is open
        self.kept: list[Construct] = []  # around what is being placed
        self.loops: list[Construct] = []  # the dissolved ones around it that repeat
        self.ballot = ballot
        self.entered = {count.entry: count for count in plan.counts.loops.values()}
        self.is_wanted: dict[Block, Value] = {}  # the ballot before each counted loop, by its test

    def run(self) -> None:
        builder = self.builder
        builder.ret()  # nothing flows into the first block
        for block in builder.take_blocks():
            self._lead_to(block)
            self._place(block)
        if not builder.is_terminated():
            self._close_guard()
            builder.ret()
        builder.function.resolve()

    def _lead_to(self, block: Block) -> None:
        builder, ended = self.builder, self.plan.ended_by.get(block)
        if not builder.is_terminated():
            self._close_guard()
            if self.loops and self.loops[-1] is ended:
                self._close_loop(self.loops.pop())
            builder.branch(block if block in self.plan.resumed else self.kept[-1].merge)
        if self.kept and self.kept[-1] is ended:
            self.kept.pop()

    def _place(self, block: Block) -> None:
        builder, plan = self.builder, self.plan
        ending = Block()
        ending.take_exit(block)
        body, block.body = block.body, []
        builder.enter(block)
        self._open_construct(block)
        if block in plan.resumed:
            self.number = plan.numbers[block]
            block.phis = []
        if block in plan.idle:
            return
        slots = self.slots.get(block, {})
        # What all compute comes first, so that the rest shares a guard.
        for each in sorted([*slots, *body], key=lambda each: each not in plan.counts.common):
            builder.location = each.location
            self._guard_for(each, block)
            if each in slots:
                each.replace_with(builder.load(slots[each]))
            else:
                builder.keep(each)
        builder.location = ending.terminator.location
        self._note_target(block, ending)
        self._count(block, ending)
        if block not in plan.unlinked:
            self._guard(block)
            builder.block.take_exit(ending)

    def _open_construct(self, block: Block) -> None:
        plan = self.plan
        headed = plan.graph.constructs.innermost(block)
        if headed is None or headed.header is not block or headed not in plan.opened:
            return
        if headed not in plan.dissolved:
            self.kept.append(headed)
        elif headed.is_loop and plan.graph.flows[headed].repeats:
            self.loops.append(headed)
            block.merge, block.continue_target = Block(), Block()
            self.code.go_on_in(Block())
        else:
            block.clear_merge()

    def _close_loop(self, loop: Construct) -> None:
        builder, header = self.builder, loop.header
        assert header.merge is not None and header.continue_target is not None
        if loop in self.plan.counts.loops:
            builder.branch(header.continue_target)
        else:
            again = self.next.load() == self.plan.numbers[header]
            if loop in self.plan.waiting:
                again = self.ballot.any(again)
            builder.branch_if(again.instruction, header.continue_target, header.merge)
        builder.enter(header.continue_target)
        builder.branch(header)
        builder.enter(header.merge)

    def _count(self, block: Block, ending: Block) -> None:
        """If the block enters or tests a counted loop, do that for the whole workgroup."""
        count = self.entered.get(block)
        if count is not None and count.needs_ballot:
            self._close_guard()
            wants = self.next.load() == self.plan.numbers[ending.targets[0]]
            self.is_wanted[count.test] = self.ballot.any(wants)
        count = self.plan.counts.loops.get(self.loops[-1]) if self.loops else None
        if count is not None and count.test is block:
            self._close_guard()
            loop, onwards = self.loops[-1], Block()
            condition = self.code.value(ending.terminator.operand)
            stays = ~condition if ending.targets[0] is loop.merge else condition
            if count.needs_ballot:
                stays &= self.is_wanted[block]
            assert loop.header.merge is not None
            self.builder.branch_if(stays.instruction, onwards, loop.header.merge)
            self.builder.enter(onwards)

    # Guards.

    def _guard_for(self, instruction: Instruction, block: Block) -> None:
        is_for_all = instruction.op == op.ControlBarrier or instruction in self.plan.counts.common
        if is_for_all and block in self.plan.guarded:
            self._close_guard()
        else:
            self._guard(block)

    def _guard(self, block: Block) -> None:
        if self.guard_end is None and block in self.plan.guarded:
            inside, self.guard_end = Block(), Block()
            is_wanted = self.next.load() == self.number
            self.builder.branch_if(is_wanted.instruction, inside, self.guard_end, self.guard_end)
            self.builder.enter(inside)

    def _close_guard(self) -> None:
        if self.guard_end is not None:
            self.code.go_on_in(self.guard_end)
            self.guard_end = None

    def _note_target(self, block: Block, ending: Block) -> None:
        """Storing for a target that is not chosen does no harm: the next edge to it stores anew."""
        plan = self.plan
        resumed = [each for each in ending.successors() if each in plan.resumed]
        slots = {phi: slot for target in resumed for phi, slot in self.slots[target].items()}
        for phi in slots:
            if phi not in plan.counts.common:
                self._guard(block)
                self.builder.store(slots[phi], ending.phi_inputs[phi])
        # Outside loops an old number does no harm either, since its guard does not come again.
        if not plan.guarded.isdisjoint(resumed) or (self.loops and block in plan.unlinked):
            self._guard(block)
            self.next.store(self._chosen_number(ending))
        for phi in slots:
            if phi in plan.counts.common:
                self._close_guard()
                self.builder.store(slots[phi], ending.phi_inputs[phi])

    def _chosen_number(self, ending: Block) -> Value:
        code, terminator = self.code, ending.terminator
        numbers = code.values([self.plan.numbers[each] for each in ending.targets] or [FINISHED])
        if terminator.op == op.BranchConditional:
            return select(code.value(terminator.operand), *numbers)
        chosen = numbers[0]
        for case, number in zip(terminator.literals, numbers[1:], strict=True):
            chosen = select(code.value(terminator.operand) == case, number, chosen)
        return chosen
