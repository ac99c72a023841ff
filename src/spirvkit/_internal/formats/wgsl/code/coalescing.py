"""Which values share a variable. A phi shares with what flows into it, and a changed composite with the
original, wherever the two are never needed at once. That takes the copies out of loops and branches.

    %sum = OpPhi %zero %next                    var sum = 0.0;
    %next = OpFAdd %sum %x             =>       loop { sum += x; }

What flows into a phi is copied on the edge itself, so a phi's life starts with its block.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import Final

from spirvkit._internal.analysis import cfg
from spirvkit._internal.formats.wgsl.code.folding import Folding, is_update, mentions
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.spec import op

_MOST_LIVE_BLOCKS: Final = 200  # a value that lives longer keeps to itself, which bounds the search
# Times within a block. Instructions have the even ones between.
_START: Final = 0
_BRANCH: Final = 1 << 40
_BEYOND: Final = _BRANCH + 1


class Family:
    """Values that share a variable. `lives` says when each block needs them: in order, and apart."""

    def __init__(self, first: Instruction) -> None:
        self.members = [first]
        self.lives: dict[Block, list[tuple[int, int]]] = {}
        self.size = 0
        self.is_closed = False

    def clashes_with(self, other: Family) -> bool:
        for block, lives in other.lives.items():
            own = self.lives.get(block)
            if own is not None:
                for life in lives:
                    after = bisect_left(own, life)
                    if (after < len(own) and own[after][0] < life[1]) or (
                        after > 0 and own[after - 1][1] > life[0]
                    ):
                        return True
        return False

    def absorb(self, other: Family) -> None:
        self.members += other.members
        self.size += other.size
        for block, lives in other.lives.items():
            own = self.lives.setdefault(block, [])
            for life in lives:
                own.insert(bisect_left(own, life), life)


def families(function: Function, folding: Folding) -> dict[Instruction, Family]:
    """A value that is not listed has a variable to itself."""
    pairs = _related(function, folding)
    if not pairs:
        return {}
    found = _Lives(function, folding, {value for pair in pairs for value in pair}).families
    for first, second in pairs:
        large, small = found.get(first), found.get(second)
        if large is None or small is None or large is small or large.is_closed or small.is_closed:
            continue
        if large.size < small.size:
            large, small = small, large
        if large.clashes_with(small):
            small.is_closed = small.size > _MOST_LIVE_BLOCKS  # or else it might be searched again and again
        else:
            large.absorb(small)
            for member in small.members:
                found[member] = large
    return found


def original_of(update: Instruction) -> Instruction:
    return update.operands[1 if update.op == op.CompositeInsert else 0]


def _related(function: Function, folding: Folding) -> list[tuple[Instruction, Instruction]]:
    """The pairs that a copy would join. Those on the way into a loop matter least, and come last."""
    pairs: list[tuple[Instruction, Instruction]] = []
    entering: list[tuple[Instruction, Instruction]] = []
    for block in function.blocks:
        pairs += [(each, original_of(each)) for each in block.body if is_update(each)]
        for target in block.successors():
            is_entry = target.continue_target is not None and target.index > block.index
            for phi in target.phis:
                value = block.phi_inputs[phi]
                if not is_entry:
                    pairs.append((phi, value))
                elif value.op == op.Phi or folding.counts[value] == 1 or value.name == phi.name:
                    entering.append((phi, value))
    return pairs + entering


class _Lives:
    """A family of one for each of the wanted values that has a statement or is a phi."""

    def __init__(self, function: Function, folding: Folding, wanted: set[Instruction]) -> None:
        self.families: dict[Instruction, Family] = {}
        self._predecessors = cfg.predecessors(function)
        self._births: dict[Instruction, tuple[Block, int]] = {}
        self._last_uses: dict[Instruction, dict[Block, int]] = {}
        self._within: dict[Instruction, list[Instruction]] = {}  # the wanted values that an inlined one has
        for block in function.blocks:
            self._scan(block, folding, wanted)
        for value, (home, birth) in self._births.items():
            self._trace(value, home, birth)

    def _scan(self, block: Block, folding: Folding, wanted: set[Instruction]) -> None:
        for phi in block.phis:
            self._bear(phi, block, _START)
        time = _START
        for each in block.body:
            time += 2
            if not folding.is_needed(each):
                continue
            read = self._read_by(mentions(each))
            if each in folding.inlined:
                if read:
                    self._within[each] = read
                continue
            for value in read:  # an update first copies the original, and then evaluates the rest
                self._last_uses[value][block] = time + int(is_update(each) and value is not original_of(each))
            if each in wanted:
                self._bear(each, block, time)
        for value in self._read_by(block.terminator.operands + list(block.phi_inputs.values())):
            self._last_uses[value][block] = _BRANCH

    def _bear(self, value: Instruction, block: Block, time: int) -> None:
        self._births[value] = (block, time)
        self._last_uses[value] = {block: time + 1}

    def _read_by(self, operands: list[Instruction]) -> list[Instruction]:
        read: list[Instruction] = []
        for operand in operands:
            if operand in self._births:
                read.append(operand)
            elif operand in self._within:
                read += self._within[operand]
        return read

    def _trace(self, value: Instruction, home: Block, birth: int) -> None:
        ends = self._last_uses[value]
        pending = [block for block in ends if block is not home]
        while pending:
            for source in self._predecessors[pending.pop().index]:
                if source not in ends:
                    pending.append(source)
                ends[source] = _BEYOND
            if len(ends) > _MOST_LIVE_BLOCKS:
                return
        family = self.families[value] = Family(value)
        family.size = len(ends)
        for block, end in ends.items():
            family.lives[block] = [(birth if block is home else _START, end)]
