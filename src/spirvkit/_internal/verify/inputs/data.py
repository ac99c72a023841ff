"""Seeded values for everything that a shader reads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from spirvkit._internal.device.formats import Format
from spirvkit._internal.reflection.records import DataType
from spirvkit._internal.verify.inputs.blocks import Array, Block, numbers_at

_LEAST_PACE = 0.1  # of the greatest float

ROOM, MORE_ROOM = 1 << 16, 3 << 18  # bytes in a buffer

Key = tuple[int, ...]
"""Names a stream of values. It starts with a set and a binding, or with one of the numbers below."""

INPUTS, GEOMETRY, PUSH_CONSTANTS, HEAP, GROUPS = (1 << bit for bit in range(32, 37))


@dataclass(frozen=True)
class Profile:
    """The ranges of one round's values. No one range suits all shaders: counts must be large enough for
    a kernel to write something, indices small enough to be in bounds, and some loops end only on
    positive floats.
    """

    floats: tuple[float, float]
    integers: tuple[int, int]  # both ends included
    float_step: float = 0.0  # Floats on a coarse grid make comparisons for equality true.
    # These two spare the integers that steer, which would keep a loop going for hours.
    extreme_integers: bool = False
    integers_hold_floats: bool = False


PROFILES = (
    Profile((0.05, 1.0), (0, 2)),
    Profile((-1.0, 1.0), (1, 5)),
    Profile((0.1, 4.0), (8, 40)),
    Profile((0.25, 1.5), (0, 1), float_step=0.25),
    Profile((-4.0, 4.0), (-3, 7)),
    Profile((0.01, 0.3), (1, 1)),
    Profile((-0.25, 1.25), (0, 4)),
    Profile((0.3, 2.0), (0, 0)),
    Profile((-2.0, 20.0), (0, 9), extreme_integers=True),
)

# For a shader that keeps floats in a buffer of words.
FLOAT_BITS = Profile((-1.0, 2.0), (1, 5), integers_hold_floats=True)
# For one with `precise` arithmetic: numbers so large that what rounding loses is above the tolerance.
LARGE = Profile((100.0, 4000.0), (2100, 6000))


@dataclass(frozen=True)
class Knob:
    """Numbers that the search can set: those at one place in a block, or else all of a stream."""

    key: Key  # or the start of one
    dtype: str
    start: int | None = None  # in bytes
    steps: tuple[tuple[int, int | None], ...] = ()  # the stride and the length of each array around them

    @property
    def is_single(self) -> bool:
        return self.start is not None and not self.steps

    def is_within(self, key: Key) -> bool:
        return self.key[: len(key)] == key

    def offsets(self, size: int) -> Array:
        offsets = np.array([self.start])
        for stride, count in self.steps:
            offsets = (offsets[:, None] + np.arange(count or size // max(stride, 1) + 1) * stride).ravel()
        inside: Array = offsets[offsets + np.dtype(self.dtype).itemsize <= size]
        return inside


@dataclass(frozen=True)
class Span:
    """The values of a knob, both ends included. The rest of its numbers, beyond `share`, stay as they are."""

    low: int | float
    high: int | float
    share: float = 1.0

    @staticmethod
    def of(value: int | float) -> "Span":
        return Span(value, value)

    @staticmethod
    def around(knob: Knob, value: int | float) -> "Span":
        """In an array only some elements get the value, so that both ways are taken."""
        return Span(value, value, 0.6 if knob.steps else 1.0)

    def numbers(self, generator: np.random.Generator, dtype: str, count: int) -> Array:
        if dtype.startswith("f"):
            most = float(np.finfo(dtype).max) / 2
            low, high = (min(max(each, -most), most) for each in (self.low, self.high))
            return generator.uniform(low, high, count).astype(dtype)
        steps = generator.integers(0, int(self.high - self.low), count, np.uint64, endpoint=True)
        wrapped: Array = (steps + np.uint64(int(self.low) % 2**64)).astype(dtype)
        return wrapped


@dataclass(frozen=True)
class Data:
    """The values of one round. Each stream is named by a key, and does not depend on the others."""

    seed: int
    round: int
    profile: Profile
    steering: Collection[Key]  # the starts of the keys whose integers must stay small
    pacing: Collection[Key]  # likewise, those whose floats must stay well above zero
    largest_index: int | None  # Robust access does not cover arrays of descriptors.
    addresses: Mapping[DataType, Sequence[int]]  # for each type of pointer
    turns: Mapping[Knob, Span] = field(default_factory=dict)
    room: int = 0  # A buffer with a runtime array has about this many bytes, if not more. Images grow too.

    def identity(self, key: Key) -> object:
        """Equal where two rounds give a stream the same values."""
        return key, self.round, self.profile, self.room, self._turns_of(key)

    def generator(self, key: Key) -> np.random.Generator:
        return np.random.default_rng((self.seed, self.round, *key))

    def numbers(self, key: Key, dtype: str, count: int) -> Array:
        profile = self.profile
        generator = self.generator((*key, *dtype.encode()))
        for knob, span in self._turns_of(key):
            if knob.start is None and knob.dtype.startswith("f") == dtype.startswith("f"):
                return span.numbers(generator, dtype, count)
        if dtype.startswith("f"):
            least, most = profile.floats
            values = generator.uniform(
                max(least, most * _LEAST_PACE) if _is_among(key, self.pacing) else least, most, count
            )
            if profile.float_step:
                values = np.round(values / profile.float_step) * profile.float_step
            return values.astype(dtype)
        steers = _is_among(key, self.steering)
        if profile.integers_hold_floats and not steers and np.dtype(dtype).itemsize > 1:
            return self.numbers(key, f"f{dtype[1:]}", count).view(dtype)
        low, high = PROFILES[1].integers if steers and profile is LARGE else profile.integers
        if steers and self.largest_index is not None:
            low, high = (0 if low > self.largest_index else max(low, 0)), min(high, self.largest_index)
        small = generator.integers(max(low, 0) if dtype.startswith("u") else low, high + 1, count).astype(
            dtype
        )
        if not profile.extreme_integers or steers:
            return small
        limits = np.iinfo(dtype)
        anything = generator.integers(limits.min, limits.max, count, np.dtype(dtype), endpoint=True)
        edges = np.array([limits.min, limits.max, limits.max // 2, limits.max // 2 + 1], dtype)
        return np.choose(generator.integers(0, 3, count), [small, anything, generator.choice(edges, count)])

    def block(self, key: Key, block: Block) -> bytes:
        values = {dtype: self.numbers(key, dtype, len(each)) for dtype, each in block.offsets.items()}
        for pointer, positions in block.pointers.items():
            if pointer in self.addresses:
                targets = self.generator(key).permutation(np.array(self.addresses[pointer], "u8"))
                values["u8"][positions] = np.resize(targets, len(positions))
        contents = block.pack(values)
        for knob, span in self._turns_of(key):
            if knob.start is not None:
                generator, offsets = self.generator((*key, knob.start)), knob.offsets(block.size)
                offsets = offsets[generator.random(offsets.size) < span.share] if span.share < 1 else offsets
                numbers_at(contents, knob.dtype)[offsets] = span.numbers(generator, knob.dtype, offsets.size)
        return contents.tobytes()

    def texels(self, key: Key, texel_format: Format, count: int) -> bytes:
        dtype, count = texel_format.dtype, count * texel_format.channels
        if texel_format.numeric in ("unorm", "snorm"):
            most = np.iinfo(dtype).max
            least = 0 if texel_format.numeric == "unorm" else -most
            return self.generator(key).integers(least, most + 1, count).astype(dtype).tobytes()
        return self.numbers(key, dtype, count).tobytes()

    def _turns_of(self, key: Key) -> tuple[tuple[Knob, Span], ...]:
        """Single numbers come last, so that they hold within an array that is set too."""
        turns = [each for each in self.turns.items() if each[0].key == key[: len(each[0].key)]]
        return tuple(sorted(turns, key=lambda each: each[0].is_single))


def _is_among(key: Key, starts: Collection[Key]) -> bool:
    return key[:1] in starts or key[:2] in starts
