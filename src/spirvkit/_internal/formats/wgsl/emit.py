"""The last step of a run that writes WGSL: the text, and what the host must know of its names."""

from __future__ import annotations

from spirvkit._internal.analysis.spec_defaults import default_number
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.config.webgpu import STAGE_NAMES
from spirvkit._internal.context import Context
from spirvkit._internal.formats.wgsl.types import scalar_name
from spirvkit._internal.formats.wgsl.writer import write_wgsl
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.report import Override
from spirvkit._internal.spec.enums import Decoration


def emit_wgsl(module: Module, context: Context, language_features: list[str]) -> bytes:
    options, report = context.options, context.report
    written = write_wgsl(module, options.level == "Os" and options.strip_debug, language_features)
    entry_points = list(zip(module.entry_points, written.entry_points, strict=True))
    report.wgsl = {
        "entry_points": [
            {"name": each.name, "stage": STAGE_NAMES[each.model], "wgsl_name": name}
            for each, name in entry_points
        ],
        "overrides": [_override(constant, name) for constant, name in written.overrides.items()],
    }
    for each, name in entry_points:
        if name != each.name:
            message = f"the entry point {each.name!r} is now {name!r}: WGSL needs a free identifier"
            report.warn(Diagnostic("entry-point-renamed", message))
    return written.text.encode()


def _override(constant: Instruction, name: str) -> Override:
    return {
        "id": constant.decoration_value(Decoration.SpecId) or 0,
        "name": constant.name or None,
        "wgsl_name": name,
        "type": scalar_name(constant.type),
        "default": default_number(constant),
    }
