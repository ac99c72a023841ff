"""Matching the entry points and interfaces of two modules, and summing up their comparisons."""

import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from spirvkit._internal.base import codes
from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.config.options import Binding as BindingSlot
from spirvkit._internal.config.options import SpecValue
from spirvkit._internal.device.failures import CannotRunError, InterfaceChangedError
from spirvkit._internal.edit.clspv import required_sizes
from spirvkit._internal.reflection.records import Descriptor
from spirvkit._internal.report.report import Report
from spirvkit._internal.verify.compare.rebinding import VulkanRebinding
from spirvkit._internal.verify.compare.rounds import Comparison, Second, Tally
from spirvkit._internal.verify.definedness.expectation import Variants
from spirvkit._internal.verify.inputs.given import Given, Stated
from spirvkit._internal.verify.inputs.scenario import Scenario
from spirvkit._internal.verify.inputs.specialization import Setting, settings
from spirvkit._internal.verify.instrument.coverage import coverage
from spirvkit._internal.verify.instrument.runnable import Entry, Runnable
from spirvkit._internal.verify.instrument.wrapping import pipeline_state
from spirvkit._internal.verify.result import Verification
from spirvkit._internal.verify.search.finder import Finder

FROZEN = "spec-constant-frozen"


@dataclass(frozen=True)
class Request:
    """Specialization constants are varied unless they have a value or are frozen at their defaults."""

    seed: int = 0
    entry: str | None = None
    spec_values: Mapping[int, SpecValue] = field(default_factory=dict)
    freezes: bool | Sequence[int] = False  # all, or these ids
    given: Given = field(default_factory=Given)
    search_time: float = math.inf
    is_glance: bool = False  # one round, with few excuses

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise UsageError("the seed must not be negative")
        if not self.search_time >= 0:
            raise UsageError("the search time must not be negative")


class Pair:
    """Two modules that both run on Vulkan, with the same bindings. `reports` are those of the second."""

    steady_builtins: tuple[int, ...] = pipeline_state.STEADY

    def __init__(
        self, before: Runnable, after: Runnable, finder: Finder, reports: Sequence[Report] = ()
    ) -> None:
        self.before, self.after, self.reports, self._finder = before, after, reports, finder
        self.codes = {each.code for report in reports for each in report.diagnostics}
        allowed = {code for report in reports for code in report.allowed}
        self.accepted = sorted(self.codes & allowed & set(codes.DIFFERENCES))
        self._tally = Tally()

    def verify(self, request: Request) -> Verification:
        infos = self.before.reflection.entry_points
        chosen = [index for index, each in enumerate(infos) if request.entry in (None, each.name)]
        if request.entry is not None and not chosen:
            raise UsageError(f"the first module has no entry point named {request.entry!r}")
        if (
            not request.is_glance and not self.before.earlier
        ):  # A glance's data may be that of a larger module.
            request.given.require_places(self.before.reflection, [infos[each] for each in chosen])
        reasons = [] if chosen else ["the first module has no entry point"]
        result = None
        for index in chosen:
            try:
                result = self._compare(Entry(self.before, index), self.counterpart(index), request)
            except InterfaceChangedError as change:
                result = Verification("different", f"{infos[index].name}: {change}")
            except CannotRunError as error:
                reasons.append(f"{infos[index].name}: {error}")
            if result is not None:
                break
        tally = self._tally
        if result is None:
            but = f"but for what was accepted: {', '.join(tally.accepted)}" if tally.accepted else ""
            result = (
                Verification("not comparable", "; ".join(reasons)) if reasons else Verification("same", but)
            )
        return replace(
            result,
            notes=tuple(tally.notes.values()),
            coverage=coverage(
                self.before.module, request.entry, tally.reached, tally.written, tally.compared
            ),
            accepted=tuple(f"{code}: {example}" for code, example in tally.accepted.items()),
        )

    def _compare(self, before: Entry, after: Entry, request: Request) -> Verification | None:
        self._check_interface(before, after, request)
        tried = settings(before, request.spec_values, self.frozen_ids(request))
        if any(slot.blend_index for slot in before.outputs):
            before, after = (each.edited(pipeline_state.separate_blend_sources) for each in (before, after))
        different = self._run_rounds(before, after, 0, tried, request)
        inputs = before.inputs + (before.earlier.inputs if before.earlier else [])
        if different is None and any(
            pipeline_state.is_input_among(self.steady_builtins, x.variable) for x in inputs
        ):
            with suppress(CannotRunError):  # It may well do nothing with these values.
                if (other := self._run_rounds(self.advanced(before), after, 1, tried, request)) is not None:
                    return replace(
                        other, reason=f"{other.reason}, with ViewIndex, DrawIndex and the like at 1"
                    )
        return different

    def _run_rounds(
        self, before: Entry, after: Entry, step: int, tried: list[Setting], request: Request
    ) -> Verification | None:
        finder = self._finder
        descriptors, stated, second = self.arrange(before, after, step)
        scenario = Scenario(before, descriptors, self.free_binding(), stated, request.seed, request.given)
        variants = Variants(scenario, before, finder.run, finder.is_contained)
        comparison = Comparison(scenario, variants, second, self._tally, request.is_glance)
        if request.is_glance:
            return comparison.run([finder.glance(scenario, before, tried[0])])
        return comparison.run(finder.find(scenario, before, tried, request.search_time))

    def _check_interface(self, before: Entry, after: Entry, request: Request) -> None:
        old, new = before.info.workgroup_size, after.info.workgroup_size
        if new not in (*self.workgroup_sizes(before), None) and not request.spec_values:
            raise InterfaceChangedError(f"the workgroup size is {old} before, {new} after")
        if len({any(slot.blend_index for slot in each.outputs) for each in (before, after)}) > 1:
            raise InterfaceChangedError("only one module has a second source for blending")
        if before.info.push_constants and after.info.push_constants and not request.spec_values:
            self._check_push_ranges(before.info.push_constants.type.size or 0)
        supplied = {None, self.added_input(), *(slot.location for slot in (before.earlier or before).inputs)}
        for slot in (after.earlier or after).inputs:
            if slot.location not in supplied:
                raise InterfaceChangedError(
                    f"only the second module has an input at location {slot.location}"
                )

    def _check_push_ranges(self, size: int) -> None:
        """A host goes on pushing the first module's whole block, which the reported layout must allow."""
        if self.reports and (layout := self.reports[0].vulkan):
            end = max((each["offset"] + each["size"] for each in layout["pushConstantRanges"]), default=0)
            if end < size:
                raise InterfaceChangedError(f"the host pushes {size} bytes, but the layout ends at {end}")

    # What follows is otherwise for WebGPU.

    def arrange(self, before: Entry, after: Entry, step: int) -> tuple[list[Descriptor], Stated, Second]:
        """The first module's surroundings, and the second in them, with its steady built-ins at `step`."""
        declares_push = any(x and x.runnable.reflection.push_constants for x in (before, before.earlier))
        if after.info.push_constants and not declares_push:
            raise InterfaceChangedError("only the second module has push constants")
        descriptors = dict.fromkeys(
            [*before.info.descriptors, *map(self._original_of, after.info.descriptors)]
        )
        is_as_laid_out = before.earlier and self.reports and not any(x.moved_bindings for x in self.reports)
        layout = self.reports[0].vulkan if is_as_laid_out else None
        run = VulkanRebinding(after.info.descriptors, layout, self._finder.run).run
        return (
            [*descriptors],
            Stated(),
            Second(self.advanced(after) if step else after, run, True, self.accepted),
        )

    def counterpart(self, index: int) -> Entry:
        ours = self.before.reflection.entry_points[index]
        for position, theirs in enumerate(self.after.reflection.entry_points):
            if theirs.stage == ours.stage and (theirs.name == ours.name or self.before.earlier):
                return Entry(self.after, position)
        raise InterfaceChangedError(f"the second module has no such {ours.stage} entry point")

    def frozen_ids(self, request: Request) -> set[int]:
        asked, lost = self.asked_and_lost(request)
        if lost and FROZEN in self.accepted:
            self._tally.accepted[FROZEN] = f"the constants {sorted(lost)} were left at their defaults"
        # Linked stages lose the constants that only their dead varyings used.
        return asked | lost if FROZEN in self.accepted or self.before.earlier else asked

    def asked_and_lost(self, request: Request) -> tuple[set[int], set[int]]:
        """The constants that the user froze, and the others without a value that the second module lacks."""
        ids = self.before.spec_ids()
        asked = ids if request.freezes is True else ids.intersection(request.freezes or ())
        return asked, ids - asked - self.after.spec_ids() - request.spec_values.keys()

    def workgroup_sizes(self, before: Entry) -> list[object]:
        """Those that the second module may have."""
        required = required_sizes(self.before.module).get(before.entry_point.function, ())
        return [before.info.workgroup_size, tuple(required)]

    def added_input(self) -> int | None:
        """The location of one that only the second module may have."""
        return None

    def advanced(self, entry: Entry) -> Entry:
        return entry.edited(partial(pipeline_state.advance_builtins, self.steady_builtins))

    def declared_at(self, slot: BindingSlot) -> list[Descriptor]:
        return [each for each in self.before.descriptors() if (each.set, each.binding) == slot]

    def free_binding(self) -> int:
        taken = {
            each.binding for each in (*self.before.descriptors(), *self.after.descriptors()) if each.set == 0
        }
        taken |= {
            each["binding"] for report in self.reports for each in report.bindings if each["group"] == 0
        }
        return next(each for each in itertools.count() if taken.isdisjoint((each, each + 1)))

    def _original_of(self, descriptor: Descriptor) -> Descriptor:
        place = f"set {descriptor.set} binding {descriptor.binding}"
        candidates = self.declared_at((descriptor.set, descriptor.binding))
        for each in candidates:
            became_uniform = (each.kind, descriptor.kind) == ("storage-buffer", "uniform-buffer")
            if each.image == descriptor.image and (each.kind == descriptor.kind or became_uniform):
                return each
        change = (
            f"{place} is another kind of resource in the second module"
            if candidates
            else f"only the second module has {place}"
        )
        raise InterfaceChangedError(f"{change} (a result for WebGPU needs its report)")
