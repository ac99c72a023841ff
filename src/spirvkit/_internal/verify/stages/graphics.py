"""Drawing with a vertex or a fragment shader."""

from collections.abc import Iterator, Sequence

import numpy as np

from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.data import GEOMETRY, Data
from spirvkit._internal.verify.judge.observations import Observation
from spirvkit._internal.verify.run.failures import CannotRunError
from spirvkit._internal.verify.run.formats import CLEAR_DEPTH, LANES, TARGET_SIZE, UNWRITTEN, WIDE
from spirvkit._internal.verify.run.job import Attribute, Binding, Dispatch, Draw, Outcome, Resource, Shader
from spirvkit._internal.verify.shaders.program import Entry
from spirvkit._internal.verify.shaders.wgsl import WgslProgram
from spirvkit._internal.verify.stages.feed_and_capture import capture_outputs, feeding_vertex_shader
from spirvkit._internal.verify.stages.slots import Slot
from spirvkit._internal.verify.stages.stage import Stage
from spirvkit._internal.verify.stages.words import generated, narrow, observe_slot

_CELL = 4  # pixels along the side of one pair of triangles


class FragmentStage(Stage):
    """Covers the target with small triangles, each with its own inputs, depth, perspective and facing."""

    def __init__(self, original: Entry) -> None:
        self._inputs = _located(original.inputs)
        self._outputs = _located(original.outputs)
        self._locations = _locations(self._inputs)
        self.targets = _attributes(self._outputs)
        builtins = {slot.builtin for slot in original.outputs}
        self._decides_depth = original.usage.discards or not builtins.isdisjoint(("FragDepth", "SampleMask"))
        if "FragStencilRefEXT" in builtins:
            raise CannotRunError("stencil outputs are not supported")

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        feeder = feeding_vertex_shader(_located(entry.inputs), self._locations)
        return Shader("vertex", feeder, "main"), entry.shader()

    def work(self, data: Data) -> Draw:
        positions = grid_of_triangles(data.generator((GEOMETRY,)))
        values = _input_words(data, self._inputs, self._locations, len(positions))
        words = np.concatenate([positions.view("u4")[:, None, :], values], axis=1)
        attributes = tuple(Attribute(index, WIDE["uint"]) for index in range(len(self._locations) + 1))
        return Draw(len(positions), 1, attributes, words.tobytes(), targets=self.targets)

    def observe(self, outcome: Outcome) -> Iterator[Observation]:
        def pixel(index: int) -> str:
            return f"pixel ({index % TARGET_SIZE}, {index // TARGET_SIZE})"

        for slot in self._outputs:
            assert slot.location is not None
            rows = np.frombuffer(outcome.colors[slot.location], "u4").reshape(-1, LANES)
            yield observe_slot(slot, rows, pixel, is_open=False)
        depth = np.frombuffer(outcome.depth, "f4")
        cleared = np.full_like(depth, CLEAR_DEPTH)
        yield Observation("depth", depth, cleared, pixel, shows_work=self._decides_depth)


class VertexStage(Stage):
    """Rasterizes nothing: each invocation stores its outputs in a buffer at set 0, `free_binding`."""

    own_bindings = 1

    def __init__(
        self, original: Entry, free_binding: int, may_offset: bool, corners: Array | None = None
    ) -> None:
        """With `corners`, those are drawn in place of the positions, and only built-ins are recorded."""
        self._corners = corners
        self._inputs = _located(original.inputs)
        self._outputs = narrow([slot for slot in original.outputs if corners is None or slot.builtin])
        self._rows = list(dict.fromkeys(slot.key for slot in self._outputs))
        self._binding = free_binding
        # The vertex index often picks from three corners, so then only instances get more data.
        self._per_instance = original.reads_builtin("VertexIndex")
        vertices, instances = (3, 8) if self._per_instance else (12, 2)
        if corners is not None:
            vertices, instances = (3, len(corners) // 3) if self._per_instance else (len(corners), 1)
        # A shader that reads where the draw starts is ready for that not to be 0.
        self._first_vertex = int(may_offset and original.reads_builtin("BaseVertex"))
        self._first_instance = 2 * int(may_offset and original.reads_builtin("BaseInstance"))
        self._vertices, self._instances = self._first_vertex + vertices, self._first_instance + instances
        words = np.full(self._vertices * self._instances * max(len(self._rows), 1) * LANES, UNWRITTEN, "u4")
        self._blank = Resource(words.tobytes())

    def bindings(self, work: Dispatch | Draw) -> tuple[Binding, ...]:
        return (Binding(0, self._binding, "storage-buffer", (self._blank,), "read-write"),)

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        where = (self._rows, self._vertices, self._binding)
        if isinstance(entry.program, WgslProgram):
            return (entry.shader(entry.program.capturing(entry.info.name, *where)),)
        return (entry.shader(capture_outputs(entry, *where, self._corners)),)

    def work(self, data: Data) -> Draw:
        count = self._instances if self._per_instance else self._vertices
        words = _input_words(data, self._inputs, _locations(self._inputs), count)
        return Draw(
            self._vertices - self._first_vertex,
            self._instances - self._first_instance,
            _attributes(self._inputs),
            words.tobytes(),
            self._per_instance,
            first_vertex=self._first_vertex,
            first_instance=self._first_instance,
        )

    def observe(self, outcome: Outcome) -> Iterator[Observation]:
        def vertex(index: int) -> str:
            return f"vertex {index % self._vertices} of instance {index // self._vertices}"

        words = np.frombuffer(outcome.resources[0, self._binding, 0], "u4")
        records = words.reshape(self._vertices * self._instances, -1, LANES)
        for slot in self._outputs:
            yield observe_slot(slot, records[:, self._rows.index(slot.key)], vertex, is_open=True)


def _located(slots: Sequence[Slot]) -> Sequence[Slot]:
    return narrow([slot for slot in slots if slot.location is not None])


def _locations(slots: Sequence[Slot]) -> list[int]:
    return sorted({slot.location for slot in slots if slot.location is not None})


def _attributes(slots: Sequence[Slot]) -> tuple[Attribute, ...]:
    kinds = {slot.location: slot.kind for slot in slots}
    return tuple(Attribute(location, WIDE[kinds[location]]) for location in _locations(slots))


def _input_words(data: Data, slots: Sequence[Slot], locations: list[int], count: int) -> Array:
    """Indexed by vertex, place in `locations` and component."""
    words = np.zeros((count, len(locations), LANES), "u4")
    for slot in slots:
        assert slot.location is not None
        words[:, locations.index(slot.location), slot.lanes()] = generated(data, slot, count)
    return words


def grid_of_triangles(generator: np.random.Generator) -> Array:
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
