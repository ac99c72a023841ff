"""Matching the entry points and interfaces of two modules, and summing up their comparisons."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.config.options import Binding as BindingSlot
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.edit.clspv import required_sizes
from spirvkit._internal.edit.flip import flip_y
from spirvkit._internal.reflection.records import Descriptor, EntryPointInfo
from spirvkit._internal.report import bindings as binding_map
from spirvkit._internal.report.report import Report
from spirvkit._internal.verify.inputs.given import Given
from spirvkit._internal.verify.inputs.scenario import Scenario
from spirvkit._internal.verify.inputs.specialization import Setting, settings
from spirvkit._internal.verify.judge.comparison import Comparison, Devices
from spirvkit._internal.verify.judge.coverage import Position
from spirvkit._internal.verify.judge.rebinding import (
    VulkanRebinding,
    WebGpuRebinding,
    required_formats,
    source_slot,
)
from spirvkit._internal.verify.result import Verification
from spirvkit._internal.verify.run.failures import CannotRunError, InterfaceChangedError
from spirvkit._internal.verify.run.job import Job, Outcome, Run
from spirvkit._internal.verify.search.finder import Finder
from spirvkit._internal.verify.shaders.program import Entry, Program
from spirvkit._internal.verify.shaders.wgsl import WgslProgram
from spirvkit._internal.verify.stages.pipeline_state import (
    advance_builtins,
    is_steady,
    separate_blend_sources,
)


@dataclass(frozen=True)
class Request:
    """Specialization constants are varied unless they have a value or are `frozen` at their defaults."""

    seed: int = 0
    entry: str | None = None
    spec_values: Mapping[int, SpecValue] = field(default_factory=dict)
    frozen: Collection[int] = ()
    given: Given = field(default_factory=Given)
    search_time: float = math.inf
    is_glance: bool = False  # one round, with few excuses


class Pair:
    """Two modules that both run on Vulkan, with the same bindings.

    A device `is_serial` if its invocations always take their turns in the same order.
    """

    is_one_api = True
    checks_inputs = True

    def __init__(
        self, before: Program, after: Program, run: Run, is_serial: bool, finder: Finder | None = None
    ) -> None:
        self.before, self.after, self.run = before, after, run
        self._is_serial, self._finder = is_serial, finder or Finder(run, is_serial)
        self.reached: set[Position] = set()
        self.also_taken: set[int] = set()  # bindings of set 0

    def verify(self, request: Request) -> Verification:
        entries = [each for each in self.before.reflection.entry_points if request.entry in (None, each.name)]
        if request.entry is not None and not entries:
            raise UsageError(f"the first module has no entry point named {request.entry!r}")
        if not request.is_glance:  # Its data may be that of a larger module.
            request.given.require_places(self.before.reflection, entries)
        reasons = [] if entries else ["the first module has no entry point"]
        notes: list[str] = []
        for entry in entries:
            try:
                result = self._compare(entry, request)
            except InterfaceChangedError as change:
                result = Verification("different", f"{entry.name}: {change}")
            except CannotRunError as error:
                reasons.append(f"{entry.name}: {error}")
                continue
            notes += result.notes
            if not result:
                return replace(result, notes=tuple(notes))
        return Verification("not comparable" if reasons else "same", "; ".join(reasons), notes=tuple(notes))

    def arrange(self, before: Entry, after: Entry, request: Request) -> tuple[Scenario, Run]:
        """The first module's surroundings, and what runs the second in them."""
        if after.info.push_constants and not self.before.reflection.push_constants:
            raise InterfaceChangedError("only the second module has push constants")
        descriptors = list(
            dict.fromkeys([*before.info.descriptors, *map(self.original_of, after.info.descriptors)])
        )
        scenario = Scenario(before, descriptors, self.free_binding(), {}, request.seed, request.given)
        return scenario, VulkanRebinding(after.info.descriptors, self.run).run

    def as_expected(self, before: Entry) -> Entry:
        """With the changes that the second module was asked to make."""
        return before

    def declared_at(self, slot: BindingSlot) -> list[Descriptor]:
        return [each for each in self.before.reflection.descriptors if (each.set, each.binding) == slot]

    def free_binding(self) -> int:
        declared = (*self.before.reflection.descriptors, *self.after.reflection.descriptors)
        taken = {each.binding for each in declared if each.set == 0} | self.also_taken
        return next(each for each in itertools.count() if taken.isdisjoint((each, each + 1)))

    def _compare(self, entry: EntryPointInfo, request: Request) -> Verification:
        before, after = self.as_expected(Entry(self.before, entry)), self.counterpart(entry)
        sizes = (
            entry.workgroup_size,
            tuple(required_sizes(self.before.module).get(before.entry_point.function, ())),
        )
        flat = (
            () if self.is_one_api else ((math.prod(entry.workgroup_size or ()), 1, 1),)
        )  # with the same ids
        if after.info.workgroup_size not in (*sizes, *flat, None) and not request.spec_values:
            change = f"{entry.workgroup_size} before, {after.info.workgroup_size} after"
            raise InterfaceChangedError(f"the workgroup size is {change}")
        supplied = {slot.location for slot in before.inputs}
        for slot in after.inputs if self.checks_inputs else ():
            if slot.location is not None and slot.location not in supplied:
                raise InterfaceChangedError(
                    f"only the second module has an input at location {slot.location}"
                )
        tried = settings(before, request.spec_values, request.frozen)
        before, after = _with_plain_targets(before, after)
        result = self._run_rounds(before, after, tried, request)
        if result.difference and before.usage.uses_atomic_results and not self._is_serial:
            raise CannotRunError(
                f"{result.difference.where} differs, but may depend on the order of atomic operations, "
                "which only lavapipe repeats"
            )
        if result and (advanced := self.with_advanced_builtins(before, after)):
            with suppress(CannotRunError):  # It may well do nothing with these values.
                if not (other := self._run_rounds(*advanced, tried, request)):
                    return replace(
                        other, reason=f"{other.reason}, with ViewIndex, DrawIndex and the like at 1"
                    )
        return result

    def _run_rounds(
        self, before: Entry, after: Entry, tried: list[Setting], request: Request
    ) -> Verification:
        scenario, run_after = self.arrange(before, after, request)
        comparison = Comparison(
            scenario, before, after, Devices(self.run, run_after, self._is_serial, self.is_one_api)
        )
        if request.is_glance:
            return comparison.glance(self._finder.glance(scenario, before, tried[0]))
        try:
            return comparison.run(self._finder.find(scenario, before, tried, request.search_time))
        finally:
            self.reached |= comparison.reached

    def with_advanced_builtins(self, before: Entry, after: Entry) -> tuple[Entry, Entry] | None:
        reads_any = any(is_steady(slot.variable) for slot in before.inputs)
        advanced = before.edited(advance_builtins, 1) if reads_any else None
        return (advanced, after.edited(advance_builtins, 1) or after) if advanced else None

    def counterpart(self, entry: EntryPointInfo) -> Entry:
        for other in self.after.reflection.entry_points:
            if (other.name, other.stage) == (entry.name, entry.stage):
                return Entry(self.after, other)
        raise InterfaceChangedError(f"the second module has no such {entry.stage} entry point")

    def original_of(self, descriptor: Descriptor) -> Descriptor:
        place = f"set {descriptor.set} binding {descriptor.binding}"
        candidates = self.declared_at((descriptor.set, descriptor.binding))
        for each in candidates:
            kinds = (each.kind, descriptor.kind)
            if each.image == descriptor.image and kinds in (
                (each.kind, each.kind),
                ("storage-buffer", "uniform-buffer"),
            ):
                return each
        change = (
            f"{place} is another kind of resource in the second module"
            if candidates
            else f"only the second module has {place}"
        )
        raise InterfaceChangedError(f"{change} (a result for WebGPU needs its report)")


def _with_plain_targets(before: Entry, after: Entry) -> tuple[Entry, Entry]:
    ours, theirs = (any(slot.blend_index for slot in each.outputs) for each in (before, after))
    if ours != theirs:
        raise InterfaceChangedError("only one module has a second source for blending")
    if not ours:
        return before, after
    before, after = (each.edited(separate_blend_sources, 1) or each for each in (before, after))
    return before, after


class WebGpuPair(Pair):
    """An original, which runs on Vulkan, and what it was lowered to, which runs through wgpu."""

    is_one_api = False

    def __init__(
        self,
        before: Program,
        after: Program,
        run: Run,
        is_serial: bool,
        finder: Finder,
        report: Report,
        run_webgpu: Run,
    ) -> None:
        super().__init__(before, after, run, is_serial, finder)
        self._map = {(each["group"], each["binding"]): each for each in report.bindings}
        self._flips_y = report.webgpu is not None and report.webgpu["flipY"]
        self._run_webgpu = run_webgpu
        self.also_taken = {binding for group, binding in self._map if group == 0}

    def arrange(self, before: Entry, after: Entry, request: Request) -> tuple[Scenario, Run]:
        entries = [self._entry_for(each) for each in after.info.descriptors]
        if isinstance(self.after, WgslProgram):
            entries = [each for each in self._map.values() if after.info.stage in each["visibility"]]
        fed = [each for each in entries if each["source"]["kind"] == binding_map.DESCRIPTOR]
        used = {(each.set, each.binding) for each in before.info.descriptors}
        unused = [
            each
            for entry in fed
            if source_slot(entry) not in used
            for each in self.declared_at(source_slot(entry))
        ]
        before.usage.unfilterable |= {
            source_slot(each) for each in fed if each["layout"].get("type") == "non-filtering"
        }
        for each in fed:
            ignored = each["emulates"].get("samplers", []) if "emulates" in each else []
            before.usage.clamped.update((group, binding) for group, binding in ignored)
        before.outputs = [slot for slot in before.outputs if slot.builtin != "PointSize"]  # WebGPU has none.
        binding = self.free_binding()
        may_offset = any(each["source"]["kind"] == binding_map.DRAW_PARAMETERS for each in entries)
        scenario = Scenario(
            before,
            [_sized(each, fed) for each in (*before.info.descriptors, *unused)],
            binding,
            required_formats(fed),
            request.seed,
            request.given,
            may_offset,
        )
        for plan in scenario.plans:
            if plan.kind.endswith("sampler") and plan.compares and plan.slot in before.usage.filtered:
                raise CannotRunError(
                    f"{plan.where} is used with and without comparison, which no Vulkan sampler can be"
                )
        rebinding = WebGpuRebinding(entries, (0, binding), self._run_lowered)
        return scenario, rebinding.run

    def as_expected(self, before: Entry) -> Entry:
        return (self._flips_y and before.edited(lambda module, _: flip_y(module), 0)) or before

    def with_advanced_builtins(self, before: Entry, after: Entry) -> None:
        """WebGPU has none of these built-ins."""

    def counterpart(self, entry: EntryPointInfo) -> Entry:
        """Lowering renames entry points that WGSL could not name, but keeps their order."""
        ours, theirs = self.before.reflection.entry_points, self.after.reflection.entry_points
        if [each.stage for each in ours] == [each.stage for each in theirs]:
            return Entry(self.after, theirs[ours.index(entry)])
        return super().counterpart(entry)

    def _entry_for(self, descriptor: Descriptor) -> binding_map.Binding:
        if (descriptor.set, descriptor.binding) not in self._map:
            raise InterfaceChangedError(
                f"the report lacks group {descriptor.set} binding {descriptor.binding}"
            )
        return self._map[descriptor.set, descriptor.binding]

    def _run_lowered(self, job: Job) -> Outcome:
        # WebGPU refuses a value for a constant that the module does not have.
        kept = self.after.spec_ids()
        shaders = [
            replace(each, constants=tuple(c for c in each.constants if c.id in kept)) for each in job.shaders
        ]
        return self._run_webgpu(replace(job, shaders=tuple(shaders)))


def _sized(descriptor: Descriptor, fed: Sequence[binding_map.Binding]) -> Descriptor:
    """An unsized array is as long as the user said, as far as the report shows."""
    elements = [
        each["source"]["element"] for each in fed if source_slot(each) == (descriptor.set, descriptor.binding)
    ]
    return (
        replace(descriptor, count=max(elements) + 1) if descriptor.count is None and elements else descriptor
    )
