"""The code that finds a word in a flat block."""

from __future__ import annotations

from math import gcd

from spirvkit._internal.analysis.layout import LINE, round_up
from spirvkit._internal.edit.memory_operands import MemoryOperands
from spirvkit._internal.emit import U32, Code, Value
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.legalize.layout.places import Position
from spirvkit._internal.passes.legalize.layout.words import ARRAY, BARE, LINES, MEMBERS, WORD, FlatBlock
from spirvkit._internal.spec import enums, op


class Cursor:
    """Emits the code of one access. Positions are in bytes, without the terms of the place."""

    def __init__(self, builder: Builder, block: FlatBlock, place: Position, memory: MemoryOperands) -> None:
        self.builder = builder
        self.code = Code(builder)
        self.module = builder.module
        self._block = block
        self._place = place
        self._memory = memory
        self._emitted: dict[object, Instruction] = {}
        # The terms add up to `_steps` times `_step` bytes.
        self._step = 0
        for _, stride in place.terms:
            self._step = gcd(self._step, stride)
        self._steps = self.module.uint(0)
        for index, stride in place.terms if self._step else []:
            self._steps = self._add(self._steps, self._times(self._as_word(index), stride // self._step))

    def load_word(self, position: int) -> Value:
        """The word that holds a byte."""
        key = self.word_key(position)
        if key not in self._emitted:
            self._emitted[key] = self._load_word(position)
        return self.code.value(self._emitted[key])

    def word_key(self, position: int) -> int:
        """Equal for bytes that share a word whatever the indices are."""
        return position // gcd(self._step, WORD)

    def _load_word(self, position: int) -> Instruction:
        if self._block.form != MEMBERS:
            return self._load(self.word_pointer(position))
        position -= self._block.start
        last = ((self._block.size() or WORD) - self._block.start) // WORD - 1
        word = self._load(self._pointer([self.module.uint(min(position // WORD, last))]))
        for steps in range(1, (self._place.reach or 0) // self._step + 1 if self._step else 0):
            other = self._load(self._pointer([self.module.uint((position + steps * self._step) // WORD)]))
            is_wanted = self._once(op.IEqual, self.module.bool_type(), [self._steps, self.module.uint(steps)])
            word = self.builder.select(is_wanted, other, word)
        return word

    def load_words(self, position: int, count: int) -> Value:
        """Neighbouring words as one vector. A whole line is read only if the host must have supplied it."""
        wanted = self.code.type(U32, count)
        first = position % LINE // WORD
        end = self._block.end or 0
        reach = self._place.reach
        is_supplied = count == 4 or (reach is not None and round_up(position + reach + 1, LINE) <= end)
        if self._block.form == LINES and self._step % LINE == 0 and first + count <= 4 and is_supplied:
            pointer = self._pointer([self.module.uint(0), self._quotient(position, LINE)])
            line = self.code.value(self._load(pointer))
            return line if count == 4 else line.swizzle(*range(first, first + count))
        return self.code.construct(wanted, *[self.load_word(position + i * WORD) for i in range(count)])

    def store_word(self, position: int, word: Value) -> None:
        place = self.code.place(self.word_pointer(position))
        self._memory.apply(place.store(word.bitcast(place.type)).instruction)

    def word_pointer(self, position: int) -> Instruction:
        if self._block.form == BARE:
            return self._pointer([self._quotient(position, WORD)])
        if self._block.form == ARRAY:
            return self._pointer([self.module.uint(0), self._quotient(position, WORD)])
        line = self._quotient(position, LINE)
        return self._pointer([self.module.uint(0), line, self._digit(position, WORD, LINE)])

    def bit_offset(self, position: int) -> Instruction:
        """Where a byte starts in its word."""
        return self._times(self._digit(position, 1, WORD), 8)

    def word_count(self) -> Value:
        """Of a block without an end."""
        return self.code.emit(op.ArrayLength, U32, self._pointer([]), literals=(0,))

    def _pointer(self, indices: list[Instruction]) -> Instruction:
        variable = self._place.variable
        pointer = self.builder.access(variable, self._place.descriptor + indices)
        if self._place.is_non_uniform and pointer is not variable:
            pointer.decorate(enums.Decoration.NonUniform)
        return pointer

    def _load(self, pointer: Instruction) -> Instruction:
        word = self._memory.apply(self.builder.load(pointer))
        word.decorations = pointer.decorations
        return self.builder.bitcast(word, self.module.uint_type()) if self._block.is_signed else word

    def _quotient(self, position: int, unit: int) -> Instruction:
        """The address in units of a power of two."""
        exact = gcd(self._step, unit)  # the largest unit in which the terms are whole
        constant = self.module.uint((position - self._block.start) // exact)
        address = self._add(self._times(self._steps, self._step // exact), constant)
        if exact == unit:
            return address
        shift = self.module.uint((unit // exact).bit_length() - 1)
        return self._once(op.ShiftRightLogical, address.type, [address, shift])

    def _digit(self, position: int, unit: int, within: int) -> Instruction:
        """Which `unit` the address falls in, of those that make up `within` bytes."""
        if self._step % within == 0:
            return self.module.uint(position % within // unit)
        quotient = self._quotient(position, unit)
        return self._once(op.BitwiseAnd, quotient.type, [quotient, self.module.uint(within // unit - 1)])

    def _as_word(self, index: Instruction) -> Instruction:
        word = self.module.uint_type()
        if index.type is word:
            return index
        if index.type.width == 32:
            return self._once(op.Bitcast, word, [index])
        return self._once(op.SConvert if index.type.signed else op.UConvert, word, [index])

    def _add(self, left: Instruction, right: Instruction) -> Instruction:
        zero = self.module.uint(0)
        if left is zero or right is zero:
            return right if left is zero else left
        return self._once(op.IAdd, left.type, [left, right])

    def _times(self, value: Instruction, factor: int) -> Instruction:
        if factor == 1:
            return value
        if constants.is_scalar(value):
            return self.module.uint(value.bits * factor)
        return self._once(op.IMul, value.type, [value, self.module.uint(factor)])

    def _once(self, opcode: int, result_type: Instruction, operands: list[Instruction]) -> Instruction:
        key = (opcode, tuple(operands))
        if key not in self._emitted:
            self._emitted[key] = self.builder.emit(opcode, result_type, operands)
        return self._emitted[key]
