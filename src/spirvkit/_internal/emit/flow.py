"""Structured control flow, in the middle of a block. Any arm or body may end in a return or leave a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.values import Operand, Value
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import NO_TYPE, Block, Instruction
from spirvkit._internal.spec import op

# Emits one way through a selection, and gives its result. None is for an arm that has no result.
Arm = Callable[[], Value | None]


class If:
    """An `if` that is being emitted."""

    def __init__(self, condition: Value) -> None:
        self._builder = condition.code.builder
        inside, self.after = Block(), Block()
        self._builder.branch_if(condition.instruction, inside, self.after, self.after)
        self.header = self._builder.block
        self._builder.enter(inside)

    def otherwise(self) -> None:
        """What follows is the `else`."""
        if not self._builder.is_terminated():
            self._builder.branch(self.after)
        self.header.targets[1] = Block()
        self._builder.enter(self.header.targets[1])


@contextmanager
def when(condition: Value) -> Iterator[If]:
    branch = If(condition)
    yield branch
    condition.code.go_on_in(branch.after)


def only_if(condition: Value, arm: Callable[[], Value]) -> Value:
    """What `arm` gives, or zero if the condition is false."""
    code = condition.code
    with when(condition) as branch:
        result = arm()
        last = code.builder.block
    if not _has_result(result):
        return result
    zero = constants.zero(code.module, result.type)
    return code.value(code.builder.phi(result.type, {branch.header: zero, last: result.instruction}))


def choose(condition: Value, if_true: Arm, if_false: Arm) -> Value:
    """What one of the arms gives. Unlike `select`, only that one runs."""
    first, second, after = Block(), Block(), Block()
    condition.code.builder.branch_if(condition.instruction, first, second, after)
    return _join(condition.code, {first: if_true, second: if_false}, after)


def switch(selector: Value, cases: Mapping[int, Arm], default: Arm) -> Value:
    """What the chosen arm gives. No case falls through."""
    blocks, otherwise, after = {case: Block() for case in cases}, Block(), Block()
    selector.code.builder.switch(selector.instruction, otherwise, blocks, after)
    return _join(selector.code, {otherwise: default} | {blocks[each]: cases[each] for each in cases}, after)


def _join(code: Code, arms: dict[Block, Arm], after: Block) -> Value:
    builder = code.builder
    results: dict[Block, Instruction] = {}
    for block, arm in arms.items():
        builder.enter(block)
        result = arm()
        if not builder.is_terminated():
            builder.branch(after)
            if result is not None and _has_result(result):
                results[builder.block] = result.instruction
    builder.enter(after)
    if not results:
        return code.nothing()
    return code.value(builder.phi(next(iter(results.values())).type, results))


def _has_result(value: Value) -> bool:
    return value.type is not NO_TYPE and value.type.op != op.TypeVoid


class Loop:
    """A loop that goes on until it is left.

        with Loop(code, first, 0) as loop:
            rest, count = loop.carried
            loop.only_while(rest != 0)
            loop.carry(rest >> 1, count + 1)

    After it, the `carried` values are those with which its last round began.
    """

    def __init__(self, code: Code, *first: Operand) -> None:
        self._code, self._builder = code, code.builder
        before, self._header, self._after = code.builder.block, Block(), Block()
        self._tested: Block | None = None  # where `only_while` went on
        self._latch: Block | None = None
        starts = code.values(first)
        code.builder.branch(self._header)
        code.builder.enter(self._header)
        self._header.merge, self._header.continue_target = self._after, Block()
        self.carried = code.values(
            [code.builder.phi(each.type, {before: each.instruction}) for each in starts]
        )
        self._following = self.carried

    def __enter__(self) -> Loop:
        return self

    def only_while(self, condition: Value) -> None:
        """Leave the loop here unless the condition holds."""
        self._tested = Block()
        self._builder.branch_if(condition.instruction, self._tested, self._after)
        self._builder.enter(self._tested)

    def leave(self) -> None:
        """`break`, which ends the arm that it stands in."""
        self._builder.branch(self._after)

    def continuing(self) -> None:
        """What follows is the step of the loop, which has no way out."""
        if self._builder.block is not self._tested or self._builder.block.body:
            self._code.go_on_in(Block())
        self._latch = self._header.continue_target = self._builder.block

    def carry(self, *following: Operand) -> None:
        """The values for the next round. They must be computed on every way to the end of this one."""
        self._following = [old.like(new) for old, new in zip(self.carried, following, strict=True)]

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is not None:
            return
        if self._latch is None:
            self.continuing()
        for old, new in zip(self.carried, self._following, strict=True):
            self._builder.block.phi_inputs[old.instruction] = new.instruction
        self._builder.branch(self._header)
        self._builder.enter(self._after)


@contextmanager
def counted_loop(first: Value, end: Operand, step: Operand = 1) -> Iterator[Value]:
    """Gives the counter, which stays below `end`."""
    with Loop(first.code, first) as loop:
        (counter,) = loop.carried
        loop.only_while(counter < end)
        yield counter
        loop.continuing()
        loop.carry(counter + step)


def repeat(first: Value, step: Callable[[Value], tuple[Value, Value]]) -> Value:
    """`step` gives the next value, and whether to go on with it. The result is the last one."""
    with Loop(first.code, first) as loop:
        first.code.go_on_in(Block())
        following, goes_on = step(*loop.carried)
        loop.only_while(goes_on)
        loop.carry(following)
    return following
