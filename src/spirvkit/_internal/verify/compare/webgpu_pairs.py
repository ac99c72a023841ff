"""An original on Vulkan, and what it was lowered to, whose host knows only what the report says."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spirvkit._internal.device.failures import CannotRunError, InterfaceChangedError
from spirvkit._internal.device.formats import DEPTH
from spirvkit._internal.device.job import Job, Outcome, Run
from spirvkit._internal.reflection.records import Descriptor
from spirvkit._internal.report import bindings as binding_map
from spirvkit._internal.report.report import Report
from spirvkit._internal.verify.compare.pairs import FROZEN, Pair, Request
from spirvkit._internal.verify.compare.quads import OWN_KINDS, VertexQuads, shade_as_quads
from spirvkit._internal.verify.compare.rebinding import WebGpuRebinding, required_formats, source_slot
from spirvkit._internal.verify.compare.rounds import Second
from spirvkit._internal.verify.inputs.given import Stated
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from spirvkit._internal.verify.instrument.wrapping import pipeline_state
from spirvkit._internal.verify.instrument.wrapping.wgsl import WgslRunnable
from spirvkit._internal.verify.search.finder import Finder


class WebGpuPair(Pair):
    steady_builtins = pipeline_state.SUPPLIED

    def __init__(self, before: Runnable, after: Runnable, finder: Finder, report: Report, run: Run) -> None:
        super().__init__(before, after, finder, [report])
        self._map = {(each["group"], each["binding"]): each for each in report.bindings}
        self._setup, self._run = report.webgpu, run
        self._points = self._setup.get("points") if self._setup else None

    def arrange(self, before: Entry, after: Entry, step: int) -> tuple[list[Descriptor], Stated, Second]:
        entries = [self._entry_for(each) for each in after.info.descriptors]
        if isinstance(self.after, WgslRunnable):
            entries = [each for each in self._map.values() if after.info.stage in each["visibility"]]
        setup: Mapping[str, Any] = self._setup or {}
        descriptors, stated = surroundings(before, entries, setup)
        stated = replace(stated, sample_count=self._sample_count(after), points=self._points)
        others = [each for each in entries if each["source"]["kind"] not in OWN_KINDS]
        lowered = self._as_planned(before, after, [each for each in entries if each not in others])
        run = partial(WebGpuRebinding(others, setup, (0, self.free_binding()), step).run, lowered)
        return descriptors, stated, Second(after, run, False, self.accepted, self._as_on_vulkan)

    def counterpart(self, index: int) -> Entry:
        """Lowering renames entry points that WGSL could not name, but keeps their order."""
        ours, theirs = ([each.stage for each in x.reflection.entry_points] for x in (self.before, self.after))
        return Entry(self.after, index) if ours == theirs else super().counterpart(index)

    def frozen_ids(self, request: Request) -> set[int]:
        asked, lost = self.asked_and_lost(request)
        if lost and isinstance(self.after, WgslRunnable) and FROZEN not in self.codes:
            raise InterfaceChangedError(
                f"the WGSL lacks the override {min(lost)}, so a host that sets it gets no pipeline"
            )
        return asked | lost

    def workgroup_sizes(self, before: Entry) -> list[object]:
        """A workgroup may be flattened, and its invocations may take several turns."""
        total = math.prod(before.info.workgroup_size or ())
        flat = [(width, 1, 1) for width in range(1, total + 1) if total % width == 0]
        return [*super().workgroup_sizes(before), *flat]

    def added_input(self) -> int | None:
        return self._points["coordinateLocation"] if self._points else None

    def _as_planned(self, before: Entry, after: Entry, entries: Sequence[binding_map.Binding]) -> Run:
        if self._points and after.info.stage == "vertex":
            place = (0, self.free_binding(), 0)
            return VertexQuads(self._points, entries, before, after, place, self._run_lowered).run
        if self._points and after.info.stage == "fragment":
            return partial(shade_as_quads, self._points, self._run_lowered)
        return self._run_lowered

    def _sample_count(self, after: Entry) -> int | None:
        stated = self._setup.get("sampleCount") if self._setup else None
        if not any(each.is_off_centre for each in after.inputs):
            return stated
        if stated not in (None, 1):
            raise CannotRunError("naga ignores where SPIR-V interpolates an input; verify the WGSL")
        return 1

    def _as_on_vulkan(self, seen: Observation) -> Observation:
        if seen.where == "PointSize" and not self._points:  # WebGPU's points are one pixel wide.
            return replace(seen, values=np.ones_like(seen.values))
        if seen.where == "Position" and self._setup and self._setup["flipY"]:
            is_y = (np.arange(seen.values.size) % 4 == 1) & seen.written()
            return replace(seen, values=np.where(is_y, -seen.values, seen.values))
        return seen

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
        return self._run(replace(job, shaders=tuple(shaders)))


def surroundings(
    before: Entry, entries: Sequence[binding_map.Binding], setup: Mapping[str, Any]
) -> tuple[list[Descriptor], Stated]:
    """What the original must be given, so that these entries of the binding map can be fed from it."""

    def declared_at(slot: tuple[int, int]) -> list[Descriptor]:
        return [each for each in before.runnable.descriptors() if (each.set, each.binding) == slot]

    for group, binding in before.usage.compared & before.usage.filtered:
        if any(each.kind.endswith("sampler") for each in declared_at((group, binding))):
            place = f"set {group} binding {binding}"
            raise CannotRunError(
                f"{place} is used with and without comparison, which no Vulkan sampler can be"
            )
    fed = [each for each in entries if each["source"]["kind"] == binding_map.DESCRIPTOR]
    in_heap = setup.get("heapBuffers", [])
    used = {(each.set, each.binding) for each in before.info.descriptors}
    slots = [*map(source_slot, fed), *[(each["set"], each["binding"]) for each in in_heap]]
    unused = [each for slot in slots if slot not in used for each in declared_at(slot)]
    samplings = setup.get("samplings", [])
    depth = {(each["texture"][0], each["texture"][1]): DEPTH for each in samplings if each["isDepth"]}
    shared = [source_slot(each) for each in fed if _stands_for(each) == binding_map.SHARED_SAMPLER]
    stated = Stated(
        required_formats(fed) | depth, samplings=samplings, shared_samplers=shared, is_webgpu=True
    )
    single = [
        each["source"]
        for each in fed
        if _stands_for(each) not in (binding_map.LAYERS, binding_map.SHARED_SAMPLER)
    ] + in_heap
    return [_sized(each, single) for each in (*before.info.descriptors, *unused)], stated


def _stands_for(entry: binding_map.Binding) -> str | None:
    return entry["emulates"]["kind"] if "emulates" in entry else None


def _sized(descriptor: Descriptor, sources: Sequence[Mapping[str, Any]]) -> Descriptor:
    """An unsized array is as long as the user said, as far as the report shows."""
    slot = (descriptor.set, descriptor.binding)
    elements = [each["element"] for each in sources if (each["set"], each["binding"]) == slot]
    return (
        replace(descriptor, count=max(elements) + 1) if descriptor.count is None and elements else descriptor
    )
