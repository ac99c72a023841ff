"""Hold a lowered module to every rule of WebGPU, just before it is written.

The rewrites remove much that an earlier check must let through, and may make what it would have refused.
"""

from __future__ import annotations

from collections.abc import Iterator

from spirvkit._internal.analysis.stage_limits import out_of_stage
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu import code, declarations, sizes, stages
from spirvkit._internal.ir.module import Module


def final_faults(module: Module, features: frozenset[str]) -> Iterator[Diagnostic]:
    lacking = list(stages.lacking_stages(module))
    if lacking:
        yield from lacking
        return
    for entry_point in module.entry_points:
        lacking += stages.lacking_in_stage(module, entry_point)
    yield from lacking or out_of_stage(module)
    for entry_point in module.entry_points:
        yield from stages.left_in_stage(module, entry_point)
    yield from declarations.lacking_declarations(module)
    lacking = list(code.lacking_instructions(module, features, is_lowered=True))
    lacking = lacking or list(declarations.unknown_declarations(module))
    yield from lacking
    yield from code.lacking_image_operands(module)
    yield from declarations.lacking_types(module, features)
    if not lacking:  # or else some type may have no size
        yield from sizes.too_large(module)
