"""What `GPUBindGroupLayoutEntry` needs to know about each resource of a lowered module."""

from __future__ import annotations

from typing import Any, Final

from spirvkit._internal.analysis.layout import Layouter
from spirvkit._internal.analysis.textures import TextureUse, texture_uses
from spirvkit._internal.config import webgpu
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Decoration, Dim, StorageClass

_VIEWS: Final = {Dim.Dim1D: "1d", Dim.Dim2D: "2d", Dim.Dim3D: "3d", Dim.Cube: "cube"}


class Layouts:
    """`unfilterable` are the textures that cannot be filtered when read as plain values, as depth cannot."""

    def __init__(self, module: Module, unfilterable: set[Instruction]) -> None:
        self._layouter = Layouter()
        self._comparing: set[Instruction] = set()
        self._filtered: set[Instruction] = set()
        self._nearest: set[Instruction] = set()
        self.unfiltered: list[TextureUse] = []  # where Vulkan lets the sampler filter
        for use in texture_uses(module):
            if use.sampler is None:
                continue
            texture, sampler = use.image.variable, use.sampler.variable
            if use.instruction.op in images.COMPARISONS:
                self._comparing.add(sampler)
            elif texture.type.pointee.element.op == op.TypeInt:
                self._nearest.add(sampler)
            elif texture in unfilterable:
                self._nearest.add(sampler)
                self.unfiltered.append(use)
            else:
                self._filtered.add(texture)

    def of(self, variable: Instruction) -> tuple[str, dict[str, Any]]:
        """The name of the entry's member, and its contents."""
        held = variable.type.pointee
        if held.op == op.TypeStruct:
            return "buffer", {
                "type": _buffer_type(variable),
                "min_binding_size": self._layouter.padded_size(held),
            }
        if held.op == op.TypeSampler:
            if variable in self._comparing:
                return "sampler", {"type": "comparison"}
            return "sampler", {"type": "non-filtering" if variable in self._nearest else "filtering"}
        image = ImageType(held)
        view = _VIEWS[image.dim] + ("-array" if image.is_arrayed else "")
        if image.is_storage:
            name = webgpu.ALL_STORAGE_FORMATS[grammar.label("ImageFormat", image.format)]
            return "storage_texture", {"access": _access(variable), "format": name, "view_dimension": view}
        sample_type = _sample_type(image, variable in self._filtered)
        return "texture", {
            "sample_type": sample_type,
            "view_dimension": view,
            "multisampled": image.is_multisampled,
        }


def _buffer_type(variable: Instruction) -> str:
    if variable.storage_class == StorageClass.Uniform:
        return "uniform"
    return "read-only-storage" if variable.has(Decoration.NonWritable) else "storage"


def _access(variable: Instruction) -> str:
    if variable.has(Decoration.NonWritable):
        return "read-only"
    return "write-only" if variable.has(Decoration.NonReadable) else "read-write"


def _sample_type(image: ImageType, is_filtered: bool) -> str:
    if image.depth == 1:
        return "depth"
    if image.scalar.op == op.TypeInt:
        return "sint" if image.scalar.signed else "uint"
    return "float" if is_filtered else "unfilterable-float"
