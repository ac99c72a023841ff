"""Putting loads between barriers, where WGSL takes them for uniform."""

from __future__ import annotations

from spirvkit._internal.analysis.fenced_loads import is_workgroup_barrier
from spirvkit._internal.emit import Code, Value, replace
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects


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

    def fence(code: Code, load: Instruction) -> Value:
        if load not in preceded:
            code.barrier()
        fenced = code.keep(load.clone())
        code.barrier()
        return fenced

    replace(module, loads, fence)
