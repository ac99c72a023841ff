"""The variables behind each image instruction."""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import Reference, is_handle, locate, locate_sampler
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums


class TextureUse:
    """An image instruction. A combined image-sampler is both its `image` and its `sampler`."""

    def __init__(self, instruction: Instruction, image: Reference, sampler: Reference | None) -> None:
        self.instruction = instruction
        self.image = image
        self.sampler = sampler


def texture_uses(module: Module) -> list[TextureUse]:
    uses: list[TextureUse] = []
    if any(is_handle(each) for each in module.globals):
        for each in find(module, images.USES):
            handle = images.handle_of(each)
            image = locate(module, handle)
            sampler = (locate_sampler(module, handle) or image) if each.op in images.WITH_SAMPLER else None
            if not all(part.variable.has(enums.Decoration.Binding) for part in (image, sampler or image)):
                message = "WebGPU has no texture or sampler that is chosen at run time"
                raise UnsupportedError(
                    diagnose("variable-handle", each, message, "branch around the whole use")
                )
            uses.append(TextureUse(each, image, sampler))
    return uses
