"""Integers of 64 bits, as pairs of words with the low one first. A vector of them becomes an array of pairs.

uint64_t c = a + b;     =>     uint low = a.x + b.x;
                               uvec2 c = uvec2(low, a.y + b.y + (low < a.x ? 1 : 0));
"""

from __future__ import annotations

from functools import reduce
from typing import Final

from spirvkit._internal.emit import BOOL, U32, Code, Scalar, Value, select, vector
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
)
from spirvkit._internal.passes.legalize.numbers.pairs import ONES, Pair
from spirvkit._internal.passes.legalize.numbers.retyping import retype, rewrite_users, standing_for
from spirvkit._internal.spec import effects, op

_SAME_ON_ARRAYS: Final = (
    *(op.Undef, op.Load, op.Store, op.CopyObject, op.FunctionCall),
    *(op.CompositeExtract, op.CompositeInsert, op.CompositeConstructReplicateEXT),
    op.ReadClockKHR,  # which may give two words as well
)
# From this operand on they take counts or indices, of which only the low word can be in range.
_FIRST_COUNT: Final = {
    **dict.fromkeys([op.AccessChain, op.InBoundsAccessChain, op.VectorExtractDynamic], 1),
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
_FAR_EXPONENT: Final = 4096  # beyond those of all floats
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
                splitter.rewrite_switch(Code(Builder(module, function, block)), block)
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


def _exponent(wide: Pair) -> Value:
    """Its low word alone would not give the zero that a very negative one must."""
    fits = wide.high == pairs.from_word(wide.low, True).high
    return select(
        fits,
        wide.low.signed,
        select(wide.high.signed < 0, -_FAR_EXPONENT, wide.low.signed.like(_FAR_EXPONENT)),
    )


class _Splitter:
    def __init__(self, module: Module) -> None:
        self._module = module
        self.pair_type = module.vector_type(module.uint_type(), 2)
        self._parts_type = module.struct_type([module.uint_type()] * 2)
        self._divider = Divider()

    def rewrite(self, builder: Builder, instruction: Instruction) -> Instruction | None:
        code, opcode, operands = Code(builder), instruction.op, instruction.operands
        if opcode in _SAME_ON_ARRAYS:
            return None
        if opcode == op.GlslLdexp and _is_wide(operands[1]):
            operands[1] = vector(*[_exponent(_pair(each)) for each in code.value(operands[1])]).instruction
        for position in range(_FIRST_COUNT.get(opcode, len(operands)), len(operands)):
            if _is_wide(operands[position]):
                lows = [_pair(each).low for each in code.value(operands[position])]
                operands[position] = vector(*lows).instruction
        if not any(_is_wide(each) for each in [instruction, *operands]):
            return instruction
        if opcode == op.CompositeConstruct:
            if _is_wide(instruction):
                instruction.operands = [lane.instruction for each in code.values(operands) for lane in each]
            return instruction
        if op.ConvertFToU <= opcode <= op.SConvert:
            return standing_for(instruction, _converted(code, instruction).instruction)
        return standing_for(instruction, self._result(code, instruction).instruction)

    def rewrite_switch(self, code: Code, block: Block) -> None:
        switch = block.terminator
        selector, labels = _pair(code.value(switch.operand)), switch.literals
        signed = switch.operand.type.signed
        lows = [each & ONES for each in labels]
        if list(labels) == [
            (constants.to_signed(x, WORD_BITS) if signed else x) % (1 << WIDE_BITS) for x in lows
        ]:
            unused = min(set(range(len(lows) + 1)).difference(lows))
            key = select(selector.high == pairs.from_word(selector.low, signed).high, selector.low, unused)
            switch.literals = tuple(lows)
        else:
            key = selector.low.like(len(labels))
            for number, label in enumerate(labels):
                key = select(pairs.equal(selector, pairs.constant(code, label)), number, key)
            switch.literals = tuple(range(len(labels)))
        switch.operands = [key.instruction]

    def _result(self, code: Code, instruction: Instruction) -> Value:
        opcode, operands = instruction.op, code.values(instruction.operands)
        if opcode == op.ExpectKHR:
            return operands[0]
        if opcode in (op.VectorShuffle, op.VectorExtractDynamic, op.VectorInsertDynamic):
            return _rearranged(instruction, *operands)
        columns = [list(each) for each in operands]
        count = max([len(each) for each in columns], default=1)
        rows = [[each[lane % len(each)] for each in columns] for lane in range(count)]  # a scalar serves all
        if op.IAddCarry <= opcode <= op.SMulExtended:
            scalar = types.scalar_of(operands[0].type)
            results = [self._in_two_parts(opcode, *map(_pair, row)) for row in rows]
            parts = [[_typed(each, scalar) for each in part] for part in zip(*results, strict=True)]
            return code.construct(instruction.type, *[vector(*each) for each in parts])
        if opcode == op.GroupNonUniformAllEqual:
            words = [(scope, lane.bitcast(self.pair_type)) for scope, lane in rows]
            return reduce(Value.__and__, [code.emit(opcode, BOOL, *each) for each in words])
        if opcode in _CASTS and types.lanes(instruction.type) != types.lanes(operands[0].type):
            return operands[0]  # `casts.py` leaves only those between one number and its two words
        return vector(*[self._lane(instruction, row) for row in rows])

    def _lane(self, instruction: Instruction, operands: list[Value]) -> Value:
        opcode, wanted = instruction.op, types.scalar_of(instruction.type)
        if opcode in _CASTS:
            return operands[0].bitcast(self.pair_type).bitcast(wanted)
        numbers = [_pair(each) for each in operands if _is_wide(each.instruction)]
        result: Pair | Value | None = None
        if opcode == op.Select:
            result = pairs.pick(operands[0], *numbers)
        elif opcode in wide_subgroups.OPCODES:
            result = wide_subgroups.on_pair(instruction, numbers[0])
        elif opcode in _FIRST_COUNT:
            counts = [each.unsigned.to(U32) for each in operands[len(numbers) :]]
            result = _on_bits(opcode, numbers, counts)
        elif effects.is_lanewise(opcode) and len(numbers) == len(operands):
            result = self._binary(opcode, *numbers) if len(numbers) == 2 else _other(opcode, *numbers)
        if result is None:
            raise unknown_user(instruction, self._module.uint_type(WIDE_BITS))
        return _typed(result, wanted)

    def _binary(self, opcode: int, a: Pair, b: Pair) -> Pair | Value | None:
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
        return result, pairs.from_word(wraps.to(U32), False)


def _pair(number: Value) -> Pair:
    if constants.is_scalar(number.instruction):
        return pairs.constant(number.code, number.instruction.bits)
    return pairs.split(number.bitcast(number.code.type(U32, 2)))


def _typed(result: Pair | Value, wanted: Instruction) -> Value:
    """As a scalar of the old type. A `Value` is a condition, or a signed number."""
    if isinstance(result, Value):
        if wanted.op == op.TypeBool or wanted.width != WIDE_BITS:
            return result.signed.to(wanted)
        result = pairs.from_word(result, True)
    return vector(*result).bitcast(wanted)


def _rearranged(instruction: Instruction, first: Value, *others: Value) -> Value:
    lanes, scalar = list(first), first.type.element
    if instruction.op == op.VectorShuffle:
        lanes.extend(others[0])
        return vector(*[lanes[x if x < len(lanes) else 0] for x in instruction.literals])
    index = others[-1].unsigned.to(U32)
    old = [_pair(each) for each in lanes]
    if instruction.op == op.VectorInsertDynamic:
        new = _pair(others[0])
        chosen = [pairs.pick(index == lane, new, each) for lane, each in enumerate(old)]
        return vector(*[_typed(each, scalar) for each in chosen])
    found = old[0]
    for lane in range(1, len(old)):
        found = pairs.pick(index == lane, old[lane], found)
    return _typed(found, scalar)


def _converted(code: Code, conversion: Instruction) -> Value:
    """By way of 32 bits, in whole vectors: a module may be allowed nothing else with a narrow type.

    Whatever a half can hold, a float holds exactly, so nothing is rounded twice.
    """
    value, signed = code.value(conversion.operand), conversion.op in _SIGNED_CONVERSIONS
    scalar = types.scalar_of(conversion.type)
    if _is_wide(conversion):
        if value.kind == "f":
            numbers = [pairs.from_float(each, signed) for each in value.to(_at_least_single(value.width))]
        else:
            numbers = [pairs.from_word(each, signed) for each in value.read_as(signed).to(U32)]
        return vector(*[_typed(each, scalar) for each in numbers])
    numbers = [_pair(lane) for lane in value]
    if scalar.op != op.TypeFloat:
        return vector(*[each.low for each in numbers]).read_as(signed).to(conversion.type)
    floats = code.type(_at_least_single(scalar.width))
    return vector(*[pairs.to_float(each, signed, floats) for each in numbers]).to(conversion.type)


def _at_least_single(width: int) -> Scalar:
    return Scalar("f", max(width, WORD_BITS))


def _on_bits(opcode: int, numbers: list[Pair], counts: list[Value]) -> Pair:
    if opcode == op.ShiftLeftLogical:
        return pairs.shift_left(numbers[0], counts[0])
    if opcode == op.ShiftRightLogical or opcode == op.ShiftRightArithmetic:
        return pairs.shift_right(numbers[0], counts[0], opcode == op.ShiftRightArithmetic)
    offset, count = counts
    if opcode == op.BitFieldInsert:
        return pairs.insert_field(numbers[0], numbers[1], offset, count)
    return pairs.extract_field(numbers[0], offset, count, opcode == op.BitFieldSExtract)


def _other(opcode: int, a: Pair, *bounds: Pair) -> Pair | Value | None:
    if opcode == op.GlslUClamp or opcode == op.GlslSClamp:
        signed = opcode == op.GlslSClamp
        return pairs.least(pairs.greatest(a, bounds[0], signed), bounds[1], signed)
    if opcode == op.Not:
        return Pair(~a.low, ~a.high)
    if opcode == op.SNegate:
        return pairs.subtract(pairs.constant(a.low.code, 0), a)
    if opcode == op.GlslSAbs or opcode == op.GlslSSign:
        return pairs.magnitude(a) if opcode == op.GlslSAbs else pairs.sign(a)
    if opcode == op.BitReverse:
        return Pair(a.high.apply(opcode), a.low.apply(opcode))
    if opcode == op.BitCount:
        return a.low.apply(opcode) + a.high.apply(opcode)
    if opcode == op.GlslFindILsb or opcode == op.GlslFindUMsb:
        return pairs.lowest_bit(a) if opcode == op.GlslFindILsb else pairs.highest_bit(a)
    if opcode == op.GlslFindSMsb:
        signs = pairs.signs_of(a.high)
        return pairs.highest_bit(Pair(a.low ^ signs, a.high ^ signs))
    return None
