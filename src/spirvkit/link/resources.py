"""What the host or the driver provides: inputs that declare it separately still mean the same thing."""

from __future__ import annotations

from spirvkit.analysis import calls
from spirvkit.ir.core import Instruction, decoration_set
from spirvkit.ir.module import Module
from spirvkit.link.matching import match_types, merge_pairs, show_type_of
from spirvkit.link.unit import Declaration, Unit
from spirvkit.report.report import Report
from spirvkit.spec import effects, grammar
from spirvkit.spec.enums import Decoration, StorageClass


def provided_declarations(units: list[Unit]) -> list[Declaration]:
    return [
        Declaration(unit, each)
        for unit in units
        for each in unit.module.globals
        if (each.decorations or effects.is_variable(each.op)) and _slot(each) is not None
    ]


def warn_of_conflicts(declarations: list[Declaration], report: Report) -> None:
    """Inputs may well disagree about a binding or a `SpecId`, but one pipeline layout cannot serve both."""
    first_in: dict[str | None, Declaration] = {}
    for declaration in declarations:
        value = declaration.value
        if value.has(Decoration.Binding) or value.has(Decoration.SpecId):
            first = first_in.setdefault(_slot(value), declaration)
            if first.unit is not declaration.unit and not _have_one_type(first.value, value):
                report.warn(
                    f"{_slot(value)} is {show_type_of(first.value)} in {first.unit.name}, "
                    f"but {show_type_of(value)} in {declaration.unit.name}"
                )


def share_variables(module: Module, declarations: list[Declaration]) -> None:
    """Merge the like variables of different inputs that one entry point reaches.

    An entry point may have only one variable for each built-in, location and push-constant block, and
    two for one binding would alias without saying so.
    """
    units = {each.value: each.unit for each in declarations}
    has_merged = False
    for entry_point in module.entry_points:
        first_of: dict[object, Instruction] = {}
        for reached in entry_point.interface + calls.globals_used(entry_point.function):
            variable = reached.resolved()
            if variable not in units:
                continue
            likeness = (variable.storage_class, decoration_set(variable.decorations), *variable.operands)
            first = first_of.setdefault(likeness, variable)
            pairs = None if units[first] is units[variable] else match_types(first, variable)
            if pairs is not None:
                merge_pairs([*pairs, (first, variable)])
                has_merged = True
    if has_merged:
        module.resolve()


def _have_one_type(first: Instruction, second: Instruction) -> bool:
    if effects.is_variable(first.op):
        return match_types(first, second) is not None
    return first.type is second.type


def _slot(declared: Instruction) -> str | None:
    """Where its value comes from, in words."""
    spec_id = declared.decoration_value(Decoration.SpecId)
    if spec_id is not None:
        return f"SpecId {spec_id}"
    if not effects.is_variable(declared.op):
        return None
    binding = declared.decoration_value(Decoration.Binding)
    if binding is not None:
        return f"set {declared.decoration_value(Decoration.DescriptorSet) or 0} binding {binding}"
    if declared.storage_class in (StorageClass.Input, StorageClass.Output, StorageClass.PushConstant):
        return grammar.label("StorageClass", declared.storage_class)
    return None
