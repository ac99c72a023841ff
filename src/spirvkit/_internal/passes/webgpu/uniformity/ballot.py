"""Asking whether any invocation of the workgroup wants something, so that WGSL takes the answer for uniform.

That needs a word of workgroup memory. A shader that has none to spare lends one, and gets it back.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.layout import LINE, Layouter, round_up
from spirvkit._internal.context import Context
from spirvkit._internal.edit.flow import when
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.memory.memory_model import relaxed
from spirvkit._internal.passes.webgpu.uniformity.loads import emit_barrier
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass

_USUAL_STEP: Final = 16384  # devices have a multiple of this many bytes


class Ballot(ABC):
    @abstractmethod
    def any(self, builder: Builder, wants: Instruction) -> Instruction: ...


class OwnBallot(Ballot):
    """Each round has its own number, so none needs a reset."""

    def __init__(self) -> None:
        self._variables: tuple[Instruction, Instruction] | None = None

    def any(self, builder: Builder, wants: Instruction) -> Instruction:
        module = builder.module
        if self._variables is None:
            box = module.variable(StorageClass.Workgroup, module.uint_type(), "wanted_round")
            self._variables = box, builder.local(module.uint_type(), "round_number")
            self._variables[1].operands = [module.uint(0)]
        box, rounds = self._variables
        number = builder.binary(op.IAdd, builder.load(rounds), module.uint(1))
        builder.store(rounds, number)
        return _vote(builder, wants, box, number)


class BorrowedBallot(Ballot):
    """`lender` is an array of atomic words. No invocation runs its own code during a ballot."""

    def __init__(self, lender: Instruction) -> None:
        self._lender = lender

    def any(self, builder: Builder, wants: Instruction) -> Instruction:
        box = builder.access(self._lender, [builder.module.uint(0)])
        owed = _read_together(builder, box)
        result = _vote(builder, wants, box, builder.emit(op.Not, owed.type, [owed]))
        builder.emit(op.AtomicStore, NO_TYPE, [*relaxed(builder.module, box), owed])
        emit_barrier(builder)
        return result


def lender_for(module: Module, kernel: Function, context: Context) -> Instruction | None:
    """The kernel's smallest workgroup variable, if one more would need a larger device."""
    layouter = Layouter()
    shared = [each for each in globals_used(kernel) if each.storage_class == StorageClass.Workgroup]
    sizes = {each: round_up(layouter.padded_size(each.type.pointee), LINE) for each in shared}
    room = sum(sizes.values())
    spare = context.target.limit("maxComputeWorkgroupStorageSize") - room
    is_full = 0 <= spare < LINE or (spare < 0 and room % _USUAL_STEP == 0)
    return min(sizes, key=sizes.__getitem__) if sizes and is_full else None


def _vote(builder: Builder, wants: Instruction, box: Instruction, yes: Instruction) -> Instruction:
    with when(builder, wants):
        builder.emit(op.AtomicStore, NO_TYPE, [*relaxed(builder.module, box), yes])
    return builder.compare(op.IEqual, _read_together(builder, box), yes)


def _read_together(builder: Builder, box: Instruction) -> Instruction:
    emit_barrier(builder)
    value = builder.emit(op.AtomicLoad, box.type.pointee, relaxed(builder.module, box))
    emit_barrier(builder)
    return value
