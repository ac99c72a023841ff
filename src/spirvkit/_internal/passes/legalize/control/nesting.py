"""Rewire the branches of a function so that they nest as its `Placement` says.

A branch may leave only the innermost selection, switch or loop. One that has further to go stops at
that construct's merge block, where a phi, the *route*, says where each arrival is bound. From there
the construct's followers run in turn, each under a test of the route, and the other arrivals move on
outwards together. Where all arrivals are bound for the same block there is no phi and no test.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.edit import edges
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.passes.legalize.control.placement import Placement
from spirvkit._internal.spec import op

MAX_DEPTH: Final = 1023  # the specification's limit
# Past this depth a chain of `else if` goes on flat, at the price of a route. WGSL allows 127 levels.
_FLATTENING_DEPTH: Final = 48


def nest(builder: Builder, placement: Placement) -> None:
    """Leaves the blocks in no particular order."""
    _Nester(builder, placement).run()


def check_depth(function: Function, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise UnsupportedError(
            Diagnostic(
                "nesting-too-deep", f"control flow in {function!r} would nest more than {MAX_DEPTH} deep"
            )
        )


class _Arrival:
    """The edge from `source` to `target` is to end at a merge block. `route` is a value, or a destination."""

    def __init__(self, source: Block, target: Block, route: Instruction) -> None:
        self.source = source
        self.target = target
        self.route = route


class _Construct:
    """One that is still open. `loop` and `switch` are the innermost that may be left from here."""

    def __init__(self, header: Block, followers: list[Block], parent: _Construct | None) -> None:
        self.header = header
        self.followers = followers  # the last one first
        self.parent = parent
        self.depth: int = 1 if parent is None else parent.depth + 1
        self.loop: _Construct | None = None if parent is None else parent.loop
        self.switch: _Construct | None = None if parent is None else parent.switch
        if header.continue_target is not None:
            self.loop = self
            self.switch = None
        elif header.terminator.op == op.Switch:
            self.switch = self
        self.arms: list[Block] = []
        self.heaviest_arm: Block | None = None  # held back, since it may serve as the merge block
        self.arrivals: list[_Arrival] = []
        self.destinations: set[Block] = set()  # of the arrivals

    def receive(self, arrival: _Arrival, destinations: set[Block]) -> None:
        self.arrivals.append(arrival)
        if len(destinations) > len(self.destinations):  # adding the smaller set bounds the time
            self.destinations, destinations = destinations, self.destinations
        self.destinations.update(destinations)


class _Nester:
    def __init__(self, builder: Builder, placement: Placement) -> None:
        self.builder = builder
        self.placement = placement
        self.open: _Construct | None = None
        self.depths: dict[Block, int] = {}  # for each destination, of the outermost construct to leave
        self.routes: dict[Block, int] = {}

    def run(self) -> None:
        block: Block | None = self.builder.function.entry
        while True:
            if block is not None:
                block = self.visit(block)
            elif self.open is None:
                return
            else:
                block = self.next_in(self.open)

    # Going in. Methods that return a block say which one comes next at the current depth.

    def visit(self, block: Block) -> Block | None:
        arms = [each for each in block.successors() if each in self.placement.arms]
        jumps = [each for each in block.successors() if each not in self.placement.arms]
        followers = self.placement.followers.get(block, [])
        is_switch = block.terminator.op == op.Switch
        if block.continue_target is None and not is_switch and not followers and len(arms) < 2:
            self.jump_from(block, jumps)
            return arms[0] if arms else None

        construct = self.push(block, followers[::-1])
        for follower in followers:
            self.depths[follower] = construct.depth
        if block.continue_target is not None:
            self.depths[block.continue_target] = construct.depth + 1
        elif arms and not followers:
            construct.heaviest_arm = max(arms, key=self.placement.weight)
        construct.arms = [each for each in reversed(arms) if each is not construct.heaviest_arm]
        if is_switch:
            direct = followers[-1] if followers else None
            detours = {each: each if each is direct else self.detour(each) for each in jumps}
            block.targets = [detours.get(each, each) for each in block.targets]
            jumps = [each for each in jumps if each is direct]
        self.jump_from(block, jumps)
        return None

    def push(self, header: Block, followers: list[Block]) -> _Construct:
        construct = self.open = _Construct(header, followers, self.open)
        check_depth(self.builder.function, construct.depth)
        return construct

    def next_in(self, construct: _Construct) -> Block | None:
        if construct.arms:
            return construct.arms.pop()
        arm = construct.heaviest_arm
        if arm is not None:
            construct.heaviest_arm = None
            if construct.arrivals and construct.depth < _FLATTENING_DEPTH:
                return arm
            construct.followers.append(arm)
            construct.receive(_Arrival(construct.header, arm, arm), {arm})
        self.open = construct.parent
        return self.close(construct)

    # Jumping.

    def jump_from(self, source: Block, destinations: list[Block]) -> None:
        taken: _Construct | None = None
        for destination in destinations:
            construct = self.construct_to_leave(destination)
            if construct is None:
                continue
            if construct is taken:  # a phi cannot tell two edges from one block apart
                edges.redirect(source, destination, self.detour(destination))
            else:
                construct.receive(_Arrival(source, destination, destination), {destination})
            taken = construct

    def detour(self, destination: Block) -> Block:
        block = Block()
        self.builder.enter(block)
        block.jump(destination)
        self.jump_from(block, [destination])
        return block

    def construct_to_leave(self, destination: Block) -> _Construct | None:
        """The furthest that one branch can get on the way; None if it gets there by `continue`."""
        innermost = self.innermost()
        loop = innermost.loop
        if loop is not None and destination is loop.header.continue_target:
            return None
        for construct in (loop, innermost.switch):
            if construct is not None and construct.depth >= self.depths[destination]:
                return construct
        return innermost

    def innermost(self) -> _Construct:
        assert self.open is not None, "a jump always leaves a construct"
        return self.open

    # Coming out.

    def close(self, construct: _Construct) -> Block | None:
        builder = self.builder
        destinations = construct.destinations
        is_direct = len(destinations) == 1 and len(construct.followers) == 1
        merge = construct.header.merge = construct.followers[0] if is_direct else Block()
        for arrival in construct.arrivals:
            edges.redirect(arrival.source, arrival.target, merge)
        if is_direct:
            return merge
        builder.enter(merge)
        if not destinations:
            builder.terminate(op.Unreachable, [], [])
        elif len(destinations) == 1:
            builder.branch(next(iter(destinations)))
            self.jump_from(merge, merge.targets)
        else:
            inputs = {each.source: self.route_value(each.route) for each in construct.arrivals}
            route = builder.phi(builder.module.uint_type(), inputs)
            return self.dispatch(route, destinations, construct.followers)
        return None

    def dispatch(self, route: Instruction, destinations: set[Block], followers: list[Block]) -> Block | None:
        """End the current block, sending arrivals on to several destinations."""
        builder = self.builder
        loop = None if self.open is None else self.open.loop
        latch = None if loop is None else loop.header.continue_target
        if latch is not None and latch in destinations:
            builder.enter(self.split_off(route, latch, destinations))
        if not followers:
            builder.branch(Block())
            self.send_on(route, destinations)
            return None
        follower = followers.pop()
        if len(destinations) == 1:
            builder.branch(follower)
            return follower
        self.split_off(route, follower, destinations)
        if followers:
            self.push(builder.block, followers)
        self.send_on(route, destinations)
        return follower

    def split_off(self, route: Instruction, destination: Block, destinations: set[Block]) -> Block:
        """Branch to one of the destinations if the route says so, and otherwise to the block returned."""
        destinations.remove(destination)
        otherwise = Block()
        is_bound_there = self.builder.compare(op.IEqual, route, self.route_value(destination))
        self.builder.branch_if(is_bound_there, destination, otherwise)
        return otherwise

    def send_on(self, route: Instruction, destinations: set[Block]) -> None:
        """Aim the last edge of the current block."""
        source = self.builder.block
        if len(destinations) == 1:
            (source.targets[-1],) = destinations
            self.jump_from(source, source.targets[-1:])
        else:
            self.innermost().receive(_Arrival(source, source.targets[-1], route), destinations)

    def route_value(self, route: Instruction) -> Instruction:
        if isinstance(route, Block):
            return self.builder.module.uint(self.routes.setdefault(route, len(self.routes)))
        return route
