"""A search for rounds in which each operation of a kernel has a say in its outputs.

That an operation ran proves little: it may add zero, or feed a store that another overwrites. It has a say
if the outputs change when it is left out. One run without all the steps that are still silent tells whether
a round is of any use.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.inputs.scenario import Round
from spirvkit._internal.verify.search.trials import SpentError, Trial, Trials
from spirvkit._internal.verify.search.variations import Variations

_MOST_RUNS = 2400
_LEAST_PATIENCE, _MOST_PATIENCE, _RUNS_PER_KNOB = 150, 500, 25  # runs in a row that gain nothing
_SLACK = 0.05  # in soundness, below that of the best round for a block
_PARENTS = 64
_REPAIRS = 6
_ALL = slice(None)


class Influence:
    def __init__(self, trials: Trials, variations: Variations, earlier: Sequence[Trial]) -> None:
        self._trials, self._variations = trials, variations
        self._entering = np.array([each.entering for each in trials.steps], int)
        self._parents = [each for each in earlier if each.soundness and not each.is_unsafe]
        # For each step. A difference in a less sound round might be set aside.
        self._standard = np.zeros(len(trials.steps))
        for each in self._parents:
            np.maximum(self._standard, each.soundness * self._reached(each), out=self._standard)
        self._is_silent = self._standard > 0
        self._flawed: dict[int, Trial] = {}  # for a silent step, the soundest round in which it has a say
        self._found: list[Trial] = []

    def run(self, chosen: Sequence[Trial]) -> list[Trial]:
        """The rounds that give a say to steps which have none in those that are `chosen`."""
        if self._is_silent.any():
            with suppress(SpentError):
                self._search(chosen)
        flawed = [each for step, each in self._flawed.items() if self._is_silent[step]]
        return list(dict.fromkeys(self._found + flawed))

    def _search(self, chosen: Sequence[Trial]) -> None:
        trials, generator = self._trials, self._variations.generator
        limit = trials.effort + _MOST_RUNS
        for trial in sorted(chosen, key=lambda each: -each.worth.sum()):
            if self._candidates(trial).size and (seen := trials.run(trial.round)):
                self._hear(*seen)
        last_gain = trials.effort
        patience = min(_LEAST_PATIENCE + _RUNS_PER_KNOB * len(self._variations.knobs.all), _MOST_PATIENCE)
        while self._is_silent.any() and trials.effort < min(last_gain + patience, limit):
            step = generator.choice(np.flatnonzero(self._is_silent).tolist())
            count = len(self._found)
            if step not in self._flawed or generator.random() < 0.3:
                self._try(self._next(step), step)
            for _ in range(_REPAIRS):
                if step in self._flawed and self._is_silent[step]:
                    self._try(self._variations.repaired(self._flawed[step]), step)
            last_gain = trials.effort if len(self._found) > count else last_gain

    def _next(self, step: int) -> Round:
        variations = self._variations
        generator = variations.generator
        sound = (each for each in reversed(self._parents) if self._is_sound(each, step))
        parents = [*islice(sound, _PARENTS)][::-1]
        start = max(generator.choices(parents, k=3), key=lambda each: each.quality).round
        choice = generator.random()
        if choice < 0.15:
            return variations.redrawn(start)
        if choice < 0.18:
            return variations.enlarged(start)
        if choice < 0.25:
            return variations.fresh(start)
        behind = variations.knobs.behind((self._trials.steps[step].original,))
        return variations.varied(start, behind if choice < 0.7 else ())

    def _try(self, round: Round, step: int) -> None:
        if (seen := self._trials.run(round)) is None:
            return
        trial, observations = seen
        if self._is_sound(trial, step):
            self._parents.append(trial)
        if self._hear(trial, observations):
            self._found.append(trial)
        is_usable = self._reached(trial, step) and trial.soundness and not trial.is_unsafe
        least = self._flawed[step].soundness if step in self._flawed else 0
        is_best_of_flawed = least <= trial.soundness < self._standard[step] - _SLACK
        if is_usable and is_best_of_flawed and self._has_say(trial, observations, [step]):
            self._flawed[step] = trial

    def _hear(self, trial: Trial, observations: list[Observation]) -> bool:
        """Find the silent steps that have a say in this round, in groups that grow while there is none."""
        rest = self._candidates(trial).tolist()
        size, has_heard = len(rest), False
        while rest:
            if not self._has_say(trial, observations, rest[:size]):
                rest, size = rest[size:], size * 2
            elif size > 1:
                size = min(size, len(rest) + 1) // 2
            else:
                self._is_silent[rest.pop(0)], has_heard = False, True
        return has_heard

    def _has_say(self, trial: Trial, whole: list[Observation], steps: list[int]) -> bool:
        """Only in what is finite: the judge would excuse the rest."""
        without = self._trials.run_without(trial, steps)
        return without is None or any(
            (ours.differs_from(theirs) & np.isfinite(ours.values)).any()
            for ours, theirs in zip(whole, without, strict=True)
        )

    def _candidates(self, trial: Trial) -> Array:
        return np.flatnonzero(self._is_silent & self._is_sound(trial))

    def _is_sound(self, trial: Trial, steps: int | slice = _ALL) -> Array:
        """For each step: it runs in this round, which is about as sound as any in which it does."""
        is_sound: Array = self._reached(trial, steps) & (trial.soundness >= self._standard[steps] - _SLACK)
        return is_sound & (not trial.is_unsafe)

    def _reached(self, trial: Trial, steps: int | slice = _ALL) -> Array:
        reached: Array = trial.reading.happened[self._entering[steps]]
        return reached
