"""Loads that WGSL takes for uniform. In the IR, such a load stands between two barriers.

barrier(); n = count; barrier();     is     let n = workgroupUniformLoad(&count);
"""

from __future__ import annotations

from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import MemorySemantics, Scope, StorageClass


def is_shared_load(instruction: Instruction) -> bool:
    is_load = instruction.op == op.Load or instruction.op == op.AtomicLoad
    return is_load and instruction.pointer.type.storage_class == StorageClass.Workgroup


def fenced_loads(function: Function) -> dict[Instruction, tuple[Instruction, Instruction]]:
    """Each load of workgroup memory that has a barrier on either side, with those barriers."""
    found: dict[Instruction, tuple[Instruction, Instruction]] = {}
    for block in function.blocks:
        acting = [each for each in block.body if not effects.is_pure(each.op)]
        for position in range(1, len(acting) - 1):
            before, load, after = acting[position - 1], acting[position], acting[position + 1]
            if is_shared_load(load) and _is_workgroup_barrier(before) and _is_workgroup_barrier(after):
                found[load] = before, after
    return found


def fence_loads(module: Module, function: Function, loads: set[Instruction]) -> None:
    """All invocations must reach these loads together. More barriers then only rule out some orders."""
    preceded: set[Instruction] = set()
    for block in function.blocks:
        is_after_barrier = False
        for each in block.body:
            if each in loads and is_after_barrier:
                preceded.add(each)
            if not effects.is_pure(each.op):
                is_after_barrier = each in loads or _is_workgroup_barrier(each)

    def fence(builder: Builder, load: Instruction) -> Instruction:
        if load not in preceded:
            emit_barrier(builder)
        fenced = builder.keep(load.clone())
        emit_barrier(builder)
        return fenced

    rewrite(module, loads, fence)


def emit_barrier(builder: Builder) -> None:
    scope = builder.module.uint(Scope.Workgroup)
    semantics = builder.module.uint(MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory)
    builder.emit(op.ControlBarrier, NO_TYPE, [scope, scope, semantics])


def _is_workgroup_barrier(instruction: Instruction) -> bool:
    """WGSL has one kind of barrier for each kind of memory."""
    if instruction.op != op.ControlBarrier:
        return False
    return instruction.operands[2].bits & MemorySemantics.WorkgroupMemory != 0
