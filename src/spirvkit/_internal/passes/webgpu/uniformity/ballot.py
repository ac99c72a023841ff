"""Asking whether any invocation of the workgroup wants something, so that WGSL takes the answer for uniform.

That needs a word of workgroup memory. A shader that has none to spare lends one, and gets it back.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.layout import LINE, Layouter, round_up
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Place, Value, when
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass

_USUAL_STEP: Final = 16384  # devices have a multiple of this many bytes


class Ballot(ABC):
    @abstractmethod
    def any(self, wants: Value) -> Value: ...


class OwnBallot(Ballot):
    """Each round has its own number, so none needs a reset."""

    def __init__(self) -> None:
        self._variables: tuple[Instruction, Instruction] | None = None

    def any(self, wants: Value) -> Value:
        code, module = wants.code, wants.code.module
        if self._variables is None:
            box = module.variable(StorageClass.Workgroup, module.uint_type(), "wanted_round")
            self._variables = box, code.builder.local(module.uint_type(), "round_number")
            self._variables[1].operands = [module.uint(0)]
        shared, rounds = map(code.place, self._variables)
        number = rounds.load() + 1
        rounds.store(number)
        return _vote(wants, shared, number)


class BorrowedBallot(Ballot):
    """`lender` is an array of atomic words. No invocation runs its own code during a ballot."""

    def __init__(self, lender: Instruction) -> None:
        self._lender = lender

    def any(self, wants: Value) -> Value:
        box = wants.code.place(self._lender)[0].pinned()
        owed = _read_together(box)
        result = _vote(wants, box, ~owed)
        box.atomic(op.AtomicStore, owed)
        box.code.barrier()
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


def _vote(wants: Value, box: Place, yes: Value) -> Value:
    with when(wants):
        box.atomic(op.AtomicStore, yes)
    return _read_together(box) == yes


def _read_together(box: Place) -> Value:
    box.code.barrier()
    value = box.atomic(op.AtomicLoad)
    box.code.barrier()
    return value
