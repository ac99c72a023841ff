"""The search: try each reduction on ever shorter runs of its sites, and keep what still fails.

It works in two gears. In the first, dead code is swept away after each edit, so that one test can
remove a whole computation. The second sweeps nothing, for failures that need their dead code.
Where the test is costly, a scout with a quicker one goes ahead.
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from spirvkit._internal.base.errors import Error
from spirvkit._internal.check.ir import validate
from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context
from spirvkit._internal.formats.binary import words
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.interfaces import complete_interfaces
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.tools.reduce import cleanup, control, declarations, values
from spirvkit._internal.tools.reduce.reduction import Reduction
from spirvkit._internal.tools.reduce.time_limit import OutOfTime

# Those that may remove the most come first.
_REDUCTIONS = (
    cleanup.STRIP,
    declarations.DROP_ENTRY_POINTS,
    values.DROP_TABLES,
    cleanup.OPTIMIZE,
    values.DROP_INSTRUCTIONS,
    *control.DECIDE_BRANCHES,
    *control.SHORTEN_LOOPS,
    control.INLINE_CALLS,
    declarations.SHRINK_WORKGROUPS,
    *values.REPLACE_VALUES,
    *declarations.SETTLE_CONSTANTS,
    values.LEVEL_TABLES,
    declarations.DROP_DECLARATIONS,
    declarations.DROP_DECORATIONS,
)
# Into how many runs the sites are cut. Every reduction has its turn before any goes finer.
_FIRST_PIECES, _REFINEMENT = 2, 4
# Factors of size. The scout's steps are proved now and then, so that an interrupt finds some progress.
_GAIN_PER_PROOF, _STRIDE = 4, 1.5
_SCOUTING = 0.6  # of the time, so that some is left to prove its steps

Test = Callable[[bytes], bool]


class Size(NamedTuple):
    """Code counts first, since a constant that replaces an instruction is itself one."""

    code: int
    instructions: int
    words: int


class Shortcut(NamedTuple):
    """A test that is quick but may err, and a form of the module on which it succeeds."""

    start: bytes
    seems_to_fail: Test


def size_of(data: bytes) -> Size:
    stream = words.unpack(data)
    opcodes = []
    position = grammar.HEADER_WORDS
    while position < len(stream):
        opcodes.append(stream[position] & 0xFFFF)
        position = words.instruction_end(stream, position)
    declarations = opcodes.index(op.Function) if op.Function in opcodes else len(opcodes)
    return Size(len(opcodes) - declarations, len(opcodes), len(stream))


class Reducer:
    """`best` is always a module that fails. `on_test` is called after each test, with whether it changed.

    No test starts after the `deadline`, which is a time of `time.monotonic`.
    """

    def __init__(
        self,
        failing: bytes,
        fails: Test,
        on_test: Callable[["Reducer", bool], None] = lambda *_: None,
        deadline: float = math.inf,
    ) -> None:
        self.best = failing
        self.size = size_of(failing)
        self.tests = 0
        self.activity = ""
        self._fails = fails
        self._on_test = on_test
        self._deadline = deadline
        self._tried = {sha256(failing).digest()}

    def run(self, shortcut: Shortcut | None = None) -> bytes:
        """Until no single site of any reduction helps. Raises OutOfTime if the deadline comes first."""
        if shortcut is not None:
            self._scout(shortcut)
        before = None
        while before != self.size:
            self._exhaust(_REDUCTIONS, sweeps=True)
            before = self.size
            self._exhaust(values.EVEN_IN_LOOPS, sweeps=True)
            if before == self.size:
                self._exhaust((*_REDUCTIONS, cleanup.SWEEP), sweeps=False)
        return self.best

    def _scout(self, shortcut: Shortcut) -> None:
        """Reduce with the quick test, and keep the smallest of its steps that proves to fail."""
        unproven: list[bytes] = []
        last_proof = self.size

        def on_guess(scout: Reducer, has_improved: bool) -> None:
            nonlocal last_proof
            self.tests, self.activity = self.tests + 1, scout.activity
            self._on_test(self, False)
            if has_improved and scout.size.code * _GAIN_PER_PROOF > last_proof.code:
                unproven.append(scout.best)
            elif has_improved:
                last_proof = scout.size
                if self._keep_if_failing(scout.best):
                    unproven.clear()

        now = time.monotonic()
        scout = Reducer(
            shortcut.start, shortcut.seems_to_fail, on_guess, now + (self._deadline - now) * _SCOUTING
        )
        with suppress(OutOfTime):  # If it is ours, the next test says so again.
            scout.run()
        # Going back in growing strides costs about as much as the last test alone.
        least = 0.0
        for step in reversed(unproven):
            if (code := size_of(step).code) >= least:
                if self._keep_if_failing(step):
                    return
                least = code * _STRIDE

    def _exhaust(self, reductions: Sequence[Reduction], sweeps: bool) -> None:
        pieces = _FIRST_PIECES
        while True:
            before = self.size
            are_finest = [self._reduce(each, pieces, sweeps) for each in reductions]
            if all(are_finest) and self.size == before:
                return
            pieces *= _REFINEMENT

    def _reduce(self, reduction: Reduction, pieces: int, sweeps: bool) -> bool:
        """Try all sites at once, then halves, and so on down to `pieces`. True if that means one by one."""
        self.activity = reduction.name
        count = length = len(reduction.sites(read(self.best)))
        while length:
            start = 0
            while start < count:
                remaining = count
                if self._attempt(reduction, slice(start, start + length), sweeps):
                    remaining = len(reduction.sites(read(self.best)))
                # Sites that went have made room for the next ones.
                start, count = start if remaining < count else start + length, remaining
            if length > 1 and length * pieces <= count:
                return False
            length = min(length + 1, count + 1) // 2 if length > 1 else 0
        return True

    def _check_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise OutOfTime

    def _attempt(self, reduction: Reduction, chosen: slice, sweeps: bool) -> bool:
        self._check_time()
        candidate = _edited(self.best, reduction, chosen, sweeps)
        if candidate is None:
            return False
        size, digest = size_of(candidate), sha256(candidate).digest()
        if size > self.size or digest in self._tried:
            return False
        self._tried.add(digest)
        return _is_valid(candidate) and self._keep_if_failing(candidate)

    def _keep_if_failing(self, candidate: bytes) -> bool:
        self._check_time()
        still_fails = self._fails(candidate)
        self.tests += 1
        if still_fails:
            self.best, self.size = candidate, size_of(candidate)
        self._on_test(self, still_fails)
        return still_fails


def _edited(data: bytes, reduction: Reduction, chosen: slice, sweeps: bool) -> bytes | None:
    """None if that goes wrong: the fault being hunted may lie in the very code that edits."""
    module = read(data)
    sites: Sequence[Any] = reduction.sites(module)[chosen]
    try:
        reduction.apply(module, sites)
        if sweeps:
            cleanup.SWEEP.apply(module, cleanup.SWEEP.sites(module))
        return _written(module)
    except Exception:
        return None


def _written(module: Module) -> bytes:
    complete_interfaces(module, Context(Options(), Report()))
    return write(module)


def _is_valid(data: bytes) -> bool:
    try:
        validate(read(data))
    except Error:
        return False
    return True
