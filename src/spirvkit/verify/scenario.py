"""Everything around one entry point of a pair: its resources and inputs, and the jobs that run it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from spirvkit.analysis.reflected import Descriptor
from spirvkit.verify.bindings import plan_bindings
from spirvkit.verify.blocks import Block
from spirvkit.verify.data import Data, Profile
from spirvkit.verify.job import Job, Outcome, Shader, Specialization
from spirvkit.verify.observations import Observation
from spirvkit.verify.stages import ComputeStage, FragmentStage, Stage, VertexStage
from spirvkit.verify.subject import Subject

_PUSH_CONSTANTS = 1 << 34  # the key of a random stream, which no descriptor set has


class Scenario:
    """`descriptors` are the original's; `free_binding` is a number in set 0 that neither module has.

    Unless `may_offset`, draws start at the first vertex and instance.
    """

    def __init__(
        self,
        original: Subject,
        descriptors: Sequence[Descriptor],
        free_binding: int,
        formats: Mapping[tuple[int, int], str],
        may_offset: bool = True,
    ) -> None:
        self._usage = original.usage
        self.stage = _stage(original, free_binding, may_offset)
        self.plans = plan_bindings(descriptors, original.usage, self.stage.runtime_length, formats)
        push = original.entry.push_constants
        self._push = Block(push.type, 1) if push else None
        counts = [plan.count for plan in self.plans if plan.slot in original.usage.dynamically_indexed]
        self._largest_index = min(counts) - 1 if counts else None

    def data(self, seed: int, round: int, profile: Profile) -> Data:
        return Data(seed, round, profile, self._largest_index, self._usage.has_loops)

    def job(self, shaders: tuple[Shader, ...], data: Data) -> Job:
        bindings = (*(plan.bind(data) for plan in self.plans), *self.stage.bindings)
        push = data.block((_PUSH_CONSTANTS,), self._push) if self._push else b""
        return Job(shaders, bindings, self.stage.work(data), push)

    def observe(self, job: Job, outcome: Outcome) -> list[Observation]:
        observations = list(self.stage.observe(outcome))
        for plan, binding in zip(self.plans, job.bindings, strict=False):
            observations += plan.observe(binding, outcome)
        return observations


def specialize(shaders: tuple[Shader, ...], constants: tuple[Specialization, ...]) -> tuple[Shader, ...]:
    *partners, shader = shaders
    return (*partners, replace(shader, constants=constants))


def _stage(original: Subject, free_binding: int, may_offset: bool) -> Stage:
    if original.entry.stage == "vertex":
        return VertexStage(original, free_binding, may_offset)
    return FragmentStage(original) if original.entry.stage == "fragment" else ComputeStage(original)
