"""Find the execution modes that WebGPU lacks and that can show in a result. Each is a difference.

A rounding mode that only conversions to halves obey moves to those, where it can be had in code.

    OpExecutionMode %main RoundingModeRTE 16     =>     OpDecorate %converted FPRoundingMode RTE
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import globals_used, reachable_functions
from spirvkit._internal.analysis.pointers import BUFFER_CLASSES
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.context import Context
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Decoration as Mode
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.spec.enums import (
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    FPFastMathMode,
    FPRoundingMode,
    StorageClass,
)
from spirvkit._internal.spec.families import SUBGROUP_OPCODES

NATIVE_MODES: Final = (
    *(ExecutionMode.OriginUpperLeft, ExecutionMode.DepthReplacing),
    *(ExecutionMode.LocalSize, ExecutionMode.LocalSizeId),
)
_HINTS: Final = (
    *(ExecutionMode.DepthGreater, ExecutionMode.DepthLess, ExecutionMode.DepthUnchanged),
    *(ExecutionMode.LocalSizeHint, ExecutionMode.LocalSizeHintId),
    # A compute shader that takes derivatives is refused for those.
    *(ExecutionMode.DerivativeGroupQuadsKHR, ExecutionMode.DerivativeGroupLinearKHR),
)
_ROUNDINGS: Final = {
    ExecutionMode.RoundingModeRTE: FPRoundingMode.RTE,
    ExecutionMode.RoundingModeRTZ: FPRoundingMode.RTZ,
}
_SPECIAL_VALUES: Final = (
    *(ExecutionMode.DenormPreserve, ExecutionMode.DenormFlushToZero),
    ExecutionMode.SignedZeroInfNanPreserve,
)
_CONVERGENCE: Final = (ExecutionMode.MaximallyReconvergesKHR, ExecutionMode.SubgroupUniformControlFlowKHR)
_QUADS: Final = (ExecutionMode.QuadDerivativesKHR, ExecutionMode.RequireFullQuadsKHR)
_MOVES: Final = frozenset(
    [
        *(op.VectorExtractDynamic, op.VectorInsertDynamic, op.VectorShuffle, op.CompositeConstruct),
        *(op.CompositeExtract, op.CompositeInsert, op.CopyObject, op.Transpose, op.Select, op.Bitcast),
        *(op.Load, op.Store, op.Phi, op.FunctionCall, op.ReturnValue, op.Undef),
    ]
)
_FINITE_MATH: Final = FPFastMathMode.NotNaN | FPFastMathMode.NotInf | FPFastMathMode.NSZ
_FAST_MATH: Final = _FINITE_MATH | FPFastMathMode.AllowContract | FPFastMathMode.AllowReassoc


def check_modes(module: Module, context: Context) -> bool:
    changed = False
    for entry_point in module.entry_points:
        modes = [
            each for each in entry_point.function.execution_modes if each.kind not in NATIVE_MODES + _HINTS
        ]
        if not modes and Capability.FloatControls2 not in module.capabilities:
            continue
        code = [
            each for called in reachable_functions([entry_point.function]) for each in called.instructions()
        ]
        for mode in modes:
            if len(module.entry_points) == 1 and _move_to_conversions(mode, code):
                changed = True
            elif mode.kind in _CONVERGENCE and context.target.emulates_subgroups:
                continue  # emulated subgroups reconverge wherever they can
            elif _can_show(mode, entry_point, code):
                name = grammar.label("ExecutionMode", mode.kind)
                message = (
                    f"WebGPU has no execution mode {name}, which can change what {entry_point.name!r} does"
                )
                context.differs(Diagnostic("execution-mode-dropped", message))
        for each in code:
            allowed = each.decoration_value(Decoration.FPFastMathMode)
            if allowed is not None and allowed & _FINITE_MATH != _FINITE_MATH:
                message = "WebGPU has no way to preserve NaNs, infinities or the sign of zero"
                context.differs(diagnose("execution-mode-dropped", each, message))
    return changed


def _move_to_conversions(mode: Mode, code: list[Instruction]) -> bool:
    if mode.kind not in _ROUNDINGS or mode.value != 16:
        return False
    rounding = [each for each in code if each.op not in _MOVES and _float_width(each.type) == 16]
    if any(each.op != op.FConvert for each in rounding):
        return False
    wanted = _ROUNDINGS[mode.kind]
    for each in rounding:
        if not each.has(Decoration.FPRoundingMode):
            each.decorate(Decoration.FPRoundingMode, wanted)
    return True


def _can_show(mode: Mode, entry_point: EntryPoint, code: list[Instruction]) -> bool:
    if mode.kind in (ExecutionMode.EarlyFragmentTests, ExecutionMode.EarlyAndLateFragmentTestsAMD):
        return _shows_test_order(entry_point, code)
    if mode.kind in _ROUNDINGS or mode.kind in _SPECIAL_VALUES:
        return _computes_with(code, mode.value)
    if mode.kind == ExecutionMode.FPFastMathDefault:
        of_type, allowed = mode.operands
        return allowed.bits & _FAST_MATH != _FAST_MATH and _computes_with(code, of_type.width)
    if mode.kind in _CONVERGENCE:
        return any(each.op in SUBGROUP_OPCODES for each in code)
    if mode.kind in _QUADS:
        return any(effects.is_convergent(each.op) and each.op not in images.GATHERS for each in code)
    return True


def _computes_with(code: list[Instruction], width: int) -> bool:
    return any(
        _float_width(value.type) == width
        for each in code
        if each.op not in _MOVES
        for value in [each, *each.operands]
    )


def _float_width(value_type: Instruction) -> int:
    scalar = types.scalar_of(value_type.element if value_type.op == op.TypeMatrix else value_type)
    return scalar.width if scalar.op == op.TypeFloat else 0


def _shows_test_order(entry_point: EntryPoint, code: list[Instruction]) -> bool:
    """Whether it matters if depth is tested before or after the shader runs. Its own depth is ignored."""
    for each in code:
        if each.op in (op.Kill, op.TerminateInvocation, op.DemoteToHelperInvocation, op.ImageWrite):
            return True
        is_write = each.op in (op.Store, op.CopyMemory) or (
            effects.is_atomic(each.op) and each.op != op.AtomicLoad
        )
        if is_write and each.pointer.type.storage_class in BUFFER_CLASSES:
            return True
    return any(
        each.storage_class == StorageClass.Output
        and each.decoration_value(Decoration.BuiltIn) == BuiltIn.SampleMask
        for each in globals_used(entry_point.function)
    )
