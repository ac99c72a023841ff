"""Use the GLSL450 memory model, with only the barriers and atomics that WGSL has.

WGSL's atomics are relaxed, and its only fences are barriers for a whole workgroup. A fence next to such a
barrier joins it, and any other is refused. Memory operands go: WebGPU's buffers need no visibility flags.

    memoryBarrierBuffer();     =>     workgroupBarrier();
    barrier();                        storageBarrier();
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.rewriting import find
from spirvkit._internal.ir import constants, images
from spirvkit._internal.ir.core import NO_TYPE, Block, Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import ImageOperands, MemoryModel, MemorySemantics, Scope, StorageClass
from spirvkit._internal.webgpu.facts import BUFFER_ACCESS, EXPRESSIBLE, NO_COPIES, PLAIN_MEMORY
from spirvkit._internal.webgpu.refusal import refusal

_TEXEL_FLAGS: Final = (
    *(ImageOperands.MakeTexelAvailable, ImageOperands.MakeTexelVisible),
    *(ImageOperands.NonPrivateTexel, ImageOperands.VolatileTexel),
)
ATOMICS: Final = frozenset(range(op.AtomicLoad, op.AtomicXor + 1))
_MEMORIES: Final = (
    MemorySemantics.WorkgroupMemory,
    MemorySemantics.UniformMemory,
    MemorySemantics.ImageMemory,
)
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
    changed = module.memory_model != MemoryModel.GLSL450
    module.memory_model = MemoryModel.GLSL450
    for each in find(module, frozenset([op.Load, op.Store])):
        if each.literals:
            each.become(each.op, [each.pointer] if each.op == op.Load else [each.pointer, each.stored])
            changed = True
    for each in find(module, images.ACCESSES):
        access = images.ImageAccess(each)
        for flag in _TEXEL_FLAGS:
            access.options.pop(flag, None)
        changed = access.apply() or changed
    for each in find(module, ATOMICS):
        _relax(module, each, context)
        changed = True
    if find(module, frozenset([op.ControlBarrier, op.MemoryBarrier])):
        present = _memories_in(module)
        for function in module.functions:
            for block in function.blocks:
                _lower_barriers(module, block, present)
        changed = True
    return changed


def _relax(module: Module, atomic: Instruction, context: Context) -> None:
    pointer, _, *rest = atomic.operands
    count = 2 if atomic.op == op.AtomicCompareExchange else 1
    if any(each.bits & _ORDERINGS and each.bits & sum(_MEMORIES) for each in rest[:count]):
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


def _memories_in(module: Module) -> int:
    """Those in which one invocation may see what another wrote."""
    present = MemorySemantics.WorkgroupMemory
    if any(each.storage_class == StorageClass.StorageBuffer for each in module.variables()):
        present |= MemorySemantics.UniformMemory
    if find(module, frozenset([op.ImageRead])) and find(module, frozenset([op.ImageWrite])):
        present |= MemorySemantics.ImageMemory
    return present


def _lower_barriers(module: Module, block: Block, present: int) -> None:
    body: list[Instruction] = []
    run: list[Instruction] = []  # barriers and fences with no access to memory between them
    for each in block.body:
        if each.op == op.ControlBarrier or each.op == op.MemoryBarrier:
            run.append(each)
            continue
        if run and not effects.is_pure(each.op):
            body += _joined(module, run, present)
            run = []
        body.append(each)
    block.body = body + (_joined(module, run, present) if run else [])


def _joined(module: Module, run: list[Instruction], present: int) -> list[Instruction]:
    memories = 0
    waits = False
    for each in run:
        if not all(constants.is_scalar(operand) for operand in each.operands):
            raise refusal("barrier", each, "specialized barrier", "use --freeze-spec-const")
        scope, *_, semantics = each.operands
        if each.op == op.ControlBarrier and scope.bits != Scope.Workgroup:
            raise refusal("barrier", each, "barrier for a subgroup", "use a barrier for the workgroup")
        waits = waits or each.op == op.ControlBarrier
        memories |= semantics.bits & present
    if not waits and memories:
        raise refusal("fence", run[0], "memory fence without a barrier", "put a workgroup barrier next to it")
    scope = module.uint(Scope.Workgroup)
    chosen = [each for each in _MEMORIES if each & memories] or [MemorySemantics.WorkgroupMemory]
    return [
        Instruction(
            op.ControlBarrier,
            NO_TYPE,
            [scope, scope, module.uint(MemorySemantics.AcquireRelease | each)],
            (),
            run[0].location,
        )
        for each in (chosen if waits else [])
    ]
