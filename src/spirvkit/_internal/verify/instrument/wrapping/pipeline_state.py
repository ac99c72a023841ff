"""Edits that both modules get, to stand in for pipeline state that our draws do not have.

Each says whether it found anything to change.
"""

from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op

# One plain draw leaves these at 0. A host of WebGPU supplies the first two, and has none of the others.
SUPPLIED = (enums.BuiltIn.DrawIndex, enums.BuiltIn.ViewIndex)
STEADY = (
    *SUPPLIED,
    *(
        enums.BuiltIn.DeviceIndex,
        enums.BuiltIn.Layer,
        enums.BuiltIn.ShadingRateKHR,
        enums.BuiltIn.ViewportIndex,
    ),
)


def is_input_among(builtins: tuple[int, ...], variable: Instruction) -> bool:
    builtin = variable.decoration_value(enums.Decoration.BuiltIn)
    return builtin in builtins and variable.storage_class == enums.StorageClass.Input


def advance_builtins(builtins: tuple[int, ...], module: Module) -> bool:
    def advance(builder: Builder, load: Instruction) -> Instruction | None:
        if not is_input_among(builtins, root_of(load.pointer)):
            return None
        return builder.binary(op.IAdd, builder.keep(load.clone()), module.constant(load.type, 1))

    return rewrite_opcodes(module, frozenset([op.Load]), advance)


def separate_blend_sources(module: Module) -> bool:
    """The second source of a dual-source blend goes to a colour target of its own."""
    seconds = [each for each in module.variables() if each.decoration_value(enums.Decoration.Index)]
    for variable in module.variables():
        variable.undecorate(enums.Decoration.Index)
    for output in seconds:
        output.decorate(enums.Decoration.Location, 1)
    return bool(seconds)
