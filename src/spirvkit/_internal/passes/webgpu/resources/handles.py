"""The variables behind each image instruction, and giving it others."""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import Reference, forwards_handle, is_handle, locate, locate_sampler
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.edit.rewriting import find, redirect, rewrite
from spirvkit._internal.ir import images
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.refusal import refusal
from spirvkit._internal.spec import enums, op


class TextureUse:
    """An image instruction. A combined image-sampler is both its `image` and its `sampler`."""

    def __init__(self, instruction: Instruction, image: Reference, sampler: Reference | None) -> None:
        self.instruction = instruction
        self.image = image
        self.sampler = sampler


def texture_uses(module: Module) -> list[TextureUse]:
    uses: list[TextureUse] = []
    for each in find(module, images.USES) if any(is_handle(each) for each in module.globals) else []:
        handle = images.handle_of(each)
        image = locate(module, handle)
        sampler = (locate_sampler(module, handle) or image) if each.op in images.WITH_SAMPLER else None
        if not all(part.variable.has(enums.Decoration.Binding) for part in (image, sampler or image)):
            raise refusal(
                "variable-handle",
                each,
                "texture or sampler that is chosen at run time",
                "branch around the whole use",
            )
        uses.append(TextureUse(each, image, sampler))
    return uses


def load_handle(builder: Builder, image: Reference, sampler: Reference | None) -> Instruction:
    """The first operand for an image instruction."""
    handle = builder.load(builder.access(image.variable, image.indices))
    if handle.type.op == op.TypeSampledImage:
        if sampler is image:
            return handle
        handle = builder.emit(op.Image, handle.type.element, [handle])
    if sampler is None:
        return handle
    pair_type = builder.module.intern(op.TypeSampledImage, NO_TYPE, [handle.type])
    loaded = builder.load(builder.access(sampler.variable, sampler.indices))
    return builder.emit(op.SampledImage, pair_type, [handle, loaded])


def reload(module: Module, uses: list[TextureUse]) -> None:
    """Have every use in the module load its handle afresh, from the variables that it now names."""
    by_instruction = {use.instruction: use for use in uses}

    def load_for(builder: Builder, instruction: Instruction) -> Instruction:
        use = by_instruction[instruction]
        return redirect(instruction, load_handle(builder, use.image, use.sampler))

    stale = handle_instructions(module)
    rewrite(module, set(by_instruction), load_for)
    for function in module.functions:
        remove_instructions(function, stale)


def handle_instructions(module: Module) -> set[Instruction]:
    """All that pass a handle along."""
    return {
        each for function in module.functions for each in function.instructions() if forwards_handle(each)
    }
