"""Matching the entry points and interfaces of two modules, and summing up their comparisons."""

from collections.abc import Mapping

from spirvkit.analysis.reflected import Descriptor, EntryPointInfo
from spirvkit.errors import UsageError
from spirvkit.verify.comparison import Comparison, Run
from spirvkit.verify.job import CannotRunError
from spirvkit.verify.result import Verification
from spirvkit.verify.scenario import Scenario
from spirvkit.verify.specialization import settings
from spirvkit.verify.subject import Program, Subject


class InterfaceChangedError(Exception):
    """A host that suits the first module would not suit the second."""


class Pair:
    """Two modules that both run on Vulkan, with the same bindings."""

    def __init__(self, before: bytes, after: bytes, run: Run) -> None:
        self._before, self._after = Program(before), Program(after)
        self._run = run

    def verify(self, seed: int, only: str | None, spec_values: Mapping[int, int | float]) -> Verification:
        entries = [each for each in self._before.reflection.entry_points if only in (None, each.name)]
        if only is not None and not entries:
            raise UsageError(f"the first module has no entry point named {only!r}")
        reasons = [] if entries else ["the first module has no entry point"]
        notes: list[str] = []
        for entry in entries:
            try:
                result = self._compare(entry, seed, spec_values)
            except InterfaceChangedError as change:
                result = Verification("different", f"{entry.name}: {change}")
            except CannotRunError as error:
                reasons.append(f"{entry.name}: {error}")
                continue
            notes += result.notes
            if not result:
                return Verification(result.verdict, result.reason, result.difference, tuple(notes))
        return Verification("not comparable" if reasons else "same", "; ".join(reasons), notes=tuple(notes))

    def _compare(
        self, entry: EntryPointInfo, seed: int, spec_values: Mapping[int, int | float]
    ) -> Verification:
        before, after = Subject(self._before, entry), self._namesake(entry)
        constants = self._before.reflection.spec_constants
        comparison = self._comparison(before, after)
        return comparison.run(seed, settings(constants, spec_values, before.usage.fixed_spec_ids))

    def _comparison(self, before: Subject, after: Subject) -> Comparison:
        _require_same_inputs(before, after)
        if after.entry.push_constants and not self._before.reflection.push_constants:
            raise InterfaceChangedError("only the second module has push constants")
        descriptors = [*before.entry.descriptors, *map(self._original_of, after.entry.descriptors)]
        scenario = Scenario(before, list(dict.fromkeys(descriptors)), self._free_binding(), {})
        return Comparison(scenario, before, self._run, after, self._run)

    def _namesake(self, entry: EntryPointInfo) -> Subject:
        for other in self._after.reflection.entry_points:
            if (other.name, other.stage) == (entry.name, entry.stage):
                return Subject(self._after, other)
        raise InterfaceChangedError(f"the second module has no such {entry.stage} entry point")

    def _original_of(self, descriptor: Descriptor) -> Descriptor:
        place = f"set {descriptor.set} binding {descriptor.binding}"
        candidates = [
            each
            for each in self._before.reflection.descriptors
            if (each.set, each.binding) == (descriptor.set, descriptor.binding)
        ]
        for each in candidates:
            if (each.kind, each.image) == (descriptor.kind, descriptor.image):
                return each
        if candidates:
            raise InterfaceChangedError(f"{place} is another kind of resource in the second module")
        raise InterfaceChangedError(f"only the second module has {place}")

    def _free_binding(self) -> int:
        declared = (*self._before.reflection.descriptors, *self._after.reflection.descriptors)
        taken = {each.binding for each in declared if each.set == 0}
        return min(set(range(len(taken) + 1)) - taken)


def _require_same_inputs(before: Subject, after: Subject) -> None:
    supplied = {slot.location for slot in before.inputs}
    for slot in after.inputs:
        if slot.location is not None and slot.location not in supplied:
            raise InterfaceChangedError(f"only the second module has an input at location {slot.location}")
