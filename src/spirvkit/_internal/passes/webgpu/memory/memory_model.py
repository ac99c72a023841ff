"""Use the GLSL450 memory model, with only the barriers and atomics that WGSL has.

WGSL's atomics are relaxed, so an order that another invocation could notice is a difference. Memory operands
go, but for the alignment of an address: WebGPU's buffers need no visibility flags. Only an atomic load is
sure to be repeated, so a volatile one becomes that.

    while (flag == 0) {}     =>     while (atomicLoad(flag) == 0) {}
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.memory import Qualifiers
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.memory_operands import access_operands
from spirvkit._internal.ir import constants, images
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.memory.barriers import BARRIERS, TWO_DISPATCHES, lower_barriers
from spirvkit._internal.passes.webgpu.memory.traffic import Traffic
from spirvkit._internal.passes.webgpu.resources.slots import origin_of
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import (
    Capability,
    Decoration,
    ExecutionModel,
    ImageOperands,
    MemoryAccess,
    MemoryModel,
    MemorySemantics,
    Scope,
    StorageClass,
)
from spirvkit._internal.spec.families import ATOMICS, FLOAT_ATOMICS

_TEXEL_FLAGS: Final = (
    *(ImageOperands.MakeTexelAvailable, ImageOperands.MakeTexelVisible),
    *(ImageOperands.NonPrivateTexel, ImageOperands.VolatileTexel),
)
_BOTH_WAYS: Final = MemorySemantics.AcquireRelease | MemorySemantics.SequentiallyConsistent
_RELEASES: Final = MemorySemantics.Release | _BOTH_WAYS
_ACQUIRES: Final = MemorySemantics.Acquire | _BOTH_WAYS
_SHARED_CLASSES: Final = (
    StorageClass.StorageBuffer,
    StorageClass.PhysicalStorageBuffer,
    StorageClass.Workgroup,
)


def lower_memory_model(module: Module, context: Context) -> bool:
    changed = _keep_loads_volatile(module)
    changed = _lower_orders(module, context) or changed or module.memory_model != MemoryModel.GLSL450
    module.memory_model = MemoryModel.GLSL450
    of_vulkan = (Capability.VulkanMemoryModel, Capability.VulkanMemoryModelDeviceScope)
    module.capabilities = [each for each in module.capabilities if each not in of_vulkan]
    for each in find(module, frozenset([op.Load, op.Store])):
        alignment = access_operands(each).alignment() if is_address(each.pointer.type) else None
        kept = (MemoryAccess.Aligned, alignment) if alignment else ()
        if each.literals != kept:
            each.become(each.op, [each.pointer] if each.op == op.Load else [each.pointer, each.stored], kept)
            changed = True
    for each in find(module, images.ACCESSES):
        access = images.ImageAccess(each)
        for flag in _TEXEL_FLAGS:
            access.options.pop(flag, None)
        changed = access.apply() or changed
    return changed


def _keep_loads_volatile(module: Module) -> bool:
    qualifiers, changed = Qualifiers(module), False
    may_write_heap = all(each.model != ExecutionModel.Vertex for each in module.entry_points)
    for load in find(module, frozenset([op.Load])):
        if load.pointer.type.storage_class not in _SHARED_CLASSES:
            continue
        root = root_of(load.pointer)
        if load.mask & MemoryAccess.Volatile or qualifiers.is_volatile(root):
            root.decorate(Decoration.Volatile)  # the operand goes, and later passes must still keep the load
            is_word = load.type.op in (op.TypeInt, op.TypeFloat) and load.type.width == 32
            may_write = not root.has(Decoration.NonWritable) and (may_write_heap or root.op == op.Variable)
            if is_word and may_write:
                load.become(op.AtomicLoad, relaxed(module, load.pointer))
            changed = True
    return changed


def _lower_orders(module: Module, context: Context) -> bool:
    barriers, atomics = find(module, BARRIERS), find(module, ATOMICS | FLOAT_ATOMICS)
    for each in barriers:
        if not all(constants.is_scalar(operand) for operand in each.operands):
            raise refusal("barrier", each, "specialized barrier", "use --freeze-spec-const")
    ordered = [each for each in atomics if each.operands[2].bits & (_RELEASES | _ACQUIRES)]
    if barriers or ordered:
        for function in module.functions:
            edges.tidy(module, function)
        traffic = Traffic(module, _former_images(module, context))
        for each in _noticed_orders(ordered, traffic):
            message = "WebGPU's atomics are relaxed, so this orders no other access"
            context.differs(diagnose("atomic-order-dropped", each, message, TWO_DISPATCHES))
        lower_barriers(module, context, traffic)
    for each in atomics:
        pointer, _, *rest = each.operands
        count = 2 if each.op == op.AtomicCompareExchange else 1
        each.operands = relaxed(module, pointer, count) + rest[count:]
    return len(barriers) + len(atomics) > 0


def _former_images(module: Module, context: Context) -> set[Instruction]:
    stand_ins = {each: origin_of(each, context).emulates for each in resources(module)}
    return {each for each, emulated in stand_ins.items() if emulated and "texel_size" in emulated}


def _noticed_orders(atomics: list[Instruction], traffic: Traffic) -> list[Instruction]:
    """Within a workgroup, that takes a release after some access and an acquire before another."""
    noticed: list[Instruction] = []
    releases: list[Instruction] = []
    released = acquired = 0
    for each in atomics:
        _, scope, semantics, *_ = each.operands
        memories = traffic.memories(semantics)
        if traffic.reaches_other_workgroups(scope, memories):
            noticed.append(each)
        if semantics.bits & _RELEASES and memories & traffic.before[each]:
            released |= memories & traffic.before[each]
            releases.append(each)
        if semantics.bits & _ACQUIRES and traffic.has_signals:
            acquired |= memories & traffic.after[each]
    return noticed + releases if released & acquired else noticed


def relaxed(module: Module, pointer: Instruction, orderings: int = 1) -> list[Instruction]:
    """The operands of an atomic operation, short of its values."""
    scope = Scope.Workgroup if pointer.type.storage_class == StorageClass.Workgroup else Scope.Device
    return [pointer, module.uint(scope), *[module.uint(MemorySemantics.Relaxed)] * orderings]
