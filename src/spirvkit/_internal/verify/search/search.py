"""A seeded search for rounds that, between them, put every part of a shader to good use.

It starts from the fixed rounds. Each step takes a site that no good round has reached, starts from the best
round that came near, and turns the knobs behind that site. Only the first module is consulted.
"""

import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.job import Run
from spirvkit._internal.spec import op
from spirvkit._internal.verify.inputs.data import Span
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.inputs.scenario import Round, Scenario
from spirvkit._internal.verify.inputs.specialization import Setting
from spirvkit._internal.verify.instrument.coverage import Position, positions
from spirvkit._internal.verify.instrument.junk import Choice
from spirvkit._internal.verify.instrument.probing.readings import Event, Harm, Site
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.search import guards
from spirvkit._internal.verify.search.influence import Influence
from spirvkit._internal.verify.search.knobs import Knobs
from spirvkit._internal.verify.search.trials import GAIN, SpentError, Trial, Trials
from spirvkit._internal.verify.search.variations import Variations

HARMFUL = "goes out of bounds, divides by zero, loops on and on or fails"

_MOST_RUNS = 400
_LEAST_PATIENCE, _MOST_PATIENCE, _SITES_PER_RUN = 12, 80, 3  # runs in a row that gain nothing
_FRESH_ROUNDS = 6  # for each setting
_CROSSED = 2  # rounds that are tried with every setting
_VISITS = 4  # to one site, unless they gain something
_KNOBS_PER_GUARD, _CORRECTIONS = 4, 2
_PATIENT_TURNS, _PATIENT_ROUNDS, _ENDLESS = 500_000, 3, 0xFFFFFFFF

_GOOD = 0.85  # a quality that needs no improving
_PASSES, _MOST_ROUNDS = 3, 32

_FAULTS = {
    **dict.fromkeys((Event.OVERRUN, Event.UNSAFE), "an index that is out of bounds"),
    Event.UNDEFINED: "an operation whose result is undefined",
}


@dataclass(frozen=True)
class Finding:
    """A round that is worth comparing, and what the first module does in it."""

    round: Round
    sites: frozenset[int] = frozenset()
    blocks: frozenset[Position] = frozenset()
    harm: Harm = Harm.NONE
    undefined: str = ""  # what the outputs may depend on, for which junk can stand in
    with_junk: Callable[[Choice], tuple[list[Observation], Harm]] | None = None  # if there is any such thing


class Search:
    """Unless the driver `is_contained`, it gets no round that could crash or stall it."""

    def __init__(self, scenario: Scenario, entry: Entry, run: Run, is_contained: bool) -> None:
        self._scenario, self._generator = scenario, random.Random(scenario.seed)
        self._module, self._is_contained = entry.runnable.module, is_contained
        unset = {
            "an uninitialized variable": entry.unset.has_values,
            "uninitialized workgroup memory": entry.unset.shared,
        }
        self._unset = [name for name, is_there in unset.items() if is_there]
        self._steering = set(entry.usage.steering)
        self._is_compute = entry.info.stage == "compute"
        self._knobs = Knobs(entry, scenario.given_keys)
        self._variations = Variations(self._knobs, self._generator, self._is_compute)
        self._trials = Trials(scenario, entry, run, is_contained)
        self._sites = sites = self._trials.sites
        # For each site, the one that enters its block.
        self._entering = np.maximum.accumulate(
            [index * (each.event is Event.ENTERED) for index, each in enumerate(sites)]
        ).tolist()
        self._best = np.zeros(len(sites))
        self._settings: list[Setting] = []
        self._tried: list[Trial] = []
        self._last_gain = 0.0

    def run(self, fixed: Sequence[Round], seconds: float) -> Iterator[Finding]:
        """The fixed rounds that can be run safely, then the best of those found within `seconds`."""
        chosen = []
        for trial in self._try_fixed(fixed, None):
            chosen.append(trial)
            yield self._finding(trial)
        self._trials.effort = 0
        self._trials.deadline = time.monotonic() + seconds
        with suppress(SpentError):
            self._explore(fixed)
        seconds = self._trials.deadline - time.monotonic()
        more = self._select(chosen)
        if chosen or more:
            yield from map(self._finding, more)
            yield from map(self._finding, self._influential(chosen + more, seconds))
        elif self._is_contained or not self._tried:
            yield from map(self._unprobed, fixed)
        else:
            yield from map(self._finding, self._try_patiently(fixed))

    def admits(self, round: Round) -> bool:
        """Whether the shader ends on this round, stays within its own arrays, and is fit for this driver."""
        trial = self._try(round)
        return bool(trial and trial.reading.is_finished and not trial.is_unsafe and self._is_harmless(trial))

    def _try_fixed(self, fixed: Sequence[Round], ration: int | None) -> Iterator[Trial]:
        with suppress(SpentError):
            for round in fixed:
                # The user's own data may take as long as it needs.
                is_given = round.draw == 0 and bool(self._scenario.given_keys)
                trial = self._try(round, ration=_ENDLESS if is_given else ration)
                if trial is None or not trial.reading.is_finished:
                    continue
                may_stray = round.setting == fixed[0].setting or not trial.is_unsafe
                if is_given or (may_stray and self._is_harmless(trial)):
                    yield trial

    def _is_harmless(self, trial: Trial) -> bool:
        """Without the probes, a loop may be far longer if its bound is undefined, or after a zero divisor."""
        may_stall = any(each.is_division or each.instruction in self._steering for each in trial.faults)
        return self._is_contained or not (trial.is_unsafe or may_stall)

    def _try_patiently(self, fixed: Sequence[Round]) -> list[Trial]:
        """A loop that no data shortens may yet have an end."""
        self._trials.deadline = math.inf
        trials = list(self._try_fixed(fixed[:_PATIENT_ROUNDS], _PATIENT_TURNS))
        if not trials:
            raise CannotRunError(
                f"on all data that was tried, the first module {HARMFUL}, which may stall a GPU; use lavapipe"
            )
        return trials

    def _influential(self, chosen: list[Trial], seconds: float) -> list[Trial]:
        self._trials.deadline = time.monotonic() + seconds
        return list(
            filter(self._is_harmless, Influence(self._trials, self._variations, self._tried).run(chosen))
        )

    def _explore(self, fixed: Sequence[Round]) -> None:
        if not self._knobs.all:
            return
        self._settings = list(dict.fromkeys(each.setting for each in fixed))
        for number in range(min(2 + len(self._knobs.all) // 2, _FRESH_ROUNDS)):
            for setting in self._settings:
                if self._targets() or not self._tried:
                    self._try(self._variations.fresh(replace(fixed[0], setting=setting), number))
        visits: Counter[int] = Counter()
        self._climb(visits)
        climbed = self._trials.effort
        # Code that a constant turns on may lie behind guards that only another setting has passed.
        for trial in sorted(self._tried, key=lambda each: each.worth.sum())[-_CROSSED:]:
            for setting in self._settings:
                if setting != trial.round.setting:
                    self._try(replace(trial.round, setting=setting))
        if self._last_gain > climbed:
            self._climb(visits)

    def _climb(self, visits: Counter[int]) -> None:
        start = self._last_gain = self._trials.effort
        patience = min(_LEAST_PATIENCE + len(self._sites) // _SITES_PER_RUN, _MOST_PATIENCE)
        while self._trials.effort < min(self._last_gain + patience, start + _MOST_RUNS):
            targets = [each for each in self._targets() if visits[each] < _VISITS]
            if not targets:
                return
            self._generator.shuffle(targets)
            target = min(targets, key=lambda each: (visits[each], self._best[each] > 0))
            before = self._best[target]
            self._visit(target, visits[target])
            visits[target] = 0 if self._best[target] > before + GAIN else visits[target] + 1

    def _targets(self) -> list[int]:
        """The sites in blocks that ran, where a better round may exist."""
        # The outputs of the other stages have one writer each, so only what did not happen needs a search.
        enough = _GOOD if self._is_compute else GAIN
        return [
            index
            for index in np.flatnonzero((self._best < enough) & ~self._trials.is_fault).tolist()
            if self._best[self._entering[index]]
        ]

    def _visit(self, target: int, visits: int) -> None:
        site, generator = self._sites[target], self._generator
        near = target if self._best[target] else self._entering[target]
        ranked = sorted(self._tried, key=lambda each: each.worth[near])[::-1]  # among equals, the newest
        parent = generator.choice([each for each in ranked[: 1 + visits] if each.worth[near]])
        knobs = self._knobs.behind(site.operands)
        if not visits and not self._best[target] and self._knobs.is_specialized(site.operands):
            self._respecialize(target, parent.round)
        if not parent.reading.mattered[target] and knobs and site.comparison != op.Nop and visits % 2 == 0:
            self._flip(target, parent, may_set_all=visits > 0)
        elif not self._best[target]:
            if knobs or visits == 0:
                self._try(self._variations.varied(parent.round, knobs))
        else:
            self._try(self._variations.repaired(parent))

    def _respecialize(self, target: int, start: Round) -> None:
        """Data that came near may get there with other specialization constants."""
        for setting in reversed(self._settings):
            round = replace(start, setting=setting)
            if not self._best[target] and all(each.round != round for each in self._tried):
                self._try(round)

    def _flip(self, target: int, parent: Trial, may_set_all: bool) -> None:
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
                    span = Span.of(value) if may_set_all else Span.around(knob, value)
                    trial = self._try(parent.round.turned(knob, span), site)
                    if trial is None or not trial.reading.happened[self._entering[target]]:
                        break
                    if trial.reading.happened[target]:
                        return
                    after = guards.compared_values(site, trial.reading.watched)
                    corrected = guards.corrected(site, side, route, value, before, after)
                    if not knob.is_single or corrected == value:
                        break
                    value, before = corrected, after

    def _try(self, round: Round, watched: Site | None = None, ration: int | None = None) -> Trial | None:
        if (seen := self._trials.run(round, watched, ration)) is None:
            return None
        trial, _ = seen
        self._tried.append(trial)
        if (trial.worth > self._best + GAIN).any():
            self._last_gain = self._trials.effort
        np.maximum(self._best, trial.worth, out=self._best)
        return trial

    def _select(self, chosen: list[Trial]) -> list[Trial]:
        """Further trials: the best for each site and, since one may hide a fault by chance, the next best."""
        unique = {
            repr(each.round): each
            for each in self._tried
            if each.reading.is_finished and self._is_harmless(each)
        }
        for each in chosen:
            unique.pop(repr(each.round), None)
        left, more = list(unique.values()), list[Trial]()
        reached = np.max([np.zeros(len(self._sites)), *(each.worth for each in chosen)], axis=0)
        for _ in range(_PASSES):
            while left and len(more) < _MOST_ROUNDS:
                gains = [
                    np.maximum(each.worth - reached - GAIN, 0)[reached == 0 if each.is_unsafe else ...].sum()
                    for each in left
                ]
                if not max(gains):
                    break
                more.append(left.pop(int(np.argmax(gains))))
                reached = np.maximum(reached, more[-1].worth)
            reached = np.minimum(reached, 0.2)
        return more

    def _finding(self, trial: Trial) -> Finding:
        sites = frozenset(np.flatnonzero(trial.worth).tolist())
        blocks = positions(self._module, {self._sites[each].block for each in sites})
        faults = dict.fromkeys(_FAULTS[each.event] for each in trial.faults if each.event in _FAULTS)
        with_junk = partial(self._trials.with_junk, trial.round, trial.reading.most_turns)
        return Finding(
            trial.round, sites, blocks, trial.harm, " or ".join([*self._unset, *faults]), with_junk
        )

    def _unprobed(self, round: Round) -> Finding:
        return Finding(round, undefined="what is undefined", with_junk=partial(self.with_junk, round))

    def with_junk(self, round: Round, junk: Choice) -> tuple[list[Observation], Harm]:
        return self._trials.with_junk(round, _PATIENT_TURNS, junk)
