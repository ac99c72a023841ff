"""Putting loads between barriers, where WGSL takes them for uniform."""

from __future__ import annotations

from spirvkit._internal.analysis.fenced_loads import is_workgroup_barrier
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import MemorySemantics, Scope


def fence_loads(module: Module, function: Function, loads: set[Instruction]) -> None:
    """All invocations must reach these loads together. More barriers then only rule out some orders."""
    preceded: set[Instruction] = set()
    for block in function.blocks:
        is_after_barrier = False
        for each in block.body:
            if each in loads and is_after_barrier:
                preceded.add(each)
            if not effects.is_pure(each.op):
                is_after_barrier = each in loads or is_workgroup_barrier(each)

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
