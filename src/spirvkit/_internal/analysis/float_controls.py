"""What a module demands of float arithmetic. The controls of one entry point count for all."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import types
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


def invariant_outputs(module: Module) -> list[int | None]:
    """The built-in, if any, of each output whose very bits another shader must be able to compute."""
    found: list[int | None] = []
    for entry_point in module.entry_points:
        for variable in entry_point.interface:
            if variable.storage_class == enums.StorageClass.Output:
                for holder in (variable, types.without_arrays(variable.type.pointee)):
                    for each in holder.decorations:
                        if each.kind == enums.Decoration.Invariant:
                            found.append(holder.decoration_value(enums.Decoration.BuiltIn, each.member))
    return found


def _has_mode(module: Module, kinds: tuple[int, ...]) -> bool:
    return any(mode.kind in kinds for function in module.functions for mode in function.execution_modes)
