"""The workgroup memory through which all subgroup operations of a module pass.

Each invocation has a *slot*, its local index, with room for one scalar and one bit. It writes them, waits,
reads those of others, and waits again. A bit is clear outside an operation, so one that is set shows that its
owner takes part.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from spirvkit._internal.analysis.evaluation import evaluate
from spirvkit._internal.emit import F32, U32, Place, Value, select
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.webgpu.arithmetic.ballots import WORD_BITS
from spirvkit._internal.passes.webgpu.override_sizes import derived
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass


class Scratch:
    """`counts` are the invocations of each kernel that uses it, and `widest` the bits of any scalar."""

    def __init__(self, module: Module, size: int, counts: list[Instruction], widest: int) -> None:
        self._module = module
        self._size = size
        self._counts = counts
        self._slot_words = 2 if widest > WORD_BITS else 1

    def exchange(self, slot: Value, value: Value, read: Callable[[], Value]) -> Value:
        """For each scalar of the value, what `read` gives while all have theirs in their slots."""
        code = slot.code

        def share(scalar: Value) -> Value:
            code.place(self._values)[slot].store(_to_words(scalar).resized(self._slot_words))
            code.barrier()
            result = read()
            code.barrier()
            return result

        return value.map(share)

    def scalar(self, slot: Value, held: Instruction) -> Value:
        return _from_words(slot.code.place(self._values)[slot].load(), held)

    @contextmanager
    def marking(self, slot: Value, condition: Value | None = None) -> Iterator[None]:
        """Set the slot's bit, if the condition holds, for some code that starts and ends with a barrier."""
        word, bit = self._word_of(slot).pinned(), 1 << (slot & WORD_BITS - 1)
        word.atomic(op.AtomicOr, bit if condition is None else select(condition, bit, 0))
        yield
        word.atomic(op.AtomicAnd, ~bit)

    def is_marked(self, slot: Value) -> Value:
        return self._word_of(slot).atomic(op.AtomicLoad) >> (slot & WORD_BITS - 1) & 1 == 1

    def marks(self, first: Value) -> list[Value]:
        """The bits of the subgroup that starts at this slot, in as many words as they need."""
        count = -(-self._size // WORD_BITS)
        if constants.is_scalar(first.instruction):  # the only subgroup, so all the bits are its own
            return [first.code.place(self._bits)[each].atomic(op.AtomicLoad) for each in range(count)]
        slots = [first, *[first + each * WORD_BITS for each in range(1, count)]]
        words = [self._word_of(each).atomic(op.AtomicLoad) for each in slots]
        if self._size < WORD_BITS:
            return [words[0] >> (first & WORD_BITS - 1) & (1 << self._size) - 1]
        return words

    def _word_of(self, slot: Value) -> Place:
        return slot.code.place(self._bits)[slot / WORD_BITS]

    @cached_property
    def _values(self) -> Instruction:
        module = self._module
        element = module.vector_type(module.uint_type(), self._slot_words)
        return self._array("lane_values", element, self._slots)

    @cached_property
    def _bits(self) -> Instruction:
        module = self._module
        bits = self._array("lane_bits", module.uint_type(), _runs_in(module, self._slots, WORD_BITS))
        bits.operands = [module.null(bits.type.pointee)]
        return bits

    @cached_property
    def _slots(self) -> Instruction:
        """Whole subgroups, so that a read of any lane is within bounds."""
        module = self._module
        most, *others = self._counts
        for each in others:
            most = _larger(module, most, each)
        return _computed(module, op.IMul, _runs_in(module, most, self._size), self._size)

    def _array(self, name: str, element: Instruction, length: Instruction) -> Instruction:
        if not constants.is_scalar(length):
            length.name = f"{name}_length"
        held = self._module.intern(op.TypeArray, NO_TYPE, [element, length])
        return self._module.variable(StorageClass.Workgroup, held, name)


def _to_words(scalar: Value) -> Value:
    if scalar.width > WORD_BITS:
        return scalar.bitcast(scalar.code.type(U32, 2))
    return scalar.to(F32).bitcast(U32) if scalar.kind == "f" else scalar.unsigned.to(U32)


def _from_words(words: Value, held: Instruction) -> Value:
    if types.scalar_of(held).width > WORD_BITS:
        return words.bitcast(held)
    return (words[0].bitcast(F32) if held.op == op.TypeFloat else words[0]).to(held)


# Lengths, each a constant or an expression of overrides.


def _runs_in(module: Module, count: Instruction, run: int) -> Instruction:
    return _computed(module, op.UDiv, _computed(module, op.IAdd, count, run - 1), run)


def _computed(module: Module, opcode: int, left: Instruction, right: int) -> Instruction:
    if not constants.is_scalar(left):
        return derived(module, opcode, left.type, [left, module.uint(right)])
    bits = evaluate(opcode, left.type, [left.type] * 2, [left.bits, right])
    assert bits is not None
    return module.uint(bits)


def _larger(module: Module, first: Instruction, second: Instruction) -> Instruction:
    if constants.is_scalar(first) and constants.is_scalar(second):
        return first if first.bits > second.bits else second
    is_larger = derived(module, op.UGreaterThan, module.bool_type(), [first, second])
    return derived(module, op.Select, first.type, [is_larger, first, second])
