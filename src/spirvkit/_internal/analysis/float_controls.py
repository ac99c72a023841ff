"""What a module demands of float arithmetic. The controls of one entry point count for all."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums

_OTHER_ROUNDING: Final = (
    enums.ExecutionMode.RoundingModeRTZ,
    enums.ExecutionMode.RoundingModeRTPINTEL,
    enums.ExecutionMode.RoundingModeRTNINTEL,
)
_EXACT_SPECIAL_VALUES: Final = (
    enums.ExecutionMode.DenormFlushToZero,
    enums.ExecutionMode.SignedZeroInfNanPreserve,
    enums.ExecutionMode.FPFastMathDefault,
)


def rounds_to_nearest(module: Module) -> bool:
    return not _has_mode(module, _OTHER_ROUNDING)


def is_lax(module: Module) -> bool:
    """Whether the sign of a zero, and whether a denormal is flushed, are left open."""
    return module.is_shader and not _has_mode(module, _EXACT_SPECIAL_VALUES)


def _has_mode(module: Module, kinds: tuple[int, ...]) -> bool:
    return any(mode.kind in kinds for function in module.functions for mode in function.execution_modes)
