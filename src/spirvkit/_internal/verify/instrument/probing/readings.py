"""What the probes in a shader report, and how that lies in their buffer."""

import math
from collections.abc import Sized
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from spirvkit._internal.device.job import Dispatch
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.spec import effects, op

UNWATCHED = 0xFFFFFFFF


class Word:
    """Places in the buffer. The host sets those before `LEFT`.

    Two words follow for each 32 sites, and then the switches of the steps, which the host sets too.
    """

    RATION, WATCHED, JUNK = range(3)
    LEFT, RIGHT, TURNS, MOST_TURNS, STORED, RAN, STRAYED, STARVED, WAITS, FIRST_SITES = range(5, 15)


def first_switch(sites: Sized) -> int:
    return Word.FIRST_SITES + 2 * math.ceil(len(sites) / 32)


class Event(Enum):
    ENTERED = auto()  # a block
    TRUE = auto()  # a comparison, or a case of a switch
    FALSE = auto()
    NONZERO = auto()
    ALTERED = auto()  # a result that is neither 0 nor its first operand, as it is after a division by 1
    UNDEFINED = auto()  # an integer operation outside its domain
    OVERRUN = auto()  # an index beyond a buffer
    UNSAFE = auto()  # any other index or a pointer out of bounds, which may crash a driver
    STALE = auto()  # a load of integers from workgroup memory that nothing has written


class Harm(IntEnum):
    """How far the effects reach of what is undefined."""

    NONE = auto()
    VALUES = auto()  # Only what is computed from it is undefined.
    PLACES = auto()  # It decides a branch, or where a store goes. One driver still does that in one way.
    MEMORY = auto()  # Likewise, and outside a buffer, where no driver checks an index.


@dataclass(frozen=True)
class Site:
    """Something that may happen at one place, reached by one chain of calls.

    All instructions are those of the module as it came. The sites of a block follow the one that enters it.
    """

    event: Event
    block: Block
    operands: tuple[Instruction, ...]  # what it depends on
    comparison: int = op.Nop
    watch: int = UNWATCHED  # Ask with this number for the values that are compared.
    instruction: Instruction | None = None  # that is at fault
    harm: Harm = Harm.NONE

    @property
    def is_division(self) -> bool:
        """By zero, which leaves all behaviour undefined and not just the result."""
        return self.instruction is not None and self.instruction.op in effects.INTEGER_DIVISIONS


@dataclass(frozen=True)
class Reading:
    happened: NDArray[np.bool_]  # for each site
    mattered: NDArray[np.bool_]  # likewise, in an invocation that stayed in bounds and stored something
    watched: tuple[int, int]  # the bits of the largest left and right operands
    turns: int  # of all loops
    most_turns: int  # in one invocation
    stored: int  # scalars, into buffers
    strays: float  # the share of invocations that went out of bounds
    waits: int  # at barriers for the whole workgroup, by all invocations
    ended: int  # invocations
    is_finished: bool  # No loop ran out of turns.

    @staticmethod
    def of(buffer: bytes, site_count: int) -> "Reading":
        words = np.frombuffer(buffer, "u4")
        happened, mattered = (
            np.unpackbits(words[start::2].astype("<u4").view("u1"), bitorder="little")[:site_count] > 0
            for start in (Word.FIRST_SITES, Word.FIRST_SITES + 1)
        )
        head = words[: Word.FIRST_SITES].tolist()
        return Reading(
            happened,
            mattered,
            watched=(head[Word.LEFT], head[Word.RIGHT]),
            turns=head[Word.TURNS],
            most_turns=head[Word.MOST_TURNS],
            stored=head[Word.STORED],
            strays=head[Word.STRAYED] / max(head[Word.RAN], 1),
            waits=head[Word.WAITS],
            ended=head[Word.RAN],
            is_finished=not head[Word.STARVED],
        )

    def splits_barrier(self, work: Dispatch) -> bool:
        """Whether only part of a workgroup reached one. lavapipe may leave that part waiting for good."""
        return self.waits % work.invocations > 0 or self.ended < math.prod(work.groups) * work.invocations
