"""Running one entry point of two modules side by side, round after round, and judging what differs."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np

from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.data import FLOAT_BITS, LARGE_COUNTS, PROFILES, Data, Profile
from spirvkit._internal.verify.inputs.scenario import Scenario, specialize
from spirvkit._internal.verify.inputs.specialization import Setting
from spirvkit._internal.verify.judge.observations import Observation
from spirvkit._internal.verify.judge.undefined import UNDEFINED_BEHAVIOURS, nudge_roundings
from spirvkit._internal.verify.result import Difference, Verification
from spirvkit._internal.verify.run.failures import CannotRunError, DriverFailedError, TimedOutError
from spirvkit._internal.verify.run.job import Job, Outcome, Run, Shader
from spirvkit._internal.verify.shaders.program import Entry

_ROUNDS_PER_VARIATION = 3
_FAILURES_ALLOWED = 2
_REPEATS = 3
_HANG_FACTOR = 20  # A second module hangs if its two tries take this many times as long as the first one.
_NUDGES = 16
_ROUNDINGS = 6  # Fewer, since each is a module to compile.
# Nudges of the inputs add up at random, where a reordered sum may round the same way at every step.
_NUDGE_MARGIN = 4


class Comparison:
    def __init__(
        self, scenario: Scenario, before: Entry, run_before: Run, after: Entry, run_after: Run
    ) -> None:
        self._scenario = scenario
        self._before, self._run_before, self._run_after = before, run_before, run_after
        self._before_shaders = scenario.stage.shaders(before)
        self._after_shaders = scenario.stage.shaders(after)
        self._notes: dict[str, str] = {}  # the first of each kind
        self._saw_work = False
        self._repeated = False
        self._has_variants = False

    def run(self, seed: int, settings: Sequence[Setting]) -> Verification:
        """Raises CannotRunError where nothing can be said."""
        name = self._before.info.name
        failures: list[str] = []
        for number, (profile, setting) in enumerate(self._rounds(settings)):
            try:
                verdict = self._round(self._scenario.data(seed, number, profile), setting)
            except DriverFailedError as error:
                failures.append(f"with the first module, {error}")
                self._notes.setdefault("failure", f"{name}: round {number} was skipped: {failures[-1]}")
                if len(failures) > _FAILURES_ALLOWED:
                    break
                continue
            if verdict is not None:
                return replace(verdict, notes=tuple(self._notes.values()))
        if not self._saw_work:
            raise CannotRunError(
                failures[0] if failures else "the first module writes nothing that is defined"
            )
        return Verification("same", notes=tuple(self._notes.values()))

    def _rounds(self, settings: Sequence[Setting]) -> Iterator[tuple[Profile, Setting]]:
        defaults, *variations = settings
        for profile in PROFILES:
            yield profile, defaults
        if self._before.usage.reinterprets:
            yield FLOAT_BITS, defaults
        for setting in variations:
            for profile in PROFILES[:_ROUNDS_PER_VARIATION]:
                yield profile, setting
        if not self._saw_work:
            yield LARGE_COUNTS, defaults

    def _round(self, data: Data, setting: Setting) -> Verification | None:
        job = self._scenario.job(specialize(self._before_shaders, setting), data)
        start = time.monotonic()
        expected = self._observe(job)
        middle = time.monotonic()
        try:
            outcome = self._outcome_after(job, setting)
        except DriverFailedError as error:
            is_late = isinstance(error, TimedOutError)
            if is_late and time.monotonic() - middle < (middle - start) * _HANG_FACTOR:
                raise TimedOutError(f"the driver was slow, and with the second, {error}") from None
            place = f"(seed {data.seed}, round {data.round})"
            return Verification(
                "different", f"{self._before.info.name}: with the second module only, {error} {place}"
            )
        actual = self._scenario.observe(job, outcome)
        mismatches = _differing(expected, actual)
        if _any(mismatches):
            self._require_repeatable(job, expected, _REPEATS)
        elif not self._repeated and any(each.shows_work and each.written().any() for each in expected):
            self._require_repeatable(job, expected, 1)
        unexplained = mismatches
        for note, excused in self._excuses(job, data, expected, actual) if _any(mismatches) else ():
            used = [mismatch & excuse for mismatch, excuse in zip(unexplained, excused, strict=True)]
            if _any(used):
                self._notes.setdefault(
                    note, f"{self._difference(expected, actual, used, data, setting)}: {note}"
                )
            unexplained = [mismatch & ~excuse for mismatch, excuse in zip(unexplained, excused, strict=True)]
            if not _any(unexplained):
                break
        if _any(unexplained):
            difference = self._difference(expected, actual, unexplained, data, setting)
            return Verification("different", str(difference), difference)
        agreed = zip(expected, mismatches, strict=True)
        self._saw_work |= any(
            each.shows_work and (each.written() & ~mismatch).any() for each, mismatch in agreed
        )
        return None

    def _outcome_after(self, job: Job, setting: Setting) -> Outcome:
        second = replace(job, shaders=specialize(self._after_shaders, setting))
        try:
            return self._run_after(second)
        except DriverFailedError:
            # An earlier shader may have damaged the driver, so only a fresh one's failure counts.
            return self._run_after(second)

    def _observe(self, job: Job) -> list[Observation]:
        return self._scenario.observe(job, self._run_before(job))

    def _require_repeatable(self, job: Job, expected: list[Observation], times: int) -> None:
        self._repeated = True
        for _ in range(times):
            for each, differs in zip(expected, _differing(expected, self._observe(job)), strict=True):
                if differs.any():
                    raise CannotRunError(f"the first module differs from itself in {each.where}")

    def _excuses(
        self, job: Job, data: Data, expected: list[Observation], actual: list[Observation]
    ) -> Iterator[tuple[str, list[Array]]]:
        """Reasons why elements prove nothing, and those elements. Only the first module is consulted."""
        nudges, undefined = self._instability(job, data, expected, actual), self._undefinedness(job, expected)
        # Nudging needs no compiling, but once the variants are compiled they are the quicker way.
        return chain(undefined, nudges) if self._has_variants else chain(nudges, undefined)

    def _instability(
        self, job: Job, data: Data, expected: list[Observation], actual: list[Observation]
    ) -> Iterator[tuple[str, list[Array]]]:
        for what, moved_job in self._nudged_jobs(job, data):
            moved = self._observe(moved_job)
            yield (
                f"excused, since the first module moves as far when its {what} are nudged by 2 ulp",
                [
                    ours.distance_to(nudged) * _NUDGE_MARGIN >= ours.distance_to(theirs)
                    for ours, nudged, theirs in zip(expected, moved, actual, strict=True)
                ],
            )

    def _undefinedness(self, job: Job, expected: list[Observation]) -> Iterator[tuple[str, list[Array]]]:
        self._has_variants = True
        for cause, shaders in self._variants:
            variant = replace(job, shaders=specialize(shaders, job.shaders[-1].constants))
            yield f"excused, since it depends on {cause}", _differing(expected, self._observe(variant))

    def _nudged_jobs(self, job: Job, data: Data) -> Iterator[tuple[str, Job]]:
        # Inputs on a grid are exact and often equal: nudging them would excuse `<=` in the place of `<`.
        if not data.profile.float_step:
            for nudge in range(1, _NUDGES + 1):
                yield "inputs", self._scenario.job(job.shaders, replace(data, nudge=nudge))
            if not self._before.usage.reinterprets:  # Floats that come in as integers have not moved.
                return
        for shaders in self._rounding_variants:
            yield "roundings", replace(job, shaders=specialize(shaders, job.shaders[-1].constants))

    @cached_property
    def _rounding_variants(self) -> list[tuple[Shader, ...]]:
        edits = (self._before.edited(nudge_roundings, choice) for choice in range(_ROUNDINGS))
        return [self._scenario.stage.shaders(variant) for variant in edits if variant]

    @cached_property
    def _variants(self) -> list[tuple[str, tuple[Shader, ...]]]:
        """The first module with its undefined behaviour settled in one way or another."""
        return [
            (cause, self._scenario.stage.shaders(variant))
            for cause, settle in UNDEFINED_BEHAVIOURS.items()
            for choice in (0, 1)
            if (variant := self._before.edited(settle, choice))
        ]

    def _difference(
        self,
        expected: list[Observation],
        actual: list[Observation],
        masks: list[Array],
        data: Data,
        setting: Setting,
    ) -> Difference:
        ours, theirs, mask = next(
            each for each in zip(expected, actual, masks, strict=True) if each[-1].any()
        )
        index = int(np.argmax(mask))
        return Difference(
            self._before.info.name,
            ours.where,
            ours.name_element(index),
            ours.value(index),
            theirs.value(index),
            data.seed,
            data.round,
            tuple((constant.id, constant.value) for constant in setting),
        )


def _differing(expected: list[Observation], actual: list[Observation]) -> list[Array]:
    return [ours.differs_from(theirs) for ours, theirs in zip(expected, actual, strict=True)]


def _any(masks: list[Array]) -> bool:
    return any(mask.any() for mask in masks)
