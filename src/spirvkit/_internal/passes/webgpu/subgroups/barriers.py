"""Give the barriers and fences of an emulated subgroup to the workgroup, or drop those of a lone invocation.

subgroupBarrier();     =>     barrier();
"""

from __future__ import annotations

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.workgroup_size import kernels
from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Scope


def rescope_barriers(module: Module, context: Context) -> bool:
    is_alone, changed = context.target.subgroup_size == 1, False
    workgroup = module.uint(Scope.Workgroup)
    for function in module.functions if is_alone else reachable_functions(kernels(module)):
        found = [each for each in function.instructions() if _is_for_subgroup(each)]
        needless: set[Instruction] = set()
        for each in found:
            *_, scope, semantics = each.operands
            is_within = scope.bits in (Scope.Subgroup, Scope.Invocation)
            if not is_alone:
                each.become(op.ControlBarrier, [workgroup, workgroup if is_within else scope, semantics])
            elif is_within:
                needless.add(each)
            else:
                each.become(op.MemoryBarrier, [scope, semantics])
        remove_instructions(function, needless)
        changed = changed or len(found) > 0
    return changed


def _is_for_subgroup(instruction: Instruction) -> bool:
    if instruction.op != op.ControlBarrier and instruction.op != op.MemoryBarrier:
        return False
    return all(map(constants.is_scalar, instruction.operands)) and instruction.operand.bits == Scope.Subgroup
