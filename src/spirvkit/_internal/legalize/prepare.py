"""The passes that turn a compiler's raw output into a legal module. Most inputs need none, so each is
imported only when it is needed.
"""

from __future__ import annotations

from spirvkit._internal.analysis.interface_rules import colliding_variables
from spirvkit._internal.analysis.legality import (
    Survey,
    has_generic_pointers,
    is_located_twice,
    is_nested_array,
    stray_non_uniform,
)
from spirvkit._internal.contract import Pass
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.control.detect import unstructured_functions
from spirvkit._internal.options import Options


def preparation_passes(module: Module, options: Options) -> list[Pass]:
    """What the optimizer needs first."""
    passes: list[Pass] = []
    if stray_non_uniform(module):
        from spirvkit._internal.legalize.stray_non_uniform import drop_stray_non_uniform

        passes.append(drop_stray_non_uniform)
    if has_generic_pointers(module):
        from spirvkit._internal.legalize.generic.infer import infer_storage_classes

        passes.append(infer_storage_classes)
    if unstructured_functions(module):
        from spirvkit._internal.legalize.control.structurize import structurize

        passes.append(structurize)
    if options.check_bounds or options.robust_access:
        from spirvkit._internal.legalize.bounds.guards import check_bounds, robust_access

        passes.append(check_bounds if options.check_bounds else robust_access)
    if module.rust_set is not None:
        from spirvkit._internal.legalize.aborts.lower import lower_aborts

        passes.append(lower_aborts)
    return passes


def remedial_passes(module: Module) -> list[Pass]:
    """For what is still illegal once the optimizer has had its turn."""
    passes: list[Pass] = []
    survey = Survey(module)
    if survey.misplaced or survey.variable_offsets:
        from spirvkit._internal.legalize.offsets import make_offsets_constant
        from spirvkit._internal.legalize.pointers.legalize import legalize_pointers

        passes += [legalize_pointers, make_offsets_constant]
    if any(is_nested_array(each) or is_located_twice(each) for each in module.variables()):
        from spirvkit._internal.legalize.declarations import flatten_descriptor_arrays, locate_members

        passes += [flatten_descriptor_arrays, locate_members]
    if colliding_variables(module):
        from spirvkit._internal.legalize.declarations import free_locations

        passes.append(free_locations)
    if "SPV_EXT_fragment_shader_interlock" in module.extensions:
        from spirvkit._internal.legalize.interlocks import merge_interlocks

        passes.append(merge_interlocks)
    return passes
