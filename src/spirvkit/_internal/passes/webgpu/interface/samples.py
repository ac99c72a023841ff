"""Give a fragment shader that runs once for each sample the inputs that it has on Vulkan.

There the mask has only that sample's bit, and the fragment's position is the sample's. WebGPU may give the
whole mask, gives the centre of the pixel, and fixes where the samples are once their number is known.

    gl_SampleMaskIn[0]     =>     gl_SampleMaskIn[0] & 1 << gl_SampleID
    gl_SamplePosition      =>     sample_positions[gl_SampleID]
    gl_FragCoord.xy        =>     floor(gl_FragCoord.xy) + sample_positions[gl_SampleID]
"""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.uses import users
from spirvkit._internal.base.hints import Final
from spirvkit._internal.check.webgpu.refusal import first_use
from spirvkit._internal.context import Context
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.emit import F32, Value, built_in_of, glsl, prologue, vector
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import BuiltIn, Capability, Decoration, ExecutionModel, StorageClass

_FOUR_POSITIONS: Final = ((0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875))
_MOVES: Final = (op.Load, op.CompositeExtract, op.VectorShuffle, op.CompositeConstruct, op.CopyObject)
_TO_PIXEL: Final = (op.ConvertFToS, op.ConvertFToU, op.GlslFloor, op.GlslTrunc)

# What an input is for one sample, given the input as WebGPU has it and the sample's number.
Correction = Callable[[Value, Value], Value]


def shade_per_sample(module: Module, context: Context) -> bool:
    count = context.options.sample_count
    corrections: dict[Instruction, Correction] = {}
    for entry_point in filter(_runs_per_sample, module.entry_points):
        for variable in entry_point.interface:
            built_in = variable.decoration_value(Decoration.BuiltIn)
            if built_in == BuiltIn.SampleMask and variable.storage_class == StorageClass.Input and count != 1:
                corrections[variable] = _own_bit
            elif built_in == BuiltIn.SamplePosition:
                corrections[variable] = _centre if count == 1 else _place_in_pixel
            elif built_in == BuiltIn.FragCoord and count != 1 and _shows_fraction(entry_point, variable):
                corrections[variable] = _place_in_target
    for variable, correction in corrections.items():
        if count is None and correction is not _own_bit and _is_used(module, variable):
            message = "where a sample lies depends on how many the target has, and 4 are assumed"
            advice = "state their number with --sample-count"
            context.differs(diagnose("sample-position", first_use(module, variable), message, advice))
    _correct(module, corrections)
    return len(corrections) > 0


def _runs_per_sample(entry_point: EntryPoint) -> bool:
    return entry_point.model == ExecutionModel.Fragment and any(
        each.decoration_value(Decoration.BuiltIn) in (BuiltIn.SampleId, BuiltIn.SamplePosition)
        or (each.has(Decoration.Sample) and each.storage_class == StorageClass.Input)
        for each in entry_point.interface
    )


def _is_used(module: Module, variable: Instruction) -> bool:
    return any(variable in users(function) for function in module.functions)


def _shows_fraction(entry_point: EntryPoint, position: Instruction) -> bool:
    """Most shaders only want the pixel's number."""
    for function in reachable_functions([entry_point.function]):
        users_of, pending, seen = users(function), [position], {position}
        while pending:
            for user in users_of.get(pending.pop(), []):
                if user.op in _MOVES or effects.is_access_chain(user.op):
                    if user not in seen:
                        seen.add(user)
                        pending.append(user)
                elif user.op not in _TO_PIXEL:
                    return True
    return False


def _correct(module: Module, corrections: dict[Instruction, Correction]) -> None:
    """Each input becomes a private copy, which every entry point that had it fills first."""
    fills = [
        (entry_point, variable, variable.decorations)
        for entry_point in module.entry_points
        for variable in entry_point.interface
        if variable in corrections
    ]
    per_sample = {each for each, _, _ in fills if _runs_per_sample(each)}
    make_private(module, list(corrections))
    for entry_point, variable, decorations in fills:
        (built_in,) = [each.value for each in decorations if each.kind == Decoration.BuiltIn]
        with prologue(module, entry_point.function) as code:
            value = code.value(module.null(variable.type.pointee))
            if built_in != BuiltIn.SamplePosition:
                value = code.place(built_in_of(module, entry_point, built_in, value.type)).load()
            if entry_point in per_sample:
                module.require(Capability.SampleRateShading)
                sample = built_in_of(module, entry_point, BuiltIn.SampleId, module.int_type())
                sample.decorate(Decoration.Flat)
                value = corrections[variable](value, code.place(sample).load())
            code.place(variable).store(value)


def _own_bit(mask: Value, sample: Value) -> Value:
    word = mask[0]
    return mask.with_part(0, word & word.like(1) << sample)


def _centre(place: Value, sample: Value) -> Value:
    return place.like(0.5)


def _place_in_pixel(_: Value, sample: Value) -> Value:
    code, module = sample.code, sample.code.module
    rows = [code.value(each, F32).instruction for each in _FOUR_POSITIONS]
    table = module.variable(
        StorageClass.Private, module.array_type(rows[0].type, len(rows)), "sample_positions"
    )
    table.operands = [module.composite(table.type.pointee, rows)]
    return code.place(table)[sample].load()


def _place_in_target(position: Value, sample: Value) -> Value:
    x, y, z, w = position
    offset = _place_in_pixel(position, sample)
    return vector(glsl.floor(vector(x, y)) + offset, z, w)
