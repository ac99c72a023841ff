"""Drawing with a vertex shader, a fragment shader, or both."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import LANES, TARGET_SIZE, UNWRITTEN, WIDE
from spirvkit._internal.device.job import (
    Attribute,
    Binding,
    Dispatch,
    Draw,
    Job,
    Outcome,
    Raster,
    Resource,
    Shader,
)
from spirvkit._internal.report.points import SIZE_RANGE
from spirvkit._internal.spec.enums import ExecutionMode
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.data import GEOMETRY, Data
from spirvkit._internal.verify.inputs.given import Stated
from spirvkit._internal.verify.inputs.harnesses.harness import Harness, generated, observe_slot
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.slots import Slot, SlotKey
from spirvkit._internal.verify.instrument.wrapping.feed_and_capture import (
    Rows,
    capture_outputs,
    feeding_vertex_shader,
)
from spirvkit._internal.verify.instrument.wrapping.wgsl import WgslRunnable
from spirvkit._internal.verify.instrument.wrapping.words import narrow

POSITION: SlotKey = ("Position", ())
SIZE: SlotKey = ("PointSize", ())

_CELL = 4  # pixels along the side of one pair of triangles
_OF_SAMPLES = ("SampleId", "SamplePosition", "SampleMask")


class FragmentHarness(Harness):
    """Covers the target with small triangles, each with its own inputs, depth, perspective and facing."""

    def __init__(self, original: Entry, stated: Stated) -> None:
        self._inputs = located(original.inputs)
        self._outputs = located(original.outputs)
        self._locations = locations_of(self._inputs)
        self._states, self._is_for_quads = _states(original, stated), stated.points is not None
        if stated.points and (location := stated.points["coordinateLocation"]) is not None:
            self._locations.append(location)
        builtins = {slot.builtin for slot in original.outputs}
        self._decides_depth = original.usage.discards or not builtins.isdisjoint(("FragDepth", "SampleMask"))
        if "FragStencilRefEXT" in builtins:
            raise CannotRunError("stencil outputs are not supported")

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        if isinstance(entry.runnable, WgslRunnable):
            feeder = entry.runnable.feeding(entry.info.name, self._locations)
        else:
            feeder = feeding_vertex_shader(located(entry.inputs), self._locations)
        return Shader("vertex", feeder, "main"), entry.shader()

    def work(self, data: Data) -> Draw:
        generator = data.generator((GEOMETRY,))
        positions, raster = _grid_of_triangles(generator), self._raster(data)
        if raster.topology != "triangle":  # Corners lie between pixels, where either may be drawn.
            centres = generator.uniform(-1, 1, (len(positions), 2))
            if self._is_for_quads:  # At odd eighths of a pixel, points and quads are snapped alike.
                centres = (np.floor(centres * 2 * TARGET_SIZE) + 0.5) / (2 * TARGET_SIZE)
            positions[:, :2] = centres * positions[:, 3:]
        values = input_words(data, self._inputs, self._locations, len(positions))
        words = np.concatenate([positions.view("u4")[:, None, :], values], axis=1)
        attributes = tuple(Attribute(index, WIDE["uint"]) for index in range(len(self._locations) + 1))
        return Draw(len(positions), 1, attributes, words.tobytes(), raster=raster)

    def _raster(self, data: Data) -> Raster:
        return replace(self._states[data.round % len(self._states)], targets=attributes_of(self._outputs))

    def observe(self, job: Job, outcome: Outcome) -> Iterator[Observation]:
        def pixel(index: int) -> str:
            return f"pixel ({index % TARGET_SIZE}, {index // TARGET_SIZE})"

        for slot in self._outputs:
            assert slot.location is not None
            rows = np.frombuffer(outcome.colors[slot.location], "u4").reshape(-1, LANES)
            yield observe_slot(slot, rows, pixel, is_open=False)
        assert isinstance(job.work, Draw)
        depth = np.frombuffer(outcome.depth, "f4")
        cleared = np.full_like(depth, job.work.raster.clear_depth)
        yield Observation("depth", depth, cleared, pixel, shows_work=self._decides_depth)


def _states(fragment: Entry, stated: Stated) -> list[Raster]:
    """Each must be compiled, so only those that the shader could tell apart."""
    topology = "point" if stated.points or fragment.reads_builtin("PointCoord") else "triangle"
    states = [plain := Raster(topology=topology, samples=stated.sample_count or 1)]
    if topology == "triangle" and fragment.reads_builtin("FrontFacing", "PrimitiveId"):
        states += [replace(plain, topology=each) for each in ("line", "point")]
    modes, descriptors = fragment.entry_point.function.execution_modes, fragment.info.descriptors
    is_early = any(each.kind == ExecutionMode.EarlyFragmentTests for each in modes)
    if is_early or fragment.usage.follows_addresses or any(each.access != "read" for each in descriptors):
        states.append(replace(plain, tests_depth=True))
    sees_samples = any(
        x.builtin in _OF_SAMPLES or x.is_off_centre for x in fragment.inputs + fragment.outputs
    )
    if sees_samples and not stated.sample_count:
        states.append(replace(plain, samples=4))
    return states


class VertexHarness(Harness):
    """Rasterizes nothing: each invocation stores its outputs in a buffer at set 0, `free_binding`."""

    own_bindings = 1

    def __init__(
        self, original: Entry, free_binding: int, stated: Stated, corners: Rows | None = None
    ) -> None:
        """With `corners`, those are drawn in place of the positions, and only built-ins are recorded."""
        self._corners = corners
        self._inputs = located(original.inputs)
        self._outputs = narrow([slot for slot in original.outputs if corners is None or slot.builtin])
        self._rows = captured_rows(self._outputs)
        self._binding = free_binding
        # The vertex index often picks from three corners, so then only instances get more data.
        self._per_instance = original.reads_builtin("VertexIndex")
        vertices, instances = (3, 8) if self._per_instance else (12, 2)
        if corners is not None:
            vertices, instances = (3, len(corners) // 3) if self._per_instance else (len(corners), 1)
        # Likewise, a draw starts at a later vertex only for a shader that asks where.
        self._first_vertex = int(corners is None and original.reads_builtin("BaseVertex"))
        self._first_instance = 2 * int(
            corners is None and original.reads_builtin("BaseInstance", "InstanceIndex")
        )
        self._vertices, self._instances = self._first_vertex + vertices, self._first_instance + instances
        self._is_for_quads = stated.points is not None
        self._stride = self._vertices * (stated.points["verticesPerPoint"] if stated.points else 1)
        words = np.full(self._stride * self._instances * max(len(self._rows), 1) * LANES, UNWRITTEN, "u4")
        self._blank = Resource(words.tobytes())

    def bindings(self, work: Dispatch | Draw) -> tuple[Binding, ...]:
        return (Binding(0, self._binding, "storage-buffer", (self._blank,), "read-write"),)

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        where = (self._rows, self._stride, self._binding)
        if isinstance(entry.runnable, WgslRunnable):
            return (entry.shader(entry.runnable.capturing(entry.info.name, *where)),)
        return (entry.shader(capture_outputs(entry, *where, self._corners)),)

    def work(self, data: Data) -> Draw:
        count = self._instances if self._per_instance else self._vertices
        words = input_words(data, self._inputs, locations_of(self._inputs), count)
        vertex, instance = (0, 0) if data.round % 2 else (self._first_vertex, self._first_instance)
        counts = (self._vertices - vertex, self._instances - instance)
        return Draw(
            *counts, attributes_of(self._inputs), words.tobytes(), self._per_instance, vertex, instance
        )

    def observe(self, job: Job, outcome: Outcome) -> Iterator[Observation]:
        def vertex(index: int) -> str:
            return f"vertex {index % self._vertices} of instance {index // self._vertices}"

        words = np.frombuffer(outcome.resources[0, self._binding, 0], "u4")
        records = words.reshape(self._instances, self._stride, -1, LANES)[:, : self._vertices]
        records = records.reshape(self._vertices * self._instances, -1, LANES).copy()
        if self._is_for_quads and SIZE in self._rows and POSITION in self._rows:
            _keep_visible_sizes(records[:, self._rows.index(SIZE), 0], records[:, self._rows.index(POSITION)])
        for slot in self._outputs:
            yield observe_slot(slot, records[:, self._rows.index(slot.key)], vertex, is_open=True)


class PictureHarness(FragmentHarness):
    """Generated matrices would throw most triangles off the target. So the vertex shader's own position is
    recorded and compared by itself, and the triangles are laid out as for a lone fragment shader.
    """

    own_bindings = 1

    def __init__(self, original: Entry, free_binding: int, stated: Stated) -> None:
        super().__init__(original, stated)
        assert original.earlier is not None
        corners = _grid_of_triangles(np.random.default_rng(0)).view("u4").tolist()
        self._vertex = VertexHarness(original.earlier, free_binding, stated, corners)

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        assert entry.earlier is not None
        return *self._vertex.shaders(entry.earlier), entry.shader()

    def work(self, data: Data) -> Draw:
        return replace(self._vertex.work(data), raster=self._raster(data))

    def bindings(self, work: Dispatch | Draw) -> tuple[Binding, ...]:
        return self._vertex.bindings(work)

    def observe(self, job: Job, outcome: Outcome) -> Iterator[Observation]:
        yield from (replace(each, shows_work=False) for each in self._vertex.observe(job, outcome))
        yield from super().observe(job, outcome)


def captured_rows(outputs: Sequence[Slot]) -> list[SlotKey]:
    return list(dict.fromkeys(slot.key for slot in outputs))


def _keep_visible_sizes(sizes: Array, positions: Array) -> None:
    """Both are words. A size counts within its range, and as 1 unless the point is well inside the view."""
    x, y, _, w = positions.view("f4").T
    with np.errstate(invalid="ignore"):
        shows = (np.maximum(abs(x), abs(y)) < 0.999 * w) & (w > 1e-9) & (w < 1e9)
        visible = np.where(shows, np.fmin(np.fmax(sizes.view("f4"), SIZE_RANGE[0]), SIZE_RANGE[1]), 1)
    sizes[:] = np.where(sizes == UNWRITTEN, sizes, visible.astype("f4").view("u4"))


def located(slots: Sequence[Slot]) -> Sequence[Slot]:
    return narrow([slot for slot in slots if slot.location is not None])


def locations_of(slots: Sequence[Slot]) -> list[int]:
    return sorted({slot.location for slot in slots if slot.location is not None})


def attributes_of(slots: Sequence[Slot]) -> tuple[Attribute, ...]:
    kinds = {slot.location: slot.kind for slot in slots}
    return tuple(Attribute(location, WIDE[kinds[location]]) for location in locations_of(slots))


def input_words(data: Data, slots: Sequence[Slot], locations: list[int], count: int) -> Array:
    """Indexed by vertex, place in `locations` and component."""
    words = np.zeros((count, len(locations), LANES), "u4")
    for slot in slots:
        assert slot.location is not None
        words[:, locations.index(slot.location), slot.lanes()] = generated(data, slot, count)
    return words


def _grid_of_triangles(generator: np.random.Generator) -> Array:
    """Clip-space positions, three to a triangle."""
    cells = TARGET_SIZE // _CELL
    halves = np.array([[(0, 0), (1, 0), (0, 1)], [(1, 1), (0, 1), (1, 0)]])
    corners = (np.array(list(np.ndindex(cells, cells)))[:, None, None, :] + halves).reshape(-1, 3, 2)
    flipped = generator.random(len(corners)) < 0.5
    corners[flipped] = corners[flipped, ::-1]
    xy = corners.reshape(-1, 2) * (2 / cells) - 1
    z = generator.uniform(0.05, 0.95, (len(xy), 1))
    w = generator.choice([0.5, 1.0, 2.0], (len(xy), 1))  # Powers of two divide out exactly.
    positions: Array = (np.hstack([xy, z, np.ones_like(z)]) * w).astype("f4")
    return positions
