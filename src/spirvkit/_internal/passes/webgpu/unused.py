"""Remove the code and the resources that no entry point uses, and whatever the rewrites have left behind.

WebGPU's front ends judge even what is unused. A bind group may hold more than a shader uses, so the host
loses nothing by this, and no option keeps a resource. A double that no code reads gets a type that WebGPU
has.

    layout(binding = 3) uniform sampler2D unused[];     =>     (nothing)
"""

from __future__ import annotations

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.check.webgpu.stages import is_lacking_built_in
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.passes.legalize.inert_types import replace_inert_doubles
from spirvkit._internal.passes.optimize.cleanup.dce import dce
from spirvkit._internal.report.report import Report
from spirvkit._internal.spec.enums import Decoration, StorageClass


def remove_unused(module: Module, context: Context) -> bool:
    for function in module.functions:
        if function.blocks:
            function.undecorate(Decoration.LinkageAttributes)
    for entry_point in module.entry_points:
        kept = (StorageClass.Input, StorageClass.Output)
        entry_point.interface = [each for each in entry_point.interface if each.storage_class in kept]
        _unlist_foreign_outputs(entry_point)
    removals = Report()
    options = (
        context.options.replace(preserve_bindings=False)
        if context.options.preserve_bindings
        else context.options
    )
    changed = dce(module, Context(options, removals))
    for each in removals.removed_resources:
        if (each["set"], each["binding"]) not in context.origins:  # or else the host never knew it
            context.report.removed_resources.append(each)
    return replace_inert_doubles(module) or changed


def _unlist_foreign_outputs(entry_point: EntryPoint) -> None:
    """Some compilers give each entry point the whole module's interface, such as a position to a fragment."""
    foreign = {
        each
        for each in entry_point.interface
        if each.storage_class == StorageClass.Output
        and not each.operands
        and is_lacking_built_in(each, entry_point.model)
    }
    if foreign:
        foreign.difference_update(globals_used(entry_point.function))
        entry_point.interface = [each for each in entry_point.interface if each not in foreign]
