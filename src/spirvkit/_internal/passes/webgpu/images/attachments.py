"""Turn each input attachment into a texture, which is loaded at the fragment's position.

subpassLoad(albedo)     =>     texelFetch(albedo, ivec2(gl_FragCoord.xy), 0)
"""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import resources
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.emit import I32, Code, Value, built_in_for, replace
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess, ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.resources.slots import Slots, spelled
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, Dim


def load_attachments(module: Module, context: Context) -> bool:
    if not any(each.op == op.TypeImage and ImageType(each).dim == Dim.SubpassData for each in module.globals):
        return False
    reads = [each for each in find(module, frozenset([op.ImageRead])) if _is_attachment(each.operand.type)]
    position = built_in_for(module, reads, BuiltIn.FragCoord)

    def fetch(code: Code, read: Instruction) -> Value:
        access = ImageAccess(read)
        access.coordinate = code.place(position).load()[:2].to(I32).instruction
        access.apply()
        whole = module.vector_type(types.scalar_of(read.type), 4)
        return code.emit(op.ImageFetch, whole, *read.operands, literals=read.literals)[
            : types.lanes(read.type)
        ]

    replace(module, reads, fetch)
    slots = Slots(module, context)
    for variable in resources(module):
        if _is_attachment(types.without_arrays(variable.type.pointee)):
            variable.undecorate(Decoration.InputAttachmentIndex)
            message = f"the input attachment {spelled(variable, context)} is now a texture"
            warning = Diagnostic("input-attachment", message, "end the render pass that writes it first")
            slots.note(variable, {"kind": "input-attachment"}, warning)

    def as_texture(held: Instruction) -> Instruction | None:
        if not _is_attachment(held):
            return None
        image = ImageType(held)
        image.dim, image.is_storage = Dim.Dim2D, False
        return image.declare(module)

    TypeConverter(module, as_texture).convert_everywhere()
    return True


def _is_attachment(held: Instruction) -> bool:
    return held.op == op.TypeImage and ImageType(held).dim == Dim.SubpassData
