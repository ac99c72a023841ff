"""Reuse what memory is known to hold, and drop stores that cannot matter.

This is for memory that `promote` cannot turn into values: buffers, outputs, workgroup and private
variables, and locals with dynamic indices. Buffers may overlap unless `restrict`. Volatile and coherent
memory is left alone, and nothing is known after a call, a barrier, an atomic or anything unknown.

    OpStore %p %a
    %b = OpLoad %int %p         =>      OpStore %p %c       with %a for %b
    OpStore %p %c
"""

from __future__ import annotations

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.access_times import AccessTimes
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.non_uniform import loses_non_uniform
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Block, Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, families, op


def forward_memory(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    qualifiers = memory.Qualifiers(module)
    changed: list[Function] = []
    for function in functions:
        if _has_opportunity(function):
            tidied = edges.tidy(module, function)
            if _Forwarding(function, qualifiers).run() or tidied:
                changed.append(function)
    return changed


def _has_opportunity(function: Function) -> bool:
    """Whether a pointer is used twice, or something undefined is stored."""
    seen = fresh_mark()
    for block in function.blocks:
        for instruction in block.body:
            if instruction.op == op.Load or instruction.op == op.Store:
                stores_undef = instruction.op == op.Store and instruction.stored.op == op.Undef
                if stores_undef or instruction.pointer.mark == seen:
                    return True
                instruction.pointer.mark = seen
    return False


class _Fact:
    """At `time`, in `block`, a load or store showed what a pointer leads to."""

    def __init__(self, access: Instruction, block: Block, time: int) -> None:
        self.access = access
        self.block = block
        self.time = time

    @property
    def value(self) -> Instruction:
        return (self.access if self.access.op == op.Load else self.access.stored).resolved()

    def can_replace(self, load: Instruction) -> bool:
        relaxed = enums.Decoration.RelaxedPrecision
        if self.access.has(relaxed) and not load.has(relaxed):
            return False
        if self.value.has(enums.Decoration.FPRoundingMode):  # In a shader, only a store may use that.
            return False
        return types.is_plain_data(load.type) and not loses_non_uniform(load, self.value)


class _Forwarding:
    """Blocks are in an order in which only back edges go up, and time counts instructions in that order.

    So a fact holds in a block that its own dominates unless something was written in between, or
    is written later in a loop that was entered in between.
    """

    def __init__(self, function: Function, qualifiers: memory.Qualifiers) -> None:
        self.function = function
        self.qualifiers = qualifiers
        self.dominators = graph_of(function).dominators()
        self.places = AccessTimes(qualifiers.exclusive)
        self.facts: dict[Instruction, _Fact] = {}
        self.dead: set[Instruction] = set()
        self.time = 0
        self.loop_start = 0  # of the latest loop that is still open

    def run(self) -> bool:
        blocks = self.function.blocks
        loop_ends = [-1] * len(blocks)
        for block in blocks:
            for target in block.targets:
                if target.index <= block.index:
                    loop_ends[target.index] = block.index
        writes = self._all_writes() if max(loop_ends) >= 0 else self.places
        loops: list[tuple[int, int]] = []  # the last block and the starting time
        for block in blocks:
            while loops and loops[-1][0] < block.index:
                loops.pop()
            if loop_ends[block.index] >= 0:
                loops.append((loop_ends[block.index], self.time + 1))
            self.loop_start = loops[-1][1] if loops else 0
            for instruction in block.body:
                if _touches_memory(instruction):
                    self.time += 1
                    self._visit(instruction, block, writes)
        if self.dead:
            self.function.resolve()
            remove_instructions(self.function, self.dead)
        return len(self.dead) > 0

    def _all_writes(self) -> AccessTimes:
        """As things stand at the end of the function."""
        places = AccessTimes(self.qualifiers.exclusive)
        time = 0
        for block in self.function.blocks:
            for instruction in block.body:
                if _touches_memory(instruction):
                    time += 1
                    if instruction.op == op.Store and self._is_understood(instruction):
                        places.write(instruction.pointer, time)
                    elif not self._only_reads(instruction):
                        places.write_everything(time)
        return places

    def _is_understood(self, access: Instruction) -> bool:
        return (
            access.pointer.type.op == op.TypePointer
            and memory.is_plain_access(access)
            and self.qualifiers.is_stable(root_of(access.pointer))
        )

    def _only_reads(self, instruction: Instruction) -> bool:
        """Reading what another invocation may just have written can be how it hands over other data."""
        if instruction.op == op.Load:
            return self._is_understood(instruction)
        return effects.only_computes(instruction.op) and not self.qualifiers.must_read(instruction)

    def _visit(self, instruction: Instruction, block: Block, writes: AccessTimes) -> None:
        opcode = instruction.op
        if (opcode == op.Load or opcode == op.Store) and self._is_understood(instruction):
            fact = self.facts.get(instruction.pointer)
            if fact is not None and not self._holds(fact, block, writes):
                fact = None
            if opcode == op.Load:
                self._visit_load(instruction, block, fact)
            else:
                self._visit_store(instruction, block, fact)
            return
        self.places.read_everything(self.time)
        if not self._only_reads(instruction):
            self.places.write_everything(self.time)

    def _holds(self, fact: _Fact, block: Block, writes: AccessTimes) -> bool:
        places = writes if fact.time < self.loop_start else self.places
        return places.last_write(fact.access.pointer) <= fact.time and self.dominators.dominates(
            fact.block, block
        )

    def _visit_load(self, load: Instruction, block: Block, fact: _Fact | None) -> None:
        if fact is not None and fact.can_replace(load):
            load.replace_with(fact.value)
            self.dead.add(load)
        else:
            self.places.read(load.pointer, self.time)
            self.facts[load.pointer] = _Fact(load, block, self.time)

    def _visit_store(self, store: Instruction, block: Block, fact: _Fact | None) -> None:
        pointer = store.pointer
        value = store.stored.resolved()
        if value.op == op.Undef or (fact is not None and fact.value is value):
            self.dead.add(store)
            return
        earlier = self.facts.get(pointer)
        if (
            earlier is not None
            and earlier.block is block
            and earlier.access.op == op.Store
            and self.places.last_read(pointer) < earlier.time
        ):
            self.dead.add(earlier.access)
        self.places.write(pointer, self.time)
        self.facts[pointer] = _Fact(store, block, self.time)


def _touches_memory(instruction: Instruction) -> bool:
    opcode = instruction.op
    return not (effects.is_pure(opcode) or effects.is_debug(opcode) or opcode in families.DERIVATIVES)
