"""Zero workgroup memory in code where a variable asks for it. WGSL has no initializer, and wgpu's C API
leaves the memory as the last workgroup left it.

    shared uint bins[8] = {};     =>     shared uint bins[8];
                                         for (i = gl_LocalInvocationIndex; i < 8; i += size) bins[i] = 0;
                                         barrier();
"""

from __future__ import annotations

from functools import partial

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, built_in, define, prologue, zero_together
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.override_sizes import invocations
from spirvkit._internal.spec.enums import BuiltIn, StorageClass


def zero_workgroup_memory(module: Module, context: Context) -> bool:
    zeroed = {
        each for each in module.variables() if each.storage_class == StorageClass.Workgroup and each.operands
    }
    if not zeroed:
        return False
    for entry_point in module.entry_points:
        used = [each for each in globals_used(entry_point.function) if each in zeroed]
        if used:
            with prologue(module, entry_point.function) as code:
                code.call(define(module, None, partial(_zero, used, entry_point)))
    for variable in zeroed:
        variable.operands = []
    return True


def _zero(variables: list[Instruction], entry_point: EntryPoint, code: Code) -> None:
    index = built_in(code, entry_point, BuiltIn.LocalInvocationIndex)
    for variable in variables:
        zero_together(code.place(variable), index, code.value(invocations(code.module, entry_point.function)))
    code.barrier()
