"""What can be checked and declared only when the whole module is known."""

from __future__ import annotations

from itertools import pairwise

from spirvkit._internal.analysis import calls, cfg
from spirvkit._internal.analysis.requirements import capability_requirement, requirements, with_implied
from spirvkit._internal.base.errors import InvalidModuleError, UsageError
from spirvkit._internal.check.ir.invariants import check_dominance
from spirvkit._internal.config.options import Options
from spirvkit._internal.context import Context
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, UNTERMINATED, Function, Instruction
from spirvkit._internal.ir.core import Decoration as Mode
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.legalize.interfaces import complete_interfaces
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import (
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    StorageClass,
)
from spirvkit._internal.tools.building.values import Stages, check_stage

MODELS = {
    "compute": ExecutionModel.GLCompute,
    "vertex": ExecutionModel.Vertex,
    "fragment": ExecutionModel.Fragment,
}
_STAGES = {model: stage for stage, model in MODELS.items()}


def finish(
    module: Module, limits: dict[Function, dict[str, Stages]], spans: dict[Instruction, range]
) -> None:
    """`limits` is what each function uses that only some stages have. `spans` are variables' locations."""
    for function in module.functions:
        if function.blocks:
            _close(function)
    try:
        calls.reject_recursion(module)
    except InvalidModuleError as error:
        raise UsageError(str(error)) from None
    if not module.entry_points and Capability.Linkage not in module.capabilities:
        raise UsageError("a module needs an entry point, or something to export")
    _declare_needs(module)
    complete_interfaces(module, Context(Options(), Report()))
    for entry_point in sorted(module.entry_points, key=lambda each: each.model != ExecutionModel.Fragment):
        for function in calls.reachable_functions([entry_point.function]):
            for what, stages in limits.get(function, {}).items():
                check_stage(_STAGES[entry_point.model], stages, f"{what}, in {function.name},")
        _check_overlaps(entry_point, spans)
        _settle_interface(entry_point, spans)


def _close(function: Function) -> None:
    """Close the last block, and keep the reachable ones in an order that SPIR-V allows."""
    entered = set(function.blocks)
    reachable = cfg.reverse_postorder(function)
    for block in reachable:
        if block not in entered:
            raise UsageError(f"{function.name} branches to a label that it never enters")
        if block.terminator is UNTERMINATED:
            if function.type.op != op.TypeVoid:
                raise UsageError(f"{function.name} can reach its end without returning a value")
            block.terminator = Instruction(op.Return, NO_TYPE, [])
    live = set(reachable)
    function.blocks = reachable + [block for block in function.blocks if block not in live]
    try:
        check_dominance(function)
    except InvalidModuleError:
        raise UsageError(
            f"{function.name} uses a value on a path that does not compute it; keep it in a `local`"
        ) from None
    function.blocks = reachable


def _check_overlaps(entry_point: EntryPoint, spans: dict[Instruction, range]) -> None:
    used = calls.globals_used(entry_point.function)
    if sum(each.storage_class == StorageClass.PushConstant for each in used) > 1:
        raise UsageError(f"{entry_point.name} uses two blocks of push constants; join them in one struct")
    for storage_class, what in ((StorageClass.Input, "inputs"), (StorageClass.Output, "outputs")):
        taken = [spans[each] for each in used if each in spans and each.storage_class == storage_class]
        taken.sort(key=lambda each: each.start)
        for first, second in pairwise(taken):
            if second.start < first.stop:
                raise UsageError(f"{entry_point.name} has two {what} at location {second.start}")


def _settle_interface(entry_point: EntryPoint, spans: dict[Instruction, range]) -> None:
    """Fragment shaders come first, since what they make flat no vertex shader may read."""
    function = entry_point.function
    for variable in entry_point.interface:
        if variable.storage_class not in (StorageClass.Input, StorageClass.Output):
            continue
        parts = types.nested_types(variable.type.pointee)
        is_input = variable.storage_class == StorageClass.Input
        if entry_point.model == ExecutionModel.Vertex and is_input:
            if variable.has(Decoration.Flat):
                raise UsageError(
                    f"the vertex shader {entry_point.name} reads an input that is flat, or that a fragment "
                    "shader reads too; give it an input or a module of its own"
                )
            if any(each.op == op.TypeStruct for each in parts):
                raise UsageError(f"an input of the vertex shader {entry_point.name} cannot hold a struct")
        elif entry_point.model == ExecutionModel.Fragment:
            if is_input and any(each.op == op.TypeInt or _is_double(each) for each in parts):
                variable.decorate(Decoration.Flat)
            if not is_input and variable in spans and any(map(_fits_no_attachment, parts)):
                raise UsageError(f"an output of {entry_point.name} cannot hold a struct, a matrix or 64 bits")
            if variable.decoration_value(Decoration.BuiltIn) == BuiltIn.FragDepth:
                function.execution_modes = (function.execution_modes[0], Mode(ExecutionMode.DepthReplacing))


def _is_double(part: Instruction) -> bool:
    return part.op == op.TypeFloat and part.width == 64


def _fits_no_attachment(part: Instruction) -> bool:
    return part.op in (op.TypeStruct, op.TypeMatrix) or (
        part.op in (op.TypeInt, op.TypeFloat) and part.width == 64
    )


def _declare_needs(module: Module) -> None:
    """Where the grammar offers a choice of capabilities, take the first that this version has."""
    needs = [each for each in requirements(module) if each.is_certain and not _is_lowered_later(each.place)]
    for need in needs:
        offered = [each for each in need.capabilities if each != Capability.Kernel]
        if need.capabilities and set(need.capabilities).isdisjoint(with_implied(module.capabilities)):
            if not offered or Capability.Kernel in with_implied(offered[:1]):
                raise UsageError(f"{need.name} is only for OpenCL kernels")
            module.require(
                min(offered, key=lambda each: not capability_requirement(each).is_core_in(module.version))
            )
    for need in needs + [capability_requirement(each) for each in module.capabilities]:
        if not need.is_core_in(module.version) and set(need.extensions).isdisjoint(module.extensions):
            if need.extensions:
                module.require_extension(need.preferred_extension())
            elif need.version:
                module.version = need.version


def _is_lowered_later(place: Instruction | None) -> bool:
    return place is not None and place.op == op.TypePointer and place.storage_class == StorageClass.Generic
