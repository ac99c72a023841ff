"""Dividing an edge by a tessellation level.

Levels and coordinates are words with 16 bits of fraction, as in the tessellators of GPUs. An edge is measured
from its nearer end, so two patches agree on its points to the bit, whichever way they run along it.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.emit import U32, Code, Helper, Value, glsl, select
from spirvkit._internal.spec.enums import ExecutionMode

FRACTION_BITS: Final = 16
ONE: Final = 1 << FRACTION_BITS
HALF: Final = ONE // 2
_MOST: Final = 64
_RANGES: Final[dict[int, tuple[int, int]]] = {
    ExecutionMode.SpacingEqual: (1, _MOST),
    ExecutionMode.SpacingFractionalEven: (2, _MOST),
    ExecutionMode.SpacingFractionalOdd: (1, _MOST - 1),
}
SPACINGS: Final = tuple(_RANGES)


class Spacing:
    def __init__(self, mode: int) -> None:
        self._mode = mode
        self._point = Helper("point_on_edge", self._place)

    def level(self, given: Value) -> Value:
        """What is no number counts as the least."""
        least, most = _RANGES[self._mode]
        clamped = select(given > least, glsl.min(given, most), least)
        whole = glsl.ceil(clamped) if self._mode == ExecutionMode.SpacingEqual else clamped
        return glsl.round_even(whole * ONE).to(U32)

    def above_one(self, level: Value) -> Value:
        """For the inside of a patch that has one."""
        return glsl.max(level, ONE + 1 if self._mode == ExecutionMode.SpacingFractionalOdd else 2 * ONE)

    def segments(self, level: Value) -> Value:
        odd = self._odd(level)
        return ((_half(level, odd) + (ONE - 1)) >> FRACTION_BITS) * 2 - odd

    def point(self, level: Value, number: Value) -> Value:
        return self._point(level.code, level=level, number=number)

    def _odd(self, level: Value) -> Value:
        if self._mode == ExecutionMode.SpacingEqual:
            return (level >> FRACTION_BITS) & 1
        return level.like(int(self._mode == ExecutionMode.SpacingFractionalOdd))

    def _place(self, code: Code, level: Value, number: Value) -> Value:
        """A blend of two even divisions. In the coarser one, the short segment has no length."""
        odd, segments = self._odd(level), self.segments(level)
        half = _half(level, odd)
        whole, fraction = half >> FRACTION_BITS, half & (ONE - 1)
        near = glsl.min(number, segments - number)
        # As a level rises, new points split each segment in turn, from the end inwards.
        grown = whole - odd
        short = select(grown == 0, 0, (grown - (1 << glsl.find_msb(glsl.max(grown, 1)))) * 2 + 1)
        coarse = (near - select((fraction != 0) & (near > short), 1, 0)) * _share(whole * 2 - odd)
        blend = coarse * (ONE - fraction) + near * _share(segments) * fraction
        distance = select(near * 2 == segments, HALF, (blend + HALF) >> FRACTION_BITS)
        return select(near == number, distance, ONE - distance)


def _half(level: Value, odd: Value) -> Value:
    return ((level + 1) >> 1) + odd * HALF


def _share(segments: Value) -> Value:
    return (ONE + (segments >> 1)) / segments
