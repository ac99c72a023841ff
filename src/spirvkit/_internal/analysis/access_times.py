"""When the memory behind a pointer may last have been read or written.

Pointers into one variable are apart if they differ in a constant index before any dynamic one.
Variables of an invocation's own are apart from all else. Buffers, workgroup blocks and whatever a
pointer of unknown origin leads to may all overlap, unless a buffer is `restrict`.
"""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import may_be_aliased
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import effects, op


class _Times:
    """Of the latest access of one kind to a region."""

    def __init__(self, outer: _Times | None) -> None:
        self.outer = outer
        self.to_whole = 0
        self.within = 0


class _Region:
    """A variable, or a part of one."""

    def __init__(self, root: Instruction, parent: _Region | None, may_overlap: bool) -> None:
        self.may_overlap = may_overlap  # with other variables
        self.root = root
        self.reads: _Times = _Times(None if parent is None else parent.reads)
        self.writes: _Times = _Times(None if parent is None else parent.writes)
        self.is_part = parent is not None
        self.parts: dict[int, _Region] | None = None

    def part(self, index: int) -> _Region:
        if self.parts is None:
            self.parts = {}
        found = self.parts.get(index)
        if found is None:
            found = self.parts[index] = _Region(self.root, self, self.may_overlap)
        return found


class _History:
    """The times of one kind of access."""

    def __init__(self) -> None:
        self.anywhere = 0  # of an access that may have been to any place
        self._latest = 0
        self._shared_root: Instruction | None = None  # of the latest access to memory that may overlap
        self._shared = 0
        self._shared_by_other_root = 0

    def record(self, place: _Region, times: _Times, time: int) -> None:
        self._latest = time
        root = place.root
        if root.op != op.Variable:
            self.anywhere = time
        elif place.may_overlap:
            if root is not self._shared_root:
                self._shared_by_other_root = self._shared
            self._shared_root = root
            self._shared = time
        times.to_whole = time
        outer: _Times | None = times
        while outer is not None:
            outer.within = time
            outer = outer.outer

    def last(self, place: _Region, times: _Times) -> int:
        root = place.root
        if root.op != op.Variable:
            return max(self.anywhere, self._latest)
        time = max(self.anywhere, times.within)
        if place.may_overlap:
            time = max(time, self._shared_by_other_root if root is self._shared_root else self._shared)
        outer = times.outer
        while outer is not None:
            time = max(time, outer.to_whole)
            outer = outer.outer
        return time


class AccessTimes:
    """Tell it of accesses in the order of their times, which start at 1."""

    def __init__(self, exclusive: set[Instruction]) -> None:
        self._exclusive = exclusive
        self._reads = _History()
        self._writes = _History()
        self._places: dict[Instruction, _Region] = {}
        self._inexact: set[Instruction] = set()  # pointers to somewhere inside their place

    def read(self, pointer: Instruction, time: int) -> None:
        place = self._place_of(pointer)
        self._reads.record(place, place.reads, time)

    def write(self, pointer: Instruction, time: int) -> None:
        place = self._place_of(pointer)
        self._writes.record(place, place.writes, time)

    def read_everything(self, time: int) -> None:
        self._reads.anywhere = time

    def write_everything(self, time: int) -> None:
        self._writes.anywhere = time

    def last_read(self, pointer: Instruction) -> int:
        place = self._place_of(pointer)
        return self._reads.last(place, place.reads)

    def last_write(self, pointer: Instruction) -> int:
        place = self._place_of(pointer)
        return self._writes.last(place, place.writes)

    def _place_of(self, pointer: Instruction) -> _Region:
        return self._places.get(pointer) or self._new_place(pointer)

    def _new_place(self, pointer: Instruction) -> _Region:
        chains: list[Instruction] = []
        while pointer not in self._places and effects.is_access_chain(pointer.op):
            chains.append(pointer)
            pointer = pointer.pointer
        if pointer not in self._places:
            self._places[pointer] = _Region(
                pointer, None, may_be_aliased(pointer) and pointer not in self._exclusive
            )
        place = self._places[pointer]
        for chain in reversed(chains):
            place = self._places[chain] = self._descend(place, chain)
        return place

    def _descend(self, place: _Region, chain: Instruction) -> _Region:
        reached = chain.pointer.type.pointee
        # Two elements of an array of descriptors may be one buffer.
        is_exact = chain.pointer not in self._inexact and not (
            not place.is_part and types.is_array(reached) and place.may_overlap
        )
        for index in chain.indices:
            part = constants.index_into(reached, index)
            if reached.op == op.TypeRuntimeArray and constants.is_scalar(index):
                part = index.bits
            if not is_exact or part == types.UNKNOWN:
                self._inexact.add(chain)
                break
            place = place.part(part)
            reached = types.part_type(reached, part)
        return place
