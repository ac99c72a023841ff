"""Zero workgroup memory in code where a variable asks for it. WGSL has no initializer, and wgpu's C API
leaves the memory as the last workgroup left it.

    shared uint bins[8] = {};     =>     shared uint bins[8];
                                         for (i = gl_LocalInvocationIndex; i < 8; i += size) bins[i] = 0;
                                         barrier();
"""

from __future__ import annotations

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.context import Context
from spirvkit._internal.edit.flow import only_if, repeat
from spirvkit._internal.edit.rewriting import prepend
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.webgpu.interface.inputs import built_in_of
from spirvkit._internal.passes.webgpu.override_sizes import invocations
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, MemorySemantics, Scope, StorageClass


def zero_workgroup_memory(module: Module, context: Context) -> bool:
    zeroed = {
        each for each in module.variables() if each.storage_class == StorageClass.Workgroup and each.operands
    }
    for entry_point in module.entry_points if zeroed else []:
        used = [each for each in globals_used(entry_point.function) if each in zeroed]
        if used:
            prologue = Builder(module, entry_point.function)
            prologue.call(_zeroing(module, used, entry_point), [])
            prepend(entry_point.function, prologue)
    for variable in zeroed:
        variable.operands = []
    return len(zeroed) > 0


def _zeroing(module: Module, variables: list[Instruction], entry_point: EntryPoint) -> Function:
    function = Function(module.void_type())
    module.functions.append(function)
    builder = Builder(module, function)
    builder.enter(Block())
    word = module.uint_type()
    index = builder.bitcast(
        builder.load(built_in_of(module, entry_point, BuiltIn.LocalInvocationIndex, word)), word
    )
    for variable in variables:
        _share_out(builder, variable, index, invocations(module, entry_point.function))
    scope = module.uint(Scope.Workgroup)
    semantics = module.uint(MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory)
    builder.emit(op.ControlBarrier, NO_TYPE, [scope, scope, semantics])
    builder.ret()
    return function


def _share_out(
    builder: Builder, pointer: Instruction, index: Instruction, workers: Instruction
) -> Instruction:
    """Zero what a pointer leads to. The first `workers` invocations share the outermost arrays."""
    module, held = builder.module, pointer.type.pointee
    if held.op == op.TypeStruct:
        parts = [builder.access(pointer, [module.uint(each)]) for each in range(len(held.operands))]
        return [_share_out(builder, each, index, workers) for each in parts][-1]
    if held.op != op.TypeArray:
        if index is module.uint(0):
            return builder.store(pointer, constants.zero(module, held))
        is_first = builder.compare(op.IEqual, index, module.uint(0))
        return only_if(builder, is_first, lambda: builder.store(pointer, constants.zero(module, held)))
    length = builder.bitcast(held.length, index.type)

    def step(at: Instruction) -> tuple[Instruction, Instruction]:
        _share_out(builder, builder.access(pointer, [at]), module.uint(0), module.uint(1))
        following = builder.binary(op.IAdd, at, workers)
        return following, builder.compare(op.ULessThan, following, length)

    if index is module.uint(0):
        return repeat(builder, index, step)
    limit = builder.binary(op.GlslUMin, length, workers)
    return only_if(builder, builder.compare(op.ULessThan, index, limit), lambda: repeat(builder, index, step))
