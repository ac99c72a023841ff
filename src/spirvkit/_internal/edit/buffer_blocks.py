"""The two spellings of a storage buffer."""

from __future__ import annotations

from spirvkit._internal.edit.convert import move_variables
from spirvkit._internal.ir import types
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass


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
