"""What the host or the driver provides: inputs that declare it separately still mean the same thing."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.stage_variables import StagePart, location_count, stage_parts
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import LinkError
from spirvkit._internal.context import Context
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction, decoration_set
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.link.matching import (
    match_types,
    merge_pairs,
    show_decoration,
    show_type_of,
    show_variable,
)
from spirvkit._internal.link.unit import Declaration, Unit
from spirvkit._internal.passes.legalize.vulkan_rules import ONE_EACH
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.spec.enums import Capability, Decoration, ExecutionModel, StorageClass

_STAGE_CLASSES: Final = (StorageClass.Input, StorageClass.Output)
_SINGLE_VERTEX: Final = (ExecutionModel.Vertex, ExecutionModel.Fragment)
_SAMPLING: Final = (op.TypeImage, op.TypeSampler, op.TypeSampledImage)
_MOST_LOCATIONS: Final = 256  # far more than any device has
_STAGE_SLOTS: Final = (
    Decoration.BuiltIn,
    Decoration.Location,
    Decoration.Component,
    Decoration.Index,
)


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
                    Diagnostic(
                        "binding-types-differ",
                        f"{_slot(value)} is {show_type_of(first.value)} in {first.unit.name}, but "
                        f"{show_type_of(value)} in {declaration.unit.name}",
                    )
                )


def share_variables(
    module: Module, declarations: list[Declaration], is_library: bool, context: Context
) -> None:
    """Merge the like variables of different inputs that one entry point reaches, or may yet reach.

    An entry point may have only one variable for each built-in, location and push-constant block.
    Unlike variables may share a binding, but must then say that they alias.
    """
    variables = {each.value: each for each in declarations if effects.is_variable(each.value.op)}
    scopes: list[tuple[EntryPoint | None, list[Declaration]]] = []
    usage = calls.GlobalUsage()
    for entry_point in module.entry_points:
        reached = dict.fromkeys(entry_point.interface + usage.of(entry_point.function))
        scopes.append((entry_point, [variables[each] for each in reached if each in variables]))
    if is_library:
        scopes.append((None, list(variables.values())))
    scopes = [(user, scope) for user, scope in scopes if len({each.unit for each in scope}) > 1]
    has_merged = False
    for _, scope in scopes:
        has_merged = _merge_like(scope) or has_merged
    for user, scope in scopes:
        first_in: dict[str | None, Declaration] = {}
        for declaration in scope:
            first = first_in.setdefault(_slot(declaration.value), declaration)
            if first.unit is not declaration.unit and first.value is not declaration.value:
                _keep_apart(user, first, declaration, context)
        if user is not None:
            _check_overlaps(user, scope)
    if has_merged:
        module.resolve()
    _check_workgroup_blocks(module)


def _merge_like(scope: list[Declaration]) -> bool:
    first_like: dict[object, Declaration] = {}
    has_merged = False
    for declaration in scope:
        variable = declaration.value
        likeness = (show_type_of(variable), decoration_set(variable.decorations), *variable.operands)
        first = first_like.setdefault(likeness, declaration)
        pairs = None if first.unit is declaration.unit else match_types(first.value, variable)
        if pairs is not None:
            merge_pairs([*pairs, (first.value, variable)])
            has_merged = True
    return has_merged


def _keep_apart(user: EntryPoint | None, first: Declaration, second: Declaration, context: Context) -> None:
    variable = second.value
    if variable.has(Decoration.Binding):
        for each in (first.value, variable):
            each.undecorate(Decoration.Restrict)
            each.decorate(Decoration.Aliased)
        if user is not None and _served_by(first.value) != _served_by(variable):
            ours, theirs = [f"{_served_by(each.value)} in {each.unit.name}" for each in (first, second)]
            message = (
                f"{user.name!r} uses {_slot(variable)} as {ours} and as {theirs}, so no layout can serve it"
            )
            context.differs(Diagnostic("binding-types-differ", message, "give one of them another binding"))
    elif user is not None and (variable.storage_class in ONE_EACH or _stage_slot(variable) is not None):
        ours, theirs = [f"{show_variable(each.value)} in {each.unit.name}" for each in (first, second)]
        raise LinkError(
            f"{user.name!r} may use one variable for {_slot(variable)}, but that is {ours} and {theirs}"
        )


def _served_by(variable: Instruction) -> str:
    """What the host must bind. A texture and a sampler can share one combined descriptor."""
    held = types.without_arrays(variable.type.pointee)
    if held.op == op.TypeStruct:
        is_uniform = variable.storage_class == StorageClass.Uniform and not held.has(Decoration.BufferBlock)
        return "a uniform buffer" if is_uniform else "a storage buffer"
    if held.op == op.TypeImage and ImageType(held).is_storage:
        return "a storage image"
    return "a texture or sampler" if held.op in _SAMPLING else grammar.form(held.op).name


def _check_overlaps(user: EntryPoint, scope: list[Declaration]) -> None:
    """Variables that start at different locations may still share one, and blocks may share a built-in."""
    owners: dict[tuple[int, str], Declaration] = {}
    for declaration in scope:
        variable = declaration.value
        storage = variable.storage_class
        if storage not in _STAGE_CLASSES:
            continue
        alone = EntryPoint(user.model, user.function, user.name, [variable])
        for part in stage_parts(alone, storage):
            for place in _places(user, part):
                first = owners.setdefault((storage, place), declaration)
                if first.unit is not declaration.unit and first.value is not variable:
                    raise LinkError(
                        f"{user.name!r} may use one variable for {grammar.label('StorageClass', storage)} "
                        f"{place}, but both {first.unit.name} and {declaration.unit.name} have one there"
                    )


def _places(user: EntryPoint, part: StagePart) -> list[str]:
    built_in = part.value(Decoration.BuiltIn)
    if built_in is not None:
        return [f"BuiltIn {grammar.label('BuiltIn', built_in)}"]
    if part.location is None or part.value(Decoration.Index):
        return []
    held = part.type
    if part.member == WHOLE and types.is_array(held) and user.model not in _SINGLE_VERTEX:
        held = held.element  # where it is not one for each vertex, this only misses an overlap
    first = part.value(Decoration.Component) or 0
    lanes = types.lanes(types.without_arrays(held))
    locations = range(part.location, part.location + min(location_count(held), _MOST_LOCATIONS))
    return [f"Location {at}, Component {first + lane}" for at in locations for lane in range(lanes)]


def _check_workgroup_blocks(module: Module) -> None:
    """An entry point's workgroup variables are all blocks, which overlap, or none is."""
    if Capability.WorkgroupMemoryExplicitLayoutKHR not in module.capabilities:
        return
    usage = calls.GlobalUsage()
    for user in module.entry_points:
        shared = [
            each
            for each in usage.of(user.function)
            if each.op == op.Variable and each.storage_class == StorageClass.Workgroup
        ]
        blocks = [each for each in shared if each.type.pointee.has(Decoration.Block)]
        if blocks and len(blocks) < len(shared):
            raise LinkError(f"{user.name!r} would use workgroup memory both in blocks and outside them")
        if len(blocks) > 1 and not all(each.has(Decoration.Aliased) for each in blocks):
            raise LinkError(
                f"{user.name!r} would use workgroup blocks of several inputs, which would overlap"
            )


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
    storage = declared.storage_class
    if storage not in (*_STAGE_CLASSES, *ONE_EACH):
        return None
    return f"{grammar.label('StorageClass', storage)} {_stage_slot(declared) or 'data'}"


def _stage_slot(variable: Instruction) -> str | None:
    """None for a block whose members have the locations or are the built-ins."""
    shown = [show_decoration(each) for kind in _STAGE_SLOTS if (each := variable.decoration(kind))]
    return ", ".join(shown) or None
