"""The stages between the vertex and the fragment shader, and task and mesh shaders. All run as compute."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from spirvkit._internal.analysis.calls import callees, reachable_functions
from spirvkit._internal.device.failures import CannotRunError, InterfaceChangedError
from spirvkit._internal.device.formats import LANES, UNWRITTEN
from spirvkit._internal.device.job import Binding, Dispatch, Draw, Job, Outcome, Resource, Shader
from spirvkit._internal.edit.inlining import inline_calls
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.flow import when
from spirvkit._internal.emit.functions import define, replace_opcodes
from spirvkit._internal.emit.values import Value
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.spec import enums, grammar, op
from spirvkit._internal.spec.enums import BuiltIn, ExecutionMode, MemorySemantics
from spirvkit._internal.verify.inputs.blocks import Array
from spirvkit._internal.verify.inputs.data import GEOMETRY, Data
from spirvkit._internal.verify.inputs.harnesses.harness import Harness, generated, observe_slot
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.instrument.slots import EACH, Slot
from spirvkit._internal.verify.instrument.wrapping.as_compute import (
    INPUT_RECORDS,
    PIPELINE_MODES,
    Conversion,
    Record,
    is_fed,
    workgroup,
)

_MOST_ROWS = 1 << 22


class _ConvertedHarness(Harness):
    """Its buffers are in set 0, at `binding` and the one after."""

    own_bindings = 2
    _unit = "workgroup"  # what one of them stands for
    _element = "vertex"
    _groups = (8, 1, 1)
    _records_per_group = 1

    def __init__(self, original: Entry, binding: int) -> None:
        self._modes, self._binding = _pipeline_modes(original), binding
        self._inputs = Record([slot for slot in original.inputs if is_fed(slot)])
        self._outputs = Record(original.outputs)
        self._invocations = math.prod(original.info.workgroup_size or ())

    def shaders(self, entry: Entry) -> tuple[Shader, ...]:
        modes = _pipeline_modes(entry)
        for kind, _ in sorted(modes.items() ^ self._modes.items()):
            raise InterfaceChangedError(
                f"the modules differ in the mode {grammar.label('ExecutionMode', kind)}"
            )
        conversion = Conversion(entry, self._inputs, self._outputs, self._binding)
        self._wrap(conversion, conversion.code)
        return (conversion.finish(),)

    def _wrap(self, conversion: Conversion, code: Code) -> None:
        raise NotImplementedError

    def _mode(self, kind: int) -> int:
        return self._modes.get(kind, (1,))[0]

    def work(self, data: Data) -> Dispatch:
        records = np.zeros((INPUT_RECORDS, self._inputs.size, LANES), "u4")
        for slot in self._inputs.slots:
            place = records[:, self._inputs.rows[slot.key], slot.lanes()]
            count = place.size // slot.count
            values = self._builtin(slot, data) if slot.stream is None else generated(data, slot, count)
            place[:] = values.reshape(place.shape)
        return Dispatch(self._groups, self._invocations, records.tobytes())

    def _builtin(self, slot: Slot, data: Data) -> Array:
        """For each record."""
        numbers, invocations = np.arange(INPUT_RECORDS), self._mode(ExecutionMode.Invocations)
        match slot.builtin:
            case "PrimitiveId":
                return numbers // invocations
            case "InvocationId":
                return (numbers + data.round * INPUT_RECORDS) % invocations
            case "PatchVertices":
                lengths = [each.elements for each in self._inputs.slots if EACH in each.path]
                sizes: Array = np.resize([3, 4, 1, 16], INPUT_RECORDS)
                return sizes.clip(0, min(lengths, default=16))
            case "TessCoord":
                return self._coordinates(data).astype("f4").view("u4")
        return np.zeros((INPUT_RECORDS, slot.count), "u4")

    def _coordinates(self, data: Data) -> Array:
        """The corners first. Where only the control shader states the domain, a triangle is assumed."""
        points = data.generator((GEOMETRY,)).integers(0, 65, (INPUT_RECORDS, 2)) / 64
        points[:4] = [(0, 0), (1, 0), (0, 1), (1, 1)]
        if ExecutionMode.Quads in self._modes or ExecutionMode.Isolines in self._modes:
            return np.column_stack([points, np.zeros(INPUT_RECORDS)])
        points = np.where(points.sum(axis=1, keepdims=True) > 1, 1 - points, points)
        return np.column_stack([points, 1 - points.sum(axis=1)])

    def bindings(self, work: Dispatch | Draw) -> tuple[Binding, ...]:
        assert isinstance(work, Dispatch)
        rows = math.prod(work.groups) * self._records_per_group * self._outputs.size
        if rows > _MOST_ROWS:
            raise CannotRunError("the outputs of so many workgroups are too large")
        blank = np.full(rows * LANES, UNWRITTEN, "u4").tobytes()
        return (
            Binding(0, self._binding, "storage-buffer", (Resource(work.vertex_data),)),
            Binding(0, self._binding + 1, "storage-buffer", (Resource(blank),), "read-write"),
        )

    def observe(self, job: Job, outcome: Outcome) -> Iterator[Observation]:
        saved = np.frombuffer(outcome.resources[0, self._binding + 1, 0], "u4")
        records = saved.reshape(-1, self._outputs.size, LANES)
        yield from self._observe_counts(records[:, 0])
        for slot in self._outputs.slots:
            rows = self._in_use(slot, records[:, self._outputs.rows[slot.key]], records[:, 0])

            def name(index: int, slot: Slot = slot, length: int = rows.shape[1]) -> str:
                record, element = divmod(index, length)
                part = "primitive" if slot.is_per_primitive else self._element
                return f"{part} {element} of " * (EACH in slot.path) + self._name_record(record)

            yield observe_slot(slot, rows, name, is_open=True)

    def _name_record(self, record: int) -> str:
        return f"{self._unit} {record}"

    def _in_use(self, slot: Slot, rows: Array, counts: Array) -> Array:
        return rows

    def _observe_counts(self, counts: Array) -> Iterator[Observation]:
        return iter(())

    def _count(self, where: str, values: Array) -> Observation:
        values = np.ascontiguousarray(values)
        blank = np.full_like(values, UNWRITTEN)
        return Observation(where, values, blank, self._name_record, starts_blank=True, shows_work=False)


class EvaluationHarness(_ConvertedHarness):
    _unit = "point"
    _groups = (INPUT_RECORDS, 1, 1)

    def _wrap(self, conversion: Conversion, code: Code) -> None:
        conversion.become_compute(shares_outputs=False, size=1)
        conversion.feed(code)
        conversion.initialize(code)
        code.call(conversion.original)
        conversion.capture(workgroup(code))


class GeometryHarness(_ConvertedHarness):
    """Each emitted vertex has a record. Its counts are its stream, and whether it starts a strip there."""

    _groups = (INPUT_RECORDS, 1, 1)

    def __init__(self, original: Entry, binding: int) -> None:
        super().__init__(original, binding)
        self._records_per_group = max(self._mode(ExecutionMode.OutputVertices), 1)

    def _wrap(self, conversion: Conversion, code: Code) -> None:
        module = conversion.module
        conversion.become_compute(shares_outputs=False, size=1)
        emitted, open_strips = additions.new_word(module), additions.new_word(module)
        body = partial(self._emit, conversion, emitted, open_strips)
        emit = define(module, None, body, stream=module.uint_type())

        def replace_use(code: Code, use: Instruction) -> Value:
            stream, strips = use.operand.bits if use.operands else 0, code.place(open_strips)
            if use.op in (op.EmitVertex, op.EmitStreamVertex):
                return code.call(emit, stream)
            return strips.store(strips.load() & ~(1 << stream))

        uses = (op.EmitVertex, op.EmitStreamVertex, op.EndPrimitive, op.EndStreamPrimitive)
        replace_opcodes(module, uses, replace_use)
        conversion.feed(code)
        conversion.initialize(code)
        code.call(conversion.original)

    def _emit(
        self, conversion: Conversion, emitted: Instruction, strips: Instruction, code: Code, stream: Value
    ) -> None:
        number, open_strips = code.place(emitted).load(), code.place(strips).load()
        with when(number < self._records_per_group):
            record = workgroup(code) * self._records_per_group + number
            conversion.save_counts(record, [stream, ~open_strips >> stream & 1])
            conversion.capture(record)
            code.place(strips).store(open_strips | 1 << stream)
            code.place(emitted).store(number + 1)
        conversion.blank(code)  # Emitting leaves every output undefined.

    def _name_record(self, record: int) -> str:
        invocation, vertex = divmod(record, self._records_per_group)
        return f"vertex {vertex} of invocation {invocation}"

    def _observe_counts(self, counts: Array) -> Iterator[Observation]:
        yield self._count("the stream", counts[:, 0])
        yield self._count("the start of a strip", counts[:, 1])


class _TeamHarness(_ConvertedHarness):
    """The invocations of a workgroup share their outputs, and the first one does the wrapper's work."""

    def _run_as_team(self, conversion: Conversion, code: Code) -> None:
        is_first = additions.load_builtin(code, BuiltIn.LocalInvocationIndex) == 0
        with when(is_first):
            conversion.initialize(code)
        code.barrier()
        code.call(conversion.original)
        code.barrier()
        with when(is_first):
            conversion.capture(workgroup(code))


class ControlHarness(_TeamHarness):
    _unit = "patch"

    def __init__(self, original: Entry, binding: int) -> None:
        super().__init__(original, binding)
        # The evaluation shader may be the one that says how many.
        lengths = [slot.elements for slot in original.outputs if EACH in slot.path]
        self._invocations = self._modes.get(ExecutionMode.OutputVertices, (min(lengths, default=1),))[0]

    def _wrap(self, conversion: Conversion, code: Code) -> None:
        conversion.become_compute(shares_outputs=True, size=self._invocations)
        _order_shared_memory(conversion)
        conversion.feed(code)
        if own := conversion.input_named("InvocationId"):
            index = additions.load_builtin(code, BuiltIn.LocalInvocationIndex)
            code.place(own).store(index.bitcast(own.type.pointee))
        self._run_as_team(conversion, code)


class MeshHarness(_TeamHarness):
    _groups = (3, 2, 2)

    def _wrap(self, conversion: Conversion, code: Code) -> None:
        conversion.become_compute(shares_outputs=True, size=None)
        _order_shared_memory(conversion)
        replace_opcodes(
            conversion.module,
            [op.SetMeshOutputsEXT],
            lambda code, use: conversion.save_counts(workgroup(code), use.operands),
        )
        conversion.feed(code)
        self._run_as_team(conversion, code)

    def _in_use(self, slot: Slot, rows: Array, counts: Array) -> Array:
        used = _or_zero(counts[:, int(slot.is_per_primitive)])
        return np.where((np.arange(rows.shape[1]) < used[:, None])[..., None], rows, np.uint32(UNWRITTEN))

    def _observe_counts(self, counts: Array) -> Iterator[Observation]:
        yield self._count("the number of vertices", _or_zero(counts[:, 0]))
        yield self._count("the number of primitives", _or_zero(counts[:, 1]))


class TaskHarness(_TeamHarness):
    _element = "element"
    _groups = (3, 2, 2)

    def _wrap(self, conversion: Conversion, code: Code) -> None:
        conversion.become_compute(shares_outputs=True, size=None)
        _return_instead_of_launching(conversion)
        self._run_as_team(conversion, code)

    def _observe_counts(self, counts: Array) -> Iterator[Observation]:
        for axis, letter in enumerate("xyz"):
            yield replace(
                self._count(f"the mesh workgroups along {letter}", counts[:, axis]), shows_work=True
            )


def _return_instead_of_launching(conversion: Conversion) -> None:
    """Launching ends the invocation, so the functions that do it are inlined first."""
    module, main = conversion.module, conversion.original
    launching: set[Function] = set()
    for function in reachable_functions([main]):
        ends = (block.terminator.op for block in function.blocks)
        if op.EmitMeshTasksEXT in ends or not launching.isdisjoint(callees(function)):
            launching.add(function)
    inline_calls(module, main, lambda call: call.callee in launching)
    module.functions = reachable_functions([conversion.code.builder.function, main])
    for block in main.blocks:
        if block.terminator.op == op.EmitMeshTasksEXT:
            code = Code(Builder(module, main, block))
            conversion.save_counts(workgroup(code), block.terminator.operands[:3])
            code.ret()


def _order_shared_memory(conversion: Conversion) -> None:
    """The outputs are now workgroup memory, so barriers must cover that."""
    module = conversion.module

    def widen(builder: Builder, barrier: Instruction) -> Instruction:
        *scopes, _, semantics = barrier.operands
        bits = semantics.bits & ~MemorySemantics.OutputMemory | MemorySemantics.WorkgroupMemory
        if not bits & (MemorySemantics.Acquire | MemorySemantics.Release):
            bits |= MemorySemantics.AcquireRelease
        barrier.operands = [*scopes, module.uint(enums.Scope.Workgroup), module.uint(bits)]
        return barrier

    rewrite_opcodes(module, frozenset([op.ControlBarrier, op.MemoryBarrier]), widen)


def _pipeline_modes(entry: Entry) -> dict[int, tuple[int, ...]]:
    modes = entry.entry_point.function.execution_modes
    return {each.kind: each.literals for each in modes if each.kind in PIPELINE_MODES}


def _or_zero(counts: Array) -> Array:
    """A mesh shader that states no counts puts out nothing."""
    return np.where(counts == UNWRITTEN, np.uint32(0), counts)


CONVERTED_STAGES = {
    "tessellation-control": ControlHarness,
    "tessellation-evaluation": EvaluationHarness,
    "geometry": GeometryHarness,
    "task": TaskHarness,
    "mesh": MeshHarness,
}
