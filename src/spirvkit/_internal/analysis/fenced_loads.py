"""Loads that WGSL takes for uniform. In the IR, such a load stands between two barriers.

barrier(); n = count; barrier();     is     let n = workgroupUniformLoad(&count);
"""

from __future__ import annotations

from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import MemorySemantics, StorageClass


def is_shared_load(instruction: Instruction) -> bool:
    is_load = instruction.op == op.Load or instruction.op == op.AtomicLoad
    return is_load and instruction.pointer.type.storage_class == StorageClass.Workgroup


def fenced_loads(function: Function) -> dict[Instruction, tuple[Instruction, Instruction]]:
    """Each load of workgroup memory that has a barrier on either side, with those barriers."""
    found: dict[Instruction, tuple[Instruction, Instruction]] = {}
    for block in function.blocks:
        acting = [each for each in block.body if not (effects.is_pure(each.op) or _is_local(each))]
        for position in range(1, len(acting) - 1):
            before, load, after = acting[position - 1], acting[position], acting[position + 1]
            if is_shared_load(load) and is_workgroup_barrier(before) and is_workgroup_barrier(after):
                found[load] = before, after
    return found


def _is_local(instruction: Instruction) -> bool:
    """Late rewrites pass values through variables and empty functions, which no barrier concerns."""
    if instruction.op == op.FunctionCall:
        return len(instruction.callee.blocks) == 1 and not instruction.callee.entry.body
    is_access = instruction.op == op.Load or instruction.op == op.Store
    return is_access and instruction.pointer.type.storage_class == StorageClass.Function


def is_workgroup_barrier(instruction: Instruction) -> bool:
    """WGSL has one kind of barrier for each kind of memory."""
    if instruction.op != op.ControlBarrier:
        return False
    return instruction.operands[2].bits & MemorySemantics.WorkgroupMemory != 0
