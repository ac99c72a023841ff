"""Warn of options that describe a binding which the module lacks, as a mistyped number makes them."""

from __future__ import annotations

from spirvkit._internal.analysis.descriptors import resources, slot_of
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module


def check_hints(module: Module, context: Context) -> bool:
    options = context.options
    hinted = {
        "--texture": list(options.textures),
        "--sampler": list(options.samplers),
        "--array-size": list(options.array_sizes),
        "--heap-buffer": list(options.heap_buffers),
        "--storage-format": list(options.storage_formats),
    }
    declared = {slot_of(each) for each in resources(module)} if any(hinted.values()) else set()
    for flag, slots in hinted.items():
        for group, binding in sorted(set(slots) - declared):
            message = f"{flag} names {group}:{binding}, where there is no resource"
            context.report.warn(Diagnostic("no-such-binding", message))
    return False
