"""Floats of 16 bits, as floats of 32. Conversions and stores round as before.

Arithmetic does so only if it is `precise` or has a rounding mode. Vulkan leaves the rest open.

    float16_t h = float16_t(x) * y;     =>     float h = unpackHalf2x16(packHalf2x16(vec2(x, 0))).x * y;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.emit import Code, Value, glsl, vector
from spirvkit._internal.emit.rounding import rounded_to_halves, with_overflow
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.high_bits import MOVES
from spirvkit._internal.passes.legalize.numbers.missing import (
    WORD_BITS,
    holders,
    unknown_user,
    width_of,
    with_scalar,
)
from spirvkit._internal.passes.legalize.numbers.retyping import retype, rewrite_users, standing_for
from spirvkit._internal.spec import grammar, op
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
# With those, all that means the same for floats as for halves.
_KNOWN: Final = _ARITHMETIC.union(
    [*MOVES, *_CONVERSIONS, op.ConvertFToU, op.ConvertFToS, op.Bitcast, op.FNegate, op.DebugPrintf],
    [op.VectorExtractDynamic, op.VectorInsertDynamic, *range(op.IsNan, op.FUnordGreaterThanEqual + 1)],
    range(op.GlslRound, op.GlslNClamp + 1),
    range(op.GroupNonUniformElect, op.GroupNonUniformQuadSwap + 1),
    [op.GroupNonUniformRotateKHR, op.GroupNonUniformPartitionEXT],
    [op.SubgroupFirstInvocationKHR, op.SubgroupReadInvocationKHR],
    range(op.GroupFAddNonUniformAMD, op.GroupFMaxNonUniformAMD + 1),
    images.USES,
)
_KNOWN_SETS: Final = (grammar.NON_SEMANTIC, "SPV_AMD_shader_trinary_minmax", "SPV_AMD_shader_ballot")
_CONTROLS: Final = range(ExecutionMode.DenormPreserve, ExecutionMode.RoundingModeRTZ + 1)


def emulate_halves(module: Module, half: Instruction, context: Context) -> None:
    holding = holders(module, [half])
    controls = _remove_controls(module, half)
    mode: int | None = FPRoundingMode.RTE if ExecutionMode.RoundingModeRTE in controls else None
    mode = FPRoundingMode.RTZ if ExecutionMode.RoundingModeRTZ in controls else mode
    arithmetic = [each for each in find(module, _ARITHMETIC) if each.type in holding]
    strict = {each for each in arithmetic if mode is not None or each.has(Decoration.NoContraction)}
    _report(context, arithmetic, strict, controls)
    single = module.float_type()
    singles = TypeConverter(module, {half: single}.get)

    def convert(builder: Builder, instruction: Instruction) -> Instruction | None:
        if instruction.op not in _KNOWN and not instruction.set_name.startswith(_KNOWN_SETS):
            raise unknown_user(instruction, half)
        return _converted(builder, instruction, half, mode) if instruction.op in _CONVERSIONS else None

    def round_result(builder: Builder, operation: Instruction) -> Instruction:
        wide = builder.keep(operation.clone())
        wide.type, wide.name = singles.convert(operation.type), None
        wide.undecorate(Decoration.RelaxedPrecision)
        operation.undecorate(Decoration.NoContraction)
        operation.undecorate(Decoration.FPFastMathMode)
        rounded = _rounded(Code(builder).value(wide), FPRoundingMode.RTE if mode is None else mode)
        return standing_for(operation, rounded.instruction)

    rewrite_users(module, [half], convert)
    rewrite(module, strict, round_result)
    retype(module, holding, {half: single}.get, lambda old: module.constant(single, _as_single(old.bits)))


def _report(
    context: Context, arithmetic: list[Instruction], strict: set[Instruction], controls: set[int]
) -> None:
    lax = next((each for each in arithmetic if each not in strict), None)
    if lax is not None:
        message = "16-bit floats are computed with 32 bits, so results are not rounded at each step"
        advice = None if context.options.emulate else "pass --feature shader-f16 if the device has it"
        context.report.warn(diagnose("halves-widened", lax, message, advice))
    # A float that was rounded to nearest may lie on the far side of a half, and flushes at another
    # size. Packing it may flush too.
    unmet = controls & {
        ExecutionMode.RoundingModeRTZ,
        ExecutionMode.DenormFlushToZero,
        ExecutionMode.DenormPreserve,
    }
    for kind in sorted(unmet) if arithmetic else []:
        message = f"arithmetic on emulated 16-bit floats cannot follow {grammar.label('ExecutionMode', kind)}"
        context.differs(diagnose("execution-mode-dropped", arithmetic[0], message))


def _as_single(bits: int) -> int:
    return constants.float_bits(constants.to_float(bits, _HALF_BITS), WORD_BITS)


def _remove_controls(module: Module, half: Instruction) -> set[int]:
    """Drop the execution modes about halves, and give their kinds."""
    kinds: set[int] = set()
    for function in module.functions:
        about_halves = [
            mode
            for mode in function.execution_modes
            if (mode.kind in _CONTROLS and mode.value == _HALF_BITS) or half in mode.operands
        ]
        kinds.update([mode.kind for mode in about_halves])
        function.execution_modes = tuple(
            [each for each in function.execution_modes if each not in about_halves]
        )
    return kinds


def _converted(
    builder: Builder, conversion: Instruction, half: Instruction, mode: int | None
) -> Instruction | None:
    value = conversion.operand
    if types.scalar_of(conversion.type) is not half:
        return standing_for(conversion, value) if width_of(conversion) == WORD_BITS else None
    singles = with_scalar(builder.module, conversion.type, builder.module.float_type())
    is_exact = width_of(value) == 8 or _holds_halves(value)
    if value.type is not singles:
        value = builder.emit(conversion.op, singles, [value])
    if conversion.has(Decoration.FPRoundingMode):
        mode = conversion.decoration_value(Decoration.FPRoundingMode)
    return standing_for(
        conversion, value if is_exact else _rounded(Code(builder).value(value), mode).instruction
    )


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


def _rounded(singles: Value, mode: int | None) -> Value:
    """Without a mode, either neighbour will do."""
    if singles.type.op == op.TypeMatrix:
        return singles.map(lambda column: _rounded(column, mode))
    if mode is not None:
        return with_overflow(rounded_to_halves(singles, mode))
    lanes = list(singles)
    rounded: list[Value] = []
    for start in range(0, len(lanes), 2):
        rounded.extend(glsl.unpack_halves(glsl.pack_halves(vector(*lanes[start : start + 2]))))
    return vector(*rounded[: len(lanes)])
