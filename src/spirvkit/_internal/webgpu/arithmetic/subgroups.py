"""Spell subgroup operations with those that both WGSL and naga have, none of which takes booleans.

WGSL scans only sums and products, and has no clusters, so other scans and all clusters are refused.

    subgroupElect()         =>     subgroupExclusiveAdd(1) == 0
    subgroupAllEqual(x)     =>     subgroupAll(x == subgroupBroadcastFirst(x))
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import GroupOperation
from spirvkit._internal.webgpu.refusal import refusal

SUBGROUP_OPCODES: Final = frozenset(
    [
        *range(op.GroupNonUniformElect, op.GroupNonUniformBallot + 1),
        *range(op.GroupNonUniformShuffle, op.GroupNonUniformQuadSwap + 1),
    ]
)
_VOTES: Final = (op.GroupNonUniformAll, op.GroupNonUniformAny)
_SCANNED: Final = range(op.GroupNonUniformIAdd, op.GroupNonUniformFMul + 1)
_ON_WORDS: Final = {
    op.GroupNonUniformLogicalAnd: op.GroupNonUniformBitwiseAnd,
    op.GroupNonUniformLogicalOr: op.GroupNonUniformBitwiseOr,
    op.GroupNonUniformLogicalXor: op.GroupNonUniformBitwiseXor,
}


@define(
    "webgpu-subgroups",
    "Spell subgroup operations as WGSL and naga take them",
)
def respell_subgroups(module: Module, context: Context) -> bool:
    return rewrite_opcodes(module, SUBGROUP_OPCODES, _respell)


def _respell(builder: Builder, instruction: Instruction) -> Instruction | None:
    module, opcode = builder.module, instruction.op
    for operation in instruction.literals:
        if operation == GroupOperation.ClusteredReduce:
            raise refusal(
                "subgroup-operation", instruction, "subgroup clusters", "combine the lanes with shuffles"
            )
        if operation != GroupOperation.Reduce and opcode not in _SCANNED:
            raise refusal(
                "subgroup-operation",
                instruction,
                "scan other than of sums and products",
                "scan with shuffles",
            )
    if opcode == op.GroupNonUniformElect:
        operands, scan = [instruction.operand, module.uint(1)], (GroupOperation.ExclusiveScan,)
        before = builder.emit(op.GroupNonUniformIAdd, module.uint_type(), operands, scan)
        return builder.compare(op.IEqual, before, module.uint(0))
    scope, value, *rest = instruction.operands
    if opcode == op.GroupNonUniformAllEqual:
        return _all_equal(builder, scope, _as_number(builder, value))
    if opcode in _VOTES or types.scalar_of(instruction.type).op != op.TypeBool:
        return None
    words = _as_number(builder, value)
    result = builder.emit(
        _ON_WORDS.get(opcode, opcode), words.type, [scope, words, *rest], instruction.literals
    )
    return builder.compare(op.INotEqual, result, constants.splat(module, words.type, 0))


def _as_number(builder: Builder, value: Instruction) -> Instruction:
    if types.scalar_of(value.type).op != op.TypeBool:
        return value
    module = builder.module
    words = module.vector_type(module.uint_type(), types.lanes(value.type))
    return builder.select(value, constants.splat(module, words, 1), constants.splat(module, words, 0))


def _all_equal(builder: Builder, scope: Instruction, value: Instruction) -> Instruction:
    first = builder.emit(op.GroupNonUniformBroadcastFirst, value.type, [scope, value])
    is_float = types.scalar_of(value.type).op == op.TypeFloat
    is_equal = builder.compare(op.FOrdEqual if is_float else op.IEqual, value, first)
    if is_equal.type.op == op.TypeVector:
        is_equal = builder.emit(op.All, is_equal.type.element, [is_equal])
    return builder.emit(op.GroupNonUniformAll, is_equal.type, [scope, is_equal])
