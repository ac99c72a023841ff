"""Giving a second module the first one's data where its bindings are not quite the same."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spirvkit._internal.config.options import Binding as BindingSlot
from spirvkit._internal.device.failures import InterfaceChangedError
from spirvkit._internal.device.formats import DEPTH
from spirvkit._internal.device.job import Binding, Draw, Element, Job, Outcome, Resource, Run
from spirvkit._internal.reflection.records import Descriptor
from spirvkit._internal.report import bindings as binding_map
from spirvkit._internal.report.report import VulkanLayout
from spirvkit._internal.verify.compare.stand_ins import (
    BY_WEBGPU_NAME,
    as_layers,
    as_original,
    plain_sampler,
    sampler_table,
    stand_in,
)
from spirvkit._internal.verify.compare.web_heap import WebHeap
from spirvkit._internal.verify.inputs.given import contents_of

_STORAGE_ACCESSES = {"read-only": "read", "write-only": "write", "read-write": "read-write"}


class VulkanRebinding:
    """A legalized block may be a little longer, and a storage buffer may have become a uniform one.

    `layout` is that of a pipeline, as its report gives it.
    """

    def __init__(self, descriptors: Sequence[Descriptor], layout: VulkanLayout | None, run: Run) -> None:
        self._buffers = {
            (each.set, each.binding): each for each in descriptors if each.kind == "uniform-buffer"
        }
        self._layout, self._run = layout, run

    def run(self, job: Job) -> Outcome:
        rebound = replace(job, bindings=tuple(map(self._rebind, job.bindings)))
        outcome = self._run(_as_reported(rebound, self._layout) if self._layout else rebound)
        return replace(outcome, resources=_initial_contents(job) | outcome.resources)

    def _rebind(self, binding: Binding) -> Binding:
        descriptor = self._buffers.get((binding.set, binding.binding))
        if descriptor is None or descriptor.type is None:
            return binding
        resources = tuple(_padded(each.buffer, descriptor.type.size or 0) for each in binding.resources)
        return replace(binding, kind=descriptor.kind, access=descriptor.access, resources=resources)


def _as_reported(job: Job, layout: VulkanLayout) -> Job:
    flags = {
        (number, each["binding"]): each["stageFlags"]
        for number, set_layout in enumerate(layout["setLayouts"])
        for each in set_layout["bindings"]
    }
    bindings = tuple(
        replace(each, stage_flags=flags.get((each.set, each.binding), 0)) for each in job.bindings
    )
    ranges = tuple(
        (each["stageFlags"], each["offset"], each["size"]) for each in layout["pushConstantRanges"]
    )
    return replace(job, bindings=bindings, push_ranges=ranges)


class WebGpuRebinding:
    """Follows a report's binding map. `kept` is a binding of our own, which passes through.

    `step` is the number of the view, and of the draw.
    """

    def __init__(
        self,
        entries: Sequence[binding_map.Binding],
        setup: Mapping[str, Any],
        kept: BindingSlot | None,
        step: int,
    ) -> None:
        self._entries, self._kept, self._step = entries, kept, step
        self._samplings, self._heap_rows = setup.get("samplings", []), setup.get("heapBuffers", [])

    def rebound(self, job: Job) -> tuple[Job, WebHeap]:
        sources = {(each.set, each.binding): each for each in job.bindings}
        heap = WebHeap(job, self._heap_rows)
        bindings = [
            rebind(each, stand_in(each, heap.to_device(self._feed(each, sources, job, heap))))
            for each in self._entries
        ]
        if self._kept and self._kept in sources:
            bindings.append(replace(sources[self._kept], layout={"buffer": {"type": "storage"}}))
        return Job(job.shaders, tuple(bindings), job.work), heap

    def run(self, run: Run, job: Job) -> Outcome:
        rebound, heap = self.rebound(job)
        outcome = run(rebound)
        entries = {(each["group"], each["binding"], 0): each for each in self._entries}
        initial = _initial_contents(job)
        resources, addressed = dict(initial), job.heap
        for place, data in outcome.resources.items():
            entry = entries.get(place)
            written = {place: data} if entry is None else {}
            if entry and entry["source"]["kind"] == binding_map.HEAP:
                written, addressed = heap.taken_apart(heap.from_device(data))
            elif entry and entry["source"]["kind"] == binding_map.DESCRIPTOR:
                written = {_place(entry["source"]): heap.from_device(as_original(entry, data))}
            for origin, contents in written.items():
                if origin in initial and not contents.startswith(initial[origin]):
                    resources[origin] = contents[: len(initial[origin])]
        return replace(outcome, resources=resources, heap=addressed)

    def _feed(
        self, entry: binding_map.Binding, bindings: dict[BindingSlot, Binding], job: Job, heap: WebHeap
    ) -> Resource:
        source = entry["source"]
        if source["kind"] in (binding_map.HEAP, binding_map.HEAP_RANGES):
            return heap.contents() if source["kind"] == binding_map.HEAP else heap.table()
        if source["kind"] == binding_map.SAMPLER_STATES:
            return sampler_table(
                [each for each in self._samplings if each["texture"][0] == source["set"]], bindings
            )
        first = _source(source, bindings, job, self._step)
        is_layered = "emulates" in entry and entry["emulates"]["kind"] == binding_map.LAYERS
        return as_layers(bindings[source_slot(entry)]) if is_layered else first


def required_formats(entries: Sequence[binding_map.Binding]) -> dict[BindingSlot, str]:
    """The texel formats that the original's images need, to be bound as the map says."""
    formats = {}
    for entry in entries:
        layout = entry["layout"]
        if entry.get("emulates", {}).get("format_is_guess"):
            continue
        if layout.get("sample_type") == "depth":
            formats[source_slot(entry)] = DEPTH
        elif name := entry.get("emulates", layout).get("format", layout.get("format")):
            formats[source_slot(entry)] = BY_WEBGPU_NAME[str(name)]
    return formats


def source_slot(entry: binding_map.Binding) -> BindingSlot:
    return entry["source"]["set"], entry["source"]["binding"]


def _place(source: binding_map.Source) -> Element:
    return source["set"], source["binding"], source["element"]


def _initial_contents(job: Job) -> dict[Element, bytes]:
    """Of all that may be written, for whatever the second module does not bind or only reads."""
    resources = {(each.set, each.binding): each.resources for each in job.bindings}
    return {place: contents_of(resources[place[:2]][place[2]]) for place in job.written_places()}


def _padded(data: bytes | None, size: int) -> Resource:
    return Resource((data or b"").ljust(size + -size % 4, b"\0"))


def _source(
    source: binding_map.Source, bindings: dict[BindingSlot, Binding], job: Job, step: int
) -> Resource:
    if source["kind"] == binding_map.PUSH_CONSTANTS:
        return Resource(job.push_constants)
    if source["kind"] == binding_map.PRINTF:
        return Resource(b"")  # the least that can be bound, since messages are not compared
    if source["kind"] == binding_map.VIEW_INDEX:
        return Resource(array("I", [step]).tobytes())
    if source["kind"] == binding_map.DRAW_PARAMETERS:
        work = job.work
        bases = (work.first_vertex, work.first_instance) if isinstance(work, Draw) else (0, 0)
        return Resource(array("I", [*bases, step]).tobytes())
    group, binding, element = _place(source)
    if (group, binding) not in bindings or not 0 <= element < len(bindings[group, binding].resources):
        raise InterfaceChangedError(
            f"the report names set {group} binding {binding}[{element}], which the first module lacks"
        )
    return bindings[group, binding].resources[element]


def rebind(entry: binding_map.Binding, source: Resource) -> Binding:
    layout, access = entry["layout"], "read"
    if entry["kind"] == "buffer" and source.buffer is not None:
        kind = "uniform-buffer" if layout["type"] == "uniform" else "storage-buffer"
        resource = _padded(source.buffer, layout["min_binding_size"])
        access = "read-write" if layout["type"] == "storage" else access
    elif entry["kind"] == "sampler" and source.sampler:
        kind, resource = "sampler", Resource(sampler=plain_sampler(source.sampler, layout["type"]))
    elif entry["kind"].endswith("texture") and source.image:
        kind = "sampled-image" if entry["kind"] == "texture" else "storage-image"
        resource = Resource(image=replace(source.image, view=layout["view_dimension"]))
        access = _STORAGE_ACCESSES[layout["access"]] if "access" in layout else access
    else:
        place = f"group {entry['group']} binding {entry['binding']}"
        raise InterfaceChangedError(
            f"the report feeds {place}, a {entry['kind']}, from another kind of resource"
        )
    return Binding(
        entry["group"], entry["binding"], kind, (resource,), access, layout={entry["kind"]: layout}
    )
