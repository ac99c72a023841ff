"""Use the GLSL450 memory model, with only the barriers and atomics that WGSL has.

WGSL's atomics are relaxed, and its only fences are barriers for a whole workgroup. A fence next to such a
barrier joins it. One that stands alone joins all the barriers, and what it ordered with atomics is lost,
with a warning. Memory operands go: WebGPU's buffers need no visibility flags.

    memoryBarrierBuffer();     =>     workgroupBarrier();
    barrier();                        storageBarrier();
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.rewriting import find
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import (
    Capability,
    ImageOperands,
    MemoryModel,
    MemorySemantics,
    Scope,
    StorageClass,
)
from spirvkit._internal.webgpu.facts import BUFFER_ACCESS, EXPRESSIBLE, NO_COPIES, PLAIN_MEMORY
from spirvkit._internal.webgpu.memory.barriers import MEMORIES, lower_barriers

_TEXEL_FLAGS: Final = (
    *(ImageOperands.MakeTexelAvailable, ImageOperands.MakeTexelVisible),
    *(ImageOperands.NonPrivateTexel, ImageOperands.VolatileTexel),
)
ATOMICS: Final = frozenset(range(op.AtomicLoad, op.AtomicXor + 1))
FLOAT_ATOMICS: Final = frozenset([op.AtomicFAddEXT, op.AtomicFMinEXT, op.AtomicFMaxEXT])
_ORDERINGS: Final = (
    MemorySemantics.Acquire
    | MemorySemantics.Release
    | MemorySemantics.AcquireRelease
    | MemorySemantics.SequentiallyConsistent
)


@define(
    "webgpu-memory-model",
    "Use GLSL450, with the barriers and atomics of WGSL",
    requires=[EXPRESSIBLE, NO_COPIES, BUFFER_ACCESS],
    provides=[PLAIN_MEMORY],
)
def lower_memory_model(module: Module, context: Context) -> bool:
    changed = lower_barriers(module, context, ATOMICS | FLOAT_ATOMICS)
    changed = changed or module.memory_model != MemoryModel.GLSL450
    module.memory_model = MemoryModel.GLSL450
    of_vulkan = (Capability.VulkanMemoryModel, Capability.VulkanMemoryModelDeviceScope)
    module.capabilities = [each for each in module.capabilities if each not in of_vulkan]
    for each in find(module, frozenset([op.Load, op.Store])):
        if each.literals:
            each.become(each.op, [each.pointer] if each.op == op.Load else [each.pointer, each.stored])
            changed = True
    for each in find(module, images.ACCESSES):
        access = images.ImageAccess(each)
        for flag in _TEXEL_FLAGS:
            access.options.pop(flag, None)
        changed = access.apply() or changed
    for each in find(module, ATOMICS | FLOAT_ATOMICS):
        _relax(module, each, context)
        changed = True
    return changed


def _relax(module: Module, atomic: Instruction, context: Context) -> None:
    pointer, _, *rest = atomic.operands
    count = 2 if atomic.op == op.AtomicCompareExchange else 1
    if any(each.bits & _ORDERINGS and each.bits & sum(MEMORIES) for each in rest[:count]):
        context.report.warn(
            diagnose(
                "atomic-order-dropped", atomic, "WebGPU's atomics are relaxed, so this orders no other access"
            )
        )
    atomic.operands = relaxed(module, pointer, count) + rest[count:]


def relaxed(module: Module, pointer: Instruction, orderings: int = 1) -> list[Instruction]:
    """The operands of an atomic operation, short of its values."""
    scope = Scope.Workgroup if pointer.type.storage_class == StorageClass.Workgroup else Scope.Device
    return [pointer, module.uint(scope), *[module.uint(MemorySemantics.Relaxed)] * orderings]
