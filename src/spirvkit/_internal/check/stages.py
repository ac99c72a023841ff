"""The instructions and the memory that only some stages have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.workgroup_size import WITH_WORKGROUPS
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Capability, ExecutionMode, ExecutionModel, StorageClass

_DERIVATIVES: Final = images.IMPLICIT_LEVELS | frozenset(
    [
        *families.DERIVATIVES,
        *(op.ImageQueryLod, op.ImageSparseSampleImplicitLod, op.ImageSparseSampleDrefImplicitLod),
    ]
)
_DERIVATIVE_MODES: Final = (ExecutionMode.DerivativeGroupQuadsKHR, ExecutionMode.DerivativeGroupLinearKHR)
_OWN_OPCODES: Final = {
    ExecutionModel.Fragment: frozenset(
        [
            *(op.Kill, op.TerminateInvocation, op.DemoteToHelperInvocation, op.IsHelperInvocationEXT),
            *(op.BeginInvocationInterlockEXT, op.EndInvocationInterlockEXT),
            *(*families.INTERPOLATIONS, *_DERIVATIVES),
        ]
    ),
    ExecutionModel.Geometry: frozenset(families.PRIMITIVE_OUTPUTS),
    ExecutionModel.TaskEXT: frozenset([op.EmitMeshTasksEXT]),
    ExecutionModel.MeshEXT: frozenset([op.SetMeshOutputsEXT]),
    ExecutionModel.IntersectionKHR: frozenset([op.ReportIntersectionKHR]),
    ExecutionModel.AnyHitKHR: frozenset([op.IgnoreIntersectionKHR, op.TerminateRayKHR]),
}
LIMITED_OPCODES: Final = frozenset([each for own in _OWN_OPCODES.values() for each in own])


def out_of_stage(
    module: Module, target: Target, opcodes: frozenset[int] = LIMITED_OPCODES
) -> Iterator[Diagnostic]:
    """For each entry point, the first thing it uses that its stage lacks. Only `opcodes` are looked for."""
    if Capability.Kernel in module.capabilities:
        return
    has_shared = any(each.storage_class == StorageClass.Workgroup for each in module.variables())
    for entry_point in module.entry_points:
        culprits = _foreign_code(entry_point, opcodes)
        if has_shared and entry_point.model not in WITH_WORKGROUPS:
            used = calls.globals_used(entry_point.function)
            culprits += [each for each in used if each.storage_class == StorageClass.Workgroup]
        for each in culprits[:1]:
            what = "workgroup memory" if each.op == op.Variable else "such instruction"
            stage = grammar.label("ExecutionModel", entry_point.model)
            message = f"{entry_point.name!r} uses this, but a {stage} shader has no {what}"
            yield diagnose("wrong-stage", each, message, "keep it out of that shader's code")


def _foreign_code(entry_point: EntryPoint, opcodes: frozenset[int]) -> list[Instruction]:
    foreign = opcodes - _OWN_OPCODES.get(entry_point.model, frozenset())
    if any(mode.kind in _DERIVATIVE_MODES for mode in entry_point.function.execution_modes):
        foreign -= _DERIVATIVES
    functions = calls.reachable_functions([entry_point.function]) if foreign else []
    return [each for function in functions for each in function.instructions() if each.op in foreign]
