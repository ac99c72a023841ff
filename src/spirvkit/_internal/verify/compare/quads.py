"""Running a draw of points as the quads of a report's plan, and reading the points back from them."""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spirvkit._internal.device.formats import ATTRIBUTE_SIZE, FORMATS, LANES, TARGET_SIZE, UNWRITTEN
from spirvkit._internal.device.job import Draw, Element, Job, Outcome, Resource, Run
from spirvkit._internal.report import bindings as binding_map
from spirvkit._internal.report.points import CORNERS, PointPlan
from spirvkit._internal.verify.compare.rebinding import rebind
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.harnesses.graphics import POSITION, SIZE, captured_rows
from spirvkit._internal.verify.instrument.runnable import Entry

OWN_KINDS = (binding_map.POINTS, binding_map.VERTEX_LAYOUT, binding_map.VERTEX_BUFFER)

_OUTWARDS = (2 * np.array(CORNERS) - 1) * (1, -1)  # WebGPU's y points up.
_ENDLESS, _TINY = (math.inf, math.inf), (1.0, 2.0)  # viewports


def shade_as_quads(plan: PointPlan, run: Run, job: Job) -> Outcome:
    """For a fragment shader, whose feeder takes the position first and the coordinate last. Sizes are 1."""
    draw = job.work
    assert isinstance(draw, Draw)
    words = np.frombuffer(draw.vertex_data, "u4").reshape(draw.vertices, 1, -1, LANES).repeat(len(CORNERS), 1)
    floats = words.view("f4")
    floats[:, :, 0, :2] += _OUTWARDS / TARGET_SIZE * floats[:, :, 0, 3:]
    if plan["coordinateLocation"] is not None:
        floats[:, :, -1, :2] = CORNERS
    raster = replace(draw.raster, topology="triangle")
    quads = replace(draw, vertices=draw.vertices * len(CORNERS), vertex_data=words.tobytes(), raster=raster)
    return run(replace(job, work=quads))


class VertexQuads:
    """For a vertex shader, whose outputs are captured at `place`. `entries` are the bindings of the plan.

    In an endless viewport all corners are at the centre. In a tiny one, their distance shows the size well.
    """

    def __init__(
        self,
        plan: PointPlan,
        entries: Sequence[binding_map.Binding],
        before: Entry,
        after: Entry,
        place: Element,
        run: Run,
    ) -> None:
        names = [each.name for each in after.runnable.reflection.entry_points if each.stage == "vertex"]
        self._locations = list(plan["attributes"].values())[names.index(after.info.name)]
        self._plan, self._entries, self._place, self._run = plan, entries, place, run
        self._rows = captured_rows(before.outputs)

    def run(self, job: Job) -> Outcome:
        draw = job.work
        assert isinstance(draw, Draw)
        outcome, corners = self._run_in(_ENDLESS, job, draw)
        points = corners[:, :, -1].copy()
        if SIZE in self._rows and POSITION in self._rows:
            spread = self._run_in(_TINY, job, draw)[1][..., self._rows.index(POSITION), :]
            points.view("f4")[:, :, self._rows.index(SIZE), 0] = _sizes(spread.view("f4"))
        records = self._records(outcome, draw)
        records.fill(UNWRITTEN)
        records[draw.first_instance :, draw.first_vertex :][:, : draw.vertices] = points
        return replace(outcome, resources=outcome.resources | {self._place: records.tobytes()})

    def _run_in(self, viewport: tuple[float, float], job: Job, draw: Draw) -> tuple[Outcome, Array]:
        """Also gives the words that were captured, by instance, point, corner, row and lane."""
        contents = {
            binding_map.POINTS: struct.pack("<2I2f", draw.first_vertex, 0, *viewport),
            binding_map.VERTEX_LAYOUT: vertex_table(self._plan, self._locations, draw),
            binding_map.VERTEX_BUFFER: draw.vertex_data,
        }
        bindings = [rebind(each, Resource(contents[each["source"]["kind"]])) for each in self._entries]
        count = draw.vertices * self._plan["verticesPerPoint"]
        quads = Draw(count, draw.instances, (), b"", first_instance=draw.first_instance)
        outcome = self._run(replace(job, bindings=(*job.bindings, *bindings), work=quads))
        drawn = self._records(outcome, draw)[draw.first_instance :, :count]
        return outcome, drawn.reshape(draw.instances, draw.vertices, len(CORNERS), -1, LANES)

    def _records(self, outcome: Outcome, draw: Draw) -> Array:
        words = np.frombuffer(outcome.resources[self._place], "u4").copy()
        return words.reshape(draw.first_instance + draw.instances, -1, max(len(self._rows), 1), LANES)


def vertex_table(plan: Mapping[str, Any], locations: Sequence[int], draw: Draw) -> bytes:
    """The attributes take turns among the buffers, which all hold the same."""
    stride = len(draw.attributes) * ATTRIBUTE_SIZE
    step = plan["stepModes"]["instance" if draw.per_instance else "vertex"]
    rows = {}
    for index, each in enumerate(draw.attributes):
        code = plan["formats"][f"{FORMATS[each.format].numeric}32x4"] + step
        rows[each.location] = (index * ATTRIBUTE_SIZE, stride, code, index % plan["buffers"])
    return np.array([(0, 0, 0, 0), *(rows[each] for each in locations)], "u4").tobytes()


def _sizes(corners: Array) -> Array:
    """The mean of the width and the height, from the first and the last corner, which lie opposite."""
    first, last = corners[:, :, 0].astype(float), corners[:, :, -1]
    with np.errstate(all="ignore"):
        sides = (last - first)[..., :2] * _OUTWARDS[-1] * _TINY / (2 * first[..., 3:])
        return np.asarray(sides.mean(axis=-1), "f4")
