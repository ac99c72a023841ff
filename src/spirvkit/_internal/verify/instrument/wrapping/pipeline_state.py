"""Edits that both modules get, to stand in for pipeline state that our draws do not have.

Each says whether it found anything to change.
"""

from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.emit.functions import replace
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op
from spirvkit._internal.spec.enums import BuiltIn

# One plain draw leaves these at 0. A host of WebGPU supplies the first two, and has none of the others.
SUPPLIED = (BuiltIn.DrawIndex, BuiltIn.ViewIndex)
STEADY = (
    *SUPPLIED,
    *(BuiltIn.DeviceIndex, BuiltIn.Layer, BuiltIn.ShadingRateKHR, BuiltIn.ViewportIndex),
)


def is_input_among(builtins: tuple[int, ...], variable: Instruction) -> bool:
    builtin = variable.decoration_value(enums.Decoration.BuiltIn)
    return builtin in builtins and variable.storage_class == enums.StorageClass.Input


def advance_builtins(builtins: tuple[int, ...], module: Module) -> bool:
    loads = find(module, frozenset([op.Load]))
    chosen = [each for each in loads if is_input_among(builtins, root_of(each.pointer))]
    return replace(module, chosen, lambda code, load: code.keep(load.clone()) + 1)


def separate_blend_sources(module: Module) -> bool:
    """The second source of a dual-source blend goes to a colour target of its own."""
    seconds = [each for each in module.variables() if each.decoration_value(enums.Decoration.Index)]
    for variable in module.variables():
        variable.undecorate(enums.Decoration.Index)
    for output in seconds:
        output.decorate(enums.Decoration.Location, 1)
    return bool(seconds)
