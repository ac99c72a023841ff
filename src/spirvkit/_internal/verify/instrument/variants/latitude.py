"""Edits that make a choice which Vulkan leaves to the driver. Each says whether it found anything."""

from functools import partial

from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.emit import F32, Code, replace_opcodes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import (
    IMPLICIT_LEVELS,
    SAMPLES,
    WITH_SAMPLER,
    ImageAccess,
    handle_of,
    image_type_of,
)
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.bounds.policies import clamp
from spirvkit._internal.passes.legalize.bounds.texels import TEXEL_ACCESSES, guard_texel
from spirvkit._internal.passes.legalize.pointers.dispatch import give_derivatives
from spirvkit._internal.passes.webgpu.images.texture import add_bias
from spirvkit._internal.spec import enums, op
from spirvkit._internal.verify.instrument.runnable import Edit

_PAST_ANY_LAYER = 1 << 15


def _bound_texels(module: Module) -> bool:
    """Devices read zero out of bounds and drop a write, but need not: the nearest texel may stand in."""

    def bound(builder: Builder, access: Instruction) -> Instruction:
        guard_texel(builder, clamp, access)
        return access

    return rewrite_opcodes(module, frozenset(TEXEL_ACCESSES), bound)


def _bias_levels(kind: int, step: float, module: Module) -> bool:
    """A driver only estimates a level from derivatives."""

    def bias(code: Code, sample: Instruction) -> Instruction | None:
        access = ImageAccess(sample)
        if types.scalar_of(sample.type).op != kind or enums.ImageOperands.Lod in access.options:
            return None
        add_bias(access, code.value(step, F32))
        access.apply()
        return sample

    return replace_opcodes(module, SAMPLES, bias)


def _spell_out_derivatives(step: float, module: Module) -> bool:
    """A driver may take a level from one pixel's derivatives, or from those of its quad."""

    def spell_out(builder: Builder, sample: Instruction) -> Instruction:
        give_derivatives(builder, sample)
        return sample

    has_any = rewrite_opcodes(module, SAMPLES & IMPLICIT_LEVELS, spell_out)
    return has_any and _bias_levels(op.TypeFloat, step, module)


def _bound_layers(module: Module) -> bool:
    """Vulkan clamps a layer, so this changes nothing, except that lavapipe overflows from 2**31 on."""

    def bound(builder: Builder, sample: Instruction) -> Instruction | None:
        if not image_type_of(handle_of(sample).type).is_arrayed:
            return None
        access = ImageAccess(sample)
        limit = constants.number(module, access.coordinate.type, _PAST_ANY_LAYER)
        access.coordinate = builder.binary(op.GlslFMin, access.coordinate, limit)
        access.apply()
        return sample

    return rewrite_opcodes(module, WITH_SAMPLER, bound)


def _restore_precision(module: Module) -> bool:
    relaxed = enums.Decoration.RelaxedPrecision
    owners = list(module.globals)
    for function in module.functions:
        owners += [function, *function.parameters, *function.instructions()]
    owners = [each for each in owners if any(decoration.kind == relaxed for decoration in each.decorations)]
    for owner in owners:
        owner.decorations = tuple(each for each in owner.decorations if each.kind != relaxed)
    return bool(owners)


# With floats, an estimate shows only against code that works out the level by itself.
LEVEL_ESTIMATES: list[Edit] = [
    *(partial(_bias_levels, op.TypeFloat, step) for step in (-0.5, 0.5)),
    *(partial(_spell_out_derivatives, step) for step in (-0.5, 0.5)),
]
LATITUDE: list[tuple[str, Edit]] = [
    ("whether the driver relaxes its precision", _restore_precision),
    ("a texel that is out of bounds", _bound_texels),
    # That always shows with integers, which are never blended.
    *(
        ("which level the driver takes for the nearest", partial(_bias_levels, op.TypeInt, step))
        for step in (-1, 1)
    ),
    ("an array layer that overflows in the driver", _bound_layers),
]
