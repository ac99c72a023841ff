"""Turn barriers and fences into WGSL's barriers, each for one workgroup and one kind of memory."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit.rewriting import find
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.core import NO_TYPE, Block, Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import (
    Decoration,
    ImageOperands,
    MemoryAccess,
    MemorySemantics,
    Scope,
    StorageClass,
)
from spirvkit._internal.webgpu.refusal import refusal

MEMORIES: Final = (
    MemorySemantics.WorkgroupMemory,
    MemorySemantics.UniformMemory,
    MemorySemantics.ImageMemory,
)
_BY_CLASS: Final = {
    StorageClass.Workgroup: MemorySemantics.WorkgroupMemory,
    StorageClass.StorageBuffer: MemorySemantics.UniformMemory,
}
_COHERENT: Final = (Decoration.Coherent, Decoration.Volatile)
_BEYOND_WORKGROUP: Final = (Scope.CrossDevice, Scope.Device, Scope.QueueFamily)
_ADVICE: Final = "split the work into two dispatches"


def lower_barriers(module: Module, context: Context, atomics: frozenset[int]) -> bool:
    barriers = find(module, frozenset([op.ControlBarrier, op.MemoryBarrier]))
    if not barriers:
        return False
    for each in barriers:
        if not all(constants.is_scalar(operand) for operand in each.operands):
            raise refusal("barrier", each, "specialized barrier", "use --freeze-spec-const")
        if each.op == op.ControlBarrier and each.operands[0].bits != Scope.Workgroup:
            raise refusal("barrier", each, "barrier for a subgroup", "use a barrier for the workgroup")
    traffic = _Traffic(module, atomics)
    blocks = [block for function in module.functions for block in function.blocks]
    runs = [run for block in blocks for run in _runs_in(block)]
    has_waits = any(_waits(run) for run in runs)
    lone = 0  # the memories of the fences that have no barrier beside them
    for run in runs:
        _check(run, traffic, has_waits, context)
        lone |= 0 if _waits(run) else _memories_of(run)

    gone = set(barriers)
    stand_ins = {run[-1]: _joined(module, run, (_memories_of(run) | lone) & traffic.present) for run in runs}
    for block in blocks:
        block.body = [new for old in block.body for new in (stand_ins.get(old, []) if old in gone else [old])]
    return True


class _Traffic:
    """Sets of memories, as the bits of MemorySemantics."""

    def __init__(self, module: Module, atomics: frozenset[int]) -> None:
        self.present = MemorySemantics.WorkgroupMemory  # where one invocation may see what another wrote
        self.stored = 0  # written without atomics
        self.published = 0  # written without atomics, for other workgroups to see
        self.has_atomics = len(find(module, atomics)) > 0
        if any(each.storage_class == StorageClass.StorageBuffer for each in module.variables()):
            self.present |= MemorySemantics.UniformMemory
        if find(module, frozenset([op.ImageRead])) and find(module, frozenset([op.ImageWrite])):
            self.present |= MemorySemantics.ImageMemory
        coherent = {each for each in module.variables() if _is_coherent(each)}
        has_coherent_images = any(each.storage_class == StorageClass.UniformConstant for each in coherent)
        for each in find(module, frozenset([op.Store, op.ImageWrite])):
            if each.op == op.Store:
                memory = _BY_CLASS.get(each.pointer.type.storage_class, 0)
                is_coherent = root_of(each.pointer) in coherent or each.mask & MemoryAccess.NonPrivatePointer
            else:
                memory = MemorySemantics.ImageMemory
                options = images.ImageAccess(each).options
                is_coherent = has_coherent_images or ImageOperands.NonPrivateTexel in options
            self.stored |= memory
            self.published |= memory & ~MemorySemantics.WorkgroupMemory if is_coherent else 0


def _is_coherent(variable: Instruction) -> bool:
    holders = [variable, *types.nested_types(variable.type.pointee)]
    return any(each.kind in _COHERENT for holder in holders for each in holder.decorations)


def _runs_in(block: Block) -> list[list[Instruction]]:
    """Barriers and fences with no access to memory between them."""
    runs: list[list[Instruction]] = [[]]
    for each in block.body:
        if each.op == op.ControlBarrier or each.op == op.MemoryBarrier:
            runs[-1].append(each)
        elif runs[-1] and not effects.is_pure(each.op):
            runs.append([])
    return [run for run in runs if run]


def _waits(run: list[Instruction]) -> bool:
    return any(each.op == op.ControlBarrier for each in run)


def _memories_of(run: list[Instruction]) -> int:
    memories = 0
    for each in run:
        memories |= each.operands[-1].bits & sum(MEMORIES)
    return memories


def _check(run: list[Instruction], traffic: _Traffic, has_waits: bool, context: Context) -> None:
    """Say what order is lost. Only coherent writes reach another workgroup, whatever the fences."""
    wide = _memories_of([each for each in run if each.operands[-2].bits in _BEYOND_WORKGROUP])
    is_publishing = wide & traffic.present & traffic.published != 0
    memories = _memories_of(run) & traffic.present
    if _waits(run) or not memories:
        if is_publishing and traffic.has_atomics:
            message = "WebGPU orders accesses within a workgroup only, so another may not see these writes"
            context.report.warn(diagnose("fence-narrowed", run[0], message, _ADVICE))
        return
    ordered = traffic.published | traffic.stored & MemorySemantics.WorkgroupMemory
    if not has_waits and memories & (ordered if traffic.has_atomics else traffic.stored):
        raise refusal("fence", run[0], "memory fence without a barrier", "put a workgroup barrier next to it")
    if traffic.has_atomics or not has_waits:
        message = "WebGPU has no fence without a barrier, so this one orders no atomic operations"
        context.report.warn(diagnose("fence-dropped", run[0], message, _ADVICE if is_publishing else None))


def _joined(module: Module, run: list[Instruction], memories: int) -> list[Instruction]:
    scope = module.uint(Scope.Workgroup)
    chosen = [each for each in MEMORIES if each & memories] or [MemorySemantics.WorkgroupMemory]
    return [
        Instruction(
            op.ControlBarrier,
            NO_TYPE,
            [scope, scope, module.uint(MemorySemantics.AcquireRelease | each)],
            (),
            run[0].location,
        )
        for each in (chosen if _waits(run) else [])
    ]
