"""Test for NaN and infinity by the bits, and spell unordered comparisons with ordered ones.

WGSL has no such tests, and naga reads an unordered comparison as the ordered one.

    OpIsNan %x                  =>     (bits(x) & 0x7FFFFFFF) > 0x7F800000
    OpFUnordLessThan %a %b      =>     !(a >= b)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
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
    return rewrite_opcodes(module, frozenset([op.IsNan, op.IsInf, *_OPPOSITES]), _respell)


def _respell(builder: Builder, test: Instruction) -> Instruction:
    if test.op in _OPPOSITES:
        return builder.emit(
            op.LogicalNot, test.type, [builder.emit(_OPPOSITES[test.op], test.type, test.operands)]
        )
    module = builder.module
    lanes = types.lanes(test.type)
    floats, words = (
        module.vector_type(module.float_type(), lanes),
        module.vector_type(module.uint_type(), lanes),
    )
    value = test.operand if test.operand.type is floats else builder.emit(op.FConvert, floats, [test.operand])
    magnitude = builder.binary(
        op.BitwiseAnd, builder.bitcast(value, words), constants.splat(module, words, _MAGNITUDE)
    )
    infinity = constants.splat(module, words, EXPONENT_MASKS[32])
    return builder.compare(op.UGreaterThan if test.op == op.IsNan else op.IEqual, magnitude, infinity)
