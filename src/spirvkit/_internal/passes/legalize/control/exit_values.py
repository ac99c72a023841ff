"""Let the many exits of one loop share the variables that take values out of it.

All exits pass through the loop's merge block. Were each value to get a phi of its own there, with an
input for each exit, the size would be quadratic. But an exit needs its values only along its own edges.

    a: x = ...; if p goto d             a: x = ...; carried = x; if p goto d
    b: y = ...; if q goto e      =>     b: y = ...; carried = y; if q goto e
    d: use x                            d: use carried
    e: use y                            e: use carried

This only saves space: `restore_dominance` mends the uses that are left.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.passes.legalize.control.placement import Placement
from spirvkit._internal.spec import effects, op

_FEW_EXITS: Final = 4  # up to here, a phi for each value is as small


class _Exit:
    """A block that follows `loop`. What dominates both `extremes` dominates all that follow that loop."""

    def __init__(self, block: Block, loop: Block, extremes: tuple[Block, Block]) -> None:
        self.block = block
        self.loop = loop
        self.extremes = extremes
        self.stand_ins: dict[Instruction, Instruction] = {}


def carry_exit_values(builder: Builder, placement: Placement) -> None:
    exits = _exits(placement)
    if exits:
        _Carrier(builder, placement).run(exits)


def _exits(placement: Placement) -> dict[Block, _Exit]:
    """For each block, the nearest one that it is placed under."""
    preorder = placement.dominators.preorder
    positions = {block: position for position, block in enumerate(preorder)}
    exits: dict[Block, _Exit] = {}
    for block in preorder:
        followers = placement.followers.get(block, [])
        arms = [each for each in block.successors() if each in placement.arms]
        if block in exits:
            exits.update(dict.fromkeys(arms + followers, exits[block]))
        if block.continue_target is not None and len(followers) > _FEW_EXITS:
            spread = [positions[each] for each in followers]
            extremes = preorder[min(spread)], preorder[max(spread)]
            for follower in followers:
                if follower.continue_target is None:  # a header would load again on every trip
                    exits[follower] = _Exit(follower, block, extremes)
    return exits


class _Carrier:
    def __init__(self, builder: Builder, placement: Placement) -> None:
        self.builder = builder
        self.placement = placement
        self.homes = {each: block for block in builder.function.blocks for each in block.body}
        self.pools: dict[Instruction, list[Instruction]] = {}  # by type
        self.taken: dict[tuple[Block, Instruction], int] = {}  # how much of a pool a block stores to

    def run(self, exits: dict[Block, _Exit]) -> None:
        """Backwards, since the stores that feed one exit may be uses under another."""
        for block in reversed(self.builder.function.blocks):
            way_out = exits.get(block)
            if way_out is None:
                continue
            for user in [*block.body, block.terminator]:
                if not effects.is_debug(user.op):
                    user.operands = [self.stand_in(each, way_out) for each in user.operands]
            if block is way_out.block:
                block.body = [*way_out.stand_ins.values(), *block.body]

    def stand_in(self, value: Instruction, way_out: _Exit) -> Instruction:
        if value not in way_out.stand_ins and self.is_cut_off(value, way_out):
            variable = self.store(value, self.placement.predecessors[way_out.block.index])
            way_out.stand_ins[value] = Instruction(op.Load, value.type, [variable], (), value.location)
        return way_out.stand_ins.get(value, value)

    def is_cut_off(self, value: Instruction, way_out: _Exit) -> bool:
        home = self.homes.get(value)
        if home is None or not way_out.loop.index <= home.index < way_out.block.index:
            return False
        first, last = way_out.extremes
        dominators = self.placement.dominators
        reaches_all = dominators.dominates(home, first) and dominators.dominates(home, last)
        return not reaches_all and types.is_plain_data(value.type)

    def store(self, value: Instruction, sources: list[Block]) -> Instruction:
        """Into a variable that none of the sources has used for another value."""
        pool = self.pools.setdefault(value.type, [])
        position = max([self.taken.get((source, value.type), 0) for source in sources])
        if position == len(pool):
            pool.append(self.builder.local(value.type))
        for source in sources:
            self.taken[source, value.type] = position + 1
            self.builder.block = source
            self.builder.store(pool[position], value)
        return pool[position]
