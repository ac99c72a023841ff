"""Give each storage image a format and an access that the device has, in its type.

The access is what the code really does. A format that the device cannot store to gives way to a wider one,
which gets the values that the narrow one would hold. An image that is read and then written, in a format
that allows only one of the two, gets a binding for each.

    layout(r8) image2D mask;  imageStore(mask, at, v);     =>     layout(rgba8) writeonly image2D mask;
                                                                  imageStore(mask, at, vec4(v.x, 0, 0, 1));
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.pointers import Reference
from spirvkit._internal.analysis.textures import TextureUse, texture_uses
from spirvkit._internal.check.webgpu.refusal import Obstacles, needs_feature, refusal
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import retype_variable
from spirvkit._internal.emit import Code, Value, replace
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.images.formats import (
    WEBGPU_NAMES,
    Format,
    feature_for,
    format_of,
    rely_on,
)
from spirvkit._internal.passes.webgpu.images.texels import as_stored, completed
from spirvkit._internal.passes.webgpu.resources import handles
from spirvkit._internal.passes.webgpu.resources.slots import Slots, origin_of, spelled
from spirvkit._internal.report.bindings import READ_COPY
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, Decoration, ExecutionModel, ImageFormat

_ACCESSES: Final = (op.ImageRead, op.ImageWrite)


def type_storage_images(module: Module, context: Context) -> bool:
    uses = texture_uses(module)
    by_variable: dict[Instruction, list[TextureUse]] = {}
    for use in uses:
        held = use.image.variable.type.pointee
        if held.op == op.TypeImage and images.ImageType(held).is_storage:
            by_variable.setdefault(use.image.variable, []).append(use)
    if not by_variable:
        return False
    typing = _Typing(module, context)
    with Obstacles() as obstacles:
        for variable, own in by_variable.items():
            with obstacles.noted():
                typing.settle(variable, own)
        _check_vertex_shaders(module)
    handles.reload(module, uses)
    replace(module, typing.widened, typing.narrow_texel)
    return True


class _Typing:
    def __init__(self, module: Module, context: Context) -> None:
        self._module, self._context = module, context
        self._slots = Slots(module, context)
        self.widened: dict[Instruction, tuple[Format, Format]] = {}  # the reads and writes

    def settle(self, variable: Instruction, uses: list[TextureUse]) -> None:
        context, place = self._context, uses[0].instruction
        image = images.ImageType(variable.type.pointee)
        if image.is_multisampled:
            remedy = "render to it, or keep the samples in layers"
            raise refusal("image-kind", place, "multisampled storage image", remedy)
        own = format_of(variable, image, place, context)
        reads, writes = [[each for each in uses if each.instruction.op == kind] for kind in _ACCESSES]
        is_read_write = len(reads) > 0 and len(writes) > 0
        if is_read_write and len(own.widths) > 1 and not own.is_storable(True, context.target.features):
            copy = self._slots.derive(variable, variable.type.pointee, "_before")
            message = f"{spelled(variable, context)} is read through one binding and written through another"
            warning = diagnose("storage-access", place, message, "bind a copy of the texture for reading")
            self._slots.note(copy, {"kind": READ_COPY}, warning)
            for use in reads:
                use.image = Reference(copy, [])
            self._retype(copy, own, reads, [], place)
            reads = []
        self._retype(variable, own, reads, writes, place)

    def _retype(
        self,
        variable: Instruction,
        own: Format,
        reads: list[TextureUse],
        writes: list[TextureUse],
        place: Instruction,
    ) -> None:
        is_read_write = (len(reads) > 0 and len(writes) > 0) or self._is_read_write_elsewhere(variable, own)
        stored = own
        if not own.is_storable(is_read_write, self._context.target.features):
            stored = own.wider(is_read_write)
            self.widened.update({each.instruction: (own, stored) for each in reads + writes})
            rely_on(own, "storage-format-adapted", variable, place, self._context)
            old, new = WEBGPU_NAMES[own.name], WEBGPU_NAMES[stored.name]
            message = f"{spelled(variable, self._context)} must be a texture of format {new}, not {old}"
            feature = feature_for(own.name, is_read_write)
            advice = None if feature is None else f"to keep it, {needs_feature(feature)}"
            warning = diagnose("storage-format-widened", place, message, advice)
            self._slots.note(variable, {"kind": "storage-format", "format": old}, warning)
        image = images.ImageType(variable.type.pointee)
        image.format = getattr(ImageFormat, stored.name)
        retype_variable(self._module, variable, image.declare(self._module))
        self._module.require(Capability.StorageImageExtendedFormats)
        variable.undecorate(Decoration.NonReadable)
        variable.undecorate(Decoration.NonWritable)
        is_in_vertex_shader = any(each.model == ExecutionModel.Vertex for each in self._module.entry_points)
        if not is_read_write or (is_in_vertex_shader and not writes):
            variable.decorate(Decoration.NonReadable if writes else Decoration.NonWritable)

    def _is_read_write_elsewhere(self, variable: Instruction, own: Format) -> bool:
        """By the modules of the program together, and one binding can serve them all."""
        context = self._context
        slot = origin_of(variable, context).slot()
        is_possible = len(own.widths) == 1 or own.is_storable(True, context.target.features)
        return is_possible and slot in context.host.read_images and slot in context.host.written

    def narrow_texel(self, code: Code, use: Instruction) -> Value | Instruction | None:
        own, stored = self.widened[use]
        if use.op == op.ImageRead:  # the host may have left anything in the added channels
            if len(own.widths) >= min(len(stored.widths), types.lanes(use.type)):
                return None
            channels = list(code.keep(use.clone()))[: len(own.widths)]
            return completed(channels).resized(types.lanes(use.type))
        access = images.ImageAccess(use)
        access.argument = [as_stored(code.value(access.argument[0]), own, stored).instruction]
        access.apply()
        return use


def _check_vertex_shaders(module: Module) -> None:
    vertices = [each.function for each in module.entry_points if each.model == ExecutionModel.Vertex]
    for function in reachable_functions(vertices):
        for each in function.instructions():
            if each.op == op.ImageWrite:
                construct = "writable storage image in vertex shaders"
                raise refusal(
                    "write-in-vertex-shader", each, construct, "write it in a compute or fragment shader"
                )
