"""Keep each kernel's workgroup size its own.

A constant decorated `BuiltIn WorkgroupSize` overrides the size of every entry point in its module, so
in a merged module it would change the kernels of the other inputs.

    OpDecorate %size BuiltIn WorkgroupSize
    %size = OpConstantComposite %uvec3 %8 %4 %1     =>     OpExecutionMode %main LocalSize 8 4 1
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Decoration, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.link.unit import Unit
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import effects, enums, grammar
from spirvkit._internal.spec.enums import ExecutionMode, ExecutionModel

_WITH_WORKGROUPS: Final = (
    ExecutionModel.GLCompute,
    ExecutionModel.Kernel,
    ExecutionModel.TaskNV,
    ExecutionModel.MeshNV,
    ExecutionModel.TaskEXT,
    ExecutionModel.MeshEXT,
)


def localize_workgroup_sizes(units: list[Unit], report: Report) -> None:
    """The built-in stays if only its own input has kernels. The inputs must be resolved afterwards."""
    with_kernels = [unit for unit in units if _kernels(unit.module)]
    for unit in units:
        if len(with_kernels) == 1 and with_kernels[0] is unit:
            continue
        for size in [each for each in unit.module.globals if _is_size(each)]:
            for kernel in _kernels(unit.module):
                _set_size(unit, kernel, size, report)
            plain = size.clone()
            plain.undecorate(enums.Decoration.BuiltIn)
            size.replace_with(unit.module.declare(plain))


def _kernels(module: Module) -> list[Function]:
    return [each.function for each in module.entry_points if each.model in _WITH_WORKGROUPS]


def _is_size(declared: Instruction) -> bool:
    built_in = declared.decoration_value(enums.Decoration.BuiltIn)
    return built_in == enums.BuiltIn.WorkgroupSize and not effects.is_variable(declared.op)


def _set_size(unit: Unit, kernel: Function, size: Instruction, report: Report) -> None:
    if all(constants.is_scalar(lane) for lane in size.operands):
        mode = Decoration(ExecutionMode.LocalSize, tuple([lane.bits for lane in size.operands]))
    else:
        mode = Decoration(ExecutionMode.LocalSizeId, operands=tuple(size.operands))
        unit.module.version = max(unit.module.version, grammar.V1_2)
        report.warn(
            f"the specializable workgroup size of {unit.name} became LocalSizeId, which needs Vulkan 1.3 "
            "or maintenance4; --split-entry-points avoids that"
        )
    overridden = (ExecutionMode.LocalSize, ExecutionMode.LocalSizeId)
    kernel.execution_modes = (*[each for each in kernel.execution_modes if each.kind not in overridden], mode)
