"""Test for NaN and infinity by the bits, and spell unordered comparisons with ordered ones.

WGSL has no such tests, and naga reads an unordered comparison as the ordered one.

    OpIsNan %x                  =>     (bits(x) & 0x7FFFFFFF) > 0x7F800000
    OpFUnordLessThan %a %b      =>     !(a >= b)
"""

from __future__ import annotations

from spirvkit._internal.base.hints import Final
from spirvkit._internal.context import Context
from spirvkit._internal.emit import F32, U32, Code, Value, replace_opcodes
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.arithmetic.non_finite import EXPONENT_MASKS
from spirvkit._internal.spec import op

_MAGNITUDE: Final = 0x7FFFFFFF
_OPPOSITES: Final = {
    op.FUnordNotEqual: op.FOrdEqual,
    op.FUnordLessThan: op.FOrdGreaterThanEqual,
    op.FUnordLessThanEqual: op.FOrdGreaterThan,
    op.FUnordGreaterThan: op.FOrdLessThanEqual,
    op.FUnordGreaterThanEqual: op.FOrdLessThan,
    op.FUnordEqual: op.FOrdNotEqual,
}


def respell_float_tests(module: Module, context: Context) -> bool:
    return replace_opcodes(module, [op.IsNan, op.IsInf, *_OPPOSITES], _respell)


def _respell(code: Code, test: Instruction) -> Value:
    if test.op in _OPPOSITES:
        return ~code.emit(_OPPOSITES[test.op], test.type, *test.operands)
    magnitude = code.value(test.operand).to(F32).bitcast(U32) & _MAGNITUDE
    return magnitude > EXPONENT_MASKS[32] if test.op == op.IsNan else magnitude == EXPONENT_MASKS[32]
