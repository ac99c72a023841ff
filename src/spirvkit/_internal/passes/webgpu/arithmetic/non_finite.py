"""Make infinities, NaNs and -0.0 from their bits. WGSL has no such literals, or may drop the sign.

`webgpu-constant-operands` must follow, or a front end would fold the cast and then refuse its result.

    OpFMin %x %float_inf     =>     OpFMin %x (OpBitcast %float %uint_0x7F800000)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.materialize import materialize
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

EXPONENT_MASKS: Final = {16: 0x7C00, 32: 0x7F800000}


def is_non_finite(constant: Instruction) -> bool:
    if not constants.is_ieee(constant.type) or constant.type.width not in EXPONENT_MASKS:
        return False
    mask = EXPONENT_MASKS[constant.type.width]
    return constant.bits & mask == mask


def cast_non_finite_literals(module: Module, context: Context) -> bool:
    literals = [each for each in module.globals if each.op == op.Constant and _has_no_literal(each)]
    if literals:
        materialize(module, literals, _from_bits)
    return len(literals) > 0


def _has_no_literal(constant: Instruction) -> bool:
    is_negative_zero = constant.type.op == op.TypeFloat and constant.bits == 1 << constant.type.width - 1
    return is_negative_zero or is_non_finite(constant)


def _from_bits(builder: Builder, literal: Instruction, _: list[Instruction]) -> Instruction:
    module = builder.module
    if literal.type.width == 32:
        return builder.bitcast(module.uint(literal.bits), literal.type)
    bits = module.uint(constants.float_bits(constants.to_float(literal.bits, 16), 32))
    return builder.emit(op.FConvert, literal.type, [builder.bitcast(bits, module.float_type())])
