"""Which variables an instruction's texture, sampler or buffer comes from, and giving it others."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.interface.descriptors import resources
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.edit.rewriting import find, redirect, rewrite
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.webgpu.refusal import refusal

_FORWARDERS: Final = frozenset(
    [
        op.AccessChain,
        op.InBoundsAccessChain,
        op.Load,
        op.CopyObject,
        op.CompositeExtract,
        op.SampledImage,
        op.Image,
    ]
)


def is_handle(value_type: Instruction) -> bool:
    return op.TypeImage <= value_type.op <= op.TypeSampledImage


def _leads_to_handle(value_type: Instruction) -> bool:
    return is_handle(
        types.without_arrays(value_type.pointee if value_type.op == op.TypePointer else value_type)
    )


class Reference:
    """A global variable, and the indices that lead into it."""

    def __init__(self, variable: Instruction, indices: list[Instruction]) -> None:
        self.variable = variable
        self.indices = indices


class TextureUse:
    """An image instruction. A combined image-sampler is both its `image` and its `sampler`."""

    def __init__(self, instruction: Instruction, image: Reference, sampler: Reference | None) -> None:
        self.instruction = instruction
        self.image = image
        self.sampler = sampler


def texture_uses(module: Module) -> list[TextureUse]:
    if not any(is_handle(each) for each in module.globals):
        return []
    images_of = {each: Reference(each, []) for each in resources(module)}
    samplers_of: dict[Instruction, Reference] = {}  # of the pairs that `OpSampledImage` makes
    for each in find(module, _FORWARDERS):
        source, *rest = each.operands
        base = images_of.get(source)
        if base is None or not _leads_to_handle(each.type):
            continue
        if each.op == op.CompositeExtract:
            base = Reference(base.variable, base.indices + [module.uint(index) for index in each.literals])
        elif effects.is_access_chain(each.op):
            base = Reference(base.variable, base.indices + each.indices)
        elif each.op == op.SampledImage:
            (loaded,) = rest
            if loaded not in images_of:
                continue
            samplers_of[each] = images_of[loaded]
        elif each.op == op.CopyObject and each.operand in samplers_of:
            samplers_of[each] = samplers_of[each.operand]
        images_of[each] = base

    uses: list[TextureUse] = []
    for each in find(module, images.USES):
        handle = images.handle_of(each)
        image = images_of.get(handle)
        if image is None:
            raise refusal(
                each, "texture or sampler that is chosen at run time", "branch around the whole use"
            )
        sampler = samplers_of.get(handle, image) if each.op in images.WITH_SAMPLER else None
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


def retype(module: Module, variable: Instruction, held: Instruction) -> bool:
    """Change what a variable holds. Its uses then need a `reload`."""
    changed = held is not variable.type.pointee
    variable.type = module.pointer_type(variable.storage_class, held)
    return changed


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
    return {each for each in find(module, _FORWARDERS) if _leads_to_handle(each.type)}
