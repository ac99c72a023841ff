"""Integers of 8 and 16 bits, in the low bits of words. The high bits are cleaned only where they can show.

uint8_t c = a + b * 3;     =>     uint c = a + b * 3;
if (c < limit) ...                if ((c & 0xff) < limit) ...
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.emit import Code
from spirvkit._internal.emit.narrow import extended
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.high_bits import MOVES, SIGNS, ZEROS, HighBits
from spirvkit._internal.passes.legalize.numbers.missing import (
    WORD_BITS,
    holders,
    unknown_user,
    width_of,
    with_scalar,
)
from spirvkit._internal.passes.legalize.numbers.retyping import retype, rewrite_users, standing_for
from spirvkit._internal.spec import effects, op

# The low bits of their result depend only on the low bits of their operands.
_BLIND: Final = MOVES.union(
    [op.IAdd, op.ISub, op.IMul, op.SNegate, op.Not, op.BitwiseAnd, op.BitwiseOr, op.BitwiseXor],
    [op.ConvertFToU, op.ConvertFToS, op.Bitcast],
)
# Likewise, but from this operand on they take counts or indices.
_FIRST_COUNT: Final = {
    **dict.fromkeys([op.ShiftLeftLogical, op.BitFieldUExtract, op.BitFieldSExtract], 1),
    **dict.fromkeys([op.AccessChain, op.InBoundsAccessChain, op.VectorExtractDynamic], 1),
    **dict.fromkeys([op.BitFieldInsert, op.VectorInsertDynamic, op.GroupNonUniformRotateKHR], 2),
    **dict.fromkeys([op.GroupNonUniformBroadcast, op.GroupNonUniformBroadcastFirst], 2),
    **dict.fromkeys(range(op.GroupNonUniformShuffle, op.GroupNonUniformIMul + 1), 2),
    **dict.fromkeys(range(op.GroupNonUniformBitwiseAnd, op.GroupNonUniformQuadSwap + 1), 2),
}
_UNSIGNED: Final = frozenset(
    [
        *(op.UDiv, op.UMod, op.ShiftRightLogical, op.ConvertUToF, op.BitCount),
        *(op.ULessThan, op.ULessThanEqual, op.UGreaterThan, op.UGreaterThanEqual),
        *(op.GlslUMin, op.GlslUMax, op.GlslUClamp, op.GlslFindUMsb, op.GlslFindILsb),
    ]
)
_SIGNED: Final = frozenset(
    [
        *(op.SDiv, op.SRem, op.SMod, op.ShiftRightArithmetic, op.ConvertSToF),
        *(op.SLessThan, op.SLessThanEqual, op.SGreaterThan, op.SGreaterThanEqual),
        *(op.GlslSMin, op.GlslSMax, op.GlslSClamp, op.GlslFindSMsb, op.GlslSAbs, op.GlslSSign),
        *(op.GlslLdexp, op.PtrAccessChain),
    ]
)
# These take a number of any width, and mean what its type says.
_BY_TYPE: Final = frozenset([*images.USES, *range(op.GroupNonUniformElect, op.GroupNonUniformQuadSwap + 1)])
_EXTREMES: Final = {
    **dict.fromkeys([op.GroupNonUniformUMin, op.GroupNonUniformUMax], op.ShiftRightLogical),
    **dict.fromkeys([op.GroupNonUniformSMin, op.GroupNonUniformSMax], op.ShiftRightArithmetic),
}
_KNOWN: Final = _BY_TYPE.union(_FIRST_COUNT, _UNSIGNED, _SIGNED, [op.PtrDiff])


def emulate_narrow(module: Module, scalars: list[Instruction]) -> None:
    holding = holders(module, scalars)
    widener = _Widener(module, scalars, HighBits(module, holding))
    rewrite_users(module, scalars, widener.rewrite)
    for function in module.functions:
        for block in function.blocks:
            if block.terminator.op == op.Switch and block.terminator.operand.type in scalars:
                widener.rewrite_switch(Builder(module, function, block), block)
    words = {each: module.int_type(WORD_BITS, each.signed) for each in scalars}
    retype(module, holding, words.get, lambda old: module.constant(words[old.type], old.literals[0]))


class _Widener:
    def __init__(self, module: Module, scalars: list[Instruction], high_bits: HighBits) -> None:
        self._module = module
        self._scalars = scalars
        self._high_bits = high_bits

    def rewrite(self, builder: Builder, instruction: Instruction) -> Instruction | None:
        opcode, operands = instruction.op, instruction.operands
        if opcode in _BLIND:
            return None
        if opcode == op.UConvert or opcode == op.SConvert:
            return self._converted(builder, instruction)
        if op.IAddCarry <= opcode <= op.SMulExtended:
            return standing_for(instruction, self._in_two_parts(builder, instruction))
        if opcode == op.BitReverse:
            mirrored = builder.emit(opcode, instruction.type, operands)
            return standing_for(instruction, self._by_spare_bits(builder, op.ShiftRightLogical, mirrored))
        if opcode in _EXTREMES and self._is_narrow(instruction):
            # At the top of the word, so that an exclusive scan starts from the narrow type's own extreme.
            scope, value, *cluster = operands
            at_top = [scope, self._by_spare_bits(builder, op.ShiftLeftLogical, value), *cluster]
            extreme = builder.emit(opcode, instruction.type, at_top, instruction.literals)
            return standing_for(instruction, self._by_spare_bits(builder, _EXTREMES[opcode], extreme))
        if self._is_narrow(instruction) and opcode not in _KNOWN:
            raise unknown_user(instruction, types.scalar_of(instruction.type))
        for position in range(_FIRST_COUNT.get(opcode, 0), len(operands)):
            if self._is_narrow(operands[position]):
                wanted = self._wanted(instruction, position)
                operands[position] = self._cleaned(builder, operands[position], wanted)
        return instruction

    def rewrite_switch(self, builder: Builder, block: Block) -> None:
        switch = block.terminator
        selector = switch.operand
        wanted = SIGNS if selector.type.signed else ZEROS
        switch.literals = tuple([_as_word(each, selector.type.width, wanted) for each in switch.literals])
        switch.operands = [self._cleaned(builder, selector, wanted)]

    def _is_narrow(self, value: Instruction) -> bool:
        return types.scalar_of(value.type) in self._scalars

    def _wanted(self, user: Instruction, position: int) -> int:
        """What must stand above an operand."""
        opcode, operand = user.op, user.operands[position]
        if opcode in _FIRST_COUNT or (op.ShiftRightLogical <= opcode <= op.ShiftLeftLogical and position):
            return ZEROS  # a count that is in range has no sign
        if opcode in _UNSIGNED:
            return ZEROS
        if opcode in _SIGNED:
            return SIGNS
        if opcode == op.IEqual or opcode == op.INotEqual:
            known = [self._high_bits.of(each) for each in user.operands if not effects.is_constant(each.op)]
            return SIGNS if known and all(each & SIGNS for each in known) else ZEROS
        scalar = types.scalar_of(operand.type)
        if opcode in _BY_TYPE or opcode == op.DebugPrintf or user.set_name.startswith("NonSemantic."):
            return SIGNS if scalar.signed else ZEROS
        raise unknown_user(user, scalar)

    def _cleaned(self, builder: Builder, value: Instruction, wanted: int) -> Instruction:
        if self._high_bits.of(value) & wanted:
            return value
        scalar = types.scalar_of(value.type)
        words = with_scalar(self._module, value.type, self._module.int_type(WORD_BITS, scalar.signed))
        lanes = constants.lane_bits(value)
        if lanes is not None:
            return constants.from_lanes(
                self._module, words, [_as_word(b, scalar.width, wanted) for b in lanes]
            )
        return extended(Code(builder).value(value).bitcast(words), scalar.width, wanted == SIGNS).instruction

    def _by_spare_bits(self, builder: Builder, shift: int, value: Instruction) -> Instruction:
        return self._shifted(builder, shift, value, WORD_BITS - width_of(value))

    def _shifted(self, builder: Builder, shift: int, value: Instruction, count: int) -> Instruction:
        counts = with_scalar(self._module, value.type, self._module.uint_type())
        return builder.binary(shift, value, constants.splat(self._module, counts, count))

    def _converted(self, builder: Builder, conversion: Instruction) -> Instruction:
        source = value = conversion.operand
        if self._is_narrow(source) and width_of(source) < width_of(conversion):
            value = self._cleaned(builder, source, ZEROS if conversion.op == op.UConvert else SIGNS)
        if all(self._is_narrow(each) or width_of(each) == WORD_BITS for each in (source, conversion)):
            return standing_for(conversion, value)
        conversion.operands = [value]  # the other side is a width that the target has
        return conversion

    def _in_two_parts(self, builder: Builder, instruction: Instruction) -> Instruction:
        """A word has room for the whole result, of which the carry or the high half is the second part."""
        opcode = instruction.op
        part_type = types.part_type(instruction.type, 0)
        wanted = SIGNS if opcode == op.SMulExtended else ZEROS
        operands = [self._cleaned(builder, each, wanted) for each in instruction.operands]
        operation = op.IAdd if opcode == op.IAddCarry else op.ISub if opcode == op.ISubBorrow else op.IMul
        whole = builder.emit(operation, part_type, operands)
        second_at = WORD_BITS - 1 if opcode == op.ISubBorrow else width_of(whole)
        second = self._shifted(builder, op.ShiftRightLogical, whole, second_at)
        return builder.construct(instruction.type, [whole, second])


def _as_word(bits: int, width: int, high_bits: int) -> int:
    bits &= (1 << width) - 1
    return constants.to_signed(bits, width) % (1 << WORD_BITS) if high_bits == SIGNS else bits
