"""Everything around one entry point of a pair: its resources and inputs, and the jobs that run it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.job import Dispatch, Job, Outcome, Shader, Specialization
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.reflection.records import Descriptor
from spirvkit._internal.spec import enums, op
from spirvkit._internal.verify.inputs.bindings import plan_bindings
from spirvkit._internal.verify.inputs.blocks import Block
from spirvkit._internal.verify.inputs.data import (
    GROUPS,
    HEAP,
    INPUTS,
    PROFILES,
    PUSH_CONSTANTS,
    Data,
    Key,
    Knob,
    Profile,
    Span,
)
from spirvkit._internal.verify.inputs.given import Given, Stated, exactly, fitting_block, raw_bytes
from spirvkit._internal.verify.inputs.harnesses.graphics import FragmentHarness, PictureHarness, VertexHarness
from spirvkit._internal.verify.inputs.harnesses.harness import ComputeHarness, Harness
from spirvkit._internal.verify.inputs.harnesses.primitives import CONVERTED_STAGES
from spirvkit._internal.verify.inputs.harnesses.whole_pipeline import WholePipelineHarness, stages_of
from spirvkit._internal.verify.inputs.heap import Heap
from spirvkit._internal.verify.inputs.observations import Observation
from spirvkit._internal.verify.inputs.specialization import Setting
from spirvkit._internal.verify.instrument.runnable import Entry
from spirvkit._internal.verify.result import ADDRESSED, VERTICES

_STREAMS = {enums.StorageClass.Input: INPUTS, enums.StorageClass.PushConstant: PUSH_CONSTANTS}
_MAX_GROUPS, _MAX_INVOCATIONS = 64, 1 << 13  # along one side, and in all


@dataclass(frozen=True)
class Round:
    """What decides the data of one run, besides the seed."""

    draw: int  # which random numbers
    profile: Profile
    setting: Setting
    turns: Mapping[Knob, Span] = field(default_factory=dict)
    room: int = 0

    def turned(self, knob: Knob, span: Span | None) -> "Round":
        """None leaves the knob to the profile."""
        turns = {each: value for each, value in self.turns.items() if each != knob}
        return replace(self, turns=turns | {knob: span} if span else turns)


class Scenario:
    """`descriptors` are the original's; `free_binding` is a number in set 0 that neither module has."""

    def __init__(
        self,
        original: Entry,
        descriptors: Sequence[Descriptor],
        free_binding: int,
        stated: Stated,
        seed: int,
        given: Given,
    ) -> None:
        self.seed, self.stated, self._given = seed, stated, given
        self._last: tuple[Round, Job] | None = None
        self._steering, self._pacing = _streams(original.usage.steering), _streams(original.usage.pacing)
        self.harness = _harness(original, free_binding, stated)
        self.plans = plan_bindings(descriptors, original.usage, self.harness.runtime_length, stated)
        push = original.info.push_constants
        self._push = Block(push.type, 1) if push else None
        counts = [plan.count for plan in self.plans if plan.slot in original.usage.dynamically_indexed]
        self._largest_index = min(counts) - 1 if counts else None
        blocks = filter(None, [self._push, *(plan.block for plan in self.plans)])
        follows = original.usage.follows_addresses
        pointees, *others = {each.runnable.reflection.pointees for each in stages_of(original)} - {()} or {()}
        if others:
            raise CannotRunError("its stages reach different types through buffer addresses")
        self._heap = Heap(blocks if follows else (), pointees, self.harness.runtime_length)
        if follows and not self._heap.addresses:
            raise CannotRunError("it follows an address that comes from no buffer or push constant")
        self.descriptor_counts = {plan.slot: plan.declared for plan in self.plans}
        taken = [each.binding for each in (*original.runnable.descriptors(), *descriptors) if each.set == 0]
        self.unused_binding = max([free_binding + self.harness.own_bindings, *taken]) + 1

        sample = self._data(Round(0, PROFILES[0], Setting()))
        self._resources = {
            plan.slot: plan.take(given.data[plan.slot], sample)
            for plan in self.plans
            if plan.slot in given.data
        }
        self._pushed = b""
        if push and self._push and given.push_constants is not None:
            what = "the block of push constants"
            self._pushed = fitting_block(
                raw_bytes(given.push_constants, what, self._push.offsets), [push.type], what
            )
        streams = {
            INPUTS: VERTICES in given.data,
            HEAP: ADDRESSED in given.data,
            PUSH_CONSTANTS: self._pushed,
            GROUPS: given.groups,
        }
        self.given_keys: list[Key] = [
            *self._resources,
            *((key,) for key, is_given in streams.items() if is_given),
        ]

    def job(self, shaders: tuple[Shader, ...], round: Round) -> Job:
        """Most rounds are run several times in a row, and making their data costs as much as a run."""
        if self._last is None or self._last[0] is not round:
            self._last = round, self._bare_job(round)
        return replace(self._last[1], shaders=specialize(shaders, round.setting.constants))

    def _bare_job(self, round: Round) -> Job:
        data = self._data(round)
        push = self._pushed or (data.block((PUSH_CONSTANTS,), self._push) if self._push else b"")
        work = self.harness.work(data)
        if isinstance(work, Dispatch):
            work = self._dispatch(work, round)
        if work.vertex_data:
            work = replace(work, vertex_data=self._given_or(VERTICES, work.vertex_data))
        bindings = (
            *(plan.bind(data, self._resources.get(plan.slot, ())) for plan in self.plans),
            *self.harness.bindings(work),
        )
        heap = self._given_or(ADDRESSED, self._heap.fill(data))
        return Job((), bindings, work, push, heap)

    def _data(self, round: Round) -> Data:
        limits = (self._steering, self._pacing, self._largest_index, self._heap.addresses)
        return Data(self.seed, round.draw, round.profile, *limits, round.turns, round.room)

    def _dispatch(self, usual: Dispatch, round: Round) -> Dispatch:
        invocations = round.setting.invocations or usual.invocations
        turned = {knob.key[1]: int(span.high) for knob, span in round.turns.items() if knob.key[0] == GROUPS}
        groups = [
            min(max(turned.get(axis, count), 1), _MAX_GROUPS) for axis, count in enumerate(usual.groups)
        ]
        while turned and math.prod(groups) * invocations > _MAX_INVOCATIONS and max(groups) > 2:
            groups[groups.index(max(groups))] -= 1
        x, y, z = self._given.groups or groups
        return replace(usual, groups=(x, y, z), invocations=invocations)

    def _given_or(self, name: str, generated: bytes) -> bytes:
        if name not in self._given.data:
            return generated
        what = f"the data for {name}"
        return exactly(raw_bytes(self._given.data[name], what), len(generated), what)

    def observe(self, job: Job, outcome: Outcome) -> list[Observation]:
        observations = list(self.harness.observe(job, outcome))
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
        elif value.has(enums.Decoration.Binding):
            keys.add(slot_of(value))
        elif (
            value.op == op.Variable
            and value.storage_class in _STREAMS
            and not value.has(enums.Decoration.BuiltIn)
        ):
            keys.add((_STREAMS[value.storage_class],))
    return keys


def _harness(original: Entry, free_binding: int, stated: Stated) -> Harness:
    stage = original.info.stage
    if original.earlier and any(each.info.stage in CONVERTED_STAGES for each in stages_of(original)):
        return WholePipelineHarness(original, stated)
    if stage in CONVERTED_STAGES:
        return CONVERTED_STAGES[stage](original, free_binding)
    if stage == "vertex":
        return VertexHarness(original, free_binding, stated)
    if original.earlier:
        return PictureHarness(original, free_binding, stated)
    return FragmentHarness(original, stated) if stage == "fragment" else ComputeHarness(original)
