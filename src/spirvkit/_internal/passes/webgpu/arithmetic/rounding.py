"""Round in code where a conversion to halves names a rounding mode. WGSL may round either way.

The float is first rounded to one that a half holds exactly.

    OpDecorate %h FPRoundingMode RTZ     =>     step = the distance between the halves around x
    %h = OpFConvert %half %x                    %h = OpFConvert %half (trunc(x / step) * step)
"""

from __future__ import annotations

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, replace
from spirvkit._internal.emit.rounding import rounded_to_halves
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration


def round_in_code(module: Module, context: Context) -> bool:
    conversions = {
        each
        for each in find(module, frozenset([op.FConvert]))
        if each.has(Decoration.FPRoundingMode) and types.scalar_of(each.operand.type).width == 32
    }
    return replace(module, conversions, _round)


def _round(code: Code, conversion: Instruction) -> Instruction:
    mode = conversion.decoration_value(Decoration.FPRoundingMode) or 0
    conversion.operands = [rounded_to_halves(code.value(conversion.operand), mode).instruction]
    conversion.undecorate(Decoration.FPRoundingMode)
    return conversion
