"""A seeded search for rounds that, between them, put every part of a shader to good use.

It starts from the fixed rounds. Each step takes a site that no good round has reached, starts from the best
round that came near, and turns the knobs behind that site. Only the first module is consulted.
"""

import contextlib
import math
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spirvkit._internal.spec import op
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.data import PROFILES, Knob, Span
from spirvkit._internal.verify.inputs.scenario import Round, Scenario
from spirvkit._internal.verify.inputs.specialization import Setting
from spirvkit._internal.verify.judge.coverage import positions
from spirvkit._internal.verify.judge.observations import Observation
from spirvkit._internal.verify.run.failures import CannotRunError, DriverFailedError
from spirvkit._internal.verify.run.job import Dispatch, Run
from spirvkit._internal.verify.search import guards
from spirvkit._internal.verify.search.finding import Finding, Harm
from spirvkit._internal.verify.search.knobs import Knobs
from spirvkit._internal.verify.search.probes import Event, Probes, Reading, Site
from spirvkit._internal.verify.shaders.program import Entry

_FAULTS = (Event.UNDEFINED, Event.OVERRUN, Event.UNSAFE)
_SCALES = (32, 128, 8, 512)
_PROFILES = (PROFILES[1], PROFILES[0], PROFILES[1], PROFILES[4], PROFILES[3])
_ROOM, _MORE_ROOM = 1 << 16, 3 << 18  # bytes in a buffer
_FAILURES_ALLOWED = 2

# Effort is counted in runs, so that the same seed gives the same rounds on a slow machine.
_MOST_RUNS = 400
_LEAST_PATIENCE, _MOST_PATIENCE, _SITES_PER_RUN = 12, 80, 3  # runs in a row that gain nothing
_TURNS_PER_RUN = 100_000  # A run that loops this much counts twice.
_FRESH_ROUNDS = 6  # for each setting
_VISITS = 4  # to one site, unless they gain something
_KNOBS_PER_GUARD, _CORRECTIONS = 4, 2
# Turns of loops. lavapipe cuts a loop short after 65,535, which unrolled code would notice.
_MOST_TURNS, _LEAST_TURNS, _TURNS_IN_ALL, _ENDLESS = 60_000, 4_000, 2_000_000, 0xFFFFFFFF
_PATIENT_TURNS, _PATIENT_ROUNDS = 500_000, 3
_GRAPHICS_INVOCATIONS = 256

_GOOD = 0.85  # a quality that needs no improving
_GAIN = 0.04  # the least that counts
_PASSES, _MOST_ROUNDS = 3, 32


@dataclass(frozen=True, eq=False)
class _Trial:
    round: Round
    reading: Reading
    faults: list[Site]
    splits_barrier: bool  # Only part of a workgroup reaches one.
    spread: float  # the share of its stores that survive
    quality: float  # from 0 to 1: how much its outputs say about its work
    worth: Array  # for each site


class _SpentError(Exception):
    """The search has had its time, or has crashed the driver too often."""


class Search:
    def __init__(self, scenario: Scenario, entry: Entry, run: Run, is_contained: bool) -> None:
        self._is_contained = is_contained
        self._scenario, self._run, self._generator = scenario, run, random.Random(scenario.seed)
        self._module = entry.program.module
        self._is_compute = entry.info.stage == "compute"
        self._knobs = Knobs(entry, scenario.given_keys)
        self._probes = Probes(entry, scenario.unused_binding, scenario.descriptor_counts)
        self._shaders = scenario.stage.shaders(self._probes.entry)
        self._sites = sites = self._probes.sites
        self._is_fault = np.array([each.event in _FAULTS for each in sites])
        # For each site, the one that enters its block.
        self._entering = np.maximum.accumulate(
            [index * (each.event is Event.ENTERED) for index, each in enumerate(sites)]
        ).tolist()
        self._best = np.zeros(len(sites))
        self._settings: list[Setting] = []
        self._trials: list[_Trial] = []
        self._effort = self._last_gain = self._failures = 0.0
        self._deadline = math.inf
        self._least_turns = _LEAST_TURNS

    def run(self, fixed: Sequence[Round], seconds: float) -> Iterator[Finding]:
        """The fixed rounds that can be run safely, then the best of those found within `seconds`."""
        chosen = []
        for trial in self._try_fixed(fixed):
            chosen.append(trial)
            yield self._finding(trial)
        self._deadline, self._effort = time.monotonic() + seconds, 0
        self._last_gain = 0
        with contextlib.suppress(_SpentError):
            self._explore(fixed)
        more = self._select(chosen)
        if chosen or more:
            yield from map(self._finding, more)
        elif self._is_contained:
            yield from map(Finding, fixed)
        else:
            yield from map(self._finding, self._try_patiently(fixed))

    def _try_fixed(self, fixed: Sequence[Round]) -> Iterator[_Trial]:
        for round in fixed:
            trial = self._try(round, is_fixed=True)
            may_stray = self._is_given(round) or (self._is_contained and round.setting == fixed[0].setting)
            if trial and trial.reading.is_finished and (may_stray or not _is_unsafe(trial)):
                yield trial

    def _try_patiently(self, fixed: Sequence[Round]) -> list[_Trial]:
        """A loop that no data shortens may yet have an end."""
        self._least_turns, self._deadline = _PATIENT_TURNS, math.inf
        trials = list(self._try_fixed(fixed[:_PATIENT_ROUNDS]))
        if not trials:
            raise CannotRunError(
                "on all data that was tried, the first module indexes out of bounds, loops on and on or "
                "fails, which may stall a GPU; use lavapipe"
            )
        return trials

    def _is_given(self, round: Round) -> bool:
        return round.draw == 0 and bool(self._scenario.given_keys)

    def _explore(self, fixed: Sequence[Round]) -> None:
        if not self._knobs.all:
            return
        self._settings = list(dict.fromkeys(each.setting for each in fixed))
        for number in range(min(2 + len(self._knobs.all) // 2, _FRESH_ROUNDS)):
            for setting in self._settings:
                if self._targets() or not self._trials:
                    self._try(self._fresh(replace(fixed[0], setting=setting), number))
        visits: Counter[int] = Counter()
        self._last_gain = self._effort
        patience = min(_LEAST_PATIENCE + len(self._sites) // _SITES_PER_RUN, _MOST_PATIENCE)
        while self._effort < min(self._last_gain + patience, _MOST_RUNS):
            targets = [each for each in self._targets() if visits[each] < _VISITS]
            if not targets:
                return
            self._generator.shuffle(targets)
            target = min(targets, key=lambda each: (visits[each], self._best[each] > 0))
            before = self._best[target]
            self._visit(target, visits[target])
            visits[target] = 0 if self._best[target] > before + _GAIN else visits[target] + 1

    def _targets(self) -> list[int]:
        """The sites in blocks that ran, where a better round may exist."""
        # The outputs of the other stages have one writer each, so only what did not happen needs a search.
        enough = _GOOD if self._is_compute else _GAIN
        return [
            index
            for index in np.flatnonzero((self._best < enough) & ~self._is_fault).tolist()
            if self._best[self._entering[index]]
        ]

    def _visit(self, target: int, visits: int) -> None:
        site, generator = self._sites[target], self._generator
        near = target if self._best[target] else self._entering[target]
        ranked = sorted(self._trials, key=lambda each: each.worth[near])[::-1]  # among equals, the newest
        parent = generator.choice([each for each in ranked[: 1 + visits] if each.worth[near]])
        knobs = self._knobs.behind(site.operands)
        if not visits and not self._best[target] and self._knobs.is_specialized(site.operands):
            self._respecialize(target, parent.round)
        if not parent.reading.mattered[target] and knobs and site.comparison != op.Nop and visits % 2 == 0:
            self._flip(target, parent)
        elif not self._best[target]:
            if knobs or visits == 0:
                self._try(self._varied(parent.round, knobs))
        else:
            self._try(self._repaired(parent))

    def _respecialize(self, target: int, start: Round) -> None:
        """Data that came near may get there with other specialization constants."""
        for setting in reversed(self._settings):
            round = replace(start, setting=setting)
            if not self._best[target] and all(each.round != round for each in self._trials):
                self._try(round)

    def _flip(self, target: int, parent: _Trial) -> None:
        """Try the inputs that the operands of a comparison point to, until it goes the other way."""
        site = self._sites[target]
        if (seen := self._try(parent.round, site)) is None:
            return
        operands = guards.compared_values(site, seen.reading.watched)
        routes = [(side, *each) for side in (0, 1) for each in self._knobs.routes(site.operands[side])]
        routes.sort(key=lambda each: len(each[-1]) * self._generator.uniform(1, 3))
        for side, knob, route in routes[:_KNOBS_PER_GUARD]:
            present = parent.round.turns.get(knob, Span.of(0)).high
            for wanted in list(guards.wanted_values(site, side, operands[1 - side]))[:2]:
                value, before = guards.undo(route, wanted, present), operands
                for _ in range(_CORRECTIONS + 1):
                    trial = self._try(_turned(parent.round, knob, Span.around(knob, value)), site)
                    if trial is None or not trial.reading.happened[self._entering[target]]:
                        break
                    if trial.reading.happened[target]:
                        return
                    after = guards.compared_values(site, trial.reading.watched)
                    corrected = guards.corrected(site, side, route, value, before, after)
                    if not knob.is_single or corrected == value:
                        break
                    value, before = corrected, after

    def _fresh(self, start: Round, number: int) -> Round:
        scale, profile = _SCALES[number % len(_SCALES)], _PROFILES[number % len(_PROFILES)]
        drawn = {knob: self._knobs.draw(knob, self._generator, scale) for knob in self._knobs.all}
        turns = {knob: span for knob, span in drawn.items() if span}
        return Round(len(self._trials) + 1, profile, start.setting, turns, _ROOM * self._is_compute)

    def _repaired(self, parent: _Trial) -> Round:
        """A round like this one, but perhaps without one of its flaws."""
        generator, start = self._generator, parent.round
        choice = generator.random()
        if choice < 0.1:
            return self._fresh(start, generator.randrange(len(_SCALES) * len(_PROFILES)))
        if parent.faults and choice < 0.7:
            fault = generator.choice(parent.faults)
            if fault.event is Event.OVERRUN and start.room < _MORE_ROOM and generator.random() < 0.25:
                return replace(start, room=_ROOM if start.room < _ROOM else _MORE_ROOM)
            return self._varied(start, self._knobs.behind(fault.operands))
        if parent.spread < 1 and choice < 0.9:
            return self._varied(start, self._knobs.behind(self._knobs.addresses))
        return self._varied(start, [])

    def _varied(self, start: Round, knobs: list[Knob]) -> Round:
        knobs = knobs or self._knobs.all
        for knob in self._generator.sample(knobs, min(self._generator.choice((1, 1, 2, 3)), len(knobs))):
            start = _turned(start, knob, self._knobs.vary(knob, start.turns.get(knob), self._generator))
        return start

    def _try(self, round: Round, watched: Site | None = None, is_fixed: bool = False) -> _Trial | None:
        if self._failures > _FAILURES_ALLOWED or time.monotonic() >= self._deadline:
            if is_fixed:
                return None
            raise _SpentError
        job = self._scenario.job(self._shaders, round)
        work = job.work
        invocations = (
            math.prod(work.groups) * work.invocations if isinstance(work, Dispatch) else _GRAPHICS_INVOCATIONS
        )
        ration = max(min(_TURNS_IN_ALL // invocations, _MOST_TURNS), self._least_turns)
        if is_fixed and self._is_given(round):
            ration = _ENDLESS  # The user's own data may take as long as it needs.
        self._effort += 1
        try:
            outcome = self._run(replace(job, bindings=(*job.bindings, self._probes.binding(ration, watched))))
        except DriverFailedError:
            self._failures += 1
            return None
        reading = self._probes.read(outcome.resources)
        self._effort += reading.turns / _TURNS_PER_RUN
        splits_barrier = self._is_compute and isinstance(work, Dispatch) and reading.splits_barrier(work)
        trial = self._assess(round, reading, splits_barrier, self._scenario.observe(job, outcome))
        self._trials.append(trial)
        if (trial.worth > self._best + _GAIN).any():
            self._last_gain = self._effort
        np.maximum(self._best, trial.worth, out=self._best)
        return trial

    def _assess(
        self, round: Round, reading: Reading, splits_barrier: bool, observations: list[Observation]
    ) -> _Trial:
        faults = [self._sites[each] for each in np.flatnonzero(reading.happened & self._is_fault)]
        written = [each.values[each.written()] for each in observations if each.shows_work]
        count = sum(each.size for each in written)
        spread = min(count / reading.stored, 1.0) if reading.stored else 1.0
        if not reading.is_finished:
            quality = _GAIN / 4
        elif not count:
            quality = 0.1
        else:
            finite = sum(int(np.isfinite(each).sum()) for each in written) / count
            distinct = sum(np.unique(each[:: each.size // 256 + 1]).size for each in written)
            variety = min(math.log(1 + distinct, 32), 1.0) * finite
            soundness = 0.5 * (1 - reading.strays) + 0.25 / (1 + len(faults)) if faults else 1.0
            soundness /= 2 if splits_barrier else 1
            quality = 0.15 + 0.25 * variety + 0.3 * (spread + (spread > 0.98)) / 2 + 0.3 * soundness
        worth = quality * (reading.happened * 0.5 + reading.mattered * 0.5) * ~self._is_fault
        return _Trial(round, reading, faults, splits_barrier, spread, quality, worth)

    def _select(self, chosen: list[_Trial]) -> list[_Trial]:
        """Further trials: the best for each site and, since one may hide a fault by chance, the next best."""
        unique = {
            repr(each.round): each
            for each in self._trials
            if each.reading.is_finished and (self._is_contained or not _is_unsafe(each))
        }
        for each in chosen:
            unique.pop(repr(each.round), None)
        left, more = list(unique.values()), list[_Trial]()
        reached = np.max([np.zeros(len(self._sites)), *(each.worth for each in chosen)], axis=0)
        for _ in range(_PASSES):
            while left and len(more) < _MOST_ROUNDS:
                gains = [
                    np.maximum(each.worth - reached - _GAIN, 0)[
                        reached == 0 if _is_unsafe(each) else ...
                    ].sum()
                    for each in left
                ]
                if not max(gains):
                    break
                more.append(left.pop(int(np.argmax(gains))))
                reached = np.maximum(reached, more[-1].worth)
            reached = np.minimum(reached, 0.2)
        return more

    def _finding(self, trial: _Trial) -> Finding:
        sites = frozenset(np.flatnonzero(trial.worth).tolist())
        blocks = positions(self._module, {self._sites[each].block for each in sites})
        harm = max([Harm.PLACES if trial.splits_barrier else Harm.NONE, *map(self._harm, trial.faults)])
        return Finding(trial.round, sites, blocks, harm, trial.spread < 1)

    def _harm(self, fault: Site) -> Harm:
        if fault.instruction not in self._knobs.steering:
            return Harm.VALUES
        return Harm.MEMORY if fault.event is Event.UNSAFE else Harm.PLACES


def _turned(start: Round, knob: Knob, span: Span | None) -> Round:
    turns = {each: value for each, value in start.turns.items() if each != knob}
    return replace(start, turns=turns | {knob: span} if span else turns)


def _is_unsafe(trial: _Trial) -> bool:
    return any(each.event is Event.UNSAFE for each in trial.faults)
