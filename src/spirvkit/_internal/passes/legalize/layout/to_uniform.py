"""Turn read-only storage buffers into uniform buffers, and give runtime arrays in uniforms a length.

    buffer B { vec4 data[]; };      =>     uniform B { vec4 data[1024]; };

The result may still break the rules for uniforms, and is legalized like any other block.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.layout import Layouter
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.edit.convert import retype_variables, with_element
from spirvkit._internal.edit.removal import remove_decorations
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer, can_retype
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Decoration, StorageClass

_MEMORY_QUALIFIERS: Final = (
    Decoration.NonWritable,
    Decoration.NonReadable,
    Decoration.Coherent,
    Decoration.Volatile,
    Decoration.Restrict,
    Decoration.Aliased,
    Decoration.CounterBuffer,
)
_INDEXING: Final = {
    Capability.StorageBufferArrayDynamicIndexing: Capability.UniformBufferArrayDynamicIndexing,
    Capability.StorageBufferArrayNonUniformIndexing: Capability.UniformBufferArrayNonUniformIndexing,
}


def check_promotable(buffer: Buffer, limit: int) -> None:
    if misuses := buffer.uses.non_reads():
        raise UnsupportedError(
            diagnose(
                "uniform-is-written",
                misuses[0],
                f"{buffer.describe()} cannot be a uniform buffer, which can only be read",
            )
        )
    size = Layouter().size(buffer.block) or 0
    if size > limit or (ends_in_runtime_array(buffer.block) and size == limit):
        raise UnsupportedError(
            Diagnostic(
                "uniform-too-large",
                f"{buffer.describe()} does not fit in a uniform buffer of {limit} bytes",
                "raise --max-uniform-size",
            )
        )


def declare_indexing(module: Module, buffer: Buffer) -> None:
    """Each kind of descriptor has capabilities of its own for a computed index into an array of them."""
    if not types.is_array(buffer.variable.type.pointee):
        return
    pointers = buffer.uses.pointers
    indices = [
        each.indices[0] for each in pointers if each.indices and each.pointer.type is buffer.variable.type
    ]
    if not all(constants.is_scalar(each) for each in indices):
        module.require(Capability.UniformBufferArrayDynamicIndexing)
    if any(each.has(Decoration.NonUniform) for each in [*indices, *pointers, *buffer.uses.accesses]):
        module.require(Capability.UniformBufferArrayNonUniformIndexing)


def ends_in_runtime_array(block: Instruction) -> bool:
    return len(block.operands) > 0 and block.operands[-1].op == op.TypeRuntimeArray


def promote(module: Module, buffer: Buffer, limit: int) -> bool:
    """Make it a uniform buffer with the same members. False if that takes more than new pointer types."""
    variable = buffer.variable
    remove_decorations(variable, _MEMORY_QUALIFIERS)
    if types.is_array(variable.type.pointee):
        for of_storage, of_uniforms in _INDEXING.items():
            if of_storage in module.capabilities:
                module.require(of_uniforms)
    if not can_retype(buffer, {buffer.block}):
        return False
    block = buffer.block.clone()
    if ends_in_runtime_array(block):
        last = layout.member_layouts(block)[-1]
        bounded = _with_bound(module, last.type, limit - (last.offset or 0))
        if bounded is None:
            return False
        block.operands[-1] = bounded
    remove_decorations(block, _MEMORY_QUALIFIERS)
    block.undecorate(Decoration.BufferBlock)
    block.decorate(Decoration.Block)
    held = with_element(module, variable.type.pointee, module.declare(block))
    retype_variables(module, {variable: held}, StorageClass.Uniform)
    return True


def _with_bound(module: Module, array: Instruction, room: int) -> Instruction | None:
    """A runtime array with as many elements as fit in `room` bytes. None if not one does."""
    stride = layout.array_stride(array)
    return module.array_type(array.element, room // stride, stride) if stride and room >= stride else None
