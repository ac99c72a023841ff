"""The variables whose bytes the host lays out, and the instructions that reach into them."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.analysis.pointers import Trace, is_pointer_chain, trace
from spirvkit._internal.context import Context
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.bindings import DESCRIPTOR
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_CLASSES: Final = (StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.PushConstant)


class Buffer:
    """A uniform or storage buffer, an array of descriptors of one, push constants or workgroup memory."""

    def __init__(self, variable: Instruction) -> None:
        self.variable = variable
        self.descriptor_set = slot_of(variable)[0]
        self.binding = variable.decoration_value(Decoration.Binding)
        self.name = variable.name or self.block.name or ""
        self.uses = Trace(variable)  # empty until `trace_buffers`

    @property
    def block(self) -> Instruction:
        return types.without_arrays(self.variable.type.pointee)

    @property
    def is_uniform(self) -> bool:
        return self.variable.storage_class == StorageClass.Uniform and self.block.has(Decoration.Block)

    @property
    def is_push_constant(self) -> bool:
        return self.variable.storage_class == StorageClass.PushConstant

    def describe(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        if self.is_push_constant:
            return f"push constant block{name}"
        if self.variable.storage_class == StorageClass.Workgroup:
            return f"workgroup variable{name}"
        kind = "uniform" if self.is_uniform else "storage"
        return f"{kind} buffer{name} at {self.descriptor_set}:{self.binding}"


def find_buffers(module: Module) -> list[Buffer]:
    return [
        Buffer(each)
        for each in module.globals
        if each.op == op.Variable
        and each.storage_class in _CLASSES
        and types.without_arrays(each.type.pointee).op == op.TypeStruct
    ]


def trace_buffers(module: Module, buffers: list[Buffer]) -> None:
    for buffer, uses in zip(buffers, trace(module, [each.variable for each in buffers]), strict=True):
        buffer.uses = uses


def can_retype(buffer: Buffer, changing: set[Instruction]) -> bool:
    """Whether only pointers would notice if these structs were swapped for others."""
    if buffer.uses.non_reads() or any(is_pointer_chain(pointer.op) for pointer in buffer.uses.pointers):
        return False
    read = [access.pointer.type.pointee for access in buffer.uses.accesses]
    return not any(types.without_arrays(each) in changing or each.op == op.TypeRuntimeArray for each in read)


def is_unbounded(block: Instruction) -> bool:
    """Whether the size is only known when the pipeline is made, or the buffer is bound."""
    return any(
        types.is_array(each) and types.part_count(each) == types.UNKNOWN for each in types.nested_types(block)
    )


def record_rewrite(
    context: Context,
    buffer: Buffer,
    reason: str,
    flattened: bool,
    size: int | None,
    original: dict[str, object],
) -> None:
    """A buffer that is rewritten twice keeps its first type in the report."""
    where: tuple[int | None, int | None] = (None, None)
    if buffer.binding is not None:
        origin = context.origins.get((buffer.descriptor_set, buffer.binding))
        if origin is None:
            where = (buffer.descriptor_set, buffer.binding)
        elif origin.kind == DESCRIPTOR:  # the variable's own number is provisional
            where = (origin.set, origin.binding)
    if buffer.name:
        for each in context.report.uniform_layouts:
            if (each["set"], each["binding"], each["name"]) == (*where, buffer.name):
                each["flattened"], each["size"] = flattened or each["flattened"], size
                return
    context.report.uniform_layouts.append(
        {
            "set": where[0],
            "binding": where[1],
            "name": buffer.name,
            "reason": reason,
            "flattened": flattened,
            "size": size,
            "original": original,
        }
    )
