"""What is open in each element that the first module wrote, and the comparison that follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

import numpy as np

from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.observations import Observation, distance, tolerance

# Noise adds up at random, where a reordered sum may round the same way at every step.
_MARGIN = 4
_VAGUE = 0.25  # A float that may move by this share of itself counts as not compared.


@dataclass(frozen=True)
class Mask:
    """Each field is an array with an entry for each element, or one value for all."""

    open_bits: Array = field(default_factory=partial(np.zeros, (), "u1"))  # These may hold anything.
    reach: Array | float = 0.0  # how far a value may be from the expected one, beyond the tolerance
    holds_float: Array | bool = False  # It is an integer with the bits of a float, and compares as that.

    def __or__(self, other: "Mask") -> "Mask":
        reach = np.maximum(self.reach, other.reach)
        return Mask(self.open_bits | other.open_bits, reach, self.holds_float | other.holds_float)


def wholly_open(observation: Observation, elements: Array) -> Mask:
    bits = observation.bits.dtype
    return Mask(np.where(elements, ~np.zeros((), bits), np.zeros((), bits)))


def of_junk(runs: Sequence[Observation]) -> Mask:
    """An integer is defined in the bits that never changed. A float that changed could be any other."""
    first, *others = runs
    if first.values.dtype.kind == "f" or first.slack:
        return wholly_open(first, reduce(np.logical_or, map(first.differs_from, others)))
    return Mask(reduce(np.bitwise_or, (first.bits ^ each.bits for each in others)))


def of_noise(runs: Sequence[Observation], may_hold_floats: bool) -> Mask:
    """The first run has no noise. An integer may also pack several numbers, so its bits count too."""
    first, *others = runs
    reach = _MARGIN * reduce(np.maximum, (distance(first.values, each.values) for each in others))
    if first.values.dtype.kind == "f" or first.slack:
        return Mask(reach=reach)
    moved = of_junk(runs).open_bits
    if not may_hold_floats or first.values.itemsize == 1:
        return Mask(moved, reach)
    floats = [_as_floats(each) for each in runs]
    with np.errstate(invalid="ignore"):  # A small integer has the bits of a denormal.
        is_small = reduce(np.logical_and, (np.abs(each) < np.finfo(each.dtype).tiny for each in floats))
    holds_float = (moved != 0) & ~is_small
    as_float = _MARGIN * reduce(np.maximum, (distance(floats[0], each) for each in floats[1:]))
    return Mask(moved * ~holds_float, np.where(holds_float, as_float, reach), holds_float)


def mismatches(expected: Observation, mask: Mask, actual: Observation) -> Array:
    """The elements of `actual` that are wrong."""
    changed: Array = (expected.bits ^ actual.bits) | mask.open_bits != mask.open_bits
    if not changed.any():
        return changed
    is_far = (
        distance(expected.values, actual.values) > tolerance(expected.values) + expected.slack + mask.reach
    )
    if np.any(mask.holds_float):
        ours, theirs = _as_floats(expected), _as_floats(actual)
        is_far = np.where(mask.holds_float, distance(ours, theirs) > tolerance(ours) + mask.reach, is_far)
    if expected.undefined_unless_written:
        is_far = (is_far | ~actual.written()) & expected.written()
    return changed & is_far


def count_bits(expected: Observation, mask: Mask) -> tuple[int, int]:
    """How many were written, and how many of those a second module must match."""
    written = expected.written()
    if not expected.undefined_unless_written:
        written |= mask.open_bits != 0
    is_firm, open_bits = written, mask.open_bits
    if expected.values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            most = _VAGUE * np.abs(expected.values.astype(float)) + tolerance(expected.values)
        is_firm = written & np.isfinite(expected.values) & (mask.reach <= most)
    elif np.any(mask.reach):  # An integer that may be so far off says nothing in its low bits.
        low = np.frexp(np.where(mask.holds_float, 0, mask.reach))[1].astype(expected.bits.dtype)
        open_bits = open_bits | ~(~np.zeros((), low.dtype) << low)
    width = 8 * expected.values.itemsize
    open_bits = np.broadcast_to(open_bits, written.shape)[is_firm]
    open_count = np.unpackbits(open_bits[open_bits != 0].view("u1")).sum()
    return width * int(written.sum()), width * int(is_firm.sum()) - int(open_count)


def _as_floats(observation: Observation) -> Array:
    return observation.values.view(f"f{observation.values.itemsize}")
