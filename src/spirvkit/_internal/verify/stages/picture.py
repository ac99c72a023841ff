"""Drawing with a vertex and a fragment shader together.

Generated matrices would throw most triangles off the target. So the vertex shader's own position is recorded
and compared by itself, and the triangles are laid out as for a lone fragment shader.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spirvkit._internal.verify.inputs.data import Data
from spirvkit._internal.verify.judge.observations import Observation
from spirvkit._internal.verify.run.job import Binding, Dispatch, Draw, Outcome, Shader
from spirvkit._internal.verify.shaders.program import Entry
from spirvkit._internal.verify.stages.graphics import FragmentStage, VertexStage, grid_of_triangles
from spirvkit._internal.verify.stages.stage import Stage


class PictureStage(Stage):
    """`fragment` is the second module's fragment shader, which goes with the second of the `vertices`."""

    own_bindings = 1
    computes_inputs = True

    def __init__(
        self, original: Entry, vertices: tuple[Entry, Entry], fragment: Entry, free_binding: int
    ) -> None:
        self._vertices, self._second = vertices, fragment
        corners = grid_of_triangles(np.random.default_rng(0))
        self._vertex = VertexStage(vertices[0], free_binding, may_offset=False, corners=corners)
        self._fragment = FragmentStage(original)

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        return *self._vertex.shaders(self._vertices[entry is self._second]), entry.shader()

    def work(self, data: Data) -> Draw:
        return replace(self._vertex.work(data), targets=self._fragment.targets)

    def bindings(self, work: Dispatch | Draw) -> tuple[Binding, ...]:
        return self._vertex.bindings(work)

    def observe(self, outcome: Outcome) -> Iterator[Observation]:
        yield from (replace(each, shows_work=False) for each in self._vertex.observe(outcome))
        yield from self._fragment.observe(outcome)
