"""What the first module leaves open on given data, found by running it again in slightly other ways."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.scenario import Scenario
from spirvkit._internal.verify.judge import undefined
from spirvkit._internal.verify.judge.observations import Observation, differing
from spirvkit._internal.verify.judge.orders import ORDERS, reorder
from spirvkit._internal.verify.judge.undefined import Edit
from spirvkit._internal.verify.judge.writers import Writers
from spirvkit._internal.verify.run.job import Run, Shader
from spirvkit._internal.verify.search.finding import Finding, Harm
from spirvkit._internal.verify.shaders.program import Entry

ORDER_MATTERS = "races"
_CONTESTS = "lets two invocations store different values in one place"

_REPEATS = 3
_NUDGES = 16
_ROUNDINGS = 6  # Fewer, since each is a module to compile.
# Nudges of the inputs add up at random, where a reordered sum may round the same way at every step.
_NUDGE_MARGIN = 4


@dataclass(frozen=True)
class Excuse:
    """Elements that prove nothing, for each observation."""

    reason: str
    elements: list[Array]
    race: str = ""  # What the first module does, if it is one. Other elements may then be open too.


class Excuses:
    def __init__(self, scenario: Scenario, first: Entry, run: Run, is_serial: bool) -> None:
        self._scenario, self._first, self._run, self._is_serial = scenario, first, run, is_serial
        self._shaders = scenario.stage.shaders(first)
        self._behaviours = undefined.behaviours(scenario.descriptor_counts)
        self._variants: dict[tuple[Edit, int], tuple[Shader, ...] | None] = {}
        # What atomics return depends on the order by design. A serial device gives both modules the same.
        self._may_reorder = first.info.stage == "compute" and not first.usage.uses_atomic_results

    def all(
        self, finding: Finding, expected: list[Observation], actual: list[Observation]
    ) -> Iterator[Excuse]:
        """The cheapest first. Of `actual`, only where and how far it differs counts."""
        yield from self.repeats(finding, expected, _REPEATS)
        # Nudging needs no compiling, but where a fault is known or compiled, that is the quicker way.
        if finding.harm >= Harm.VALUES or self._variants:
            yield from self._undefinedness(finding, expected, actual)
            yield from self._instability(finding, expected, actual)
        else:
            yield from self._instability(finding, expected, actual)
            yield from self._undefinedness(finding, expected, actual)
        for elements in self._contests(finding, differing(expected, actual), may_be_ordered=False):
            yield Excuse("several invocations store there", elements, _CONTESTS)
        yield from self._races(finding, expected)

    def likeliest(self, finding: Finding, expected: list[Observation]) -> Iterator[list[Array]]:
        """The elements that change from run to run, or with what memory holds before it is written."""
        yield differing(expected, self._observe(self._shaders, finding))
        for observed in self._edited(undefined.spoil_fresh_memory, 2, finding):
            yield differing(expected, observed)

    def may_have_other_winner(
        self, finding: Finding, expected: list[Observation], mismatches: list[Array]
    ) -> bool:
        """Whether several stores may go to what differs, in an order that is not known."""
        if self._is_serial:
            return False
        if finding.overwrites:
            return True
        if self._shaders[-1].stage != "compute":
            return all(each.is_shared for each, mask in zip(expected, mismatches, strict=True) if mask.any())
        return any(self._contests(finding, mismatches, may_be_ordered=True))

    def is_free_of_races(self, finding: Finding) -> bool:
        expected = self._observe(self._shaders, finding)
        return not any(chain(self.repeats(finding, expected, 1), self._races(finding, expected)))

    def repeats(self, finding: Finding, expected: list[Observation], times: int) -> Iterator[Excuse]:
        for _ in range(times):
            elements = differing(expected, self._observe(self._shaders, finding))
            if not any(each.any() for each in elements):
                continue
            # What an earlier run left in workgroup memory is undefined, but no race.
            for observed in self._settled(undefined.STALE_MEMORY, finding):
                stale = differing(expected, observed)
                elements = [mask & ~each for mask, each in zip(elements, stale, strict=True)]
            places = [each.where for each, differs in zip(expected, elements, strict=True) if differs.any()]
            if places:
                yield Excuse("it changes from run to run", elements, f"differs from itself in {places[0]}")

    def _races(self, finding: Finding, expected: list[Observation]) -> Iterator[Excuse]:
        for observed in self._edited(reorder, ORDERS if self._may_reorder else 0, finding):
            elements = differing(expected, observed)
            if any(each.any() for each in elements):
                yield Excuse("it depends on the order of invocations", elements, ORDER_MATTERS)

    def _contests(
        self, finding: Finding, mismatches: list[Array], may_be_ordered: bool
    ) -> Iterator[list[Array]]:
        if self._is_serial or self._shaders[-1].stage != "compute":
            return
        for elements in self._writers.contested(finding.round, may_be_ordered):
            if any((each & mismatch).any() for each, mismatch in zip(elements, mismatches, strict=True)):
                yield elements

    @cached_property
    def _writers(self) -> Writers:
        return Writers(self._scenario, self._shaders[-1], self._run)

    def _undefinedness(
        self, finding: Finding, expected: list[Observation], actual: list[Observation]
    ) -> Iterator[Excuse]:
        for cause in self._behaviours:
            if cause in undefined.PROBED and finding.harm is Harm.NONE:
                continue
            for observed in self._settled(cause, finding):
                elements = differing(expected, observed)
                if cause == undefined.OVERFLOW:
                    elements = [
                        mask & ~(np.isfinite(ours.values) & np.isfinite(theirs.values))
                        for mask, ours, theirs in zip(elements, expected, actual, strict=True)
                    ]
                yield Excuse(f"it depends on {cause}", elements)

    def _instability(
        self, finding: Finding, expected: list[Observation], actual: list[Observation]
    ) -> Iterator[Excuse]:
        for what, moved in self._nudged(finding):
            yield Excuse(
                f"the first module moves as far when {what}",
                [
                    ours.distance_to(nudged) * _NUDGE_MARGIN >= ours.distance_to(theirs)
                    for ours, nudged, theirs in zip(expected, moved, actual, strict=True)
                ],
            )

    def _nudged(self, finding: Finding) -> Iterator[tuple[str, list[Observation]]]:
        for observed in self._edited(undefined.restore_precision, self._first.usage.is_relaxed, finding):
            yield "its precision is not relaxed", observed
        # Inputs on a grid are exact and often equal: nudging them would excuse `<=` in the place of `<`.
        if not finding.round.profile.float_step:
            for nudge in range(1, _NUDGES + 1):
                yield "its inputs are nudged by 2 ulp", self._observe(self._shaders, finding, nudge)
            if self._nudges_reach_all(finding):
                return
        for observed in self._edited(undefined.nudge_roundings, _ROUNDINGS, finding):
            yield "its roundings are nudged by 2 ulp", observed

    def _nudges_reach_all(self, finding: Finding) -> bool:
        """They miss floats that come as integers, from the user or from another stage, and halves."""
        usage, scenario = self._first.usage, self._scenario
        is_missed = usage.reinterprets or usage.is_relaxed or scenario.stage.computes_inputs
        return not (is_missed or scenario.given_keys or finding.round.turns)

    def _settled(self, cause: str, finding: Finding) -> Iterator[list[Observation]]:
        return self._edited(self._behaviours[cause], undefined.choices_for(cause), finding)

    def _edited(self, edit: Edit, choices: int, finding: Finding) -> Iterator[list[Observation]]:
        for choice in range(choices):
            if (edit, choice) not in self._variants:
                variant = self._first.edited(edit, choice)
                self._variants[edit, choice] = self._scenario.stage.shaders(variant) if variant else None
            if shaders := self._variants[edit, choice]:
                yield self._observe(shaders, finding)

    def _observe(self, shaders: tuple[Shader, ...], finding: Finding, nudge: int = 0) -> list[Observation]:
        job = self._scenario.job(shaders, finding.round, nudge)
        return self._scenario.observe(job, self._run(job))
