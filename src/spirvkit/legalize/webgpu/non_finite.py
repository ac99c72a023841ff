"""Make infinities and NaNs from their bits at run time, since WGSL has no such literals.

The bits come from a variable, or the front end would fold the cast and then refuse its result.

    OpFMin %x %float_inf     =>     %bits = OpLoad %uint %private      ; initialized with 0x7F800000
                                    OpFMin %x (OpBitcast %float %bits)
"""

from __future__ import annotations

from typing import Final

from spirvkit.context import Context
from spirvkit.ir import constants
from spirvkit.ir.builder import Builder
from spirvkit.ir.core import Instruction
from spirvkit.ir.module import Module
from spirvkit.legalize.webgpu.materialize import materialize
from spirvkit.spec import op
from spirvkit.spec.enums import StorageClass

EXPONENT_MASKS: Final = {16: 0x7C00, 32: 0x7F800000}


def is_non_finite(constant: Instruction) -> bool:
    if not constants.is_ieee(constant.type) or constant.type.width not in EXPONENT_MASKS:
        return False
    mask = EXPONENT_MASKS[constant.type.width]
    return constant.bits & mask == mask


def hide_non_finite_literals(module: Module, context: Context) -> bool:
    """Compute infinite and NaN literals at run time."""
    literals = [each for each in module.globals if each.op == op.Constant and is_non_finite(each)]
    if not literals:
        return False
    variables: dict[Instruction, Instruction] = {}
    for literal in literals:
        bits = (
            constants.float_bits(constants.to_float(literal.bits, 16), 32)
            if literal.type.width == 16
            else literal.bits
        )
        variables[literal] = hidden(module, module.uint(bits))

    def compute(builder: Builder, literal: Instruction, _: list[Instruction]) -> Instruction:
        value = builder.bitcast(builder.load(variables[literal]), module.float_type())
        return value if value.type is literal.type else builder.emit(op.FConvert, literal.type, [value])

    materialize(module, literals, compute)
    return True


def hidden(module: Module, constant: Instruction) -> Instruction:
    """A new variable that holds a constant where no front end looks for one."""
    variable = module.variable(StorageClass.Private, constant.type)
    variable.operands = [constant]
    return variable
