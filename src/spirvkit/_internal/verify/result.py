"""The answer to "do these two modules behave the same?"."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal["same", "different", "not comparable"]

DataPlace = tuple[int, int] | str
"""A set and a binding, or one of these names."""

NAMED_PLACES = VERTICES, ADDRESSED = "vertices", "heap"

WARNS = "the report warns: "
"""Starts the notes that may explain a difference."""


def describe_shares(ran: float, compared: float) -> str:
    """Rounded down, so that 100% means all of it."""
    ran, compared = (int(each * 10) / 10 for each in (ran, compared))
    return f"{ran:g}% of the code ran, and {compared:g}% of the written bits were compared"


def place_name(place: DataPlace) -> str:
    return ":".join(map(str, place)) if isinstance(place, tuple) else str(place)


@dataclass(frozen=True)
class Difference:
    """The first value in which two runs disagreed."""

    entry_point: str
    where: str  # the resource or stage output
    element: str
    before: int | float | None  # None if it was not written
    after: int | float | None
    seed: int
    round: int
    spec_constants: tuple[tuple[int, int | float], ...] = ()  # ids, and values other than the defaults

    def __str__(self) -> str:
        before, after = ("not written" if value is None else value for value in (self.before, self.after))
        settings = "".join(f", spec constant {id}={value}" for id, value in self.spec_constants)
        return (
            f"{self.entry_point}: {self.where}, {self.element}: {before} before, {after} after "
            f"(seed {self.seed}, round {self.round}{settings})"
        )


@dataclass(frozen=True)
class Coverage:
    """How much of the first module ran in the rounds that were judged, and was compared."""

    instructions: int
    reached: int  # of those
    missed: tuple[str, ...]  # source lines, such as `blur.comp:12-15`; without those, blocks
    written_bits: int = 0
    compared_bits: int = 0  # of those; the first module leaves the rest undefined

    @property
    def percent(self) -> float:
        return 100 * self.reached / self.instructions if self.instructions else 0.0

    @property
    def compared_percent(self) -> float:
        return 100 * self.compared_bits / self.written_bits if self.written_bits else 0.0

    def __str__(self) -> str:
        return describe_shares(self.percent, self.compared_percent)


@dataclass(frozen=True)
class Verification:
    """True only if the verdict is "same"."""

    verdict: Verdict
    reason: str = ""  # why the verdict is not "same", or which accepted differences showed
    difference: Difference | None = None  # None also when the modules differ in their interfaces
    notes: tuple[str, ...] = ()  # mismatches that were excused, and rounds that were skipped
    coverage: Coverage | None = None  # None if the first module was not read
    # The arguments of `verify` that repeat the run in which the modules differed.
    repeat: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)
    accepted: tuple[str, ...] = ()  # differences that `allow` covers, each as its code and an example

    def __bool__(self) -> bool:
        return self.verdict == "same"

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}" if self.reason else self.verdict
