"""Keep each kernel's workgroup size its own.

A constant decorated `BuiltIn WorkgroupSize` overrides the size of every entry point in its module, so
in a merged module it would change the kernels of the other inputs.

    OpDecorate %size BuiltIn WorkgroupSize
    %size = OpConstantComposite %uvec3 %8 %4 %1     =>     OpExecutionMode %main LocalSize 8 4 1
"""

from __future__ import annotations

from spirvkit._internal.analysis.workgroup_size import kernels, size_constants
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.edit.workgroup_size import is_fixed, move_size_to_modes
from spirvkit._internal.ir.module import Module
from spirvkit._internal.link.unit import Unit
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Decoration


def localize_workgroup_sizes(units: list[Unit], report: Report) -> None:
    """The built-in stays if all inputs with kernels have the same. The inputs must be resolved afterwards."""
    with_kernels = [unit for unit in units if kernels(unit.module)]
    is_shared = len({_size_of(unit.module) for unit in with_kernels}) == 1
    for unit in units:
        module = unit.module
        if is_shared and unit is with_kernels[0]:
            continue
        for size in size_constants(module):
            if is_shared and unit in with_kernels:
                size.replace_with(size_constants(with_kernels[0].module)[0])
                continue
            move_size_to_modes(module, size)
            if kernels(module) and not is_fixed(size.operands):
                module.version = max(module.version, grammar.V1_2)
                report.warn(
                    Diagnostic(
                        "needs-local-size-id",
                        f"the specializable workgroup size of {unit.name} became LocalSizeId, which needs "
                        "Vulkan 1.3 or maintenance4",
                        "--split-entry-points avoids that",
                    )
                )


def _size_of(module: Module) -> object:
    """Equal for modules whose built-ins always have one value."""
    lanes = [lane for size in size_constants(module) for lane in size.operands]
    if not lanes or any(each.op not in (op.Constant, op.SpecConstant) for each in lanes):
        return module
    return tuple([(each.decoration_value(Decoration.SpecId), each.bits, each.type.signed) for each in lanes])
