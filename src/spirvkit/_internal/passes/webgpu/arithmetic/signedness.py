"""Give integer operands and results the signedness that their operation means.

In SPIR-V the opcode decides, and in WGSL the types do, so a front end may refuse or misread a mixture.

    %r = OpSNegate %uint %x     =>     %r = OpBitcast %uint (OpSNegate %int (OpBitcast %int %x))
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.families import FIRST_COUNT, SIGNED, UNSIGNED

_EITHER: Final = frozenset(
    [
        *(op.IAdd, op.ISub, op.IMul, op.IEqual, op.INotEqual, op.ShiftLeftLogical),
        *(op.BitwiseAnd, op.BitwiseOr, op.BitwiseXor, op.Not),
        *(op.BitCount, op.BitReverse, op.BitFieldInsert, op.GlslFindILsb),
    ]
)


def match_signedness(module: Module, context: Context) -> bool:
    changed = rewrite_opcodes(module, SIGNED | UNSIGNED | _EITHER, _match)
    for function in module.functions:
        for block in function.blocks:
            switch = block.terminator
            if switch.op == op.Switch and switch.literals and not switch.operand.type.signed:
                # Tint takes the labels for signed whenever it holds the selector in a variable.
                switch.operands = [with_signedness(Builder(module, function, block), switch.operand, True)]
                changed = True
    return changed


def _match(builder: Builder, instruction: Instruction) -> Instruction | None:
    opcode, (first, *_) = instruction.op, instruction.operands
    signed = types.scalar_of(first.type).signed if opcode in _EITHER else opcode in SIGNED
    first_count = FIRST_COUNT.get(opcode, len(instruction.operands))
    operands = [
        with_signedness(builder, operand, signed and position < first_count)
        for position, operand in enumerate(instruction.operands)
    ]
    result_type = _type_with(builder.module, instruction.type, signed)
    if result_type is not instruction.type:
        return builder.bitcast(builder.emit(opcode, result_type, operands), instruction.type)
    if operands == instruction.operands:
        return None
    instruction.operands = operands
    return instruction


def with_signedness(builder: Builder, value: Instruction, signed: bool) -> Instruction:
    """Anything but an integer stays as it is."""
    wanted = _type_with(builder.module, value.type, signed)
    if wanted is value.type:
        return value
    bits = constants.lane_bits(value)
    return (
        builder.bitcast(value, wanted) if bits is None else constants.from_lanes(builder.module, wanted, bits)
    )


def _type_with(module: Module, value_type: Instruction, signed: bool) -> Instruction:
    scalar = types.scalar_of(value_type)
    if scalar.op != op.TypeInt or scalar.signed == signed:
        return value_type
    return module.vector_type(module.int_type(scalar.width, signed), types.lanes(value_type))
