"""Where an access goes, as a sum in bytes, with what is known of the low bits of that sum.

    bytes[4 * i + 1]     =>     (4 * i) + 1, where the first part is a multiple of 4

Accesses whose sums differ only in the constant are neighbours, and may share their words.
"""

from __future__ import annotations

from math import gcd
from typing import Final, NamedTuple

from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.analysis.layout import LINE, is_address
from spirvkit._internal.analysis.ranges import Ranges, is_integer
from spirvkit._internal.analysis.workgroup_size import largest_size
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.places import Position
from spirvkit._internal.passes.legalize.layout.words import WORD
from spirvkit._internal.spec import op

_CASTS: Final = (op.Bitcast, op.UConvert, op.SConvert, op.ConvertUToPtr, op.ConvertPtrToU)
_MOST_STEPS: Final = 8  # back through casts and sums
_MOST_PROMISES: Final = 4  # the latest about each address, so that a look-up takes constant time

Terms = tuple[tuple[Instruction, int], ...]


class Remainder(NamedTuple):
    """What a number leaves when it is divided by a power of two."""

    modulus: int
    value: int = 0


class Offset:
    """What indices and an address add to a position: the low word of each term times its stride, and more."""

    def __init__(self, terms: Terms, constant: int, remainder: Remainder) -> None:
        self.terms = terms
        self.constant = constant
        self.remainder = remainder  # of the sum of the terms

    def within(self, position: int, unit: int) -> int:
        """How far a byte lies into its unit of this many, or into a smaller one if no more is known."""
        return (self.remainder.value + self.constant + position) % min(unit, self.remainder.modulus)

    def aligns(self, position: int, unit: int) -> bool:
        return self.remainder.modulus >= unit and self.within(position, unit) == 0


def as_written(place: Position) -> Offset:
    return Offset(tuple(place.terms), 0, Remainder(gcd(LINE, *[stride for _, stride in place.terms])))


class Offsets:
    """Of the accesses of one function, which are asked about in order, before any is rewritten."""

    def __init__(self, module: Module, function: Function) -> None:
        self._module = module
        self._function = function
        self._promises: dict[Instruction, list[tuple[Block, Remainder]]] = {}
        self._ranges: Ranges | None = None
        self._dominators: Dominators | None = None

    def of(self, place: Position, block: Block, alignment: int) -> Offset:
        """`alignment` is what an access through an address promises of its place."""
        terms: list[tuple[Instruction, int]] = []
        constant, modulus = 0, LINE
        for index, stride in place.terms:
            value, added = self._split(index)
            constant += added * stride
            if value is not None and stride:
                terms.append((value, stride))
                is_enough = stride % (WORD if place.address is None else LINE) == 0
                modulus = gcd(modulus, stride if is_enough else stride * self._divisor(value))
        if place.address is None:
            return Offset(tuple(terms), constant, Remainder(modulus))

        address, added = self._split(place.address)
        constant += added
        if address is None:
            return Offset(tuple(terms), constant, Remainder(modulus))
        promised = -constant - place.offset
        earlier = self._promises.setdefault(address, [])
        known = max(
            [Remainder(self._divisor(address))]
            + [each for giver, each in earlier if self._dominates(giver, block)]
        )
        if gcd(alignment, modulus) > known.modulus:
            earlier[:] = [*earlier[1 - _MOST_PROMISES :], (block, _left(promised, alignment, modulus))]
        remainder = max(_left(promised, alignment), _left(known.value, known.modulus, modulus))
        return Offset(((address, 1), *terms), constant, remainder)

    def _split(self, value: Instruction) -> tuple[Instruction | None, int]:
        """Two summands with the same low word as this."""
        constant = 0
        for _ in range(_MOST_STEPS):
            if not _has_word(value):
                break
            if constants.is_scalar(value):
                return None, constant + _signed_word(value)
            if value.op in _CASTS and _has_word(value.operand):
                value = value.operand
            elif (addend := self._addend(value)) is not None:
                value, constant = value.operands[0], constant + addend
            else:
                break
        return value, constant

    def _addend(self, value: Instruction) -> int | None:
        if value.op not in (op.IAdd, op.ISub, op.BitwiseOr) or not constants.is_scalar(value.operands[1]):
            return None
        left, right = value.operands
        if value.op == op.BitwiseOr and self._possible_bits(left) & right.bits:
            return None
        return -_signed_word(right) if value.op == op.ISub else _signed_word(right)

    def _divisor(self, value: Instruction) -> int:
        """The greatest power of two that divides it, up to a line."""
        bits = self._possible_bits(value) | LINE if is_integer(value) else 1
        return bits & -bits

    def _possible_bits(self, value: Instruction) -> int:
        if self._ranges is None:
            self._ranges = Ranges(self._function, largest_size(self._module))
        return self._ranges.of(value).possible

    def _dominates(self, earlier: Block, block: Block) -> bool:
        if self._dominators is None:
            self._dominators = Dominators(self._function)
        return self._dominators.dominates(earlier, block)


def _left(number: int, *divisors: int) -> Remainder:
    modulus = gcd(LINE, *divisors)
    return Remainder(modulus, number % modulus)


def _has_word(value: Instruction) -> bool:
    held = value.type
    return is_address(held) or (types.is_scalar(held) and is_integer(value) and held.width >= 32)


def _signed_word(constant: Instruction) -> int:
    return constants.to_signed(constant.bits & 0xFFFFFFFF, 32)
