"""Comparing two pipelines of a vertex and a fragment shader, whatever passes between their stages."""

from dataclasses import fields, replace

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.config.options import Binding as BindingSlot
from spirvkit._internal.reflection.records import Descriptor, EntryPointInfo, PushConstants
from spirvkit._internal.report.report import VulkanLayout
from spirvkit._internal.verify.inputs.scenario import Scenario
from spirvkit._internal.verify.judge.pairs import Pair, Request
from spirvkit._internal.verify.judge.rebinding import VulkanRebinding
from spirvkit._internal.verify.run.failures import CannotRunError
from spirvkit._internal.verify.run.job import Job, Outcome, Run
from spirvkit._internal.verify.search.finder import Finder
from spirvkit._internal.verify.shaders.program import Entry, Program
from spirvkit._internal.verify.stages.picture import PictureStage


class PicturePair(Pair):
    """The fragment shaders stand for their pipelines. `layout` is that of the second, if it has one."""

    checks_inputs = False

    def __init__(
        self,
        before: tuple[Program, Program],
        after: tuple[Program, Program],
        run: Run,
        is_serial: bool,
        finder: Finder,
        layout: VulkanLayout | None,
    ) -> None:
        super().__init__(before[1], after[1], run, is_serial, finder)
        self._vertices = (only_entry(before[0], "vertex"), only_entry(after[0], "vertex"))
        self._layout = layout
        declared = [each for program in (before[0], after[0]) for each in program.reflection.descriptors]
        self.also_taken = {each.binding for each in declared if each.set == 0}

    def as_expected(self, before: Entry) -> Entry:
        return _with_needs_of(before, self._vertices[0])

    def counterpart(self, entry: EntryPointInfo) -> Entry:
        return _with_needs_of(only_entry(self.after, "fragment"), self._vertices[1])

    def declared_at(self, slot: BindingSlot) -> list[Descriptor]:
        of_vertex = self._vertices[0].program.reflection.descriptors
        return super().declared_at(slot) + [each for each in of_vertex if (each.set, each.binding) == slot]

    def with_advanced_builtins(self, before: Entry, after: Entry) -> None:
        """That would edit only one of the stages."""

    def arrange(self, before: Entry, after: Entry, request: Request) -> tuple[Scenario, Run]:
        if self._vertices[0].program.reflection.pointees not in ((), before.program.reflection.pointees):
            raise CannotRunError("its two stages reach different types through buffer addresses")
        binding = self.free_binding()
        descriptors = list(
            dict.fromkeys([*before.info.descriptors, *map(self.original_of, after.info.descriptors)])
        )
        stage = PictureStage(before, self._vertices, after, binding)
        scenario = Scenario(before, descriptors, binding, {}, request.seed, request.given, stage=stage)
        return scenario, VulkanRebinding(after.info.descriptors, self._run_as_reported).run

    def _run_as_reported(self, job: Job) -> Outcome:
        if self._layout is None:
            return self.run(job)
        flags = {
            (number, each["binding"]): each["stageFlags"]
            for number, layout in enumerate(self._layout["setLayouts"])
            for each in layout["bindings"]
        }
        bindings = tuple(
            replace(each, stage_flags=flags.get((each.set, each.binding), 0)) for each in job.bindings
        )
        ranges = tuple(
            (each["stageFlags"], each["offset"], each["size"]) for each in self._layout["pushConstantRanges"]
        )
        return self.run(replace(job, bindings=bindings, push_ranges=ranges))


def only_entry(program: Program, stage: str) -> Entry:
    found = [each for each in program.reflection.entry_points if each.stage == stage]
    if len(found) != 1 or len(program.reflection.entry_points) != 1:
        raise UsageError(f"a picture needs a module with just one {stage} shader, first the vertex shader")
    return Entry(program, found[0])


def _with_needs_of(fragment: Entry, vertex: Entry) -> Entry:
    descriptors = tuple(dict.fromkeys([*fragment.info.descriptors, *vertex.info.descriptors]))
    blocks = [each.info.push_constants.type for each in (fragment, vertex) if each.info.push_constants]
    push = None
    if blocks:
        # The fragment shader's members keep their numbers, also where the other block overlaps them.
        members = tuple(dict.fromkeys(each for block in blocks for each in block.members))
        whole = replace(blocks[0], members=members, size=max(each.size or 0 for each in blocks))
        push = PushConstants("", whole)
    fragment.info = replace(fragment.info, descriptors=descriptors, push_constants=push)
    for field in fields(fragment.usage):
        ours, theirs = (getattr(each.usage, field.name) for each in (fragment, vertex))
        setattr(fragment.usage, field.name, ours + theirs if isinstance(ours, list) else ours | theirs)
    return fragment
