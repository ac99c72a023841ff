"""Refuse what is still illegal when all else has run, since status 0 promises a legal module.

This looks for what legalization was to remove and for what the target lacks, in linear time. It is no
validator: `--validate` runs spirv-val.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.interface_rules import interface_faults
from spirvkit._internal.analysis.legality import violations
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec.enums import AddressingModel, Capability

_LOGICAL: Final = (AddressingModel.Logical, AddressingModel.PhysicalStorageBuffer64)
_MOST_SHOWN: Final = 3


def last_check(module: Module, context: Context) -> bool:
    target = context.target
    is_library = Capability.Linkage in module.capabilities
    faults = violations(module, bool(target.name)) if module.addressing_model in _LOGICAL else []
    if is_library or not context.promises_legality:  # a library's callers may yet make it legal
        for each in faults[:_MOST_SHOWN]:
            context.report.warn(each)
        faults = []
    if target.is_vulkan:
        from spirvkit._internal.passes.legalize.vulkan_check import vulkan_faults

        faults += vulkan_faults(module, context.report)
        if is_library:
            message = "the module is a library or has imports, and Vulkan takes neither"
            context.report.warn(Diagnostic("needs-linking", message, "finish it with `spirvkit link`"))
    if target.name:
        faults += interface_faults(module)
    faults = list(dict.fromkeys(faults))[:_MOST_SHOWN] + context.obstacles()
    if faults:
        raise UnsupportedError(*faults)
    return False
