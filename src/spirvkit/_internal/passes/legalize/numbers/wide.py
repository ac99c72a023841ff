"""Integers of 64 bits, as pairs of words with the low one first. A vector of them becomes an array of pairs.

uint64_t c = a + b;     =>     uint low = a.x + b.x;
                               uvec2 c = uvec2(low, a.y + b.y + (low < a.x ? 1 : 0));
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.lanes import lanes_of, vector_of
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers import pairs, wide_subgroups
from spirvkit._internal.passes.legalize.numbers.debug_records import forget_constants
from spirvkit._internal.passes.legalize.numbers.division import Divider
from spirvkit._internal.passes.legalize.numbers.missing import (
    WIDE_BITS,
    WORD_BITS,
    holders,
    unknown_user,
    width_of,
    with_scalar,
)
from spirvkit._internal.passes.legalize.numbers.pairs import ONES, Pair, Word
from spirvkit._internal.passes.legalize.numbers.retyping import retype, rewrite_users, standing_for
from spirvkit._internal.spec import effects, op

_SAME_ON_ARRAYS: Final = (
    *(op.Undef, op.Load, op.Store, op.CopyObject, op.FunctionCall),
    *(op.CompositeExtract, op.CompositeInsert, op.CompositeConstructReplicateEXT),
    op.ReadClockKHR,  # which may give two words as well
)
# From this operand on they take counts or indices, of which only the low word can be in range.
_FIRST_COUNT: Final = {
    **dict.fromkeys([op.AccessChain, op.InBoundsAccessChain, op.VectorExtractDynamic, op.GlslLdexp], 1),
    **dict.fromkeys([op.ShiftLeftLogical, op.ShiftRightLogical, op.ShiftRightArithmetic], 1),
    **dict.fromkeys([op.BitFieldUExtract, op.BitFieldSExtract, op.PtrAccessChain], 1),
    **dict.fromkeys([op.BitFieldInsert, op.VectorInsertDynamic, *wide_subgroups.OPCODES], 2),
}
# Whether each is signed, swaps its operands, and negates the answer of "less".
_ORDERINGS: Final = {
    op.ULessThan: (False, False, False),
    op.UGreaterThan: (False, True, False),
    op.UGreaterThanEqual: (False, False, True),
    op.ULessThanEqual: (False, True, True),
    op.SLessThan: (True, False, False),
    op.SGreaterThan: (True, True, False),
    op.SGreaterThanEqual: (True, False, True),
    op.SLessThanEqual: (True, True, True),
}
_CASTS: Final = (op.Bitcast, op.ConvertPtrToU, op.ConvertUToPtr)
_SIGNED_CONVERSIONS: Final = (op.SConvert, op.ConvertFToS, op.ConvertSToF)


def emulate_wide(module: Module, scalars: list[Instruction]) -> None:
    forget_constants(
        module, {each for each in module.globals if effects.is_constant(each.op) and _is_wide(each)}
    )
    splitter = _Splitter(module)
    rewrite_users(module, scalars, splitter.rewrite)
    for function in module.functions:
        for block in function.blocks:
            if block.terminator.op == op.Switch and block.terminator.operand.type in scalars:
                splitter.rewrite_switch(Builder(module, function, block), block)
    pair = splitter.pair_type
    for each in module.globals:
        if each.op == op.TypeArray and each.length.type in scalars:
            each.operands = [each.element, module.uint(each.length.bits)]

    def stand_in(old: Instruction) -> Instruction | None:
        if types.scalar_of(old) not in scalars:
            return None
        return module.array_type(pair, types.lanes(old)) if old.op == op.TypeVector else pair

    retype(
        module,
        holders(module, scalars),
        stand_in,
        lambda old: constants.from_lanes(module, pair, [*old.literals]),
    )


def _is_wide(value: Instruction) -> bool:
    scalar = types.scalar_of(value.type)
    return scalar.op == op.TypeInt and scalar.width == WIDE_BITS


class _Splitter:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._word = module.uint_type()
        self.pair_type = module.vector_type(self._word, 2)
        self._parts_type = module.struct_type([self._word, self._word])
        self._divider = Divider(module)

    def rewrite(self, builder: Builder, instruction: Instruction) -> Instruction | None:
        opcode, operands = instruction.op, instruction.operands
        if opcode in _SAME_ON_ARRAYS:
            return None
        for position in range(_FIRST_COUNT.get(opcode, len(operands)), len(operands)):
            if _is_wide(operands[position]):
                operands[position] = self._low_words(builder, operands[position])
        if not any(_is_wide(each) for each in [instruction, *operands]):
            return instruction
        if opcode == op.CompositeConstruct:
            if _is_wide(instruction):
                instruction.operands = [lane for each in operands for lane in lanes_of(builder, each)]
            return instruction
        if op.ConvertFToU <= opcode <= op.SConvert:
            return standing_for(instruction, self._converted(builder, instruction))
        return standing_for(instruction, self._result(builder, instruction))

    def rewrite_switch(self, builder: Builder, block: Block) -> None:
        switch = block.terminator
        selector, labels = self._pair(builder, switch.operand), switch.literals
        signed = switch.operand.type.signed
        lows = [each & ONES for each in labels]
        if list(labels) == [
            (constants.to_signed(x, WORD_BITS) if signed else x) % (1 << WIDE_BITS) for x in lows
        ]:
            unused = min(set(range(len(lows) + 1)).difference(lows))
            key = selector.high.equals(pairs.from_word(selector.low, signed).high).pick(selector.low, unused)
            switch.literals = tuple(lows)
        else:
            key = selector.low.like(len(labels))
            for number, label in enumerate(labels):
                key = pairs.equal(selector, pairs.constant(builder, label)).pick(number, key)
            switch.literals = tuple(range(len(labels)))
        switch.operands = [key.value]

    def _pair(self, builder: Builder, value: Instruction) -> Pair:
        if constants.is_scalar(value):
            return pairs.constant(builder, value.bits)
        return pairs.split(builder, builder.bitcast(value, self.pair_type))

    def _low_words(self, builder: Builder, value: Instruction) -> Instruction:
        return vector_of(builder, [self._pair(builder, each).low.value for each in lanes_of(builder, value)])

    def _as_word(self, builder: Builder, value: Instruction) -> Word:
        return Word(builder, _resized(builder, value, self._word, False))

    def _typed(self, result: Pair | Word, wanted: Instruction) -> Instruction:
        """As a scalar of the old type. A `Word` is a condition, or a signed number."""
        if isinstance(result, Word):
            if wanted.op == op.TypeBool:
                return result.value
            if wanted.width != WIDE_BITS:
                return _resized(result.builder, result.value, wanted, True)
            result = pairs.from_word(result, True)
        return result.low.builder.bitcast(pairs.joined(*result), wanted)

    def _result(self, builder: Builder, instruction: Instruction) -> Instruction:
        opcode, operands = instruction.op, instruction.operands
        if opcode == op.ExpectKHR:
            return operands[0]
        if opcode in (op.VectorShuffle, op.VectorExtractDynamic, op.VectorInsertDynamic):
            return self._rearranged(builder, instruction)
        columns = [lanes_of(builder, each) for each in operands]
        count = max([len(each) for each in columns], default=1)
        rows = [[each[lane % len(each)] for each in columns] for lane in range(count)]  # a scalar serves all
        if op.IAddCarry <= opcode <= op.SMulExtended:
            scalar = types.scalar_of(operands[0].type)
            results = [self._in_two_parts(opcode, *[self._pair(builder, x) for x in row]) for row in rows]
            parts = [[self._typed(each, scalar) for each in part] for part in zip(*results, strict=True)]
            return builder.construct(instruction.type, [vector_of(builder, each) for each in parts])
        if opcode == op.GroupNonUniformAllEqual:
            words = [[scope, builder.bitcast(lane, self.pair_type)] for scope, lane in rows]
            first, *rest = [Word(builder, builder.emit(opcode, instruction.type, each)) for each in words]
            for each in rest:
                first &= each
            return first.value
        if opcode in _CASTS and types.lanes(instruction.type) != types.lanes(operands[0].type):
            return operands[0]  # `casts.py` leaves only those between one number and its two words
        return vector_of(builder, [self._lane(builder, instruction, row) for row in rows])

    def _rearranged(self, builder: Builder, instruction: Instruction) -> Instruction:
        first, *others = instruction.operands
        lanes, scalar = lanes_of(builder, first), first.type.element
        if instruction.op == op.VectorShuffle:
            lanes += lanes_of(builder, others[0])
            return vector_of(builder, [lanes[x if x < len(lanes) else 0] for x in instruction.literals])
        index = self._as_word(builder, others[-1])
        old = [self._pair(builder, each) for each in lanes]
        if instruction.op == op.VectorInsertDynamic:
            new = self._pair(builder, others[0])
            chosen = [pairs.pick(index.equals(lane), new, each) for lane, each in enumerate(old)]
            return vector_of(builder, [self._typed(each, scalar) for each in chosen])
        found = old[0]
        for lane in range(1, len(old)):
            found = pairs.pick(index.equals(lane), old[lane], found)
        return self._typed(found, scalar)

    def _lane(self, builder: Builder, instruction: Instruction, operands: list[Instruction]) -> Instruction:
        opcode, wanted = instruction.op, types.scalar_of(instruction.type)
        if opcode in _CASTS:
            return builder.bitcast(builder.bitcast(operands[0], self.pair_type), wanted)
        numbers = [self._pair(builder, each) for each in operands if _is_wide(each)]
        result: Pair | Word | None = None
        if opcode == op.Select:
            result = pairs.pick(Word(builder, operands[0]), *numbers)
        elif opcode in wide_subgroups.OPCODES:
            result = wide_subgroups.on_pair(instruction, numbers[0])
        elif opcode in _FIRST_COUNT:
            counts = [self._as_word(builder, each) for each in operands[len(numbers) :]]
            result = _on_bits(opcode, numbers, counts)
        elif effects.is_lanewise(opcode) and len(numbers) == len(operands):
            result = self._binary(opcode, *numbers) if len(numbers) == 2 else _other(opcode, *numbers)
        if result is None:
            raise unknown_user(instruction, self._module.uint_type(WIDE_BITS))
        return self._typed(result, wanted)

    def _converted(self, builder: Builder, conversion: Instruction) -> Instruction:
        """By way of 32 bits, in whole vectors: a module may be allowed nothing else with a narrow type.

        Whatever a half can hold, a float holds exactly, so nothing is rounded twice.
        """
        value, signed = conversion.operand, conversion.op in _SIGNED_CONVERSIONS
        if _is_wide(conversion):
            value = _resized(builder, value, self._at_least_a_word(value.type), signed)
            numbers = [
                pairs.from_float(builder, each, signed)
                if each.type.op == op.TypeFloat
                else pairs.from_word(self._as_word(builder, each), signed)
                for each in lanes_of(builder, value)
            ]
            return vector_of(
                builder, [self._typed(each, types.scalar_of(conversion.type)) for each in numbers]
            )
        scalar = types.scalar_of(self._at_least_a_word(conversion.type))
        lanes = [
            pairs.to_float(each, signed, scalar) if scalar.op == op.TypeFloat else each.low.value
            for each in [self._pair(builder, lane) for lane in lanes_of(builder, value)]
        ]
        return _resized(builder, vector_of(builder, lanes), conversion.type, signed)

    def _at_least_a_word(self, numbers: Instruction) -> Instruction:
        scalar = types.scalar_of(numbers)
        is_float = scalar.op == op.TypeFloat
        wide = self._module.float_type(max(scalar.width, WORD_BITS)) if is_float else self._word
        return with_scalar(self._module, numbers, wide)

    def _binary(self, opcode: int, a: Pair, b: Pair) -> Pair | Word | None:
        if opcode in (op.BitwiseAnd, op.BitwiseOr, op.BitwiseXor):
            return Pair(a.low.apply(opcode, b.low), a.high.apply(opcode, b.high))
        if opcode == op.IAdd or opcode == op.ISub:
            return pairs.add(a, b) if opcode == op.IAdd else pairs.subtract(a, b)
        if opcode == op.IMul:
            return pairs.multiply(a, b, self._parts_type)
        if opcode in (op.UDiv, op.UMod, op.SDiv, op.SRem, op.SMod):
            return self._divider.divide(opcode, a, b)
        if opcode == op.IEqual or opcode == op.INotEqual:
            return pairs.equal(a, b) if opcode == op.IEqual else ~pairs.equal(a, b)
        if opcode in _ORDERINGS:
            signed, swaps, negates = _ORDERINGS[opcode]
            answer = pairs.less(b, a, signed) if swaps else pairs.less(a, b, signed)
            return ~answer if negates else answer
        if opcode == op.GlslUMin or opcode == op.GlslSMin:
            return pairs.least(a, b, opcode == op.GlslSMin)
        if opcode == op.GlslUMax or opcode == op.GlslSMax:
            return pairs.greatest(a, b, opcode == op.GlslSMax)
        return None

    def _in_two_parts(self, opcode: int, a: Pair, b: Pair) -> tuple[Pair, Pair]:
        if opcode == op.UMulExtended or opcode == op.SMulExtended:
            high = pairs.multiply_high(a, b, opcode == op.SMulExtended, self._parts_type)
            return pairs.multiply(a, b, self._parts_type), high
        result = pairs.add(a, b) if opcode == op.IAddCarry else pairs.subtract(a, b)
        wraps = pairs.less(result if opcode == op.IAddCarry else a, b, False)
        return result, pairs.from_word(wraps.pick(1, 0), False)


def _resized(builder: Builder, value: Instruction, wanted: Instruction, signed: bool) -> Instruction:
    scalar = types.scalar_of(wanted)
    if width_of(value) == scalar.width:
        return builder.bitcast(value, wanted)
    opcode = op.FConvert if scalar.op == op.TypeFloat else op.SConvert if signed else op.UConvert
    return builder.emit(opcode, wanted, [value])


def _on_bits(opcode: int, numbers: list[Pair], counts: list[Word]) -> Pair:
    if opcode == op.ShiftLeftLogical:
        return pairs.shift_left(numbers[0], counts[0])
    if opcode == op.ShiftRightLogical or opcode == op.ShiftRightArithmetic:
        return pairs.shift_right(numbers[0], counts[0], opcode == op.ShiftRightArithmetic)
    offset, count = counts
    if opcode == op.BitFieldInsert:
        return pairs.insert_field(numbers[0], numbers[1], offset, count)
    return pairs.extract_field(numbers[0], offset, count, opcode == op.BitFieldSExtract)


def _other(opcode: int, a: Pair, *bounds: Pair) -> Pair | Word | None:
    if opcode == op.GlslUClamp or opcode == op.GlslSClamp:
        signed = opcode == op.GlslSClamp
        return pairs.least(pairs.greatest(a, bounds[0], signed), bounds[1], signed)
    if opcode == op.Not:
        return Pair(~a.low, ~a.high)
    if opcode == op.SNegate:
        return pairs.subtract(pairs.constant(a.low.builder, 0), a)
    if opcode == op.GlslSAbs or opcode == op.GlslSSign:
        return pairs.magnitude(a) if opcode == op.GlslSAbs else pairs.sign(a)
    if opcode == op.BitReverse:
        return Pair(a.high.apply(opcode), a.low.apply(opcode))
    if opcode == op.BitCount:
        return a.low.apply(opcode) + a.high.apply(opcode)
    if opcode == op.GlslFindILsb or opcode == op.GlslFindUMsb:
        return pairs.lowest_bit(a) if opcode == op.GlslFindILsb else pairs.highest_bit(a)
    if opcode == op.GlslFindSMsb:
        signs = a.high.signs()
        return pairs.highest_bit(Pair(a.low ^ signs, a.high ^ signs))
    return None
