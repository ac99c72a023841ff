"""What the first module defines on given data, found by running it again in slightly other ways."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

from spirvkit._internal.device.failures import DriverFailedError, RejectedError
from spirvkit._internal.device.job import Binding, Resource, Run, Shader
from spirvkit._internal.verify.definedness.masks import (
    Mask,
    count_bits,
    mismatches,
    of_junk,
    of_noise,
    wholly_open,
)
from spirvkit._internal.verify.inputs.bindings import filters_in
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.inputs.scenario import Round, Scenario
from spirvkit._internal.verify.instrument import junk
from spirvkit._internal.verify.instrument.probing.readings import Harm
from spirvkit._internal.verify.instrument.runnable import Edit, Entry
from spirvkit._internal.verify.instrument.variants.accepted import DISTURBANCES
from spirvkit._internal.verify.instrument.variants.arithmetic import loosen_arithmetic
from spirvkit._internal.verify.instrument.variants.latitude import LATITUDE, LEVEL_ESTIMATES
from spirvkit._internal.verify.instrument.variants.orders import REORDERINGS
from spirvkit._internal.verify.search.search import Finding

# The numbers of the junk. A bit that stays by chance in the first look is caught in the second.
_FIRST_LOOK, _SECOND_LOOK = range(10), range(10, 50)
_REPEATS = 2
_ROUNDING = "how its floats are rounded"
_ARITHMETIC = "an operation whose result is undefined, or an overflow"

Observations = list[Observation]
Step = tuple[str, Callable[[], object]]
"""What the outputs may depend on, and the work that opens the masks as far as they do."""


class Variants:
    """The edited copies of the first module. Each is made when a round first needs it."""

    def __init__(self, scenario: Scenario, first: Entry, run: Run, is_contained: bool) -> None:
        self.first, self._scenario, self._run, self._is_mild = first, scenario, run, not is_contained
        self.plain = scenario.harness.shaders(first)
        # On WebGPU, a computed index needs a branch, and gradients from before it.
        picks_textures = scenario.stated.is_webgpu and bool(first.usage.dynamically_indexed)
        self.meets_ideal_levels = picks_textures or any(
            each["mipmapFilter"] or each["row"] is not None for each in scenario.stated.samplings
        )
        self.minds_junk = False  # in some round so far
        self.edited = cache(self._edited)
        self.drawing_junk = cache(
            lambda edit: self._edited(partial(junk.with_hosts_junk, edit, scenario.unused_binding))
        )

    def _edited(self, edit: Edit) -> tuple[Shader, ...]:
        """None at all if nothing changes."""
        variant = self.first.edited(edit)
        return () if variant is self.first else self._scenario.harness.shaders(variant)

    def observe(self, shaders: tuple[Shader, ...], round: Round, *choices: junk.Choice) -> Observations:
        job = self._scenario.job(shaders, round)
        if choices:
            contents = (Resource(junk.as_bytes(*choices)),)
            own = Binding(0, self._scenario.unused_binding, "storage-buffer", contents)
            job = replace(job, bindings=(*job.bindings, own))
        return self._scenario.observe(job, self._run(job))

    def with_junk(
        self, shaders: tuple[Shader, ...], round: Round, number: int, noise: junk.Choice
    ) -> Observations:
        return self.observe(shaders, round, junk.choice(number, self._is_mild), noise)


class Expectation:
    """What the first module wrote in one round, with a mask for each observation.

    The masks only ever open further, so a match with the first of them needs none of the costly ones.
    """

    def __init__(self, variants: Variants, finding: Finding, observations: Observations) -> None:
        self._variants, self._finding, self._round = variants, finding, finding.round
        self.observations, self.masks = observations, [Mask()] * len(observations)
        self.harm, self.races = finding.harm, False
        self._is_sampled = False

    def mismatches(self, actual: Observations) -> list[Array]:
        return list(map(mismatches, self.observations, self.masks, actual))

    def count_bits(self) -> tuple[int, int]:
        """How many were written, and how many of those are compared."""
        if self._finding.undefined and not self._is_sampled:
            self._attempt(self._glimpse_junk)
        counts = [
            count_bits(*each)
            for each in zip(self.observations, self.masks, strict=True)
            if each[0].shows_work
        ]
        return sum(written for written, _ in counts), sum(compared for _, compared in counts)

    def steps(self, is_glance: bool) -> Iterator[Step]:
        """The cheapest first."""
        junk_first, *others = self._samplers(_FIRST_LOOK)
        latitude = [(cause, partial(self._admit, edit)) for cause, edit in LATITUDE]
        steps = [junk_first, ("which run it is", self._repeat)]
        if self._variants.meets_ideal_levels:
            steps.append(("how the driver estimates a level", self._shift_levels))
        if not is_glance:
            steps += [
                *others,
                *latitude,
                ("the order of invocations", self._reorder),
                *self._samplers(_SECOND_LOOK),
            ]
        return ((cause, partial(self._attempt, step)) for cause, step in steps)

    def accept(self, code: str) -> None:
        """Open all that the difference of this code may reach."""
        if code == "point-size":
            self._open(
                wholly_open(each, each.written() & (each.where == "PointSize")) for each in self.observations
            )
        elif code == "unfilterable" and not filters_in(self._round.draw):
            return
        elif code in DISTURBANCES and (shaders := self._variants.drawing_junk(DISTURBANCES[code])):
            runs = (
                self._variants.with_junk(shaders, self._round, each, junk.noise(each)) for each in _FIRST_LOOK
            )
            self._attempt(partial(self._open_whole, runs))

    def has_race(self) -> bool:
        for step in (partial(self._sample_junk, _FIRST_LOOK), self._repeat, self._reorder):
            self._attempt(step)
        return self.races

    def _glimpse_junk(self) -> None:
        """Few shaders depend on junk, so until one has, a round gets one run to show that it does."""
        numbers = _FIRST_LOOK[:2] if self._variants.minds_junk or not self._round.draw else [self._round.draw]
        if any(each.any() for number in numbers for each in self.mismatches(self._with_junk(number))):
            self._variants.minds_junk = True
            self._sample_junk(_FIRST_LOOK)

    def _samplers(self, numbers: range) -> list[Step]:
        return [
            (self._finding.undefined, partial(self._sample_junk, numbers)),
            (_ROUNDING, partial(self._sample_noise, numbers)),
            (_ARITHMETIC, partial(self._sample_arithmetic, numbers)),
        ]

    def _attempt(self, step: Callable[[], object]) -> None:
        try:
            step()
        except RejectedError:  # The first module itself did compile.
            pass
        except DriverFailedError:  # What is open led it astray.
            self.harm = Harm.MEMORY

    def _with_junk(self, number: int) -> Observations:
        assert self._finding.with_junk is not None
        observations, harm = self._finding.with_junk(junk.choice(number))
        if harm > max(
            self._finding.harm, Harm.VALUES
        ):  # What is unset steers, and need not do so in one way.
            self.harm = Harm.MEMORY
        return observations

    # A variant with junk or noise is compared only with itself, so that a fault in our edits opens nothing.

    def _sample_junk(self, numbers: range) -> None:
        if self._finding.undefined:
            self._is_sampled = True
            self._open(map(of_junk, zip(*map(self._with_junk, numbers), strict=True)))

    def _sample_arithmetic(self, numbers: range) -> None:
        if shaders := self._variants.drawing_junk(loosen_arithmetic):
            runs = [self._variants.with_junk(shaders, self._round, each, junk.NO_JUNK) for each in numbers]
            self._open(map(of_junk, zip(*runs, strict=True)))

    def _sample_noise(self, numbers: range) -> None:
        if shaders := self._variants.drawing_junk(loosen_arithmetic):
            choices = (junk.NO_JUNK, *map(junk.noise, numbers))
            runs = [self._variants.observe(shaders, self._round, junk.NO_JUNK, each) for each in choices]
            reinterprets = self._variants.first.usage.reinterprets
            self._open(of_noise(each, reinterprets) for each in zip(*runs, strict=True))

    def _shift_levels(self) -> None:
        if shifted := list(filter(None, map(self._variants.edited, LEVEL_ESTIMATES))):
            runs = [self._variants.observe(each, self._round) for each in shifted]
            reinterprets = self._variants.first.usage.reinterprets
            self._open(of_noise(each, reinterprets) for each in zip(self.observations, *runs, strict=True))

    def _admit(self, edit: Edit) -> None:
        if shaders := self._variants.edited(edit):
            self._open_whole([self._variants.observe(shaders, self._round)])

    def _repeat(self) -> None:
        self.races |= self._open_whole(
            self._variants.observe(self._variants.plain, self._round) for _ in range(_REPEATS)
        )

    def _reorder(self) -> None:
        first = self._variants.first
        # What atomics return depends on the order by design. lavapipe gives both modules the same.
        if first.info.stage == "compute" and not first.usage.uses_atomic_results:
            copies = filter(None, map(self._variants.edited, REORDERINGS))
            self.races |= self._open_whole(self._variants.observe(each, self._round) for each in copies)

    def _open_whole(self, runs: Iterable[Observations]) -> bool:
        """The elements in which these runs would not pass. Says whether there were any."""
        found = [self.mismatches(each) for each in runs]
        for elements in found:
            self._open(map(wholly_open, self.observations, elements))
        return any(each.any() for elements in found for each in elements)

    def _open(self, masks: Iterable[Mask]) -> None:
        self.masks = [old | new for old, new in zip(self.masks, masks, strict=True)]
