"""Putting several modules into one. Operands are references, so nothing needs renumbering."""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import InvalidModuleError, LinkError
from spirvkit._internal.check.stages import out_of_stage
from spirvkit._internal.config.options import Options
from spirvkit._internal.config.target import Target
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import DEFAULT_DEBUG_SET, Module
from spirvkit._internal.link import resources
from spirvkit._internal.link.clspv import reconcile_reflection
from spirvkit._internal.link.symbols import resolve_symbols
from spirvkit._internal.link.unit import Unit
from spirvkit._internal.link.versions import raise_versions
from spirvkit._internal.link.workgroup_size import localize_workgroup_sizes
from spirvkit._internal.passes.optimize.cleanup.strip import strip_debug
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.spec.enums import AddressingModel, MemoryModel


def merge(units: list[Unit], is_library: bool, allow_partial_linkage: bool, context: Context) -> Module:
    """One module, with its symbols resolved. The inputs are used up."""
    report = context.report
    _agree_on_models(units)
    _check_entry_points(units)
    reconcile_reflection(units)
    _agree_on_debug_set(units, report)
    localize_workgroup_sizes(units, report)
    raise_versions(units, context)
    provided = resources.provided_declarations(units)
    module = _concatenate([unit.module for unit in units])
    module.resolve_globals()  # symbols compare quickly once equal types are one object
    resolve_symbols(units, allow_partial_linkage)
    for entry_point in module.entry_points:
        definition = entry_point.function.resolved()
        assert isinstance(definition, Function)
        definition.execution_modes = entry_point.function.execution_modes
        entry_point.function = definition
    module.resolve()
    module.preamble = _without_repeats(module.preamble)
    try:
        calls.reject_recursion(module)
    except InvalidModuleError as error:
        raise LinkError(f"once linked, {error}") from None
    resources.warn_of_conflicts(provided, report)
    resources.share_variables(module, provided, is_library, context)
    if len(units) > 1:
        _check_stages(module, context.target)
    return module


def _agree_on_models(units: list[Unit]) -> None:
    """Buffer addresses only add to logical addressing, and the simple memory model is GLSL's."""
    modules = [unit.module for unit in units]
    has_addresses = any(each.addressing_model == AddressingModel.PhysicalStorageBuffer64 for each in modules)
    has_glsl = any(each.memory_model == MemoryModel.GLSL450 for each in modules)
    for module in modules:
        if has_addresses and module.addressing_model == AddressingModel.Logical:
            module.addressing_model = AddressingModel.PhysicalStorageBuffer64
        if has_glsl and module.memory_model == MemoryModel.Simple:
            module.memory_model = MemoryModel.GLSL450
    first = units[0]
    for unit in units:
        for what, kind, ours, theirs in (
            ("addressing", "AddressingModel", first.module.addressing_model, unit.module.addressing_model),
            ("memory", "MemoryModel", first.module.memory_model, unit.module.memory_model),
        ):
            if ours != theirs:
                raise LinkError(
                    f"the {what} model is {grammar.label(kind, ours)} in {first.name}, "
                    f"but {grammar.label(kind, theirs)} in {unit.name}"
                )


def _agree_on_debug_set(units: list[Unit], report: Report) -> None:
    """The IR holds one set of debug information, so the older gives way."""
    described = [unit for unit in units if any(effects.is_debug(each.op) for each in unit.module.globals)]
    older = [unit for unit in described if unit.module.debug_set == grammar.OPENCL_DEBUG_SET]
    if len(older) < len(described):
        for unit in older:
            strip_debug(unit.module, Context(Options(), report))
            message = f"{unit.name} loses its debug information, since other inputs have another set of it"
            report.warn(Diagnostic("debug-information-dropped", message))
    for unit in units:
        if not any(effects.is_debug(each.op) for each in unit.module.globals):
            unit.module.debug_set = DEFAULT_DEBUG_SET


def _check_stages(module: Module, target: Target) -> None:
    """A library is valid whatever stage its code suits."""
    faults = list(out_of_stage(module, target))
    if faults:
        raise LinkError(*faults)


def _check_entry_points(units: list[Unit]) -> None:
    owners: dict[tuple[int, str], Unit] = {}
    for unit in units:
        for entry_point in unit.module.entry_points:
            owner = owners.setdefault((entry_point.model, entry_point.name), unit)
            if owner is not unit:
                stage = grammar.label("ExecutionModel", entry_point.model)
                raise LinkError(
                    f"both {owner.name} and {unit.name} have a {stage} entry point named {entry_point.name!r}"
                )


def _concatenate(modules: list[Module]) -> Module:
    merged = Module(modules[0].version)
    merged.generator = modules[0].generator
    merged.addressing_model = modules[0].addressing_model
    merged.memory_model = modules[0].memory_model
    for module in modules:
        for capability in module.capabilities:
            merged.require(capability)
        for extension in module.extensions:
            merged.require_extension(extension)
        merged.entry_points.extend(module.entry_points)
        merged.globals.extend(module.globals)
        merged.functions.extend(module.functions)
        merged.preamble.extend(module.preamble)
        merged.epilogue.extend(module.epilogue)
        merged.rust_set = merged.rust_set or module.rust_set
        if module.debug_set != DEFAULT_DEBUG_SET:
            merged.debug_set = module.debug_set
    return merged


def _without_repeats(preamble: list[Instruction]) -> list[Instruction]:
    """A source text and its continuations count as one."""
    runs: list[list[Instruction]] = []
    for instruction in preamble:
        if instruction.op != op.SourceContinued or not runs:
            runs.append([])
        runs[-1].append(instruction)
    distinct = {tuple([(each.op, each.literals, *each.operands) for each in run]): run for run in runs}
    return [instruction for run in distinct.values() for instruction in run]
