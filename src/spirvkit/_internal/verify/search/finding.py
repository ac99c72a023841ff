"""What the search hands to the judge."""

from dataclasses import dataclass
from enum import IntEnum, auto

from spirvkit._internal.verify.inputs.scenario import Round
from spirvkit._internal.verify.judge.coverage import Position


class Harm(IntEnum):
    """How far the effects reach of indices out of bounds, and of integer operations outside their domain.

    A barrier that only part of a workgroup reaches counts as `PLACES`, as does a load from beyond
    workgroup memory.
    """

    NONE = auto()
    UNKNOWN = auto()
    VALUES = auto()  # Only what is computed from them is undefined.
    PLACES = auto()  # They decide a branch, or where a store goes. One driver still does that in one way.
    MEMORY = auto()  # Likewise, and outside a buffer, where no driver checks an index.


@dataclass(frozen=True)
class Finding:
    """A round that is worth comparing, and what the first module does in it."""

    round: Round
    sites: frozenset[int] = frozenset()
    blocks: frozenset[Position] = frozenset()
    harm: Harm = Harm.UNKNOWN
    overwrites: bool = False  # It stores more often than it changes elements, so invocations may collide.
