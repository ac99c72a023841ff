"""New entry points, and those that call a shader in place of its stage."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Final

from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.edit.workgroup_size import set_size
from spirvkit._internal.emit import Code, Place, Value, built_in, define, prologue, replace, when
from spirvkit._internal.ir.core import Decoration as Mode
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint
from spirvkit._internal.passes.webgpu.stages.memory import Work
from spirvkit._internal.passes.webgpu.stages.shaders import Pipeline, Shader
from spirvkit._internal.report.stages import Step
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import (
    BuiltIn,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    MemorySemantics,
    Scope,
    StorageClass,
)

LANES: Final = 64  # of a workgroup in which each invocation has an item of its own
ROW_OF_GROUPS: Final = 1 << 15  # a dispatch may have no more than 65,535 along one axis

_SUPPLIED: Final = (
    *(BuiltIn.VertexIndex, BuiltIn.InstanceIndex, BuiltIn.InvocationId, BuiltIn.PrimitiveId),
    *(BuiltIn.PatchVertices, BuiltIn.TessCoord),
    *(BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups, BuiltIn.GlobalInvocationId),
)
_EMULATED_MODES: Final = frozenset(
    [
        *(ExecutionMode.Invocations, ExecutionMode.OutputVertices, ExecutionMode.OutputPrimitivesEXT),
        *(
            ExecutionMode.SpacingEqual,
            ExecutionMode.SpacingFractionalEven,
            ExecutionMode.SpacingFractionalOdd,
        ),
        *(ExecutionMode.VertexOrderCw, ExecutionMode.VertexOrderCcw, ExecutionMode.PointMode),
        *(ExecutionMode.InputPoints, ExecutionMode.InputLines, ExecutionMode.InputLinesAdjacency),
        *(ExecutionMode.Triangles, ExecutionMode.InputTrianglesAdjacency),
        *(ExecutionMode.Quads, ExecutionMode.Isolines),
        *(ExecutionMode.OutputPoints, ExecutionMode.OutputLineStrip, ExecutionMode.OutputTriangleStrip),
        *(ExecutionMode.OutputLinesEXT, ExecutionMode.OutputTrianglesEXT),
    ]
)


class Entry:
    """An entry point while its code is emitted."""

    def __init__(
        self, shader: Shader, entry_point: EntryPoint, code: Code, supplied: dict[int, Instruction]
    ) -> None:
        self.shader = shader
        self.entry_point = entry_point
        self.code = code
        self.memory = shader.memory
        self._supplied = supplied

    @property
    def scratch(self) -> Place:
        return self.memory.scratch(self.code)

    def host(self, name: str) -> Value:
        return self.memory.host(self.code, name)

    def work(self, job: int) -> Work:
        return self.memory.work(self.code, job)

    def built_in(self, which: int) -> Value:
        return built_in(self.code, self.entry_point, which)

    def lane(self) -> Value:
        return self.built_in(BuiltIn.LocalInvocationIndex)

    @contextmanager
    def group_of(self, work: Work) -> Iterator[Value]:
        """The item of this workgroup, if it has one."""
        item = self._group()
        with when(item < work.items):
            yield item

    @contextmanager
    def item_of(self, work: Work) -> Iterator[Value]:
        """The item of this invocation, if it has one."""
        item = self._group() * LANES + self.lane()
        with when(item < work.items):
            yield item

    def call_shader(self, built_ins: Mapping[int, Value]) -> None:
        for which, variable in self._supplied.items():
            self.code.place(variable).store(built_ins[which].bitcast(variable.type.pointee))
        self.code.call(self.shader.main)

    def wait_for_scratch(self) -> None:
        self.code.barrier(MemorySemantics.UniformMemory)

    def _group(self) -> Value:
        x, y, _ = self.built_in(BuiltIn.WorkgroupId)
        return y * ROW_OF_GROUPS + x


@contextmanager
def new_entry(shader: Shader, name: str, model: int = ExecutionModel.GLCompute) -> Iterator[Entry]:
    """Beside the shader, in its module."""
    entry_point = EntryPoint(model, define(shader.module, name, lambda _: None), name, [])
    shader.module.entry_points.append(entry_point)
    with prologue(shader.module, entry_point.function) as code:
        yield Entry(shader, entry_point, code, {})


@contextmanager
def around(shader: Shader, name: str, model: int = ExecutionModel.GLCompute) -> Iterator[Entry]:
    """Takes the place of the shader's entry point. Its inputs and outputs must have been routed."""
    module, entry_point = shader.module, shader.entry_point
    inputs = [each for each in entry_point.interface if each.storage_class == StorageClass.Input]
    named = {each.decoration_value(Decoration.BuiltIn): each for each in inputs}
    supplied: dict[int, Instruction] = {which: named[which] for which in _SUPPLIED if which in named}
    make_private(module, list(supplied.values()))
    entry_point.model, entry_point.name = model, name
    entry_point.function = function = define(module, name, lambda _: None)
    modes, shader.main.execution_modes = shader.main.execution_modes, ()
    function.execution_modes = tuple([each for each in modes if each.kind not in _EMULATED_MODES])
    with prologue(module, function) as code:
        yield Entry(shader, entry_point, code, supplied)


def add_step(pipeline: Pipeline, entry: Entry, job: int | None, lanes: int | None) -> None:
    """Have the host dispatch a kernel next. Without `lanes`, it keeps the size of its workgroup."""
    if lanes is not None:
        set_size(entry.entry_point.function, Mode(ExecutionMode.LocalSize, (lanes, 1, 1)))
    pipeline.plan.steps.append(Step(entry.shader.position, entry.entry_point, job))


def order_scratch(shader: Shader, is_implied: bool) -> None:
    """Have the barriers that order outputs order the scratch buffer. In a control shader, all do."""

    def rule(code: Code, barrier: Instruction) -> Instruction:
        *scopes, semantics = barrier.operands
        is_wait = barrier.op == op.ControlBarrier
        if semantics.bits & MemorySemantics.OutputMemory or (is_implied and is_wait):
            order = semantics.bits & ~MemorySemantics.OutputMemory | MemorySemantics.UniformMemory
            if not semantics.bits:
                order |= MemorySemantics.AcquireRelease
            if scopes[-1].bits in (Scope.Invocation, Scope.Subgroup):
                scopes[-1] = code.module.uint(Scope.Workgroup)
            barrier.operands = [*scopes, code.module.uint(order)]
        return barrier

    replace(shader.module, shader.uses(op.ControlBarrier, op.MemoryBarrier), rule)
