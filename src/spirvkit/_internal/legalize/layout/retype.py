"""Giving a buffer a type of its own, so that changing it leaves other users of the old type alone."""

from __future__ import annotations

from spirvkit._internal.analysis import layout
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.layout.buffers import Buffer, is_pointer_chain
from spirvkit._internal.spec import op


def with_element(module: Module, outer: Instruction, innermost: Instruction) -> Instruction:
    """The same arrays as `outer`, if it has any, around another type."""
    if not types.is_array(outer):
        return innermost
    inner, *length = outer.operands
    element = with_element(module, inner, innermost)
    return module.intern(outer.op, NO_TYPE, [element, *length], (), outer.decorations)


def with_bound(module: Module, array: Instruction, room: int) -> Instruction | None:
    """A runtime array with as many elements as fit in `room` bytes. None if not one does."""
    stride = layout.array_stride(array)
    return module.array_type(array.element, room // stride, stride) if stride and room >= stride else None


def set_block(module: Module, buffer: Buffer, block: Instruction, storage_class: int) -> None:
    """Change the variable alone. An array of descriptors stays one."""
    variable = buffer.variable
    variable.type = module.pointer_type(storage_class, with_element(module, variable.type.pointee, block))
    variable.literals = (storage_class,)


def can_retype(buffer: Buffer, changing: set[Instruction]) -> bool:
    """Whether only pointers would notice if these structs were swapped for others."""
    if buffer.non_reads() or any(is_pointer_chain(pointer.op) for pointer in buffer.pointers):
        return False
    read = [access.pointer.type.pointee for access in buffer.accesses]
    return not any(types.without_arrays(each) in changing or each.op == op.TypeRuntimeArray for each in read)


def retype(module: Module, buffer: Buffer, block: Instruction, storage_class: int) -> None:
    """Change the variable and every pointer into it. `can_retype` must hold."""
    set_block(module, buffer, block, storage_class)
    for pointer in buffer.pointers:
        pointee = types.indexed_type(pointer.pointer.type.pointee, pointer.indices)
        pointer.type = module.pointer_type(storage_class, pointee)
