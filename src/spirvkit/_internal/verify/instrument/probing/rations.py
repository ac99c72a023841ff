"""Loops that end, whatever the data: each invocation has a ration of turns."""

import math
from typing import NamedTuple

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.constructs import Constructs
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.device.job import Dispatch, Job
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.flow import when
from spirvkit._internal.emit.values import Value, select
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op
from spirvkit._internal.verify.instrument.additions import add_to, new_word

# Turns of loops. lavapipe cuts a loop short after 65,535, which unrolled code would notice.
_MOST_TURNS, _LEAST_TURNS, _TURNS_IN_ALL = 60_000, 4_000, 2_000_000
_GRAPHICS_INVOCATIONS = 256
_MEETINGS = (
    op.ControlBarrier,
    *(op.CooperativeMatrixLoadKHR, op.CooperativeMatrixStoreKHR, op.CooperativeMatrixMulAddKHR),
)
_SIGN = 1021.0  # not to be mistaken for the derivative beside a discarded fragment, which is undefined


class _Exit(NamedTuple):
    """A test that every turn of a loop passes."""

    header: Block
    test: Block
    outcome: bool  # that ends the loop


class Rations:
    """An invocation that has had its turns is starved, and returns from each loop that it meets.

    On a GPU, the others might wait for it at a barrier for good. So unless the driver `is_contained`, it
    leaves a loop by a test that every turn passes, if there is one. And a loop that may wait counts only
    its own turns, which all invocations share.
    """

    def __init__(self, module: Module, is_contained: bool) -> None:
        self._module, self._is_contained = module, is_contained
        self.allowed, self.turns = new_word(module), new_word(module)
        self.has_loops = False
        self._counters: dict[Block, Instruction] = {}  # by header
        self._returning: set[Block] = set()
        self._exits: dict[Block, _Exit] = {}

    def plan(self, function: Function, constructs: Constructs) -> None:
        waiting = set() if self._is_contained else _waiting_loops(function, constructs)
        exits = {} if self._is_contained else _exits(function, constructs)
        self._exits |= {each.test: each for each in exits.values()}
        for header in (each.header for each in constructs.all if each.is_loop):
            if header in exits:
                header.control = (enums.LoopControl.DontUnroll,)  # With its probes, that compiles for long.
            elif _can_leave(header, constructs):
                self._returning.add(header)
            else:
                continue
            self._counters[header] = new_word(self._module) if header in waiting else self.turns
            self.has_loops = True

    def enter(self, builder: Builder, block: Block) -> None:
        """At the start of a block that is being rebuilt."""
        if block not in self._counters:
            return
        for counter in dict.fromkeys((self.turns, self._counters[block])):
            add_to(Code(builder).place(counter), 1)
        if block in self._returning:
            with when(self._is_spent(builder, self._counters[block])):
                result_type = builder.function.type
                builder.ret(None if result_type.op == op.TypeVoid else self._module.undef(result_type))

    def leave(self, builder: Builder, block: Block) -> None:
        """Once it is finished."""
        if (way := self._exits.get(block)) is not None:
            is_spent, branch = self._is_spent(builder, self._counters[way.header]), builder.block.terminator
            test = select(is_spent, self._module.boolean(way.outcome), branch.operand)
            branch.operands[0] = test.instruction

    def is_starved(self, builder: Builder) -> Value:
        return self._is_spent(builder, self.turns)

    def is_any_of_quad_starved(self, builder: Builder) -> Value:
        """A helper invocation cannot store, so its neighbours tell. Its inputs lie beyond the triangle's."""
        self._module.require(enums.Capability.DerivativeControl)
        is_starved = self.is_starved(builder)
        for derivative in (op.DPdxFine, op.DPdyFine):
            is_starved |= abs(select(is_starved, _SIGN, 0.0).apply(derivative)) == _SIGN
        return is_starved

    def _is_spent(self, builder: Builder, counter: Instruction) -> Value:
        return Code(builder).place(counter).load() > builder.load(self.allowed)


def ration_for(job: Job) -> int:
    work = job.work
    invocations = (
        math.prod(work.groups) * work.invocations if isinstance(work, Dispatch) else _GRAPHICS_INVOCATIONS
    )
    return min(max(_TURNS_IN_ALL // invocations, _LEAST_TURNS), _MOST_TURNS)


def may_wait(instruction: Instruction) -> bool:
    """For other invocations."""
    return instruction.op in _MEETINGS or effects.is_convergent(instruction.op)


def _waiting_loops(function: Function, constructs: Constructs) -> set[Block]:
    """The headers of those in which invocations may wait for each other."""
    headers: set[Block] = set()
    for block in function.blocks:
        if any(may_wait(each) or each.op == op.FunctionCall for each in block.body):
            inside = constructs.innermost(block)
            while inside and inside.loop and inside.loop.header not in headers:
                headers.add(inside.loop.header)
                inside = inside.loop.parent
    return headers


def _exits(function: Function, constructs: Constructs) -> dict[Block, _Exit]:
    """By header, for the loops that have one and after which the code goes on."""
    dominators, predecessors = Dominators(function), cfg.predecessors(function)
    found: dict[Block, _Exit] = {}
    for test in function.blocks:
        inside = constructs.innermost(test)
        loop = inside and inside.loop
        if (
            not loop
            or test.terminator.op != op.BranchConditional
            or loop.merge.terminator.op == op.Unreachable
        ):
            continue
        leaves = [each is loop.merge or each.targets == [loop.merge] for each in test.targets]
        if any(leaves) and dominators.dominates(test, predecessors[loop.header.index][-1]):
            found.setdefault(loop.header, _Exit(loop.header, test, leaves[0]))
    return found


def _can_leave(header: Block, constructs: Constructs) -> bool:
    """Whether a return may go between the start of a loop's header and its branch."""
    assert header.merge is not None
    # A loop of one block is its own continue construct, until it is cut.
    if constructs.in_continue(header.merge if header.continue_target is header else header):
        return False
    return (
        len(header.successors()) == 1
        or header.merge in header.targets
        or header.continue_target in header.targets
    )
