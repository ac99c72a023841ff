"""Moving global variables to another storage class."""

from __future__ import annotations

from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration, StorageClass


def move_variables(module: Module, variables: list[Instruction], storage_class: int) -> None:
    """Retype the variables and the pointers derived from them. None of those may be passed to a call."""
    moved = set(variables)
    for variable in variables:
        variable.literals = (storage_class,)
        variable.type = module.pointer_type(storage_class, variable.type.pointee)
    for function in module.functions if variables else []:
        for block in function.blocks:
            for each in block.body:
                if (effects.is_access_chain(each.op) or each.op == op.CopyObject) and each.pointer in moved:
                    each.type = module.pointer_type(storage_class, each.type.pointee)
                    moved.add(each)


def replace_buffer_blocks(module: Module) -> None:
    """Spell storage buffers with the StorageBuffer class, not as Uniform variables of a `BufferBlock`."""
    uniforms = [
        each
        for each in module.globals
        if each.op == op.Variable and each.storage_class == StorageClass.Uniform
    ]
    dated = [each for each in uniforms if types.without_arrays(each.type.pointee).has(Decoration.BufferBlock)]
    move_variables(module, dated, StorageClass.StorageBuffer)
    for block in module.globals:
        if block.has(Decoration.BufferBlock):
            block.undecorate(Decoration.BufferBlock)
            block.decorate(Decoration.Block)
