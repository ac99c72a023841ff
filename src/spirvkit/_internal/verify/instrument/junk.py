"""Numbers that stand in for what is undefined. The host changes them from run to run, without compiling."""

import math
import random
from collections.abc import Callable

import numpy as np

from spirvkit._internal.analysis.requirements import ARITHMETIC
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.scalars import F32
from spirvkit._internal.emit.values import Value, select
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.verify.instrument import additions

Choice = tuple[int, int, int]
"""A seed, how far integers are shifted down, and the bits of the largest float."""

NO_JUNK: Choice = (0, 0, 0)

# A maximum ignores what is small, a minimum what is large, and a test for equality both.
_SHIFTS = (0, 28, 0, 31, 0, 24, 0, 30, 16)
_SIZES = (50.0, 1.0, math.nan, 0.0, 1e6, 1e-3, 3.0)
_MILD_SHIFTS, _MILD_SIZES = (28, 30), (50.0, 1.0)


def choice(number: int, is_mild: bool = False) -> Choice:
    """Mild junk is small, since it may bound a loop on a GPU."""
    shifts, sizes = (_MILD_SHIFTS, _MILD_SIZES) if is_mild else (_SHIFTS, _SIZES)
    # Each odd number has the signs that the one before it has not.
    seed = random.Random(number // 2).randrange(1, 1 << 32) * (-1) ** number % (1 << 32)
    return seed, shifts[number % len(shifts)], constants.float_bits(sizes[number % len(sizes)], 32)


def noise(number: int) -> Choice:
    """Floats from -1 to 1."""
    return choice(number)[0], 0, constants.float_bits(1.0, 32)


def as_bytes(*choices: Choice) -> bytes:
    return np.array(choices, "u4").tobytes()


class Junk:
    """Each place in the code, and each lane, gets a number of its own. With `NO_JUNK` all are 0."""

    def __init__(self, module: Module, start: Choice = NO_JUNK) -> None:
        self._module, self._generator = module, random.Random(0)
        self.words = self._seed, self._shift, self._size = [
            additions.new_word(module, each) for each in start
        ]

    def suits(self, value_type: Instruction) -> bool:
        """Whether it is a scalar or a vector that the module can compute with."""
        scalar = types.scalar_of(value_type)
        if scalar.op != op.TypeInt and not constants.is_ieee(scalar):
            return scalar.op == op.TypeBool
        return scalar.width == 32 or ARITHMETIC.get((scalar.op, scalar.width)) in self._module.capabilities

    def is_off(self, builder: Builder) -> Value:
        return Code(builder).place(self._seed).load() == 0

    def coin(self, builder: Builder) -> Value:
        """True for half of all choices, and the same everywhere."""
        return Code(builder).place(self._seed).load().signed < 0

    def value(
        self, builder: Builder, value_type: Instruction, salt: Instruction | None = None
    ) -> Instruction:
        """`salt` has words, which tell apart the values that one place in the code gives."""
        code, scalar = Code(builder), types.scalar_of(value_type)
        own = code.value([self._generator.getrandbits(32) for _ in range(types.lanes(value_type))])
        noise = (own if salt is None else own + salt) * builder.load(self._seed)
        noise = (noise ^ noise >> 15).signed  # The low bits of a product depend only on those of its factors.
        if scalar.op == op.TypeBool:
            return (noise < 0).instruction
        if scalar.op == op.TypeInt:
            return (noise >> builder.load(self._shift)).signed.to(value_type).instruction
        size = code.value(builder.load(self._size)).bitcast(F32)
        return (noise.to(F32) * 2.0**-31 * size).to(value_type).instruction

    def unless(
        self, builder: Builder, is_defined: Instruction, value: Instruction, salt: Instruction | None = None
    ) -> Instruction:
        """The value where it is defined, or there is no junk. The test may be for the whole, or each lane."""
        if not self.suits(value.type):
            return value
        stays = Code(builder).value(is_defined) | self.is_off(builder)
        return select(stays, value, self.value(builder, value.type, salt)).instruction


def with_hosts_junk(edit: Callable[[Module, Junk, Junk], bool], binding: int, module: Module) -> bool:
    """Make an edit that draws on two kinds of junk, whose choices are in a buffer at set 0, `binding`."""
    first, second = Junk(module), Junk(module)
    if not edit(module, first, second):
        return False
    buffer = additions.new_storage_buffer(module, module.uint_type(), binding)
    builder, original = additions.wrap_entry_point(module)
    additions.read_words(builder, buffer, enumerate(first.words + second.words))
    builder.call(original, [])
    builder.ret()
    return True
