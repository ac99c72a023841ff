"""Do what is left of the subgroup operations, once they are respelled, without the device's.

A lone invocation has its own value. Several meet in `scratch`, between barriers. Where only some reach
those, `uniformity` later leads the others past them, so the lanes meet as under maximal reconvergence.

    sum = subgroupAdd(x);     =>     lane_values[index] = x;  barrier();
                                     for (slot in this subgroup) sum += lane_values[slot];
                                     barrier();
"""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from functools import partial, reduce
from operator import or_

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.uniformity import analyze
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.analysis.workgroup_size import kernels
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.emit import (
    U32,
    Code,
    Loop,
    Value,
    built_in_for,
    define,
    glsl,
    replace,
    select,
    vector,
)
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.arithmetic.ballots import WORD_BITS
from spirvkit._internal.passes.webgpu.arithmetic.subgroup_trees import OPERATIONS, identity
from spirvkit._internal.passes.webgpu.override_sizes import invocations
from spirvkit._internal.passes.webgpu.subgroups.built_ins import compute_built_ins
from spirvkit._internal.passes.webgpu.subgroups.scratch import Scratch
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, GroupOperation
from spirvkit._internal.spec.families import SUBGROUP_OPCODES


def emulate_subgroups(module: Module, context: Context) -> bool:
    size, found = context.target.subgroup_size, find(module, SUBGROUP_OPCODES)
    if found:
        replace(module, found, _alone if size == 1 else _Emulator(module, size, found).emulate)
    return compute_built_ins(module, size) or len(found) > 0


def _alone(code: Code, operation: Instruction) -> Value:
    if operation.op == op.GroupNonUniformElect:
        return code.value(True, operation.type)
    value = code.value(operation.operands[1])
    if operation.op == op.GroupNonUniformBallot:
        return value.to(U32).resized(types.lanes(operation.type)).bitcast(operation.type)
    if GroupOperation.ExclusiveScan in operation.literals:
        return value.like(identity(operation.op, value.width))
    return value


class _Emulator:
    def __init__(self, module: Module, size: int, found: list[Instruction]) -> None:
        self._size = size
        counts = list(
            dict.fromkeys([invocations(module, each) for each in _kernels_with(module, set(found))])
        )
        numbers = [each.type for each in found if types.scalar_of(each.type).op != op.TypeBool]
        widest = max([types.scalar_of(each).width for each in numbers], default=0)
        self._scratch = Scratch(module, size, counts, widest)
        # A workgroup's last subgroup may be short. Code that several kernels share cannot tell how short.
        are_whole = all(constants.is_scalar(each) and each.bits % size == 0 for each in counts)
        self._uneven_count = None if are_whole or len(counts) > 1 else counts[0]
        self._with_all_lanes = _reached_by_all(module) if are_whole or len(counts) == 1 else set()
        self._is_only_subgroup = all(constants.is_scalar(each) and each.bits <= size for each in counts)
        self._index = built_in_for(module, found, BuiltIn.LocalInvocationIndex)
        self._folds: dict[tuple[int, Instruction, bool], Function] = {}

    def emulate(self, code: Code, operation: Instruction) -> Value:
        opcode, slot = operation.op, code.place(self._index).load()
        has_gaps = operation not in self._with_all_lanes
        if opcode == op.GroupNonUniformElect:
            return slot & self._size - 1 == self._leader(slot, has_gaps)
        value, *rest = code.values(operation.operands[1:])
        if opcode == op.GroupNonUniformBallot:
            words = self._ballot(slot, value)[: types.lanes(operation.type)]  # more are refused
            return vector(*words).resized(types.lanes(operation.type)).bitcast(operation.type)
        if opcode == op.GroupNonUniformAny:
            return reduce(or_, self._ballot(slot, value)) != 0
        if opcode == op.GroupNonUniformAll:
            return reduce(or_, self._ballot(slot, ~value)) == 0
        if opcode in OPERATIONS:
            return self._combine(operation, slot, value, rest, has_gaps)
        lane = rest[0].to(U32) & self._size - 1 if rest else self._leader(slot, has_gaps)
        source, held = self._start(slot) | lane, types.scalar_of(value.type)
        return self._scratch.exchange(slot, value, lambda: self._scratch.scalar(source, held))

    def _start(self, slot: Value) -> Value:
        """The first slot of its subgroup. If that is a constant, WGSL may see that a result is uniform."""
        return slot.like(0) if self._is_only_subgroup else slot & -self._size

    def _leader(self, slot: Value, has_gaps: bool) -> Value:
        if not has_gaps:
            return slot.like(0)
        # An empty word gives all ones, the largest number.
        words = enumerate(self._ballot(slot, None))
        return reduce(glsl.min, [glsl.find_lsb(word) | number * WORD_BITS for number, word in words])

    def _ballot(self, slot: Value, condition: Value | None) -> list[Value]:
        with self._scratch.marking(slot, condition):
            slot.code.barrier()
            ballot = self._scratch.marks(self._start(slot))
            slot.code.barrier()
        return ballot

    def _combine(
        self, operation: Instruction, slot: Value, value: Value, cluster: list[Value], has_gaps: bool
    ) -> Value:
        """A reduction or a scan. All go through the slots in one order, so all round a sum alike."""
        code, kind = slot.code, operation.literals[0]
        span = glsl.min(cluster[0].to(U32), self._size) if cluster else code.value(self._size)
        first = slot & ~(span - 1) if cluster else self._start(slot)
        if kind == GroupOperation.ExclusiveScan:
            count = slot - first
        elif kind == GroupOperation.InclusiveScan:
            count = slot - first + 1
        elif has_gaps or self._uneven_count is None:
            count = span
        else:  # the choice lets a driver unroll the loop, once it knows the overrides
            end = code.value(self._uneven_count)
            count = select(end & self._size - 1 == 0, span, glsl.min(span, end - first))
        key = operation.op, types.scalar_of(value.type), has_gaps
        if key not in self._folds:
            body = partial(self._fold, *key)
            self._folds[key] = define(code.module, "combine_lanes", body, first=slot.type, count=slot.type)
        presence: AbstractContextManager[None] = self._scratch.marking(slot) if has_gaps else nullcontext()
        with presence:
            return self._scratch.exchange(slot, value, lambda: code.call(self._folds[key], first, count))

    def _fold(
        self, opcode: int, held: Instruction, has_gaps: bool, code: Code, first: Value, count: Value
    ) -> Value:
        with Loop(code, 0, code.value(identity(opcode, held.width), held)) as loop:
            done, total = loop.carried
            loop.only_while(done < count)
            slot = first + done
            joined = total.apply(OPERATIONS[opcode], self._scratch.scalar(slot, held))
            if has_gaps:
                joined = select(self._scratch.is_marked(slot), joined, total)
            loop.continuing()
            loop.carry(done + 1, joined)
        return total


def _kernels_with(module: Module, operations: set[Instruction]) -> list[Function]:
    return [
        kernel
        for kernel in kernels(module)
        if any(not operations.isdisjoint(each.instructions()) for each in reachable_functions([kernel]))
    ]


def _reached_by_all(module: Module) -> set[Instruction]:
    for function in module.functions:
        edges.tidy(module, function)
    return {
        each
        for function, graph in analyze(module, set(), set()).items()
        for block in function.blocks
        if not graph.varies_in(block)
        for each in block.body
    }
