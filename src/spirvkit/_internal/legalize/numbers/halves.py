"""Floats of 16 bits, as floats of 32. Conversions and stores round as before, and arithmetic does not.

float16_t h = float16_t(x) * y;     =>     float h = unpackHalf2x16(packHalf2x16(vec2(x, 0))).x * y;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.lanes import lanes_of, resized, vector_of
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.numbers.missing import WORD_BITS, holders, width_of, with_scalar
from spirvkit._internal.legalize.numbers.retyping import retype, rewrite_users, standing_for
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration, ExecutionMode, FPRoundingMode

_HALF_BITS: Final = 16
_CONVERSIONS: Final = (op.FConvert, op.ConvertSToF, op.ConvertUToF)
_LANE_MOVES: Final = (op.CompositeConstruct, op.CompositeExtract, op.VectorShuffle)
_MAX_STEPS: Final = 16
# A half would round the results of these.
_ARITHMETIC: Final = frozenset(
    [
        *(op.FAdd, op.FSub, op.FMul, op.FDiv, *range(op.FRem, op.Dot + 1), op.FmaKHR),
        *(*range(op.DPdx, op.FwidthCoarse + 1), op.GroupNonUniformFAdd, op.GroupNonUniformFMul),
        *range(op.GlslFract, op.GlslMatrixInverse + 1),
        *(
            op.GlslFMix,
            op.GlslSmoothStep,
            op.GlslFma,
            op.GlslLdexp,
            *range(op.GlslLength, op.GlslRefract + 1),
        ),
    ]
)
_CONTROLS: Final = range(ExecutionMode.DenormPreserve, ExecutionMode.RoundingModeRTZ + 1)


def emulate_halves(module: Module, half: Instruction, context: Context) -> None:
    holding = holders(module, [half])
    code = [each for function in module.functions for each in function.instructions()]
    inexact = next((each for each in code if each.op in _ARITHMETIC and each.type in holding), None)
    if inexact is not None:
        is_webgpu = context.options.target_env == "webgpu"
        context.report.warn(
            diagnose(
                "halves-widened",
                inexact,
                "16-bit floats are computed with 32 bits, so results are not rounded at each step",
                "pass --feature shader-f16 if the device has it" if is_webgpu else None,
            )
        )
    truncates = _remove_controls(module, half)

    def convert(builder: Builder, instruction: Instruction) -> Instruction | None:
        return _converted(builder, instruction, half, truncates) if instruction.op in _CONVERSIONS else None

    rewrite_users(module, [half], convert)
    single = module.float_type()
    retype(module, holding, {half: single}.get, lambda old: module.constant(single, _as_single(old.bits)))


def _as_single(bits: int) -> int:
    return constants.float_bits(constants.to_float(bits, _HALF_BITS), WORD_BITS)


def _remove_controls(module: Module, half: Instruction) -> bool:
    """Drop the execution modes about halves. True if one had them rounded towards zero."""
    truncates = False
    for function in module.functions:
        about_halves = [
            mode
            for mode in function.execution_modes
            if (mode.kind in _CONTROLS and mode.value == _HALF_BITS) or half in mode.operands
        ]
        truncates = truncates or any(mode.kind == ExecutionMode.RoundingModeRTZ for mode in about_halves)
        function.execution_modes = tuple(
            [each for each in function.execution_modes if each not in about_halves]
        )
    return truncates


def _converted(
    builder: Builder, conversion: Instruction, half: Instruction, truncates: bool
) -> Instruction | None:
    value = conversion.operand
    if types.scalar_of(conversion.type) is not half:
        return standing_for(conversion, value) if width_of(conversion) == WORD_BITS else None
    singles = with_scalar(builder.module, conversion.type, builder.module.float_type())
    is_exact = width_of(value) == 8 or _holds_halves(value)
    if value.type is not singles:
        value = builder.emit(conversion.op, singles, [value])
    mode = conversion.decoration_value(Decoration.FPRoundingMode)
    truncates = truncates if mode is None else mode == FPRoundingMode.RTZ
    return standing_for(conversion, value if is_exact else _rounded(builder, value, truncates))


def _holds_halves(value: Instruction) -> bool:
    """Whether each lane of these floats is seen to come straight from a half in a word."""
    pending = [value]
    for _ in range(_MAX_STEPS):
        source = pending.pop()
        if source.op in _LANE_MOVES:
            pending += source.operands
        elif source.op != op.GlslUnpackHalf2x16:
            return False
        if not pending:
            return True
    return False


def _rounded(builder: Builder, singles: Instruction, truncates: bool) -> Instruction:
    lanes = lanes_of(builder, singles)
    rounded: list[Instruction] = []
    step = 1 if truncates else 2
    for start in range(0, len(lanes), step):
        pair = resized(builder, vector_of(builder, lanes[start : start + step]), 2)
        word = builder.emit(op.GlslPackHalf2x16, builder.module.uint_type(), [pair])
        if truncates:
            word = _towards_zero(builder, word, pair)
        rounded += lanes_of(builder, builder.emit(op.GlslUnpackHalf2x16, pair.type, [word]))[:step]
    return vector_of(builder, rounded[: len(lanes)])


def _towards_zero(builder: Builder, word: Instruction, exact: Instruction) -> Instruction:
    """The half before the first one of a word, if packing has rounded it away from zero."""
    nearest = builder.emit(op.GlslUnpackHalf2x16, exact.type, [word])
    sizes = [builder.extract(builder.emit(op.GlslFAbs, exact.type, [each]), 0) for each in (nearest, exact)]
    before = builder.binary(op.ISub, word, builder.module.uint(1))
    return builder.select(builder.compare(op.FOrdGreaterThan, *sizes), before, word)
