"""Edits to bindings and names, so that one host can run both modules."""

from itertools import count

from spirvkit._internal.analysis.descriptors import bind, resources, slot_of
from spirvkit._internal.config.options import Binding as BindingSlot
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.reflection.describe import describe_descriptor
from spirvkit._internal.reflection.records import Descriptor, ImageInfo, Reflection
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import enums
from spirvkit._internal.verify.inputs.bindings import COMBINABLE
from spirvkit._internal.verify.instrument.runnable import Runnable

_Key = tuple[int, int, str, ImageInfo | None]


def as_before(code: bytes, report: Report | None) -> bytes:
    """Undo the moves and new names that a report lists. For WebGPU, the binding map says it all."""
    if (
        report is None
        or report.target_env == "webgpu"
        or not (report.moved_bindings or report.renamed_entries)
    ):
        return code
    module = read(code)
    places = {(each["new"]["set"], each["new"]["binding"]): each["old"] for each in report.moved_bindings}
    for variable in resources(module):
        if old := places.get(slot_of(variable)):
            bind(variable, (old["set"], old["binding"]))
    names = {new: old for old, new in report.renamed_entries.items()}
    for entry_point in module.entry_points:
        entry_point.name = names.get(entry_point.name, entry_point.name)
    return write(module)


def moved_apart(before: Runnable, after: Runnable) -> tuple[Runnable, Runnable, list[str]]:
    """Where resources of different kinds share a binding, as HLSL's b0, t0 and u0 do. With a note, if so."""
    declared = (*before.reflection.descriptors, *after.reflection.descriptors)
    free = count(max((each.binding for each in declared), default=0) + 1)
    moves = {key: next(free) for key in _colliding(before.reflection)}
    if not moves:
        return before, after, []
    listing = "; ".join(
        f"set {group} binding {old} ({kind}) to {new}" for (group, old, kind, _), new in moves.items()
    )
    return (
        _moved(before, moves),
        _moved(after, moves),
        [f"bindings collide, so both modules had these moved: {listing}"],
    )


def _key(descriptor: Descriptor) -> _Key:
    return descriptor.set, descriptor.binding, descriptor.kind, descriptor.image


def _colliding(reflection: Reflection) -> dict[_Key, None]:
    colliding: dict[_Key, None] = {}
    for entry in reflection.entry_points:
        sharing: dict[BindingSlot, list[Descriptor]] = {}
        for descriptor in entry.descriptors:
            sharing.setdefault((descriptor.set, descriptor.binding), []).append(descriptor)
        for descriptors in sharing.values():
            kinds, images = {each.kind for each in descriptors}, {each.image for each in descriptors} - {None}
            if len(images) > 1 or (len(kinds) > 1 and not kinds <= COMBINABLE):
                colliding |= dict.fromkeys(map(_key, descriptors))
    return colliding


def _moved(runnable: Runnable, moves: dict[_Key, int]) -> Runnable:
    module = read(runnable.code)
    for variable in module.variables():
        if variable.has(enums.Decoration.Binding) and (key := _key(describe_descriptor(variable))) in moves:
            variable.decorate(enums.Decoration.Binding, moves[key])
    return Runnable(write(module), runnable.earlier)
