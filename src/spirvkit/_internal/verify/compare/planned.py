"""A pipeline whose stages became kernels, by the picture: the original on Vulkan, and its plan through wgpu.

The two compute positions with other code, so a few pixels at the edges of primitives may fall either way.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spirvkit._internal.base import codes
from spirvkit._internal.base.errors import about
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.device.failures import CannotRunError, DriverFailedError, InterfaceChangedError
from spirvkit._internal.device.job import Draw, Job, Outcome, Plan, Resource, Run, Shader
from spirvkit._internal.formats.text.loading import Source, binary_of, checked
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report import bindings as binding_map
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec.enums import BuiltIn, Decoration
from spirvkit._internal.verify.compare.quads import vertex_table
from spirvkit._internal.verify.compare.rebinding import WebGpuRebinding, rebind
from spirvkit._internal.verify.compare.webgpu_pairs import surroundings
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.data import PROFILES, Profile
from spirvkit._internal.verify.inputs.given import Given
from spirvkit._internal.verify.inputs.harnesses.whole_pipeline import stages_of, turns_into_view
from spirvkit._internal.verify.inputs.observations import Observation, distance
from spirvkit._internal.verify.inputs.scenario import Round, Scenario
from spirvkit._internal.verify.inputs.specialization import Setting, specializations
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from spirvkit._internal.verify.instrument.unset import spoil
from spirvkit._internal.verify.result import Difference, Verification

_ORDER = ("vertex", "tessellation-control", "tessellation-evaluation", "geometry", "task", "mesh", "fragment")
_OF_THE_PLAN = (
    *(binding_map.SCRATCH, binding_map.SCRATCH_RESULTS, binding_map.COMMANDS, binding_map.COMMAND_JOBS),
    *(binding_map.OVERFLOW, binding_map.STAGE_DRAW, binding_map.STAGE_TARGET, binding_map.POINTS),
)
_LEVELS = (BuiltIn.TessLevelOuter, BuiltIn.TessLevelInner)
_FOR_FETCHING = (binding_map.VERTEX_LAYOUT, binding_map.VERTEX_BUFFER)
_PROFILES = (*PROFILES[:7], Profile((1.0, 12.0), (1, 3)))  # The last is for tessellation levels.
_ROUNDS, _MOST_ROUNDS = 8, 48  # those that draw something, and all
_LEAST_PIXELS = 100  # in all rounds
_TOLERANCE = 2 / 255  # and relative, above 1
_STRAY_PIXELS, _STRAY_SHARE = 2, 0.01  # of those that a round draws
_NUDGE = 1 + 2**-20


def whole_pipeline(sources: Sequence[Source]) -> Entry:
    """Its last stage, with the others as `earlier` ones."""
    found: list[tuple[str, bytes, int]] = []
    for source in sources:
        with about("the first pipeline"), binary_of(checked(source)) as code:
            entry_points = Runnable(code).reflection.entry_points
            found += [(each.stage, code, index) for index, each in enumerate(entry_points)]
    stages = {stage for stage, _, _ in found}
    last = None
    if len(stages) == len(found) and stages <= set(_ORDER):
        for _, code, index in sorted(found, key=lambda each: _ORDER.index(each[0])):
            last = Entry(Runnable(code, last), index)
    if last is None or not last.earlier or stages.isdisjoint(("vertex", "mesh")):
        raise CannotRunError("its stages became kernels, so only its whole pipeline can be compared")
    return last.edited(_mark_levels)


def _mark_levels(module: Module) -> bool:
    """rust-gpu leaves out their `Patch`, and lavapipe then draws nothing."""
    levels = [each for each in module.variables() if each.decoration_value(Decoration.BuiltIn) in _LEVELS]
    unmarked = [each for each in levels if not each.has(Decoration.Patch)]
    for each in unmarked:
        each.decorate(Decoration.Patch)
    return len(unmarked) > 0


class Planned:
    """The second pipeline, whose host knows only what the reports say."""

    def __init__(self, modules: Sequence[Runnable], reports: Sequence[Report]) -> None:
        setup = reports[0].webgpu
        assert setup is not None and setup["stages"] is not None
        if setup["immediateSize"]:
            raise CannotRunError("immediate data is not supported; verify without immediate_address_space")
        self._modules = modules
        bindings = binding_map.merge_bindings([each.bindings for each in reports])
        self._plan = Plan(setup["stages"], bindings, setup["hostValues"])
        self.entries = [
            each for each in bindings if each["source"]["kind"] not in _OF_THE_PLAN + _FOR_FETCHING
        ]
        self.setup: dict[str, Any] = dict(setup)
        setups: list[Mapping[str, Any]] = [each.webgpu or {} for each in reports]
        for key in ("samplings", "heapBuffers"):  # Each module has only its own.
            self.setup[key] = [each for own in setups for each in own[key]]

    def shaders(self, first: Entry, values: Mapping[int, SpecValue]) -> tuple[Shader, ...]:
        declared = [each for stage in stages_of(first) for each in stage.runnable.reflection.spec_constants]
        constants = specializations(declared, values)
        shaders = [
            Shader(
                each.stage,
                module.code,
                each.name,
                (),
                tuple(x for x in constants if x.id in module.spec_ids()),
            )
            for module in self._modules
            for each in module.reflection.entry_points
        ]
        by_role = {each.entry if each.stage == "compute" else each.stage: each for each in shaders}
        roles = [*(each["entryPoint"] for each in self._plan.stages["steps"]), "vertex"]
        roles += ["fragment"] * (first.info.stage == "fragment")
        if lacking := [each for each in roles if each not in by_role]:
            raise InterfaceChangedError(f"the second pipeline lacks the {lacking[0]} shader of its plan")
        return tuple(by_role[each] for each in roles)

    def job_for(self, original: Job) -> Job:
        """`original` has these shaders, and the first pipeline's bindings and draw."""
        job, _ = WebGpuRebinding(self.entries, self.setup, None, 0).rebound(original)
        draw, fetching = job.work, self._plan.stages["vertices"]
        assert isinstance(draw, Draw)
        table = vertex_table(fetching, fetching["locations"], draw) if fetching else b""
        contents = {binding_map.VERTEX_LAYOUT: table, binding_map.VERTEX_BUFFER: draw.vertex_data}
        fetched = [
            rebind(each, Resource(contents[each["source"]["kind"]]))
            for each in self._plan.bindings
            if each["source"]["kind"] in contents
        ]
        return replace(job, bindings=(*job.bindings, *fetched), work=replace(draw, plan=self._plan))


class Pictures:
    """Of the first pipeline, on data that suits the second."""

    def __init__(
        self, first: Entry, second: Planned, seed: int, values: Mapping[int, SpecValue], run: Run
    ) -> None:
        descriptors, stated = surroundings(first, second.entries, second.setup)
        stated = replace(stated, sample_count=second.setup["sampleCount"], flips_y=second.setup["flipY"])
        self.scenario = Scenario(first, descriptors, 0, stated, seed, Given())
        self._first, self._values, self._run = first, values, run

    def drawn(self) -> Iterator[tuple[int, Job, list[Observation]]]:
        """The number, the job and the picture of each round that shows something."""
        turns, shaders = turns_into_view(self._first), self._shaders(self._first)
        for number in range(_MOST_ROUNDS):
            round = Round(number, _PROFILES[number % len(_PROFILES)], Setting(), turns)
            job = replace(self.scenario.job(shaders, round), shaders=shaders)
            picture = self.seen(job, self._run(job))
            if covered(picture).any():
                yield number, job, picture

    def seen(self, job: Job, outcome: Outcome) -> list[Observation]:
        return list(self.scenario.harness.observe(job, outcome))

    def unsteady(self, job: Job, picture: list[Observation]) -> Array:
        """The pixels that change with the last bits of the attributes, or with what unset variables hold."""
        assert isinstance(job.work, Draw)
        words = np.frombuffer(job.work.vertex_data, "f4").reshape(job.work.vertices or 1, -1, 4).copy()
        words[:, [each.format.endswith("f") for each in job.work.attributes]] *= _NUDGE
        nudged = replace(job.work, vertex_data=words.tobytes())
        other = replace(job, shaders=self._shaders(self._first.edited(spoil)), work=nudged)
        return _differing(picture, self.seen(other, self._run(other)))

    def _shaders(self, last: Entry) -> tuple[Shader, ...]:
        return tuple(
            replace(
                each.shader(),
                constants=specializations(each.runnable.reflection.spec_constants, self._values),
            )
            for each in stages_of(last)
        )


def compare_pictures(
    first: Entry,
    modules: Sequence[Runnable],
    reports: Sequence[Report],
    seed: int,
    values: Mapping[int, SpecValue],
    runs: tuple[Run, Run],
) -> Verification:
    second = Planned(modules, reports)
    shaders, pictures = second.shaders(first, values), Pictures(first, second, seed, values, runs[0])
    pixels = 0
    try:
        for count, (number, job, ours) in enumerate(pictures.drawn(), 1):
            theirs = pictures.seen(job, runs[1](second.job_for(replace(job, shaders=shaders))))
            wrong, drawn = _differing(ours, theirs), int(covered(ours).sum())
            most = _STRAY_PIXELS + _STRAY_SHARE * drawn
            if wrong.sum() > most:
                is_open = pictures.unsteady(job, ours)
                wrong, drawn = wrong & ~is_open, int((covered(ours) & ~is_open).sum())
            if wrong.sum() > most:
                difference = _example(first.info.name, ours, theirs, wrong, seed, number)
                return _unless_excused(
                    first, reports, f"{wrong.sum():,} pixels, such as {difference}", difference
                )
            pixels += drawn
            if count >= _ROUNDS and pixels >= _LEAST_PIXELS:
                return Verification("same")
    except DriverFailedError as error:
        raise CannotRunError(str(error)) from None
    if pixels < _LEAST_PIXELS:
        raise CannotRunError("the first pipeline draws almost nothing with generated data")
    return Verification("same")


def covered(picture: list[Observation]) -> Array:
    pixels = picture[-1].values.size
    return np.asarray(np.any([each.written().reshape(pixels, -1).any(axis=1) for each in picture], axis=0))


def _mismatches(ours: Observation, theirs: Observation) -> Array:
    """A NaN or an infinity of the first pipeline is not compared."""
    if ours.values.dtype.kind != "f":
        return np.asarray(ours.values != theirs.values)
    with np.errstate(invalid="ignore"):
        is_far = distance(ours.values, theirs.values) > _TOLERANCE * np.maximum(abs(ours.values), 1)
    return np.asarray(is_far & np.isfinite(ours.values))


def _differing(ours: list[Observation], theirs: list[Observation]) -> Array:
    pixels = ours[-1].values.size
    each = [_mismatches(*pair).reshape(pixels, -1).any(axis=1) for pair in zip(ours, theirs, strict=True)]
    return np.asarray(np.any(each, axis=0))


def _example(
    name: str, ours: list[Observation], theirs: list[Observation], wrong: Array, seed: int, number: int
) -> Difference:
    for before, after in zip(ours, theirs, strict=True):
        chosen = _mismatches(before, after) & wrong.repeat(before.values.size // wrong.size)
        if chosen.any():
            break
    index = int(np.argmax(chosen))
    values = before.value(index), after.value(index)
    return Difference(name, before.where, before.name_element(index), *values, seed, number)


def _unless_excused(first: Entry, reports: Sequence[Report], how: str, example: Difference) -> Verification:
    stages = {each.info.stage for each in stages_of(first)}
    is_flat = any(
        Decoration.Flat in each.interpolation and each.location is not None for each in first.inputs
    )
    causes = [
        f"the accepted {each.code}"
        for report in reports
        for each in report.diagnostics
        if each.code in codes.DIFFERENCES
    ]
    if "tessellation-control" in stages and (is_flat or "geometry" in stages):
        causes.append("which corner the tessellator puts first, which Vulkan leaves open")
    if causes:
        return Verification("not comparable", f"{how}; that may come from {causes[0]}")
    return Verification("different", how, example)
