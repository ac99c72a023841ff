"""Running the probed copy of a shader on one round after another, and grading each."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spirvkit._internal.device.failures import DriverFailedError, RejectedError
from spirvkit._internal.device.job import Dispatch, Job, Run, Specialization
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.inputs.scenario import Round, Scenario
from spirvkit._internal.verify.instrument.junk import Choice
from spirvkit._internal.verify.instrument.probing.probes import Probes
from spirvkit._internal.verify.instrument.probing.rations import ration_for
from spirvkit._internal.verify.instrument.probing.readings import Event, Harm, Reading, Site
from spirvkit._internal.verify.instrument.runnable import Entry

GAIN = 0.04  # the least in quality that counts

_FAULTS = (Event.UNDEFINED, Event.OVERRUN, Event.UNSAFE, Event.STALE)
_FAILURES_ALLOWED = 2
_TURNS_PER_RUN = 250_000  # A run that loops this much counts twice.


@dataclass(frozen=True, eq=False)
class Trial:
    round: Round
    reading: Reading
    faults: list[Site]
    splits_barrier: bool  # Only part of a workgroup reaches one.
    spread: float  # the share of its stores that survive
    soundness: float  # from 0 to 1: how little of what it writes is undefined, or open to races
    quality: float  # from 0 to 1: how much its outputs say about its work
    worth: Array  # for each site

    @property
    def harm(self) -> Harm:
        return max([Harm.PLACES if self.splits_barrier else Harm.NONE, *(each.harm for each in self.faults)])

    @cached_property
    def is_unsafe(self) -> bool:
        return any(each.event is Event.UNSAFE for each in self.faults)


class SpentError(Exception):
    """The search has had its time, or has crashed the driver too often."""


class Trials:
    """Effort is counted in runs, so that the same seed gives the same rounds on a slow machine."""

    def __init__(self, scenario: Scenario, entry: Entry, run: Run, is_contained: bool) -> None:
        self._scenario, self._run = scenario, run
        self._is_compute = entry.info.stage == "compute"
        self._probes = Probes(entry, scenario.unused_binding, scenario.descriptor_counts, is_contained)
        self._shaders = scenario.harness.shaders(self._probes.entry)
        self.sites, self.steps = self._probes.sites, self._probes.steps
        self.is_fault = np.array([each.event in _FAULTS for each in self.sites])
        self.effort, self.deadline = 0.0, math.inf
        self._failures = 0
        self._rejected: set[tuple[Specialization, ...]] = set()

    def run(
        self, round: Round, watched: Site | None = None, ration: int | None = None
    ) -> tuple[Trial, list[Observation]] | None:
        """None if the driver fails."""
        job = self._scenario.job(self._shaders, round)
        if (seen := self._observe(job, ration or ration_for(job), watched, ())) is None:
            return None
        return self._assess(round, job, *seen), seen[1]

    def with_junk(self, round: Round, turns: int, junk: Choice) -> tuple[list[Observation], Harm]:
        """No part of the search, so it costs no effort. Without junk, an invocation's loops take `turns`."""
        job = self._scenario.job(self._shaders, round)
        controls = self._probes.binding(max(ration_for(job), turns), junk=junk)
        outcome = self._run(replace(job, bindings=(*job.bindings, controls)))
        observations = self._scenario.observe(job, outcome)
        return observations, self._assess(round, job, self._probes.read(outcome.resources), []).harm

    def run_without(self, trial: Trial, steps: Sequence[int]) -> list[Observation] | None:
        # A loop without its step never ends.
        ration = 2 * trial.reading.most_turns + 1
        seen = self._observe(self._scenario.job(self._shaders, trial.round), ration, None, steps)
        return seen and seen[1]

    def _observe(
        self, job: Job, ration: int, watched: Site | None, omitted: Sequence[int]
    ) -> tuple[Reading, list[Observation]] | None:
        if self._failures > _FAILURES_ALLOWED or time.monotonic() >= self.deadline:
            raise SpentError
        self.effort += 1
        constants = job.shaders[-1].constants
        if constants in self._rejected:
            return None
        controls = self._probes.binding(ration, watched, omitted)
        try:
            outcome = self._run(replace(job, bindings=(*job.bindings, controls)))
        except RejectedError:  # The shader itself, or other settings, may still compile.
            self._rejected.add(constants)
            return None
        except DriverFailedError:
            self._failures += 1
            return None
        reading = self._probes.read(outcome.resources)
        self.effort += reading.turns / _TURNS_PER_RUN
        return reading, self._scenario.observe(job, outcome)

    def _assess(self, round: Round, job: Job, reading: Reading, observations: list[Observation]) -> Trial:
        splits_barrier = (
            self._is_compute and isinstance(job.work, Dispatch) and reading.splits_barrier(job.work)
        )
        faults = [self.sites[each] for each in np.flatnonzero(reading.happened & self.is_fault)]
        written = [each.values[each.written()] for each in observations if each.shows_work]
        count = sum(each.size for each in written)
        spread = min(count / reading.stored, 1.0) if reading.stored else 1.0
        if not reading.is_finished:
            soundness, quality = 0.0, GAIN / 4
        elif not count:
            soundness, quality = 0.0, 0.1
        else:
            finite = sum(int(np.isfinite(each).sum()) for each in written) / count
            distinct = sum(np.unique(each[:: each.size // 256 + 1]).size for each in written)
            variety = min(math.log(1 + distinct, 32), 1.0) * finite
            defined = 0.5 * (1 - reading.strays) + 0.25 / (1 + len(faults)) if faults else 1.0
            defined /= 2 if splits_barrier or any(each.event is Event.STALE for each in faults) else 1
            soundness = (spread + (spread > 0.98)) / 4 + defined / 2
            quality = 0.15 + 0.25 * variety + 0.6 * soundness
        worth = quality * (reading.happened * 0.5 + reading.mattered * 0.5) * ~self.is_fault
        return Trial(round, reading, faults, splits_barrier, spread, soundness, quality, worth)
