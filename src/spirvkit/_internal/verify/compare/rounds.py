"""Running one entry point of two modules side by side, round after round."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile

import numpy as np

from spirvkit._internal.device.failures import CannotRunError, DriverFailedError, RejectedError, TimedOutError
from spirvkit._internal.device.job import Draw, Job, Outcome, Run
from spirvkit._internal.verify.definedness.expectation import Expectation, Observations, Step, Variants
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.given import arguments_for
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.inputs.scenario import Scenario
from spirvkit._internal.verify.instrument.coverage import Position
from spirvkit._internal.verify.instrument.probing.readings import Harm
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.unset import spoil
from spirvkit._internal.verify.result import Difference, Verification
from spirvkit._internal.verify.search.search import Finding

_FAILURES_ALLOWED = 2
_HANG_FACTOR = 20  # A second module hangs if its two tries take this many times as long as the first one.
_UNDEFINED = (
    "divides by zero, shifts too far, goes out of bounds or lets only some invocations reach a barrier"
)


@dataclass
class Tally:
    """What the rounds of all entry points add up to."""

    reached: set[Position] = field(default_factory=set)
    written: int = 0  # bits
    compared: int = 0
    notes: dict[object, str] = field(default_factory=dict)  # the first of each kind
    accepted: dict[str, str] = field(default_factory=dict)  # by code, the first difference that it covers


@dataclass(frozen=True)
class Second:
    """The second module, as its host runs it."""

    entry: Entry
    run: Run
    is_on_vulkan: bool  # Then both settle what is undefined in the same way, as a rule.
    accepted: Sequence[str] = ()  # the codes of the differences that its user allows
    as_on_vulkan: Callable[[Observation], Observation] = lambda each: each


@dataclass(frozen=True)
class _Round:
    number: int
    finding: Finding
    expectation: Expectation
    actual: Observations
    failure: str = ""  # of the second module, which then wrote nothing

    def mismatches(self) -> list[Array]:
        return self.expectation.mismatches(self.actual)

    @property
    def is_wild(self) -> bool:
        """Whether what is undefined reaches further than any mask can tell."""
        return self.expectation.races or self.expectation.harm >= Harm.PLACES


class Comparison:
    def __init__(
        self, scenario: Scenario, variants: Variants, second: Second, tally: Tally, is_glance: bool
    ) -> None:
        self._scenario, self._variants, self._second, self._tally = scenario, variants, second, tally
        self._name, self._is_glance = variants.first.info.name, is_glance
        self._shaders = scenario.harness.shaders(second.entry)
        self._failures: list[str] = []
        self._agreed: list[tuple[int, Finding]] = []  # the rounds that are not wild
        self._doubts: list[tuple[int, Finding, bool]] = []  # wild ones that differ, and whether they race
        self._sound_blocks: set[Position] = set()  # where those are known to have agreed that do not race
        self._unchecked = ""  # what the first module does in a round that no other could replace
        self._counted: set[int] = set()
        self._saw_work = False

    def run(self, findings: Iterable[Finding]) -> Verification | None:
        """How the modules differ, if they do. Raises CannotRunError where nothing can be said."""
        different = self._rounds(enumerate(findings), may_doubt=not self._is_glance)
        if different is None and self._doubts:
            different = self._settle_doubts()
        if different is not None or self._is_glance:
            return different
        if not self._saw_work:
            raise CannotRunError(
                next(iter(self._failures), "the first module writes nothing that is defined")
            )
        return self._with_spoilt_memory() if self._second.is_on_vulkan else None  # WebGPU promises zeros.

    def _rounds(self, numbered: Iterable[tuple[int, Finding]], may_doubt: bool) -> Verification | None:
        for number, finding in numbered:
            try:
                if (different := self._judge(self._play(number, finding), may_doubt)) is not None:
                    self._tally.reached |= finding.blocks
                    return different
            except DriverFailedError as error:
                self._failures.append(failure := f"with the first module, {error}")
                self._note("failure", f"round {number} was skipped: {failure}")
                if len(self._failures) > _FAILURES_ALLOWED:
                    break
        return None

    def _play(self, number: int, finding: Finding) -> _Round:
        start = time.monotonic()
        expectation = self._expect(finding)
        middle = time.monotonic()
        job = self._scenario.job(self._shaders, finding.round)
        try:
            actual = list(map(self._second.as_on_vulkan, self._scenario.observe(job, self._run_second(job))))
        except DriverFailedError as error:
            if (
                isinstance(error, TimedOutError)
                and time.monotonic() - middle < (middle - start) * _HANG_FACTOR
            ):
                raise TimedOutError(f"the driver was slow, and with the second, {error}") from None
            if finding.harm is not Harm.NONE:
                expectation.harm = max(finding.harm, Harm.PLACES)
            failure = f"with the second module only, {error} (seed {self._scenario.seed}, round {number})"
            return _Round(number, finding, expectation, [], f"{self._name}: {failure}")
        return _Round(number, finding, expectation, actual)

    def _expect(self, finding: Finding) -> Expectation:
        return Expectation(
            self._variants, finding, self._variants.observe(self._variants.plain, finding.round)
        )

    def _run_second(self, job: Job) -> Outcome:
        try:
            return self._second.run(job)
        except RejectedError as error:
            raise RejectedError(f"with the second module only, {error}") from None
        except DriverFailedError:
            # An earlier shader may have damaged the driver, so only a fresh one's failure counts.
            return self._second.run(job)

    def _judge(self, round: _Round, may_doubt: bool) -> Verification | None:
        """A wild round that differs is set aside if `may_doubt`, since sound ones may make it needless."""
        expectation = round.expectation
        self._accept(round, list(self._tally.accepted))  # Those that have shown before save the costly steps.
        costly = takewhile(lambda _: not (may_doubt and round.is_wild), expectation.steps(self._is_glance))
        excuses = self._explain(round, costly)
        differs = round.failure or self._first_of(round, round.mismatches())
        if round.is_wild and (differs or expectation.races) and not self._is_glance:
            if may_doubt:
                self._doubts.append((round.number, round.finding, expectation.races))
                return None
            if not differs or not self._second.is_on_vulkan or expectation.harm is Harm.MEMORY:
                self._set_aside(round.number, round.finding, expectation.races)
                return None
        if differs and self._accept(round, self._second.accepted):
            differs, excuses = round.failure or self._first_of(round, round.mismatches()), {}
        if not self._is_glance:
            self._count(round)
        if differs:
            return self._different(round, differs)
        for cause, example in excuses.items():
            self._tally.notes.setdefault(
                (self._name, cause), f"{example}: excused, since it depends on {cause}"
            )
        if not round.is_wild:
            self._agreed.append((round.number, round.finding))
        return None

    def _accept(self, round: _Round, codes: Iterable[str]) -> bool:
        examples = self._explain(round, ((code, partial(round.expectation.accept, code)) for code in codes))
        self._tally.accepted = examples | self._tally.accepted
        return bool(examples)

    def _explain(self, round: _Round, steps: Iterator[Step]) -> dict[str, str]:
        """Open the masks until nothing is wrong. Gives an example for each step that helped."""
        examples: dict[str, str] = {}
        wrong = round.mismatches()
        while any(each.any() for each in wrong) and (step := next(steps, None)):
            name, open_masks = step
            open_masks()
            earlier, wrong = wrong, round.mismatches()
            if example := self._first_of(
                round, [old & ~new for old, new in zip(earlier, wrong, strict=True)]
            ):
                examples.setdefault(name, str(example))
        return examples

    def _count(self, round: _Round) -> None:
        if round.number not in self._counted:
            self._counted.add(round.number)
            written, compared = round.expectation.count_bits()
            self._tally.written += written
            self._tally.compared += compared
            has_work = compared > 0 or bool(self._tally.accepted)
            self._saw_work |= has_work
            if has_work or not written:
                self._tally.reached |= round.finding.blocks

    def _settle_doubts(self) -> Verification | None:
        """A round is forgotten only if sound ones agreed on all that happened in it. The rest are judged."""
        sites = set().union(*(finding.sites for _, finding, _ in self._doubts))
        any_races = any(races for _, _, races in self._doubts)
        for _, finding in reversed(self._agreed):
            with suppress(DriverFailedError):
                if sites & finding.sites and not (any_races and self._expect(finding).has_race()):
                    sites -= finding.sites
                    self._sound_blocks |= finding.blocks
        rest = []
        for number, finding, races in self._doubts:
            if finding.sites and sites.isdisjoint(finding.sites):
                self._set_aside(number, finding, races)
            else:
                rest.append((number, finding))
        different = self._rounds(rest, may_doubt=False)
        if different is None and self._unchecked:
            raise CannotRunError(
                f"the first module {self._unchecked}, on all data that reached some of its code"
            )
        return different

    def _set_aside(self, number: int, finding: Finding, races: bool) -> None:
        cause = "races" if races else _UNDEFINED
        if finding.blocks and finding.blocks <= self._sound_blocks:
            self._note(cause, f"round {number} was replaced by other data, since the first module {cause}")
        else:
            self._unchecked = cause

    def _with_spoilt_memory(self) -> Verification | None:
        """Sound rounds again, with junk in the second module's variables. One setting saves compiling."""
        sound = [(number, each) for number, each in self._agreed if each.harm is Harm.NONE]
        entry = self._second.entry
        if not sound or not (entry.unset or entry.earlier):
            return None
        self._shaders = self._scenario.harness.shaders(entry.edited(spoil))
        setting = max(sound, key=lambda each: len(each[1].sites))[1].round.setting
        different = self._rounds([each for each in sound if each[1].round.setting == setting], may_doubt=True)
        if different is None:
            return None
        return replace(
            different, reason=f"{different.reason}, once the second module's variables start with junk"
        )

    def _note(self, kind: str, text: str) -> None:
        self._tally.notes.setdefault((self._name, kind), f"{self._name}: {text}")

    def _first_of(self, round: _Round, elements: list[Array]) -> Difference | None:
        for ours, theirs, chosen in zip(round.expectation.observations, round.actual, elements, strict=False):
            if chosen.any():
                index = int(np.argmax(chosen))
                element = (ours.where, ours.name_element(index), ours.value(index), theirs.value(index))
                constants = tuple((each.id, each.value) for each in round.finding.round.setting.constants)
                return Difference(self._name, *element, self._scenario.seed, round.number, constants)
        return None

    def _different(self, round: _Round, how: Difference | str) -> Verification:
        job = self._scenario.job(self._shaders, round.finding.round)
        repeat = arguments_for(job, len(self._scenario.plans)) | {
            "entry": self._name,
            "seed": self._scenario.seed,
            "spec_constants": {each.id: each.value for each in round.finding.round.setting.constants},
            "freeze_spec_constants": True,
        }
        difference = how if isinstance(how, Difference) else None
        return Verification("different", f"{how}{_unusual_state(job)}", difference, repeat=repeat)


def _unusual_state(job: Job) -> str:
    if not isinstance(job.work, Draw):
        return ""
    raster = job.work.raster
    states = {
        f"drawing {raster.topology}s": raster.topology != "triangle",
        f"with {raster.samples} samples": raster.samples > 1,
        "with a depth test": raster.tests_depth,
    }
    return "".join(f", {text}" for text, holds in states.items() if holds)
