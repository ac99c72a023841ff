"""The memory operands of loads, stores and copies, and handing them on to the accesses that replace those."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op

_AVAILABLE: Final = enums.MemoryAccess.MakePointerAvailable
_VISIBLE: Final = enums.MemoryAccess.MakePointerVisible


class MemoryOperands:
    """The mask of a load or store, with the alignment if it has one, and the scopes that it names."""

    def __init__(self, literals: tuple[int, ...], scopes: list[Instruction]) -> None:
        self.literals = literals
        self.scopes = scopes

    def alignment(self) -> int | None:
        return self.literals[1] if self.literals and self.literals[0] & enums.MemoryAccess.Aligned else None

    def unaligned(self) -> MemoryOperands:
        mask = self.literals[0] & ~enums.MemoryAccess.Aligned if self.literals else 0
        return MemoryOperands((mask,) if mask else (), self.scopes)

    def apply(self, access: Instruction) -> Instruction:
        access.literals = self.literals
        access.operands += self.scopes
        return access


NO_MEMORY_OPERANDS: Final = MemoryOperands((), [])


def access_operands(access: Instruction) -> MemoryOperands:
    """Those of a load or a store."""
    if access.op == op.Load:
        _, *scopes = access.operands
    else:
        _, _, *scopes = access.operands
    return MemoryOperands(access.literals, scopes)


def copy_operands(copy: Instruction) -> tuple[MemoryOperands, MemoryOperands]:
    """Those of the target and those of the source. A single mask speaks for both."""
    literals = copy.literals
    if not literals:
        return NO_MEMORY_OPERANDS, NO_MEMORY_OPERANDS
    length = 2 if copy.mask & enums.MemoryAccess.Aligned else 1
    target_mask, *target_alignment = literals[:length]
    source_mask, *source_alignment = literals[length:] or literals
    _, _, *scopes = copy.operands
    return (
        MemoryOperands(
            (target_mask & ~_VISIBLE, *target_alignment), scopes[:1] if target_mask & _AVAILABLE else []
        ),
        MemoryOperands(
            (source_mask & ~_AVAILABLE, *source_alignment), scopes[-1:] if source_mask & _VISIBLE else []
        ),
    )


def expand_copy(builder: Builder, copy: Instruction) -> Instruction:
    """An `OpCopyMemory` as a load and a store."""
    target, source, *_ = copy.operands
    of_store, of_load = copy_operands(copy)
    return of_store.apply(builder.store(target, of_load.apply(builder.load(source))))


def device_scope(module: Module) -> Instruction:
    """For an atomic in a buffer. `Device` needs a capability of its own in the Vulkan memory model."""
    is_vulkan_model = module.memory_model == enums.MemoryModel.Vulkan
    return module.uint(enums.Scope.QueueFamily if is_vulkan_model else enums.Scope.Device)
