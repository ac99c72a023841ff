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

    @property
    def bits(self) -> Array:
        return self.values.view(f"u{self.values.itemsize}")

    def written(self) -> Array:
        changed: Array = self.bits != self.initial.view(self.bits.dtype)
        return changed

    def differs_from(self, other: "Observation") -> Array:
        """Which elements of `other` are not equal to these. NaN equals NaN."""
        if self.values.tobytes() == other.values.tobytes():
            return np.zeros(self.values.size, bool)
        differs: Array = distance(self.values, other.values) > tolerance(self.values) + self.slack
        return differs

    def value(self, index: int) -> int | float | None:
        """None stands for a stage output that was not written."""
        if self.starts_blank and not self.written()[index]:
            return None
        value = self.values[index]
        # The shortest digits that identify it at its own width.
        return float(str(value)) if value.dtype.kind == "f" else int(value)


def tolerance(values: Array) -> Array | int:
    if values.dtype.kind != "f":
        return 0
    relative, absolute = _TOLERANCES[values.itemsize]
    with np.errstate(invalid="ignore"):
        magnitude: Array = np.nan_to_num(np.abs(values.astype(np.float64)), posinf=0.0)
    return relative * magnitude + absolute


def distance(ours: Array, theirs: Array) -> Array:
    """Per element. It is infinite between a NaN or an infinity and anything but its like."""
    if ours.dtype.kind != "f":
        return (np.maximum(ours, theirs) - np.minimum(ours, theirs)).view(f"u{ours.itemsize}").astype(float)
    with np.errstate(invalid="ignore", over="ignore"):
        apart = np.abs(ours.astype(np.float64) - theirs.astype(np.float64))
    alike = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(alike, 0.0, np.where(np.isnan(apart), np.inf, apart))
