"""Repeat the user of a chosen reference for each candidate, under a switch on the tag.

Invocations may take different cases, so a sample must not find its derivatives in one. It is taken
from every candidate beforehand if those are few, and is otherwise given its derivatives.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvkit._internal.edit.lanes import resized
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Block, Instruction
from spirvkit._internal.passes.legalize.pointers.choices import Case, Choice, combinations
from spirvkit._internal.passes.legalize.pointers.recipes import NULL, follow
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import ImageOperands

_MAX_SAMPLES: Final = 4
_WITH_EXPLICIT_LEVEL: Final = {
    op.ImageSampleImplicitLod: op.ImageSampleExplicitLod,
    op.ImageSampleDrefImplicitLod: op.ImageSampleDrefExplicitLod,
    op.ImageSampleProjImplicitLod: op.ImageSampleProjExplicitLod,
    op.ImageSampleProjDrefImplicitLod: op.ImageSampleProjDrefExplicitLod,
    op.ImageSparseSampleImplicitLod: op.ImageSparseSampleExplicitLod,
    op.ImageSparseSampleDrefImplicitLod: op.ImageSparseSampleDrefExplicitLod,
}
_PROJECTIVE: Final = (op.ImageSampleProjImplicitLod, op.ImageSampleProjDrefImplicitLod)


def dispatch(
    builder: Builder, use: Instruction, choices: dict[int, Choice], non_uniform_roots: set[Instruction]
) -> Instruction:
    """`choices` are by the position of their operand. Gives what stands for the use."""
    tag, combined = combinations(builder, list(choices.values()))
    combined = {at: cases for at, cases in combined.items() if all(each.recipe is not NULL for each in cases)}

    def repeat(cases: list[Case]) -> Instruction:
        copy = use.clone()
        for position, (recipe, fillers) in zip(choices, cases, strict=True):
            is_non_uniform = len(fillers) > 0 and not non_uniform_roots.isdisjoint(recipe.roots())
            copy.operands[position] = follow(builder, recipe, iter(fillers), is_non_uniform)
        return builder.keep(copy)

    if not combined:  # to use a null or undefined reference is undefined, so this never runs
        return use if use.type is NO_TYPE else builder.module.undef(use.type)
    if len(combined) == 1:
        return repeat(*combined.values())
    if use.op in _WITH_EXPLICIT_LEVEL or use.op == op.ImageQueryLod:
        if _may_sample_all(use, list(combined.values())):
            results = {number: repeat(cases) for number, cases in combined.items()}
            return _switch(builder, tag, list(results), results.__getitem__)
        give_derivatives(builder, use)
    return _switch(builder, tag, list(combined), lambda number: repeat(combined[number]))


def _switch(
    builder: Builder, tag: Instruction, numbers: list[int], emit: Callable[[int], Instruction]
) -> Instruction:
    blocks = {number: Block() for number in numbers}
    merge = Block()
    default, *others = numbers
    if len(others) == 1:  # which the optimizer can turn into a select, unlike a switch
        is_default = builder.compare(op.IEqual, tag, builder.module.uint(default))
        builder.branch_if(is_default, blocks[default], blocks[others[0]], merge)
    else:
        builder.switch(tag, blocks[default], {number: blocks[number] for number in others}, merge)
    results: dict[Block, Instruction] = {}
    for number, block in blocks.items():
        builder.enter(block)
        results[block] = result = emit(number)
        builder.branch(merge)
    builder.enter(merge)
    has_value = result.type is not NO_TYPE and result.type.op != op.TypeVoid
    return builder.phi(result.type, results) if has_value else result


def _may_sample_all(sample: Instruction, combined: list[list[Case]]) -> bool:
    """An index is only known to be in range in its own case. WGSL has no comparison with derivatives."""
    if any(case.fillers for cases in combined for case in cases):
        return False
    return len(combined) <= _MAX_SAMPLES or sample.op in images.COMPARISONS or sample.op == op.ImageQueryLod


def give_derivatives(builder: Builder, sample: Instruction) -> None:
    access = images.ImageAccess(sample)
    image = images.image_type_of(access.image.type)
    axes = image.coordinate_count() - image.is_arrayed
    position = resized(builder, access.coordinate, axes)
    if sample.op in _PROJECTIVE:
        position = _scaled(builder, op.FDiv, position, builder.extract(access.coordinate, axes))
    gradients = [builder.emit(each, position.type, [position]) for each in (op.DPdx, op.DPdy)]
    for bias in access.options.pop(ImageOperands.Bias, []):
        factor = builder.emit(op.GlslExp2, bias.type, [bias])
        gradients = [_scaled(builder, op.FMul, each, factor) for each in gradients]
    access.options[ImageOperands.Grad] = gradients
    access.apply()
    sample.op = _WITH_EXPLICIT_LEVEL[sample.op]


def _scaled(builder: Builder, opcode: int, value: Instruction, scalar: Instruction) -> Instruction:
    lanes = types.lanes(value.type)
    return builder.binary(
        opcode, value, scalar if lanes == 1 else builder.construct(value.type, [scalar] * lanes)
    )
