"""The code that finds a word in a flat block."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd

from spirvkit._internal.analysis.layout import is_address, round_up
from spirvkit._internal.edit.memory_operands import MemoryOperands
from spirvkit._internal.emit import U32, Code, Place, Value, select, vector
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.legalize.layout.offsets import Offset
from spirvkit._internal.passes.legalize.layout.places import Position
from spirvkit._internal.passes.legalize.layout.words import BARE, MEMBERS, WORD, FlatBlock
from spirvkit._internal.spec import enums, op


class Memo(dict[object, Value]):
    """Values that have been emitted, for the code that follows in the same block."""

    def once(self, key: object, make: Callable[[], Value]) -> Value:
        if key not in self:
            self[key] = make()
        return self[key]


class Cursor:
    """Emits the code of one access. Positions are in bytes, without the offset.

    Its neighbours share what is `computed`, and what is `loaded` for as long as that cannot change.
    """

    def __init__(
        self,
        code: Code,
        block: FlatBlock,
        place: Position,
        offset: Offset,
        memory: MemoryOperands,
        computed: Memo,
        loaded: Memo,
    ) -> None:
        self.code = code
        self.offset = Offset(offset.terms, offset.constant - block.start, offset.remainder)
        self.origin = (place.variable, tuple(place.descriptor), offset.terms)  # which its neighbours have too
        self._block = block
        self._place = place
        self._memory = memory
        self._computed = computed
        self._loaded = loaded
        self._gathered: dict[int, dict[int, Value]] = {}  # the lanes of elements that are being stored
        self._step = gcd(*[stride for _, stride in offset.terms])

    def unit_of(self, position: int, unit: int = WORD) -> int:
        """Equal for the bytes of neighbours that share a unit whatever the terms are."""
        return self.offset.constant + position - self.offset.within(position, unit)

    def knows_words_like(self, neighbour: Cursor) -> bool:
        """Whether both group bytes into the same words, and may store them alike."""
        moduli = {min(each.offset.remainder.modulus, WORD) for each in (self, neighbour)}
        return len(moduli) == 1 and self._block.lanes == 1

    def load_word(self, position: int) -> Value:
        """The word that holds a byte."""
        key = (self.origin, self.unit_of(position))
        return self._loaded.once(key, lambda: self._load_word(position))

    def load_words(self, position: int, count: int) -> Value:
        """Neighbouring words as one vector."""
        first = self._lane_in_supplied(position, count)
        if first is None:
            return vector(*[self.load_word(position + each * WORD) for each in range(count)])
        element = self._load_element(position)
        return element if count == element.lanes else element.swizzle(*range(first, first + count))

    def store_word(self, position: int, word: Value) -> None:
        """Elements of several words must be stored whole, since WGSL may write all lanes for one."""
        size = self._block.lanes * WORD
        lanes = self._gathered.setdefault(self.unit_of(position, size), {})
        lanes[self.offset.within(position, size)] = word
        if len(lanes) == self._block.lanes:
            place, words = self.element(position), [lanes.pop(each) for each in sorted(lanes)]
            self._memory.apply(place.store(vector(*words).bitcast(place.type)).instruction)

    def element(self, position: int, *lane: Value) -> Place:
        """The word, or the vector of words, that holds a byte."""
        index = self._quotient(position, self._block.lanes * WORD)
        return self._part(*[] if self._block.form == BARE else [self.code.value(0)], index, *lane)

    def bit_offset(self, position: int) -> Value:
        """Where a byte starts in its word."""
        if self.offset.remainder.modulus >= WORD:
            return self.code.value(8 * self.offset.within(position, WORD))
        byte = self._scaled(self._steps(), self._step)
        byte = self._plus(byte, (self.offset.constant + position) % WORD)
        return self._scaled(self._apply(op.BitwiseAnd, byte, WORD - 1), 8)

    def word_count(self) -> Value:
        """Of a block without an end."""
        return self._part()[0].length()

    def _load_word(self, position: int) -> Value:
        if self._block.form == MEMBERS:
            return self._load_member(position - self._block.start)
        lanes = self._block.lanes
        if lanes == 1:
            return self._load(self.element(position))
        if self.offset.remainder.modulus < lanes * WORD:
            lane = self._apply(op.BitwiseAnd, self._quotient(position, WORD), lanes - 1)
            return self._load(self.element(position, lane))
        known = self.offset.within(position, lanes * WORD) // WORD
        if self._block.end is None:
            return self._load_element(position)[known]
        return self._load(self.element(position, self.code.value(known)))

    def _load_element(self, position: int) -> Value:
        key = (self.origin, self.unit_of(position, self._block.lanes * WORD), self._block.lanes)
        return self._loaded.once(key, lambda: self._load(self.element(position)))

    def _lane_in_supplied(self, position: int, count: int) -> int | None:
        """Where words start in an element that has them all, and that the host must have supplied whole."""
        size, end, reach = self._block.lanes * WORD, self._block.end, self._place.reach
        first = self.offset.within(position, size) // WORD
        if self.offset.remainder.modulus < size or first + count > self._block.lanes:
            return None
        if count == self._block.lanes or end is None:
            return first
        return first if reach is not None and round_up(position + reach + 1, size) <= end else None

    def _load_member(self, position: int) -> Value:
        code, step = self.code, self._step
        last = ((self._block.size() or WORD) - self._block.start) // WORD - 1
        word = self._load(self._part(code.value(min(position // WORD, last))))
        for steps in range(1, (self._place.reach or 0) // step + 1 if step else 0):
            other = self._load(self._part(code.value((position + steps * step) // WORD)))
            word = select(self._has_steps(steps), other, word)
        return word

    def _has_steps(self, count: int) -> Value:
        return self._computed.once((self.origin, op.IEqual, count), lambda: self._steps() == count)

    def _part(self, *indices: Value) -> Place:
        path = [*self._place.descriptor, *[each.instruction for each in indices]]
        part = self.code.place(self._place.variable, *path).pinned()
        if self._place.is_non_uniform and path:
            part.pointer().decorate(enums.Decoration.NonUniform)
        return part

    def _load(self, place: Place) -> Value:
        words = place.load()
        self._memory.apply(words.instruction).decorations = place.pointer().decorations
        return words.bitcast(U32)

    def _quotient(self, position: int, unit: int) -> Value:
        """The address in units of a power of two."""
        exact = gcd(self._step, unit)  # the largest unit in which the terms are whole
        whole = self._scaled(self._steps(), self._step // exact)
        start = self.unit_of(position, unit)
        if exact == unit:
            return self._plus(whole, start // unit)
        # The terms alone may have wrapped around, so only the address of some byte of the access is divided.
        first = self.unit_of(self._place.offset, unit) if self.offset.remainder.modulus >= unit else start
        shift = (unit // exact).bit_length() - 1
        divided = self._apply(op.ShiftRightLogical, self._plus(whole, first // exact), shift)
        return self._plus(divided, (start - first) // unit)

    def _steps(self) -> Value:
        """The terms add up to this many times `_step` bytes."""
        total = self.code.value(0)
        for index, stride in self.offset.terms if self._step else ():
            term = self._scaled(self._low_word(index), stride // self._step)
            total = term if _is_zero(total) else self._apply(op.IAdd, total, term)
        return total

    def _low_word(self, index: Instruction) -> Value:
        value = self.code.value(index)
        if is_address(index.type):
            return self._computed.once(index, lambda: value.bitcast(self.code.type(U32, 2))[0])
        return self._computed.once(index, lambda: value.to(U32))

    def _plus(self, value: Value, number: int) -> Value:
        if constants.is_scalar(value.instruction):
            return self.code.value(value.instruction.bits + number)
        if number < 0:
            return self._apply(op.ISub, value, -number)
        return self._apply(op.IAdd, value, number) if number else value

    def _scaled(self, value: Value, factor: int) -> Value:
        if constants.is_scalar(value.instruction):
            return self.code.value(value.instruction.bits * factor)
        return value if factor == 1 else self._apply(op.IMul, value, factor)

    def _apply(self, opcode: int, left: Value, right: Value | int) -> Value:
        other = self.code.value(right)
        key = (opcode, left.instruction, other.instruction)
        return self._computed.once(key, lambda: left.apply(opcode, other))


def _is_zero(value: Value) -> bool:
    return constants.is_scalar(value.instruction) and value.instruction.bits == 0
