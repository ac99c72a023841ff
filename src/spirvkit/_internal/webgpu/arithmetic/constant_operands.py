"""Keep front ends from evaluating what would make them refuse the module.

WGSL evaluates an expression of constants and overrides early, and an overflow, a NaN or an argument out of
range is then an error, even in code that never runs. SPIR-V only leaves such a result undefined. So the
constant takes a detour through a variable, which the driver's optimizer removes again.

    %r = OpUDiv %uint %a %zero     =>     OpStore %local %zero
                                          %r = OpUDiv %uint %a (OpLoad %uint %local)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import steps
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.webgpu.facts import FIXED_SIZES, SAFE_CONSTANTS

_WIDTH: Final = 32
_LARGEST_EXPONENT: Final = 15  # of a half
_DIVISIONS: Final = (op.UDiv, op.SDiv, op.UMod, op.SRem, op.SMod)
_CLAMPS: Final = (op.GlslFClamp, op.GlslNClamp, op.GlslUClamp, op.GlslSClamp)
_LAST: Final = -1


@define(
    "webgpu-constant-operands",
    "Hide the constants that WGSL would fail on",
    requires=[FIXED_SIZES],
    provides=[SAFE_CONSTANTS],
)
def hide_constant_operands(module: Module, context: Context) -> bool:
    positions: dict[Instruction, list[int]] = {}
    for function in module.functions:
        for block in function.blocks:
            for each in block.body:
                if any(_is_early(operand) for operand in each.operands) and (found := _risky_operands(each)):
                    positions[each] = found
    detours: dict[tuple[Function, Instruction], Instruction] = {}

    def hide(builder: Builder, instruction: Instruction) -> Instruction:
        for position in positions[instruction]:
            value = instruction.operands[position]
            key = (builder.function, value.type)
            if key not in detours:
                detours[key] = builder.local(value.type)
            builder.store(detours[key], value)
            instruction.operands[position] = builder.load(detours[key])
        return instruction

    return rewrite(module, set(positions), hide)


def _is_early(value: Instruction) -> bool:
    """No result of an instruction is, once each has an operand that is not."""
    return effects.is_constant(value.op) or effects.is_spec_constant(value.op) or value.op == op.Undef


def _risky_operands(instruction: Instruction) -> list[int]:
    if effects.is_access_chain(instruction.op):
        return _risky_indices(instruction)
    last = instruction.operands[_LAST]
    if instruction.op == op.GlslSmoothStep:
        low, high, _ = instruction.operands
        if _is_early(low) and _is_early(high) and not _rises(instruction, low, high):
            return [0]
    elif _is_early(last) and _may_refuse_last(instruction, last):
        return [_LAST]
    is_evaluated = effects.is_pure(instruction.op) and all(_is_early(each) for each in instruction.operands)
    return [_LAST] if is_evaluated else []


def _may_refuse_last(instruction: Instruction, last: Instruction) -> bool:
    """Some operands are checked even if the others are not constant."""
    opcode, lanes = instruction.op, constants.lane_bits(last)
    if opcode in _DIVISIONS:
        return lanes is None or 0 in lanes
    if op.ShiftRightLogical <= opcode <= op.ShiftLeftLogical:
        return lanes is None or max(lanes) >= _WIDTH
    if opcode == op.GlslLdexp:
        return lanes is None or max([constants.to_signed(each, _WIDTH) for each in lanes]) > _LARGEST_EXPONENT
    if opcode == op.VectorExtractDynamic or opcode == op.VectorInsertDynamic:
        vector, *_ = instruction.operands
        return constants.index_into(vector.type, last) == types.UNKNOWN
    if opcode in _CLAMPS:
        _, low, high = instruction.operands
        return _is_early(low) and not _rises(instruction, low, high)
    if op.BitFieldInsert <= opcode <= op.BitFieldUExtract:
        *_, offset, count = instruction.operands
        is_known = constants.is_scalar(offset) and constants.is_scalar(count)
        return _is_early(offset) and not (is_known and offset.bits + count.bits <= _WIDTH)
    return False


def _rises(instruction: Instruction, low: Instruction, high: Instruction) -> bool:
    lows, highs = _numbers(instruction, low), _numbers(instruction, high)
    return lows is not None and highs is not None and all(a < b for a, b in zip(lows, highs, strict=True))


def _numbers(instruction: Instruction, value: Instruction) -> list[float] | None:
    lanes, scalar = constants.lane_bits(value), types.scalar_of(value.type)
    if lanes is None:
        return None
    if scalar.op == op.TypeFloat:
        return [constants.to_float(each, scalar.width) for each in lanes]
    return [constants.to_signed(each, _WIDTH) if instruction.op == op.GlslSClamp else each for each in lanes]


def _risky_indices(chain: Instruction) -> list[int]:
    positions: list[int] = []
    for position, (held, index) in enumerate(steps(chain.pointer.type.pointee, chain.indices), 1):
        count = 1 << _WIDTH - 1 if held.op == op.TypeRuntimeArray else types.part_count(held)
        if _is_early(index) and not (constants.is_scalar(index) and index.bits < count):
            positions.append(position)
    return positions
