"""Everything around one entry point of a pair: its resources and inputs, and the jobs that run it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.reflection.records import Descriptor
from spirvkit._internal.spec import enums, op
from spirvkit._internal.verify.inputs.bindings import plan_bindings
from spirvkit._internal.verify.inputs.blocks import Block
from spirvkit._internal.verify.inputs.data import HEAP, INPUTS, PUSH_CONSTANTS, Data, Key, Profile
from spirvkit._internal.verify.inputs.heap import Heap
from spirvkit._internal.verify.judge.observations import Observation
from spirvkit._internal.verify.run.failures import CannotRunError
from spirvkit._internal.verify.run.job import Job, Outcome, Shader, Specialization
from spirvkit._internal.verify.shaders.program import Entry
from spirvkit._internal.verify.shaders.usage import binding_slot
from spirvkit._internal.verify.stages.compute import ComputeStage
from spirvkit._internal.verify.stages.graphics import FragmentStage, VertexStage
from spirvkit._internal.verify.stages.stage import Stage

_STREAMS = {enums.StorageClass.Input: INPUTS, enums.StorageClass.PushConstant: PUSH_CONSTANTS}


class Scenario:
    """`descriptors` are the original's; `free_binding` is a number in set 0 that neither module has.

    Unless `may_offset`, draws start at the first vertex and instance.
    """

    def __init__(
        self,
        original: Entry,
        descriptors: Sequence[Descriptor],
        free_binding: int,
        formats: Mapping[tuple[int, int], str],
        may_offset: bool = True,
    ) -> None:
        self._steering, self._pacing = _streams(original.usage.steering), _streams(original.usage.pacing)
        self.stage = _stage(original, free_binding, may_offset)
        self.plans = plan_bindings(descriptors, original.usage, self.stage.runtime_length, formats)
        push = original.info.push_constants
        self._push = Block(push.type, 1) if push else None
        counts = [plan.count for plan in self.plans if plan.slot in original.usage.dynamically_indexed]
        self._largest_index = min(counts) - 1 if counts else None
        blocks = filter(None, [self._push, *(plan.block for plan in self.plans)])
        follows = original.usage.follows_addresses
        pointees = original.program.reflection.pointees
        self._heap = Heap(blocks if follows else (), pointees, self.stage.runtime_length)
        if follows and not self._heap.addresses:
            raise CannotRunError("it follows an address that comes from no buffer or push constant")

    def data(self, seed: int, round: int, profile: Profile) -> Data:
        return Data(
            seed, round, profile, self._steering, self._pacing, self._largest_index, self._heap.addresses
        )

    def job(self, shaders: tuple[Shader, ...], data: Data) -> Job:
        bindings = (*(plan.bind(data) for plan in self.plans), *self.stage.bindings)
        push = data.block((PUSH_CONSTANTS,), self._push) if self._push else b""
        return Job(shaders, bindings, self.stage.work(data), push, self._heap.fill(data))

    def observe(self, job: Job, outcome: Outcome) -> list[Observation]:
        observations = list(self.stage.observe(outcome))
        for plan, binding in zip(self.plans, job.bindings, strict=False):
            observations += plan.observe(binding, outcome)
        return [*observations, *self._heap.observe(job.heap, outcome.heap)]


def specialize(shaders: tuple[Shader, ...], constants: tuple[Specialization, ...]) -> tuple[Shader, ...]:
    return (*shaders[:-1], replace(shaders[-1], constants=constants))


def _streams(values: Iterable[Instruction]) -> set[Key]:
    """Where the data comes from that is read through the pointers among these values."""
    keys: set[Key] = set()
    for value in values:
        if is_address(value.type):
            keys.add((HEAP,))
        elif slot := binding_slot(value):
            keys.add(slot)
        elif (
            value.op == op.Variable
            and value.storage_class in _STREAMS
            and not value.has(enums.Decoration.BuiltIn)
        ):
            keys.add((_STREAMS[value.storage_class],))
    return keys


def _stage(original: Entry, free_binding: int, may_offset: bool) -> Stage:
    if original.info.stage == "vertex":
        return VertexStage(original, free_binding, may_offset)
    return FragmentStage(original) if original.info.stage == "fragment" else ComputeStage(original)
