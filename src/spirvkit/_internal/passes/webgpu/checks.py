"""Refuse what no rewrite can give WebGPU. `rules` has what that is.

`check_entry_points` comes before all else, `check_stages` before the rewrites, and `check_types` after them.

    OpEntryPoint Geometry %main "main"     =>     error: WebGPU has no Geometry stage; ...
"""

from __future__ import annotations

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu import code, declarations, sizes, stages
from spirvkit._internal.check.webgpu.final_check import final_faults
from spirvkit._internal.check.webgpu.refusal import refuse
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.values.specialize import refuse_empty_arrays


def check_entry_points(module: Module, context: Context) -> bool:
    """Nothing else about such a module is worth hearing."""
    refuse(stages.lacking_stages(module))
    return False


def check_stages(module: Module, context: Context) -> bool:
    check_entry_points(module, context)
    found = [each for entry in module.entry_points for each in stages.lacking_in_stage(module, entry)]
    found += declarations.lacking_declarations(module)
    found += code.lacking_instructions(module, context.target.features, is_lowered=False)
    if not found and not module.is_shader:
        message = "WebGPU has no OpenCL modules, and this one has the capability Kernel"
        found.append(Diagnostic("opencl-module", message, "compile the kernels with clspv"))
    if not any(each.code == "instruction" for each in found):  # which says more about the place
        found += declarations.unknown_declarations(module)
    refuse(_without_vain_advice(found))
    return False


def check_types(module: Module, context: Context) -> bool:
    refuse_empty_arrays(module)
    refuse(_without_vain_advice(list(final_faults(module, context.target.features))))
    for each in sizes.larger_than_promised(module):
        context.report.warn(each)
    return False


def _without_vain_advice(found: list[Diagnostic]) -> list[Diagnostic]:
    """The feature for subgroups would not reach a stage that has none."""
    is_in_wrong_stage = any(each.code == "wrong-stage" for each in found)
    return [each for each in found if not (is_in_wrong_stage and each.code == "subgroups")]
