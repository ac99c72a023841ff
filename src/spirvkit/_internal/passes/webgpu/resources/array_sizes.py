"""Give unsized arrays of resources the lengths that the user states.

uniform texture2D textures[];     =>     uniform texture2D textures[16];
"""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import resources, slot_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_variables
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def size_arrays(module: Module, context: Context) -> bool:
    options = context.options
    sized: dict[Instruction, Instruction] = {}
    for variable in resources(module):
        held = variable.type.pointee
        length = options.array_sizes.get(slot_of(variable), options.array_size)
        if held.op == op.TypeRuntimeArray and length is not None:
            sized[variable] = module.array_type(held.element, length)
    for variable, held in sized.items():
        retype_variables(module, {variable: held}, variable.storage_class)
    return len(sized) > 0
