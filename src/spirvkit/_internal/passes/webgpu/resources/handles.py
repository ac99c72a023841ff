"""Giving image instructions other variables."""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import Reference, forwards_handle
from spirvkit._internal.analysis.textures import TextureUse
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.edit.rewriting import redirect, rewrite
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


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
