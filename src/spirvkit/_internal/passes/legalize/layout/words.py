"""A block that is only words, which every target accepts."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.layout import round_up
from spirvkit._internal.analysis.pointers import Trace
from spirvkit._internal.ir.core import NO_TYPE, Decoration, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer
from spirvkit._internal.spec import enums, op

WORD: Final = 4

# The forms of a flat block.
ARRAY: Final = 0  # { uint[n] } or { uint[] }; or of vectors, as a uniform must be
MEMBERS: Final = 1  # { uint, uint, ... }, where the size must not round up to a line, or no index may vary
BARE: Final = 2  # uint[n], for workgroup memory


class FlatBlock:
    """Holds the bytes from `start` to `end`, or without an end to the end of the buffer."""

    def __init__(self, form: int, storage_class: int, start: int, end: int | None, lanes: int = 1) -> None:
        self.form = form
        self.storage_class = storage_class
        self.start = start
        self.end = end
        self.lanes = lanes  # the words in each element of an ARRAY
        self.is_signed = False
        self.repeats: Instruction | None = None  # a specialization constant that multiplies a BARE size

    def take_signedness(self, uses: Trace) -> None:
        """WebGPU takes that of an atomic minimum or maximum from the type in memory."""
        self.is_signed |= any(each.op in (op.AtomicSMin, op.AtomicSMax) for each in uses.accesses)

    def size(self) -> int | None:
        """As declared, counted from the start of the buffer."""
        unit = self.lanes * WORD
        return None if self.end is None else max(round_up(self.end, unit), self.start + unit)

    def declare(self, module: Module, name: str | None) -> Instruction:
        word = module.int_type(32, self.is_signed)
        size = self.size()
        words = None if size is None else (size - self.start) // WORD
        if self.form == BARE:
            return self._bare_array(module, word, words or 0)
        if self.form == ARRAY:
            element = module.vector_type(word, self.lanes)
            members = [module.array_type(element, words and words // self.lanes, self.lanes * WORD)]
        else:
            members = [word] * (words or 0)
        block = module.struct_type(members, name)
        block.decorations = tuple(
            [Decoration(enums.Decoration.Offset, (self.start + i * WORD,), i) for i in range(len(members))]
        )
        return block

    def _bare_array(self, module: Module, word: Instruction, words: int) -> Instruction:
        if self.repeats is None:
            return module.array_type(word, words)
        factors = [self.repeats, module.constant(self.repeats.type, words)]
        length = module.intern(op.SpecConstantOp, self.repeats.type, factors, (op.IMul,))
        return module.intern(op.TypeArray, NO_TYPE, [word, length])


class Flattening:
    """What is to become of one buffer, and why. Variables that share a `block` become one."""

    def __init__(self, buffer: Buffer, block: FlatBlock, is_uniform: bool, reason: str) -> None:
        self.buffer = buffer
        self.block = block
        self.is_uniform = is_uniform
        self.reason = reason
        block.take_signedness(buffer.uses)
