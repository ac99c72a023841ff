"""Drawing with all the stages of a pipeline that has geometry, tessellation, task or mesh shaders."""

from collections.abc import Iterator

import numpy as np

from spirvkit._internal.analysis.stage_variables import stage_parts
from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import LANES, TARGET_SIZE
from spirvkit._internal.device.job import Draw, Job, Outcome, Raster, Shader
from spirvkit._internal.ir import types
from spirvkit._internal.reflection.records import DataType
from spirvkit._internal.spec.enums import ExecutionMode, StorageClass
from spirvkit._internal.verify.inputs.blocks import Block
from spirvkit._internal.verify.inputs.data import INPUTS, PUSH_CONSTANTS, Data, Key, Knob, Span
from spirvkit._internal.verify.inputs.given import Stated
from spirvkit._internal.verify.inputs.harnesses.graphics import (
    attributes_of,
    input_words,
    located,
    locations_of,
)
from spirvkit._internal.verify.inputs.harnesses.harness import Harness, observe_slot
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.instrument.runnable import Entry

_SIZE, _LAYERS, _VIEWPORTS_ACROSS = 128, 8, 4
_PRIMITIVES, _PATCHES, _INSTANCES, _GROUPS = 24, 6, 2, (3, 2, 1)
_LARGEST_PATCH = 32
_GIVEN_TO_GEOMETRY: dict[int, tuple[str, int]] = {
    ExecutionMode.InputPoints: ("point", 1),
    ExecutionMode.InputLines: ("line", 2),
    ExecutionMode.Triangles: ("triangle", 3),
    ExecutionMode.InputLinesAdjacency: ("line-with-adjacency", 4),
    ExecutionMode.InputTrianglesAdjacency: ("triangle-with-adjacency", 6),
}
_Steps = tuple[tuple[int, int | None], ...]


def stages_of(last: Entry) -> list[Entry]:
    return [*(stages_of(last.earlier) if last.earlier else ()), last]


class WholePipelineHarness(Harness):
    """Draws a few primitives, each with its own inputs. Only the picture is compared."""

    def __init__(self, last: Entry, stated: Stated) -> None:
        by_stage = {each.info.stage: each for each in stages_of(last)}
        vertex, fragment = by_stage.get("vertex"), by_stage.get("fragment")
        if (stated.sample_count or 1) > 1:
            raise CannotRunError("a whole pipeline is drawn with only one sample")
        self._has_meshes = vertex is None
        self._inputs = located(vertex.inputs) if vertex else []
        self._outputs = located(fragment.outputs) if fragment else []
        control = by_stage.get("tessellation-control")
        topology, corners = (
            ("patch", _patch_size(by_stage)) if control else _primitive(by_stage.get("geometry"))
        )
        # Without attributes, the vertex index often picks from a few corners.
        self._vertices = corners * ((_PATCHES if control else _PRIMITIVES) if self._inputs else 1)
        written = {x.builtin for each in by_stage.values() if each is not fragment for x in each.outputs}
        has_subpass = any(each.kind == "input-attachment" for each in last.info.descriptors)
        self._raster = Raster(
            attributes_of(self._outputs),
            topology,
            tests_depth=control is not None,  # The primitives of a patch come in any order.
            patch_size=corners if control else 0,
            size=(TARGET_SIZE, TARGET_SIZE) if has_subpass else (_SIZE, _SIZE),
            layers=_LAYERS if "Layer" in written and not has_subpass else 1,
            viewports_across=_VIEWPORTS_ACROSS if "ViewportIndex" in written else 1,
            is_upright=stated.flips_y,
        )

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        return tuple(each.shader() for each in stages_of(entry))

    def work(self, data: Data) -> Draw:
        if self._has_meshes:
            return Draw(0, 0, (), b"", raster=self._raster, groups=_GROUPS)
        words = input_words(data, self._inputs, locations_of(self._inputs), self._vertices)
        return Draw(
            self._vertices, _INSTANCES, attributes_of(self._inputs), words.tobytes(), raster=self._raster
        )

    def observe(self, job: Job, outcome: Outcome) -> Iterator[Observation]:
        """The depth comes last."""
        (width, height), layers = self._raster.size, self._raster.layers

        def pixel(index: int) -> str:
            layer, y, x = np.unravel_index(index, (layers, height, width))
            return f"pixel ({x}, {y})" + (f" of layer {layer}" if layers > 1 else "")

        for slot in self._outputs:
            assert slot.location is not None
            rows = np.frombuffer(outcome.colors[slot.location], "u4").reshape(-1, LANES)
            yield observe_slot(slot, rows, pixel, is_open=False)
        depth = np.frombuffer(outcome.depth, "f4")
        yield Observation("depth", depth, np.full_like(depth, self._raster.clear_depth), pixel)


def turns_into_view(last: Entry) -> dict[Knob, Span]:
    """Random matrices would throw most primitives off the target, so all are nearly the identity."""
    blocks: list[tuple[Key, DataType]] = [
        ((each.set, each.binding), each.type) for each in last.info.descriptors if each.type
    ]
    if last.info.push_constants:
        blocks.append(((PUSH_CONSTANTS,), last.info.push_constants.type))
    turns = {Knob((INPUTS,), "f4"): Span(-0.6, 0.9)}
    for key, block in blocks:
        for start, steps, stride, side in _matrices(block):
            turns[Knob(key, "f4", start, (*steps, (stride, side), (4, side)))] = Span(-0.1, 0.1)
            turns[Knob(key, "f4", start, (*steps, (stride + 4, side)))] = Span(0.8, 1.0)
    return turns


def _matrices(block: DataType) -> Iterator[tuple[int, _Steps, int, int]]:
    """Where each starts, the arrays around it, and the stride and the side of its square part.

    Some compilers write a matrix as an array or a struct, so any 16 floats in a row count as one.
    """
    pending: list[tuple[DataType, int, _Steps]] = [(block, 0, ())]
    while pending:
        held, start, steps = pending.pop()
        if held.kind == "matrix" and held.element and held.element.element:
            if held.element.element.bits == 32:
                yield start, steps, held.stride or 0, min(held.count or 0, held.element.count or 0)
        elif held.size == 64 and len(Block(held, 1).offsets.get("f4", ())) == 16:
            yield start, steps, 16, 4
        elif held.kind == "array" and held.element:
            pending.append((held.element, start, (*steps, (held.stride or 0, held.count))))
        else:
            pending += [(each.type, start + (each.offset or 0), steps) for each in held.members]


def _modes(entry: Entry) -> dict[int, tuple[int, ...]]:
    return {each.kind: each.literals for each in entry.entry_point.function.execution_modes}


def _primitive(geometry: Entry | None) -> tuple[str, int]:
    modes = _modes(geometry) if geometry else {}
    return next((each for mode, each in _GIVEN_TO_GEOMETRY.items() if mode in modes), ("triangle", 3))


def _patch_size(by_stage: dict[str, Entry]) -> int:
    """Only the host knows it. All that the control shader declares is safe to read, unless it counts them."""
    control, evaluation = by_stage["tessellation-control"], by_stage["tessellation-evaluation"]
    inputs = [each for each in stage_parts(control.entry_point, StorageClass.Input) if each.is_arrayed]
    declared = min([types.part_count(each.variable.type.pointee) for each in inputs], default=_LARGEST_PATCH)
    is_counted = control.reads_builtin("PatchVertices") or not located(by_stage["vertex"].inputs)
    if is_counted and declared == _LARGEST_PATCH:
        return (_modes(evaluation) | _modes(control))[ExecutionMode.OutputVertices][0]
    return declared
