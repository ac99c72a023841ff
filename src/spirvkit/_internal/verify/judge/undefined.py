"""Settling a module's undefined behaviour one way or another.

A value that changes with the choice was never defined, so a second module is free to change it too.
Each function edits the module according to a numbered choice, and says whether it found anything.
"""

import math
import random
from collections.abc import Callable, Mapping
from functools import partial

from spirvkit._internal.analysis import float_controls
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.ir.images import WITH_SAMPLER, ImageAccess, handle_of, image_type_of
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.bounds.policies import clamp
from spirvkit._internal.passes.legalize.bounds.texels import TEXEL_ACCESSES, guard_texel
from spirvkit._internal.spec import enums, grammar, op
from spirvkit._internal.verify.judge.domains import DOMAINS
from spirvkit._internal.verify.shaders.additions import (
    fill,
    fill_workgroup_memory,
    fresh_workgroup_memory,
    wrap_entry_point,
)
from spirvkit._internal.verify.shaders.bounds import open_indices

_MAX_PARTS = 1 << 12  # of a composite that is filled
_JUNK_INTEGERS, _JUNK_FLOATS = (1, 2), (0.7, -37.3)
# In workgroup memory. A maximum ignores what is small, a minimum what is large, and a test for zero both.
# Equal numbers cancel in a difference, but NaNs do not.
_LEFTOVERS = ((0, 0.0), (1, 37.3), (0x7F7F7F7F, -37.3), (2, math.nan))
_PAST_ANY_LAYER = 1 << 15
_PRIVATE_CLASSES = (enums.StorageClass.Private, enums.StorageClass.Output)
_TWO_ULPS = {16: 2.0**-9, 32: 2.0**-22, 64: 2.0**-51}  # relative
_INEXACT = {
    *range(op.GlslRadians, op.GlslDeterminant + 1),
    *(op.FAdd, op.FSub, op.FMul, op.FDiv, op.FRem, op.FMod),
    *(op.Dot, op.VectorTimesScalar, op.VectorTimesMatrix, op.MatrixTimesVector),
    *(op.GlslFMix, op.GlslSmoothStep, op.GlslFma, op.GlslLength, op.GlslDistance),
    *(op.GlslCross, op.GlslNormalize, op.GlslReflect, op.GlslRefract),
}

Edit = Callable[[Module, int], bool]
Counts = Mapping[tuple[int, int], int]  # of descriptors, by set and binding
Rewrite = Callable[[Builder, Instruction, int], bool]


def _junk(module: Module, value_type: Instruction, choice: int) -> Instruction | None:
    """A constant that is unlikely to be mistaken for anything, if the type has constants."""
    scalar = types.scalar_of(value_type)
    if scalar.op == op.TypeBool:
        return constants.splat(module, value_type, choice)
    if scalar.op == op.TypeInt or constants.is_ieee(scalar):
        return constants.number(
            module, value_type, (_JUNK_INTEGERS if scalar.op == op.TypeInt else _JUNK_FLOATS)[choice]
        )
    count = types.part_count(value_type)
    if not 0 < count <= _MAX_PARTS:
        return None
    kinds = value_type.operands if value_type.op == op.TypeStruct else [value_type.element]
    parts = [part for kind in kinds if (part := _junk(module, kind, choice))]
    return module.composite(value_type, parts * (count // len(parts))) if len(parts) == len(kinds) else None


def _give_junk(module: Module, variables: list[Instruction], choice: int) -> bool:
    changed = False
    for variable in variables:
        if variable.op == op.Variable and not variable.operands:
            junk = _junk(module, variable.type.pointee, choice)
            variable.operands = [junk] if junk else []
            changed |= junk is not None
    return changed


def _fill_locals(module: Module, choice: int) -> bool:
    changed = False
    for function in module.functions:
        changed |= _give_junk(module, function.variables, choice)
        # No constant can fill these, as when the host gives their length.
        arrays = [
            each
            for each in function.variables
            if each.op == op.Variable and not each.operands and types.is_array(each.type.pointee)
        ]
        if arrays:
            builder, blocks = Builder(module, function), function.blocks
            function.blocks = []
            builder.enter(Block())
            for array in arrays:
                fill(builder, array, _JUNK_INTEGERS[choice], _JUNK_FLOATS[choice])
            builder.branch(blocks[0])
            function.blocks += blocks
            changed = True
    return changed


def spoil_fresh_memory(module: Module, choice: int) -> bool:
    """Drivers tend to start memory at zero, which hides that a store of zero has gone."""
    privates = [each for each in module.variables() if each.storage_class == enums.StorageClass.Private]
    changes = [_give_junk(module, privates, choice), _fill_locals(module, choice)]
    return _fill_workgroup_memory(module, choice) or any(changes)


def _initialize(module: Module, choice: int) -> bool:
    variables = [each for each in module.variables() if each.storage_class in _PRIVATE_CLASSES]
    changed = _give_junk(module, variables, choice) | _fill_locals(module, choice)
    for undefined in [each for each in module.globals if each.op == op.Undef]:
        if junk := _junk(module, undefined.type, choice):
            undefined.replace_with(junk)
            changed = True
    module.resolve()
    return changed


def _fill_workgroup_memory(module: Module, choice: int) -> bool:
    if not fresh_workgroup_memory(module):
        return False
    builder, original = wrap_entry_point(module)
    fill_workgroup_memory(builder, *_LEFTOVERS[choice])
    builder.call(original, [])
    builder.ret()
    return True


def _bound_indices(
    counts: Counts, is_robust: bool, builder: Builder, access: Instruction, choice: int
) -> bool:
    """An index that is out of bounds becomes the first or the last."""
    indices = [each for each in open_indices(builder, access, counts) if each.is_robust == is_robust]
    for index in indices:
        index.confine(to_last=bool(choice))
    builder.keep(access)
    return bool(indices)


def _bound_texel(builder: Builder, access: Instruction, choice: int) -> bool:
    """Devices read zero there and drop a write, but need not: the nearest texel may stand in."""
    is_bounded = choice == 0 and access.op in TEXEL_ACCESSES
    if is_bounded:
        guard_texel(builder, clamp, access)
    builder.keep(access)
    return is_bounded


def _bias_level(builder: Builder, sample: Instruction, choice: int) -> bool:
    """A driver only estimates the level. That shows with integers, which are never blended."""
    is_open = sample.op == op.ImageSampleImplicitLod and types.scalar_of(sample.type).op == op.TypeInt
    if is_open:
        access = ImageAccess(sample)
        bias = constants.number(builder.module, builder.module.float_type(), 2 * choice - 1)
        for given in access.options.get(enums.ImageOperands.Bias, []):
            bias = builder.binary(op.FAdd, given, bias)
        access.options[enums.ImageOperands.Bias] = [bias]
        access.apply()
    builder.keep(sample)
    return is_open


def _settle_overflow(builder: Builder, result: Instruction, choice: int) -> bool:
    """Arithmetic that gives NaN, or an infinity from finite operands, gives junk."""
    module = builder.module
    junk = _junk(module, result.type, choice) if _may_overflow(module, result) else None
    if junk is not None:
        computed = builder.keep(result.clone())
        tests = module.bool_type_like(result.type)
        overflows = builder.emit(op.IsInf, tests, [computed])
        for operand in result.operands:
            if types.lanes(operand.type) == types.lanes(result.type) and operand.type.op != op.TypeMatrix:
                is_finite = builder.emit(op.LogicalNot, tests, [builder.emit(op.IsInf, tests, [operand])])
                overflows = builder.binary(op.LogicalAnd, overflows, is_finite)
        is_open = builder.binary(op.LogicalOr, overflows, builder.emit(op.IsNan, tests, [computed]))
        result.become(op.Select, [is_open, junk, computed])
        result.decorations = ()
    builder.keep(result)
    return junk is not None


def _may_overflow(module: Module, result: Instruction) -> bool:
    is_rounded = result.op in _INEXACT or result.op == op.FConvert
    return is_rounded and constants.is_ieee(types.scalar_of(result.type)) and float_controls.is_lax(module)


def _settle_result(builder: Builder, result: Instruction, choice: int) -> bool:
    """An operation outside its domain, such as a division by zero, gives junk."""
    junk = _junk(builder.module, result.type, choice) if result.op in DOMAINS else None
    if junk is not None:
        is_defined = DOMAINS[result.op](builder, result)
        result.become(op.Select, [is_defined, builder.keep(result.clone()), junk])
        result.decorations = ()
    builder.keep(result)
    return junk is not None


def _settle_lanes(builder: Builder, shuffle: Instruction, choice: int) -> bool:
    """The lanes that a shuffle takes from neither vector hold junk."""
    has_gaps = shuffle.op == op.VectorShuffle and grammar.UNDEFINED_LANE in shuffle.literals
    junk = _junk(builder.module, shuffle.type, choice) if has_gaps else None
    if junk is not None:
        count = len(shuffle.literals)
        lanes = [
            count if source == grammar.UNDEFINED_LANE else lane
            for lane, source in enumerate(shuffle.literals)
        ]
        shuffle.become(op.VectorShuffle, [builder.keep(shuffle.clone()), junk], tuple(lanes))
    builder.keep(shuffle)
    return junk is not None


def _bound_layer(builder: Builder, sample: Instruction, choice: int) -> bool:
    """Vulkan clamps a layer, so this changes nothing, except that lavapipe overflows from 2**31 on."""
    is_layered = sample.op in WITH_SAMPLER and image_type_of(handle_of(sample).type).is_arrayed
    if is_layered and not choice:
        access = ImageAccess(sample)
        place = access.coordinate
        limit = constants.number(builder.module, place.type, _PAST_ANY_LAYER)
        access.coordinate = builder.emit(op.GlslFMin, place.type, [place, limit])
        access.apply()
    builder.keep(sample)
    return is_layered and not choice


def nudge_roundings(module: Module, choice: int) -> bool:
    """Every result that is rounded moves by about 2 ulp. Each odd choice mirrors the one before it.

    A driver may keep what has `RelaxedPrecision` in a half, even if it only loads it.
    """
    generator = random.Random(choice // 2)

    def nudge(builder: Builder, result: Instruction, choice: int) -> bool:
        scalar = types.scalar_of(result.type)
        is_relaxed = result.has(enums.Decoration.RelaxedPrecision) and result.op != op.Phi
        is_inexact = (result.op in _INEXACT or is_relaxed) and constants.is_ieee(scalar)
        if is_inexact:
            step = generator.choice((1, -1)) * (-1) ** choice * _TWO_ULPS[16 if is_relaxed else scalar.width]
            computed = builder.keep(result.clone())
            result.become(op.FMul, [computed, constants.number(module, result.type, 1 + step)])
            result.decorate(enums.Decoration.NoContraction)
        builder.keep(result)
        return is_inexact

    return rewriting(nudge)(module, choice)


def restore_precision(module: Module, _choice: int) -> bool:
    """A driver may just as well ignore `RelaxedPrecision`."""
    relaxed = enums.Decoration.RelaxedPrecision
    owners = list(module.globals)
    for function in module.functions:
        owners += [function, *function.parameters, *function.instructions()]
    owners = [each for each in owners if any(decoration.kind == relaxed for decoration in each.decorations)]
    for owner in owners:
        owner.decorations = tuple(each for each in owner.decorations if each.kind != relaxed)
    return bool(owners)


def rewriting(rewrite: Rewrite) -> Edit:
    """Apply `rewrite`, which must keep or replace it, to each instruction."""

    def edit(module: Module, choice: int) -> bool:
        changed = False
        for function in module.functions:
            builder = Builder(module, function)
            for block in builder.take_blocks():
                for instruction in builder.rebuild(block):
                    changed |= rewrite(builder, instruction, choice)
                builder.finish()
            function.resolve()
        return changed

    return edit


OUT_OF_BOUNDS, OVERRUN = "an index that is out of bounds", "an index beyond the end of a buffer"
STALE_MEMORY = "uninitialized workgroup memory"
OVERFLOW = "an infinity or a NaN, which drivers need not keep apart"

PROBED = (OUT_OF_BOUNDS, OVERRUN)
"""The search knows in which rounds these happen."""


def choices_for(cause: str) -> int:
    return len(_LEFTOVERS) if cause == STALE_MEMORY else 2


def behaviours(counts: Counts) -> dict[str, Edit]:
    return {
        "an uninitialized variable": _initialize,
        OUT_OF_BOUNDS: rewriting(partial(_bound_indices, counts, False)),
        "an operation whose result is undefined": rewriting(_settle_result),
        OVERRUN: rewriting(partial(_bound_indices, counts, True)),
        "a texel that is out of bounds": rewriting(_bound_texel),
        "which level the driver takes for the nearest": rewriting(_bias_level),
        STALE_MEMORY: _fill_workgroup_memory,
        OVERFLOW: rewriting(_settle_overflow),
        "a lane that a shuffle leaves undefined": rewriting(_settle_lanes),
        "an array layer that overflows in the driver": rewriting(_bound_layer),
    }
