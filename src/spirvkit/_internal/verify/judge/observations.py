"""What a run wrote, as typed arrays, and when two such arrays count as equal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spirvkit._internal.verify.inputs.blocks import Array

# By size in bytes: relative and absolute. Vulkan lets a compiler reorder and fuse float arithmetic.
_TOLERANCES = {2: (1e-2, 1e-3), 4: (1e-4, 1e-6), 8: (1e-9, 1e-12)}


@dataclass(frozen=True)
class Observation:
    """The scalars of one type in one resource or stage output."""

    where: str
    values: Array
    initial: Array  # what they held before the run
    name_element: Callable[[int], str]
    slack: int = 0  # A float that is rounded to a normalized format may land on the next integer.
    starts_blank: bool = False  # The initial values are a mark that stands for "not written".
    undefined_unless_written: bool = False
    shows_work: bool = True  # False where a change does not mean that the shader did anything
    is_shared: bool = False  # Any invocation may store anywhere in it.

    def written(self) -> Array:
        bits = f"u{self.values.itemsize}"
        changed: Array = self.values.view(bits) != self.initial.view(bits)
        return changed

    def differs_from(self, other: "Observation") -> Array:
        """Which elements of `other` are not equal to these. NaN equals NaN."""
        if self.values.tobytes() == other.values.tobytes():
            return np.zeros(self.values.size, bool)
        allowed: Array | int = self.slack
        if self.values.dtype.kind == "f":
            relative, absolute = _TOLERANCES[self.values.itemsize]
            with np.errstate(invalid="ignore"):
                magnitude = np.nan_to_num(np.abs(self.values.astype(np.float64)), posinf=0.0)
            allowed = relative * magnitude + absolute
        differs: Array = self.distance_to(other) > allowed
        if self.undefined_unless_written:
            return (differs | ~other.written()) & self.written()
        return differs

    def distance_to(self, other: "Observation") -> Array:
        """Per element. It is infinite between a NaN or an infinity and anything but its like."""
        ours, theirs = self.values, other.values
        if ours.dtype.kind != "f":
            return (
                (np.maximum(ours, theirs) - np.minimum(ours, theirs)).view(f"u{ours.itemsize}").astype(float)
            )
        with np.errstate(invalid="ignore", over="ignore"):
            distance = np.abs(ours.astype(np.float64) - theirs.astype(np.float64))
        alike = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        return np.where(alike, 0.0, np.where(np.isnan(distance), np.inf, distance))

    def value(self, index: int) -> int | float | None:
        """None stands for a stage output that was not written."""
        if self.starts_blank and not self.written()[index]:
            return None
        value = self.values[index]
        # The shortest digits that identify it at its own width.
        return float(str(value)) if value.dtype.kind == "f" else int(value)


def differing(expected: list[Observation], actual: list[Observation]) -> list[Array]:
    return [ours.differs_from(theirs) for ours, theirs in zip(expected, actual, strict=True)]
