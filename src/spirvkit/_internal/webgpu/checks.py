"""Refuse what no rewrite can give WebGPU. `rules` has what that is.

`check_entry_points` comes before all else, `check_stages` before the rewrites, and `check_types` after them.

    OpEntryPoint Geometry %main "main"     =>     error: WebGPU has no Geometry stage; ...
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.diagnostics import Diagnostic
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.facts import LEGAL_LAYOUT, TARGET_VERSION
from spirvkit._internal.optimize.values.specialize import refuse_empty_arrays
from spirvkit._internal.webgpu.facts import (
    DEPTH_TYPES,
    DIRECT_RESOURCES,
    EXPRESSIBLE,
    NOTHING_UNUSED,
    ONLY_SEMANTICS,
    PLAIN_ANNOTATIONS,
    TYPED_STORAGE_IMAGES,
    WEBGPU_IMAGE_OPERATIONS,
    WEBGPU_SHAPES,
    WEBGPU_TYPES,
)
from spirvkit._internal.webgpu.final_check import final_faults
from spirvkit._internal.webgpu.refusal import refuse
from spirvkit._internal.webgpu.rules import code, declarations, sizes, stages


@define("webgpu-check-entry-points", "Refuse the stages that WebGPU lacks")
def check_entry_points(module: Module, context: Context) -> bool:
    """Nothing else about such a module is worth hearing."""
    refuse(stages.lacking_stages(module))
    return False


@define(
    "webgpu-check-stages",
    "Refuse the stages and instructions that WebGPU lacks",
    requires=[ONLY_SEMANTICS, DIRECT_RESOURCES, NOTHING_UNUSED],
    provides=[EXPRESSIBLE],
)
def check_stages(module: Module, context: Context) -> bool:
    check_entry_points(module, context)
    found = [each for entry in module.entry_points for each in stages.lacking_in_stage(module, entry)]
    found += declarations.lacking_declarations(module)
    found += code.lacking_instructions(module, context.options.features, is_lowered=False)
    if not found and not module.is_shader:
        message = "WebGPU has no OpenCL modules, and this one has the capability Kernel"
        found.append(Diagnostic("opencl-module", message, "compile the kernels with clspv"))
    if not any(each.code == "instruction" for each in found):  # which says more about the place
        found += declarations.unknown_declarations(module)
    refuse(found)
    return False


@define(
    "webgpu-check-types",
    "Refuse whatever WebGPU lacks that the rewrites have left or made",
    requires=[
        TARGET_VERSION,
        PLAIN_ANNOTATIONS,
        DEPTH_TYPES,
        TYPED_STORAGE_IMAGES,
        WEBGPU_SHAPES,
        WEBGPU_IMAGE_OPERATIONS,
        LEGAL_LAYOUT,
    ],
    provides=[WEBGPU_TYPES],
)
def check_types(module: Module, context: Context) -> bool:
    refuse_empty_arrays(module)
    refuse(final_faults(module, context.options.features))
    for each in sizes.larger_than_promised(module):
        context.report.warn(each)
    return False
