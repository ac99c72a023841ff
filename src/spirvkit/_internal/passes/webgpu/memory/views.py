"""Merge the variables that are views of the same memory into one array of words.

WebGPU lets no shader bind a buffer twice if it may write it, and gives each workgroup variable memory of
its own, whereas Vulkan starts all workgroup blocks at one address. Views that are only read keep their
types, each on a binding of its own, as long as the stage has bindings to spare.

    shared A { uint w[2]; };  shared B { uvec2 pair; };     =>     shared uint words[2];
"""

from __future__ import annotations

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer, trace_buffers
from spirvkit._internal.passes.legalize.layout.to_words import to_words
from spirvkit._internal.passes.webgpu.memory.float_atomics import compute_on_bits
from spirvkit._internal.passes.webgpu.resources.slots import origin_of
from spirvkit._internal.spec.enums import Decoration, StorageClass


def merge_views(module: Module, context: Context) -> bool:
    memories: dict[object, list[Instruction]] = {}
    for variable in module.variables():
        if variable.storage_class == StorageClass.StorageBuffer:
            memories.setdefault(origin_of(variable, context).key(), []).append(variable)
        elif variable.storage_class == StorageClass.Workgroup and variable.type.pointee.has(Decoration.Block):
            memories.setdefault(StorageClass.Workgroup, []).append(variable)
    viewed = [views for views in memories.values() if len(views) > 1]
    clashing: set[Instruction] = set()
    for entry_point in module.entry_points if viewed else []:
        used = set(globals_used(entry_point.function))
        count = sum([each.storage_class == StorageClass.StorageBuffer for each in used])
        for views in viewed:
            own = [each for each in views if each in used]
            is_written = not all(each.has(Decoration.NonWritable) for each in own)
            if len(own) > 1 and (
                is_written or count > context.target.limit("maxStorageBuffersPerShaderStage")
            ):
                clashing.update(own)
    if not clashing:
        return False
    merged = [[Buffer(each) for each in views if each in clashing] for views in viewed]
    buffers = [each for views in merged for each in views]
    trace_buffers(module, buffers)
    compute_on_bits(module, [access for each in buffers for access in each.uses.accesses])
    trace_buffers(module, buffers)
    to_words(
        module, context, [views for views in merged if views], "it is one of several views of its memory"
    )
    return True
