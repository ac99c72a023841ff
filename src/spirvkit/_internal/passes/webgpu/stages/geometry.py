"""The geometry shader as a kernel, with an invocation for each of its own.

Each has room for all the vertices and primitives that it may emit, so they keep their order. What it leaves
of its indices leads nowhere.

    EmitVertex();     =>     copy the outputs to the next record;
                             if the strip is long enough, list the primitive that this completes;
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.emit import Code, Helper, Operand, Value, counted_loop, replace, select, when
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.passes.webgpu.stages.drawing import Drawing
from spirvkit._internal.passes.webgpu.stages.kernels import LANES, Entry, add_step, around
from spirvkit._internal.passes.webgpu.stages.memory import NOWHERE, PRIMITIVES
from spirvkit._internal.passes.webgpu.stages.planning import Planner, product
from spirvkit._internal.passes.webgpu.stages.records import Record
from spirvkit._internal.passes.webgpu.stages.routing import Home, Register, in_private_words, route
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, ExecutionMode, ExecutionModel, StorageClass

_INPUTS: Final[dict[int, int]] = {
    ExecutionMode.InputPoints: 1,
    ExecutionMode.InputLines: 2,
    ExecutionMode.Triangles: 3,
    ExecutionMode.InputLinesAdjacency: 4,
    ExecutionMode.InputTrianglesAdjacency: 6,
}
_OUTPUTS: Final[dict[int, int]] = {
    ExecutionMode.OutputPoints: 1,
    ExecutionMode.OutputLineStrip: 2,
    ExecutionMode.OutputTriangleStrip: 3,
}

# Gives the addresses of the vertices of a primitive, and its id.
Source = Callable[[Entry, Value], tuple[list[Value], Value]]


class Geometry:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.shader = shader = pipeline.shaders[ExecutionModel.Geometry]
        self.corners = _INPUTS[shader.mode(*_INPUTS)]
        self._drawing = Drawing(pipeline, shader, _OUTPUTS[shader.mode(*_OUTPUTS)])
        self._record = Record(shader.written, reserved={BuiltIn.Position: 4})
        (self._invocations,) = shader.modes.get(ExecutionMode.Invocations, (1,))
        self._most_vertices = shader.number(ExecutionMode.OutputVertices)
        self._most_indices = max(self._most_vertices - self._drawing.corners + 1, 0) * self._drawing.indices
        names = ("next_vertex", "end_of_vertices", "next_index", "strip_length")
        self._vertex, self._end, self._index, self._length = [Register(shader.module, x) for x in names]

    def plan(self, planner: Planner, primitives: Value, extra: Operand = 0) -> None:
        items = product(primitives, self._invocations)
        records = planner.take(items, self._most_vertices * self._record.size)
        indices = planner.take_indices(items, self._most_indices)
        planner.start(PRIMITIVES, items, LANES, records, indices, extra)

    def run(self, given: Record, source: Source) -> None:
        shader, module = self.shader, self.shader.module
        held = module.array_type(module.uint_type(), self.corners)
        corners = module.variable(StorageClass.Private, held, "corners")
        inputs = Home(given, shader.memory.scratch, lambda vertex: vertex.code.place(corners)[vertex].load())
        # Vulkan leaves outputs undefined once a vertex is emitted, but shaders count on their staying.
        outputs = in_private_words(module, self._record, "outputs")
        route(module, shader.inputs, lambda _: inputs)
        route(module, shader.outputs, lambda _: outputs)
        self._replace_emits(outputs)
        with around(shader, "run_geometry") as entry:
            add_step(self._pipeline, entry, PRIMITIVES, LANES)
            code, work, room = entry.code, entry.work(PRIMITIVES), self._most_vertices * self._record.size
            with entry.item_of(work) as item:
                addresses, primitive_id = source(entry, item / self._invocations)
                code.place(corners).store(code.construct(held, *addresses))
                self._vertex.set(work.records + item * room)
                self._end.set(work.records + (item + 1) * room)
                self._index.set(work.indices + item * self._most_indices)
                self._length.set(code.value(0))
                invocation = item % self._invocations
                entry.call_shader({BuiltIn.PrimitiveId: primitive_id, BuiltIn.InvocationId: invocation})
                with counted_loop(
                    self._index.get(code), work.indices + (item + 1) * self._most_indices
                ) as at:
                    entry.scratch[at].store(NOWHERE)
        self._drawing.from_records(lambda _, address: (self._record, address))

    def _replace_emits(self, outputs: Home) -> None:
        emit = Helper("emit_vertex", lambda code: self._emit(code, outputs))

        def rule(code: Code, instruction: Instruction) -> Value:
            if any(each.op != op.Constant or each.bits != 0 for each in instruction.operands):
                raise refusal("stage", instruction, "streams of vertices", "write them to a storage buffer")
            if instruction.op in (op.EmitVertex, op.EmitStreamVertex):
                emit(code)
            else:
                self._length.set(code.value(0))
            return code.nothing()

        found = self.shader.uses(op.EmitVertex, op.EmitStreamVertex, op.EndPrimitive, op.EndStreamPrimitive)
        replace(self.shader.module, found, rule)

    def _emit(self, code: Code, outputs: Home) -> None:
        scratch, size, drawing = self.shader.memory.scratch(code), self._record.size, self._drawing
        address, length = self._vertex.get(code), self._length.get(code) + 1
        with when(address < self._end.get(code)):
            for offset in range(size):
                scratch[address + offset].store(outputs.words(code)[offset].load())
            self._vertex.set(address + size)
            self._length.set(length)
            with when(length >= drawing.corners):
                vertices = [address - back * size for back in reversed(range(drawing.corners))]
                if drawing.corners == 3:  # every other triangle of a strip is turned over
                    is_turned, (first, second, third) = (length & 1) == 0, vertices
                    vertices = [first, select(is_turned, third, second), select(is_turned, second, third)]
                drawing.list_primitive(scratch, self._index.get(code), vertices)
                self._index.set(self._index.get(code) + drawing.indices)
