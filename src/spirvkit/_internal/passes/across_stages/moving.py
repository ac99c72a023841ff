"""Give resources the sets and bindings, and entry points the names, that the host wants."""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import bind, resources, slot_of
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.options import Binding
from spirvkit._internal.context import Context, Program, Stage
from spirvkit._internal.edit import clspv
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.report import Report


def new_places(used: set[Binding], stages: list[Stage]) -> dict[Binding, Binding]:
    """Moves all happen at once, so two may swap. Compacting keeps the order that they leave."""
    options = stages[0][1].options
    places: dict[Binding, Binding] = {}
    owners: dict[Binding, Binding] = {}
    for old in sorted(used):
        new = places[old] = options.move_bindings.get(old, (options.move_sets.get(old[0], old[0]), old[1]))
        if owners.setdefault(new, old) != old:
            message = f"{_spelled(owners[new])} and {_spelled(old)} would both be at {_spelled(new)}"
            raise UnsupportedError(Diagnostic("binding-collision", message, "move the other one too"))
    counts: dict[int, int] = {}
    if options.compact_bindings:
        for new in sorted(owners):
            places[owners[new]] = (new[0], counts.get(new[0], 0))
            counts[new[0]] = counts.get(new[0], 0) + 1
    return places


def warn_of_idle_moves(used: set[Binding], stages: list[Stage]) -> None:
    options = stages[0][1].options
    known = used | {
        (each["set"], each["binding"]) for _, context in stages for each in context.report.removed_resources
    }
    idle = [f"resource at {_spelled(each)}" for each in options.move_bindings if each not in known]
    idle += [f"set {each}" for each in sorted(options.move_sets.keys() - {group for group, _ in known})]
    for _, context in stages:
        for each in idle:
            context.report.warn(Diagnostic("no-such-binding", f"there is no {each} to move"))


def record_move(report: Report, name: str | None, old: Binding, new: Binding) -> None:
    if new != old:
        report.moved_bindings.append(
            {
                "name": name,
                "old": {"set": old[0], "binding": old[1]},
                "new": {"set": new[0], "binding": new[1]},
            }
        )


def move_bindings(program: Program) -> bool:
    stages = program.stages
    used = {slot_of(each) for module, _ in stages for each in resources(module)}
    warn_of_idle_moves(used, stages)
    places = new_places(used, stages)
    for module, context in stages:
        report = context.report
        for old, name in {
            slot_of(each): each.name or each.type.pointee.name for each in resources(module)
        }.items():
            record_move(report, name, old, places[old])
        for variable in resources(module):
            if places[slot_of(variable)] != slot_of(variable):
                bind(variable, places[slot_of(variable)])
        for record in clspv.records(module):
            slot = clspv.slot_in(record)
            if slot is not None and slot in places:
                clspv.move_slot(module, record, places[slot])
        if report.aborts is not None:
            slot = (report.aborts["set"], report.aborts["binding"])
            report.aborts["set"], report.aborts["binding"] = places.get(slot, slot)
    return any(old != new for old, new in places.items())


def rename_entries(module: Module, context: Context) -> bool:
    names, report = context.options.rename_entries, context.report
    for old in sorted(names.keys() - {each.name for each in module.entry_points}):
        report.warn(Diagnostic("no-such-entry", f"no entry point is named {old!r}"))
    owners: dict[tuple[int, str], str] = {}
    for entry_point in module.entry_points:
        old = entry_point.name
        new = entry_point.name = names.get(old, old)
        if owners.setdefault((entry_point.model, new), old) != old:
            message = (
                f"the entry points {owners[entry_point.model, new]!r} and {old!r} would both be named {new!r}"
            )
            raise UnsupportedError(Diagnostic("entry-collision", message))
        if new != old:
            report.renamed_entries[old] = new
    clspv.rename_kernels(module, names)
    return len(report.renamed_entries) > 0


def _spelled(slot: Binding) -> str:
    return f"{slot[0]}:{slot[1]}"
