"""The heap of a module that was lowered for WebGPU, filled as its report says."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spirvkit._internal.device.addresses import rebased
from spirvkit._internal.device.job import HEAP_ADDRESS, Element, Job, Resource
from spirvkit._internal.report.host import HEAP_ALIGNMENT

_GAP = bytes(1 << 16)  # on each side of what addresses lead to
_TAG = HEAP_ADDRESS >> 32 << 32  # Shaders keep the high word and ignore it, so it can mark the addresses.


class WebHeap:
    """The buffers that live in it come first. `rows` are the report's `heapBuffers`."""

    def __init__(self, job: Job, rows: Sequence[Mapping[str, Any]]) -> None:
        buffers = {
            (each.set, each.binding, element): resource.buffer or b""
            for each in job.bindings
            for element, resource in enumerate(each.resources)
        }
        self._places: dict[Element, slice] = {}
        self._table = bytearray()
        contents = bytearray(HEAP_ALIGNMENT)
        for row in rows:
            element = (row["set"], row["binding"], row["element"])
            data = buffers.get(element, b"")
            self._places[element] = slice(len(contents), len(contents) + len(data))
            self._table += bytes(row["offset"] - len(self._table))
            self._table += struct.pack("2I", len(contents), len(data))
            contents += _aligned(data)
        gap = _GAP if job.heap else b""
        self._addressed = slice(len(contents + gap), len(contents + gap) + len(job.heap))
        self._contents = bytes(contents + gap + _aligned(job.heap) + gap)
        self._start = _TAG + self._addressed.start if job.heap else None

    def contents(self) -> Resource:
        return Resource(self._contents)

    def table(self) -> Resource:
        return Resource(bytes(self._table))

    def to_device(self, resource: Resource) -> Resource:
        if self._start is None or resource.buffer is None:
            return resource
        return replace(resource, buffer=rebased(resource.buffer, HEAP_ADDRESS, self._start))

    def from_device(self, data: bytes) -> bytes:
        return data if self._start is None else rebased(data, self._start, HEAP_ADDRESS)

    def taken_apart(self, contents: bytes) -> tuple[dict[Element, bytes], bytes]:
        """Into its buffers, and what addresses lead to."""
        buffers = {element: contents[place] for element, place in self._places.items()}
        return buffers, contents[self._addressed]


def _aligned(data: bytes) -> bytes:
    return data + bytes(-len(data) % HEAP_ALIGNMENT)
