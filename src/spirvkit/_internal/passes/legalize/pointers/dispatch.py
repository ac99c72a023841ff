"""Repeat the user of a chosen reference for each candidate, under a switch on the tag.

Invocations may take different cases, so a sample must not find its derivatives in one. It is taken
from every candidate beforehand if those are few, and is otherwise given its derivatives.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from spirvkit._internal.emit import Code, Value, choose, glsl, switch
from spirvkit._internal.ir import images
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Instruction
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
            return _switch(Code(builder).value(tag), list(results), results.__getitem__)
        give_derivatives(builder, use)
    return _switch(Code(builder).value(tag), list(combined), lambda number: repeat(combined[number]))


def _switch(tag: Value, numbers: list[int], emit: Callable[[int], Instruction]) -> Instruction:
    arms = {number: partial(lambda case: tag.code.value(emit(case)), number) for number in numbers}
    default = arms.pop(numbers[0])
    if len(arms) == 1:  # which the optimizer can turn into a select, unlike a switch
        return choose(tag == numbers[0], default, *arms.values()).instruction
    return switch(tag, arms, default).instruction


def _may_sample_all(sample: Instruction, combined: list[list[Case]]) -> bool:
    """An index is only known to be in range in its own case. WGSL has no comparison with derivatives."""
    if any(case.fillers for cases in combined for case in cases):
        return False
    return len(combined) <= _MAX_SAMPLES or sample.op in images.COMPARISONS or sample.op == op.ImageQueryLod


def give_derivatives(builder: Builder, sample: Instruction) -> None:
    code, access = Code(builder), images.ImageAccess(sample)
    image, at = images.image_type_of(access.image.type), code.value(access.coordinate)
    axes = image.coordinate_count() - image.is_arrayed
    position = at[:axes] / at[axes] if sample.op in _PROJECTIVE else at[:axes]
    gradients = [position.apply(op.DPdx), position.apply(op.DPdy)]
    for bias in code.values(access.options.pop(ImageOperands.Bias, [])):
        factor = glsl.exp2(bias)
        gradients = [each * factor for each in gradients]
    access.options[ImageOperands.Grad] = [each.instruction for each in gradients]
    access.apply()
    sample.op = _WITH_EXPLICIT_LEVEL[sample.op]
