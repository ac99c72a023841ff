"""Zero workgroup memory in code where a variable asks for it. WGSL has no initializer, and wgpu's C API
leaves the memory as the last workgroup left it.

    shared uint bins[8] = {};     =>     shared uint bins[8];
                                         if (gl_LocalInvocationIndex == 0) bins = {};  barrier();
"""

from __future__ import annotations

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.rewriting import prepend
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, MemorySemantics, Scope, StorageClass


@define(
    "webgpu-workgroup-memory",
    "Zero initialized workgroup memory in code",
)
def zero_workgroup_memory(module: Module, context: Context) -> bool:
    zeroed = {
        each for each in module.variables() if each.storage_class == StorageClass.Workgroup and each.operands
    }
    for entry_point in module.entry_points if zeroed else []:
        used = [each for each in globals_used(entry_point.function) if each in zeroed]
        if used:
            prologue = Builder(module, entry_point.function)
            prologue.call(_zeroing(module, used, _invocation_index(module, entry_point)), [])
            prepend(entry_point.function, prologue)
    for variable in zeroed:
        variable.operands = []
    return len(zeroed) > 0


def _invocation_index(module: Module, entry_point: EntryPoint) -> Instruction:
    for each in entry_point.interface:
        if each.decoration_value(Decoration.BuiltIn) == BuiltIn.LocalInvocationIndex:
            return each
    index = module.variable(StorageClass.Input, module.uint_type())
    index.decorate(Decoration.BuiltIn, BuiltIn.LocalInvocationIndex)
    entry_point.interface.append(index)
    return index


def _zeroing(module: Module, variables: list[Instruction], index: Instruction) -> Function:
    function = Function(module.void_type())
    module.functions.append(function)
    builder, first, after = Builder(module, function), Block(), Block()
    builder.enter(Block())
    is_first = builder.compare(op.IEqual, builder.load(index), module.constant(index.type.pointee, 0))
    builder.branch_if(is_first, first, after, after)
    builder.enter(first)
    for variable in variables:
        builder.store(variable, variable.operand)
    builder.branch(after)
    builder.enter(after)
    scope = module.uint(Scope.Workgroup)
    semantics = module.uint(MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory)
    builder.emit(op.ControlBarrier, NO_TYPE, [scope, scope, semantics])
    builder.ret()
    return function
