"""The answer to "do these two modules behave the same?"."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["same", "different", "not comparable"]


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
class Verification:
    """True only if the verdict is "same"."""

    verdict: Verdict
    reason: str = ""  # why the verdict is not "same"
    difference: Difference | None = None  # None also when the modules differ in their interfaces
    notes: tuple[str, ...] = ()  # mismatches that were excused, and rounds that were skipped

    def __bool__(self) -> bool:
        return self.verdict == "same"

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reason}" if self.reason else self.verdict
