"""Make each entry point list the variables that it must.

Before SPIR-V 1.4 that is the inputs and outputs that it uses; from then on, every global that it
uses. What is listed but unused stays, unless the version forbids it or the variable is private.
"""

from __future__ import annotations

from spirvkit._internal.analysis import calls
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, grammar


def complete_interfaces(module: Module, context: Context) -> bool:
    lists_everything = module.version >= grammar.V1_4
    changed = False
    usage = calls.GlobalUsage()
    for entry_point in module.entry_points:
        listed = [each for each in entry_point.interface if each.storage_class != enums.StorageClass.Private]
        used = usage.of(entry_point.function)
        wanted = {each for each in listed + used if lists_everything or _is_input_or_output(each)}
        interface = [each for each in dict.fromkeys(entry_point.interface + used) if each in wanted]
        changed = changed or interface != entry_point.interface
        entry_point.interface = interface
    return changed


def _is_input_or_output(variable: Instruction) -> bool:
    storage = variable.storage_class
    return storage == enums.StorageClass.Input or storage == enums.StorageClass.Output
