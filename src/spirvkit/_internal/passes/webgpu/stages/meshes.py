"""Task and mesh shaders as kernels, each with the workgroups that it had.

A task leaves a record with its payload, and a planner numbers the mesh workgroups of all tasks in a row.
Each of those writes its outputs to a record of its own, and then lists its primitives.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import callees_first, calls_in, globals_used
from spirvkit._internal.analysis.stage_variables import StagePart
from spirvkit._internal.check.webgpu.refusal import first_use, refusal
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.convert import move_variables
from spirvkit._internal.edit.inlining import inline_calls
from spirvkit._internal.edit.workgroup_size import side_values
from spirvkit._internal.emit import (
    U32,
    Code,
    Loop,
    Value,
    counted_loop,
    glsl,
    replace,
    select,
    vector,
    when,
)
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.passes.webgpu.stages.drawing import OF_PRIMITIVES, Drawing
from spirvkit._internal.passes.webgpu.stages.kernels import Entry, add_step, around, order_scratch
from spirvkit._internal.passes.webgpu.stages.memory import MESHES, NOWHERE, TASKS
from spirvkit._internal.passes.webgpu.stages.planning import Planner, counter, first_planner, product
from spirvkit._internal.passes.webgpu.stages.records import Record, built_in_of, tightly
from spirvkit._internal.passes.webgpu.stages.routing import (
    Register,
    Span,
    in_a_row,
    redirect,
    route,
    transfer,
)
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline, Shader, check_passable
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import (
    BuiltIn,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    StorageClass,
)

# The header of a task: how many workgroups it starts along each axis, and the number of the first.
_AXES: Final = 3
_FIRST_GROUP: Final = 3
_TASK_HEADER: Final = 4
_MESH_HEADER: Final = 2  # the numbers of its vertices and its primitives
_CORNERS: Final[dict[int, int]] = {
    ExecutionMode.OutputPoints: 1,
    ExecutionMode.OutputLinesEXT: 2,
    ExecutionMode.OutputTrianglesEXT: 3,
}
_INDICES: Final[dict[int, int]] = {
    1: BuiltIn.PrimitivePointIndicesEXT,
    2: BuiltIn.PrimitiveLineIndicesEXT,
    3: BuiltIn.PrimitiveTriangleIndicesEXT,
}
_FOR_LISTING: Final = frozenset([*_INDICES.values(), BuiltIn.CullPrimitiveEXT])


class Meshes:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._task = pipeline.shaders.get(ExecutionModel.TaskEXT)
        self._mesh = mesh = pipeline.shaders[ExecutionModel.MeshEXT]
        payloads = [each for shader in (self._task, mesh) if shader for each in _payloads(shader)]
        if payloads and self._task is None:
            construct, place = (
                "MeshEXT stage without the task of its payload",
                first_use(mesh.module, payloads[0]),
            )
            raise refusal("stage", place, construct, "give the task shader too")
        self._task_size = _TASK_HEADER + max([tightly(each.type.pointee) for each in payloads], default=0)

        self._drawing = drawing = Drawing(pipeline, mesh, _CORNERS[mesh.mode(*_CORNERS)])
        drawing.parts = [each for each in drawing.parts if built_in_of(each) not in _FOR_LISTING]
        self._shares_vertices = not any(map(_is_of_primitive, drawing.parts))
        self._culls = any(built_in_of(each) == BuiltIn.CullPrimitiveEXT for each in mesh.written)
        self._vertex = Record([each for each in mesh.written if not _is_of_primitive(each)])
        indices = _INDICES[drawing.corners]
        self._primitive = Record(filter(_is_of_primitive, mesh.written), reserved={indices: drawing.corners})
        self._indices = self._primitive.offset_of_built_in(indices)
        most_vertices = mesh.number(ExecutionMode.OutputVertices)
        self._most_primitives = mesh.number(ExecutionMode.OutputPrimitivesEXT)
        self._first_primitive = _MESH_HEADER + most_vertices * self._vertex.size
        self._mesh_size = self._first_primitive + self._most_primitives * self._primitive.size

    def run(self) -> None:
        with first_planner(self._pipeline, self._task or self._mesh) as planner:
            groups = _volume(_drawn_groups(planner.entry))
            if self._task is None:
                self._plan_meshes(planner, groups)
            else:
                planner.start(TASKS, groups, 1, planner.take(groups, self._task_size))
        if self._task is not None:
            self._run_tasks(self._task)
            self._count_meshes(self._task)
        self._run_meshes()
        self._drawing.from_records(self._find)

    def _plan_meshes(self, planner: Planner, groups: Value) -> None:
        meshes = planner.take(groups, self._mesh_size)
        indices = planner.take_indices(groups, self._most_primitives * self._drawing.indices)
        planner.start(MESHES, groups, 1, meshes, indices)

    # Tasks.

    def _run_tasks(self, shader: Shader) -> None:
        module, payloads = shader.module, _payloads(shader)
        emitted = module.variable(
            StorageClass.Private, module.vector_type(module.uint_type(), _AXES), "emitted"
        )
        _return_from_emits(shader, emitted)
        declared = [each for each in shader.entry_point.interface if _is_payload(each)]
        move_variables(module, list(dict.fromkeys(payloads + declared)), StorageClass.Workgroup)
        with around(shader, "run_task") as entry:
            add_step(self._pipeline, entry, TASKS, None)
            code, work = entry.code, entry.work(TASKS)
            with entry.group_of(work) as item:
                task = work.records + item * self._task_size
                code.place(emitted).store((0, 0, 0))
                entry.call_shader(_ids(entry, item, _drawn_groups(entry)))
                with when(entry.lane() == 0):
                    Span(entry.scratch, task, 0, tightly).store(code.place(emitted).load())
                for each in payloads:
                    code.barrier()
                    _copy_together(entry, each, Span(entry.scratch, task, _TASK_HEADER, tightly))

    def _count_meshes(self, shader: Shader) -> None:
        with counter(self._pipeline, shader, "plan_meshes") as counting:
            entry, tasks = counting.entry, counting.earlier(TASKS)
            groups = counting.scan(
                tasks.items,
                entry.code.value(0),
                lambda item: _volume(_started_by(entry, tasks.records + item * self._task_size)),
                lambda item, first: entry.scratch[
                    tasks.records + item * self._task_size + _FIRST_GROUP
                ].store(first),
            )
            with counting.planning() as planner:
                self._plan_meshes(planner, groups)

    def _task_of(self, entry: Entry, group: Value) -> Value:
        """The address of the last one that starts at or before this mesh workgroup."""
        tasks = entry.work(TASKS)
        with Loop(entry.code, 0, tasks.items) as search:
            low, high = search.carried
            search.only_while(high - low > 1)
            middle = (low + high) >> 1
            has_begun = entry.scratch[tasks.records + middle * self._task_size + _FIRST_GROUP].load() <= group
            search.carry(select(has_begun, middle, low), select(has_begun, high, middle))
        return tasks.records + low * self._task_size

    # Meshes.

    def _run_meshes(self) -> None:
        shader, module = self._mesh, self._mesh.module
        task, mesh = Register(module, "task_record"), Register(module, "mesh_record")
        counts = module.variable(StorageClass.Private, module.vector_type(module.uint_type(), 2), "counts")
        self._route(task, mesh, counts)
        with around(shader, "run_mesh") as entry:
            add_step(self._pipeline, entry, MESHES, None)
            code, work = entry.code, entry.work(MESHES)
            with entry.group_of(work) as item:
                own = work.records + item * self._mesh_size
                mesh.set(own)
                if self._task is None:
                    ids = _ids(entry, item, _drawn_groups(entry))
                else:
                    task.set(start := self._task_of(entry, item))
                    first = entry.scratch[start + _FIRST_GROUP].load()
                    ids = _ids(entry, item - first, _started_by(entry, start))
                if self._culls:
                    with counted_loop(entry.lane(), self._most_primitives, _workers(entry)) as number:
                        entry.scratch[self._culling_of(self._primitive_of(own, number))].store(0)
                    entry.wait_for_scratch()
                code.place(counts).store((0, 0))
                entry.call_shader(ids)
                with when(entry.lane() == 0):
                    Span(entry.scratch, own, 0, tightly).store(code.place(counts).load())
                entry.wait_for_scratch()
                self._list(entry, own, work.indices + item * (self._most_primitives * self._drawing.indices))

    def _route(self, task: Register, mesh: Register, counts: Instruction) -> None:
        shader, scratch = self._mesh, self._mesh.memory.scratch
        vertices = in_a_row(self._vertex, scratch, mesh, _MESH_HEADER)
        primitives = in_a_row(self._primitive, scratch, mesh, self._first_primitive)
        route(shader.module, shader.outputs, lambda part: primitives if _is_of_primitive(part) else vertices)
        order_scratch(shader, is_implied=False)

        def in_payload(
            code: Code, variable: Instruction, path: list[Instruction], stored: Value | None
        ) -> Value:
            span = Span(scratch(code), task.get(code), _TASK_HEADER, tightly)
            return transfer(span, variable.type.pointee, path, stored)

        def set_counts(code: Code, setting: Instruction) -> Value:
            return code.place(counts).store(
                vector(*[each.bitcast(U32) for each in code.values(setting.operands)])
            )

        redirect(shader.module, [*filter(_is_payload, shader.entry_point.interface)], in_payload)
        replace(shader.module, shader.uses(op.SetMeshOutputsEXT), set_counts)

    def _primitive_of(self, mesh: Value, number: Value) -> Value:
        return mesh + self._first_primitive + number * self._primitive.size

    def _culling_of(self, primitive: Value) -> Value:
        return primitive + self._primitive.offset_of_built_in(BuiltIn.CullPrimitiveEXT)

    def _list(self, entry: Entry, mesh: Value, indices: Value) -> None:
        """If primitives have outputs, an index names a corner of one, which has the address of its vertex."""
        scratch, drawing = entry.scratch, self._drawing
        vertex_count, primitive_count = [scratch[mesh + each].load() for each in range(_MESH_HEADER)]
        with counted_loop(entry.lane(), self._most_primitives, _workers(entry)) as number:
            primitive = self._primitive_of(mesh, number)
            corners = [scratch[primitive + (self._indices + each)] for each in range(drawing.corners)]
            numbers = vector(*[each.load() for each in corners])
            is_kept = (number < primitive_count) & glsl.all(numbers < vertex_count)
            if self._culls:
                is_kept &= scratch[self._culling_of(primitive)].load() == 0
            vertices = list(numbers * self._vertex.size + (mesh + _MESH_HEADER))
            if not self._shares_vertices:
                for corner, address in zip(corners, vertices, strict=True):
                    corner.store(address)
                vertices = [primitive * drawing.corners + each for each in range(drawing.corners)]
            listed = [select(is_kept, each, NOWHERE) for each in vertices]
            drawing.list_primitive(scratch, indices + number * drawing.indices, listed)

    def _find(self, part: StagePart, vertex: Value) -> tuple[Record, Value]:
        if self._shares_vertices:
            return self._vertex, vertex
        primitive, corner = vertex / self._drawing.corners, vertex % self._drawing.corners
        if _is_of_primitive(part):
            return self._primitive, primitive
        return self._vertex, self._mesh.memory.results(vertex.code)[primitive + self._indices + corner].load()


def _is_of_primitive(part: StagePart) -> bool:
    which = built_in_of(part)
    return Decoration.PerPrimitiveEXT in part.decorations or which in _FOR_LISTING or which in OF_PRIMITIVES


def _is_payload(variable: Instruction) -> bool:
    return variable.storage_class == StorageClass.TaskPayloadWorkgroupEXT


def _payloads(shader: Shader) -> list[Instruction]:
    """One, or none."""
    found = [each for each in globals_used(shader.main) if _is_payload(each)]
    for each in found:
        check_passable(shader.module, each, each.type.pointee)
    return found


def _return_from_emits(shader: Shader, emitted: Instruction) -> None:
    """`EmitMeshTasksEXT` ends the shader from any function, so those that lead to one are inlined first."""
    module, ending = shader.module, set[Function]()
    for function in callees_first(module):
        emits = any(each.terminator.op == op.EmitMeshTasksEXT for each in function.blocks)
        if emits or any(each.callee in ending for each in calls_in(function)):
            ending.add(function)
    if inline_calls(module, shader.main, lambda call: call.callee in ending):
        edges.tidy(module, shader.main)
    module.functions = [each for each in module.functions if each is shader.main or each not in ending]
    for block in [each for each in shader.main.blocks if each.terminator.op == op.EmitMeshTasksEXT]:
        code = Code(Builder(module, shader.main, block))
        groups = [each.bitcast(U32) for each in code.values(block.terminator.operands[:_AXES])]
        code.place(emitted).store(vector(*groups))
        code.ret()


def _copy_together(entry: Entry, payload: Instruction, span: Span) -> None:
    """The invocations share the outermost arrays."""
    code, held = entry.code, payload.type.pointee

    def copy(path: list[Instruction]) -> None:
        span.inside(held, path).store(code.place(payload, *path).load())

    pending: list[list[Instruction]] = [[]]
    while pending:
        path = pending.pop()
        part = types.indexed_type(held, path)
        if part.op == op.TypeStruct:
            pending += [[*path, code.module.uint(each)] for each in reversed(range(len(part.operands)))]
        elif types.is_array(part):
            with counted_loop(entry.lane(), types.part_count(part), _workers(entry)) as element:
                copy([*path, element.instruction])
        else:
            with when(entry.lane() == 0):
                copy(path)


def _sides(entry: Entry) -> Value:
    return vector(*entry.code.values(side_values(entry.code.builder, entry.entry_point.function)))


def _workers(entry: Entry) -> Value:
    return _sides(entry).fold(op.IMul)


def _drawn_groups(entry: Entry) -> Value:
    return vector(*[entry.host(f"groups_{axis}") for axis in "xyz"])


def _started_by(entry: Entry, task: Value) -> Value:
    return vector(*[entry.scratch[task + axis].load() for axis in range(_AXES)])


def _volume(groups: Value) -> Value:
    x, y, z = groups
    return product(product(x, y), z)


def _ids(entry: Entry, number: Value, groups: Value) -> dict[int, Value]:
    """Of the workgroup that has this number among so many."""
    x, y, _ = groups
    group = vector(number % x, number / x % y, number / x / y)
    invocation = group * _sides(entry) + entry.built_in(BuiltIn.LocalInvocationId)
    return {BuiltIn.WorkgroupId: group, BuiltIn.NumWorkgroups: groups, BuiltIn.GlobalInvocationId: invocation}
