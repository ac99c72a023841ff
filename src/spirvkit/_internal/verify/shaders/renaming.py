"""Undoing the moves and new names that a report lists, so that a module matches its original again."""

from spirvkit._internal.analysis.descriptors import bind, resources, slot_of
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.report.report import Report


def as_before(code: bytes, report: Report | None) -> bytes:
    """For WebGPU, the binding map says it all."""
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
