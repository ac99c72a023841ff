"""Running one entry point of two modules side by side, round after round, and judging what differs."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.given import arguments_for
from spirvkit._internal.verify.inputs.scenario import Scenario, specialize
from spirvkit._internal.verify.judge.coverage import Position
from spirvkit._internal.verify.judge.excuses import ORDER_MATTERS, Excuses
from spirvkit._internal.verify.judge.observations import Observation, differing
from spirvkit._internal.verify.judge.undefined import spoil_fresh_memory
from spirvkit._internal.verify.result import Difference, Verification
from spirvkit._internal.verify.run.failures import (
    CannotRunError,
    DriverFailedError,
    RejectedError,
    TimedOutError,
)
from spirvkit._internal.verify.run.job import Job, Outcome, Run
from spirvkit._internal.verify.search.finding import Finding, Harm
from spirvkit._internal.verify.shaders.program import Entry

_FAILURES_ALLOWED = 2
_HANG_FACTOR = 20  # A second module hangs if its two tries take this many times as long as the first one.
_UNDEFINED = (
    "divides by zero, shifts too far, goes out of bounds or lets only some invocations reach a barrier"
)


@dataclass(frozen=True)
class Devices:
    """What runs the two modules."""

    run_before: Run
    run_after: Run
    is_serial: bool  # Invocations always take their turns in the same order.
    is_one_api: bool  # Both settle what is undefined in the same way, as a rule.


@dataclass(frozen=True)
class _Doubt:
    """A round that was set aside. Others must stand in for it."""

    number: int
    finding: Finding
    cause: str  # what the first module does in it
    verdict: Verification | None = None  # which holds if no others do


class Comparison:
    def __init__(self, scenario: Scenario, before: Entry, after: Entry, devices: Devices) -> None:
        self._scenario, self._name, self._devices = scenario, before.info.name, devices
        self._before_shaders = scenario.stage.shaders(before)
        self._after = after
        self._after_shaders = scenario.stage.shaders(after)
        self._excuses = Excuses(scenario, before, devices.run_before, devices.is_serial)
        self._notes: dict[str, str] = {}  # the first of each kind
        self._failures: list[str] = []
        self._agreed: dict[int, Finding] = {}  # by the number of the round
        self._put_off: list[_Doubt] = []  # Excuses are costly, and sound rounds may make them needless.
        self._doubts: list[_Doubt] = []
        self._unsure = ""  # a difference that may be due to a race which repeating does not show
        self._saw_work = False
        self.reached: set[Position] = set()  # in the rounds that were judged

    def run(self, findings: Iterable[Finding]) -> Verification:
        """Raises CannotRunError where nothing can be said."""
        verdict = self._rounds(enumerate(findings), may_put_off=True)
        if verdict is None and self._put_off:
            covered = set().union(*(each.sites for each in self._agreed.values() if each.harm < Harm.PLACES))
            self._doubts += [each for each in self._put_off if each.finding.sites <= covered]
            rest = [(each.number, each.finding) for each in self._put_off if each.finding.sites - covered]
            verdict = self._rounds(rest, may_put_off=False)
        if verdict is None and self._doubts:
            verdict = self._settle_doubts()
        if verdict is None and self._unsure:
            raise CannotRunError(
                f"{self._unsure.removeprefix(self._name + ': ')}, but several invocations may store there, "
                "and only lavapipe repeats their order"
            )
        if verdict is None and not self._saw_work:
            raise CannotRunError(
                next(iter(self._failures), "the first module writes nothing that is defined")
            )
        if verdict is None and self._devices.is_one_api:  # WebGPU does promise zeros.
            verdict = self._with_spoilt_memory()
        return replace(
            Verification("same") if verdict is None else verdict, notes=tuple(self._notes.values())
        )

    def glance(self, finding: Finding) -> Verification:
        """One round, with only the likeliest excuses, so what differs may yet be undefined."""
        job = self._scenario.job(self._before_shaders, finding.round)
        expected = self._scenario.observe(job, self._devices.run_before(job))
        unexplained = differing(expected, self._scenario.observe(job, self._outcome_after(job, finding)))
        excuses = self._excuses.likeliest(finding, expected)
        while _any(unexplained) and (elements := next(excuses, None)):
            unexplained = [mask & ~each for mask, each in zip(unexplained, elements, strict=True)]
        return Verification("different" if _any(unexplained) else "same")

    def _with_spoilt_memory(self) -> Verification | None:
        """Sound rounds again, with junk in the second module's variables. One setting saves compiling."""
        sound = [(number, each) for number, each in self._agreed.items() if each.harm < Harm.VALUES]
        spoilt = self._after.edited(spoil_fresh_memory, 1) if sound else None
        if spoilt is None:
            return None
        self._after_shaders = self._scenario.stage.shaders(spoilt)
        setting = max(sound, key=lambda each: len(each[1].sites))[1].round.setting
        verdict = self._rounds(
            [each for each in sound if each[1].round.setting == setting], may_put_off=False
        )
        if verdict is None:
            return None
        return replace(
            verdict, reason=f"{verdict.reason}, once the second module's variables start with junk"
        )

    def _rounds(self, numbered: Iterable[tuple[int, Finding]], may_put_off: bool) -> Verification | None:
        for number, finding in numbered:
            try:
                if (verdict := self._round(number, finding, may_put_off)) is not None:
                    self.reached |= finding.blocks
                    return verdict
            except DriverFailedError as error:
                self._failures.append(failure := f"with the first module, {error}")
                self._notes.setdefault("failure", f"{self._name}: round {number} was skipped: {failure}")
                if len(self._failures) > _FAILURES_ALLOWED:
                    break
        return None

    def _round(self, number: int, finding: Finding, may_put_off: bool) -> Verification | None:
        job = self._scenario.job(self._before_shaders, finding.round)
        start = time.monotonic()
        expected = self._scenario.observe(job, self._devices.run_before(job))
        middle = time.monotonic()
        try:
            actual = self._scenario.observe(job, self._outcome_after(job, finding))
        except DriverFailedError as error:
            is_late = isinstance(error, TimedOutError)
            if is_late and time.monotonic() - middle < (middle - start) * _HANG_FACTOR:
                raise TimedOutError(f"the driver was slow, and with the second, {error}") from None
            place = f"(seed {self._scenario.seed}, round {number})"
            failure = self._different(
                f"{self._name}: with the second module only, {error} {place}", job, finding
            )
            if finding.harm < Harm.VALUES:
                return failure
            self._doubts.append(_Doubt(number, finding, _UNDEFINED, self._if_definite(failure, finding)))
            return None
        if may_put_off and finding.harm >= Harm.PLACES and _any(differing(expected, actual)):
            self._put_off.append(_Doubt(number, finding, _UNDEFINED))
            return None
        return self._judge(number, finding, job, expected, actual)

    def _judge(
        self, number: int, finding: Finding, job: Job, expected: list[Observation], actual: list[Observation]
    ) -> Verification | None:
        mismatches = unexplained = differing(expected, actual)
        has_work = any(
            each.shows_work and (each.written() & ~mismatch).any()
            for each, mismatch in zip(expected, mismatches, strict=True)
        )
        race = ""
        notes: dict[str, str] = {}
        if _any(mismatches):
            for excuse in self._excuses.all(finding, expected, actual):
                race = excuse.race or race
                used = [mask & elements for mask, elements in zip(unexplained, excuse.elements, strict=True)]
                if _any(used):
                    difference = self._difference(expected, actual, used, number, finding)
                    notes.setdefault(excuse.reason, f"{difference}: excused, since {excuse.reason}")
                    unexplained = [mask & ~each for mask, each in zip(unexplained, used, strict=True)]
                if not _any(unexplained) or race not in ("", ORDER_MATTERS):
                    break
        elif has_work and not self._saw_work:
            race = next((each.race for each in self._excuses.repeats(finding, expected, 1)), "")

        verdict = None
        if _any(unexplained):
            difference = self._difference(expected, actual, unexplained, number, finding)
            verdict = replace(self._different(str(difference), job, finding), difference=difference)
        if race or (verdict is not None and finding.harm >= Harm.PLACES):
            definite = self._if_definite(verdict, finding, race)
            self._doubts.append(_Doubt(number, finding, race or _UNDEFINED, definite))
            return None
        if verdict is not None and self._excuses.may_have_other_winner(finding, expected, unexplained):
            self._unsure = self._unsure or verdict.reason
            return None
        self._notes = notes | self._notes
        if verdict is None and (has_work or not _any(mismatches)):
            self._saw_work |= has_work
            self._agreed[number] = finding
            self.reached |= finding.blocks
        return verdict

    def _if_definite(
        self, verdict: Verification | None, finding: Finding, race: str = ""
    ) -> Verification | None:
        """The verdict of a doubtful round, if this device gives what differed only one right value."""
        is_ordered = not race or (race == ORDER_MATTERS and self._devices.is_serial)
        return verdict if is_ordered and self._devices.is_one_api and finding.harm < Harm.MEMORY else None

    def _outcome_after(self, job: Job, finding: Finding) -> Outcome:
        second = replace(job, shaders=specialize(self._after_shaders, finding.round.setting.constants))
        try:
            return self._devices.run_after(second)
        except RejectedError as error:
            raise RejectedError(f"with the second module only, {error}") from None
        except DriverFailedError:
            # An earlier shader may have damaged the driver, so only a fresh one's failure counts.
            return self._devices.run_after(second)

    def _settle_doubts(self) -> Verification | None:
        """A round that was set aside is forgotten only if sound ones agreed on the same code."""
        sites = set().union(*(each.finding.sites for each in self._doubts))
        any_races = any(each.cause != _UNDEFINED for each in self._doubts)
        sound: list[Finding] = []
        for finding in reversed(self._agreed.values()):
            with suppress(DriverFailedError):
                is_of_use = finding.harm < Harm.PLACES and (not sound or sites & finding.sites)
                if is_of_use and (not any_races or self._excuses.is_free_of_races(finding)):
                    sound.append(finding)
                    sites -= finding.sites
        blocks = set().union(*(each.blocks for each in sound))
        for doubt in self._doubts:
            if doubt.verdict is not None and (not sound or sites & doubt.finding.sites):
                self.reached |= doubt.finding.blocks
                return doubt.verdict
        for doubt in self._doubts:
            if not sound or not blocks.issuperset(doubt.finding.blocks):
                raise CannotRunError(
                    f"the first module {doubt.cause}, on all data that reached some of its code"
                )
            note = f"round {doubt.number} was replaced by other data, since the first module {doubt.cause}"
            self._notes.setdefault(doubt.cause, f"{self._name}: {note}")
        return None

    def _different(self, reason: str, job: Job, finding: Finding) -> Verification:
        repeat = arguments_for(job, len(self._scenario.plans)) | {
            "entry": self._name,
            "seed": self._scenario.seed,
            "spec_constants": {each.id: each.value for each in finding.round.setting.constants},
            "freeze_spec_constants": True,
        }
        return Verification("different", reason, repeat=repeat)

    def _difference(
        self,
        expected: list[Observation],
        actual: list[Observation],
        masks: list[Array],
        number: int,
        finding: Finding,
    ) -> Difference:
        ours, theirs, mask = next(
            each for each in zip(expected, actual, masks, strict=True) if each[-1].any()
        )
        index = int(np.argmax(mask))
        return Difference(
            self._name,
            ours.where,
            ours.name_element(index),
            ours.value(index),
            theirs.value(index),
            self._scenario.seed,
            number,
            tuple((constant.id, constant.value) for constant in finding.round.setting.constants),
        )


def _any(masks: list[Array]) -> bool:
    return any(mask.any() for mask in masks)
