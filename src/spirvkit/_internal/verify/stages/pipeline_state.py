"""Edits that both modules get, to stand in for pipeline state that our draws do not have.

Each says whether it found anything to change.
"""

from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op
from spirvkit._internal.verify.judge.undefined import rewriting

# One plain draw leaves these at 0.
_STEADY_BUILTINS = (
    enums.BuiltIn.DeviceIndex,
    enums.BuiltIn.DrawIndex,
    enums.BuiltIn.Layer,
    enums.BuiltIn.SampleId,
    enums.BuiltIn.ShadingRateKHR,
    enums.BuiltIn.ViewIndex,
    enums.BuiltIn.ViewportIndex,
)


def is_steady(variable: Instruction) -> bool:
    builtin = variable.decoration_value(enums.Decoration.BuiltIn)
    return builtin in _STEADY_BUILTINS and variable.storage_class == enums.StorageClass.Input


def _advance(builder: Builder, load: Instruction, step: int) -> bool:
    advances = load.op == op.Load and is_steady(root_of(load.pointer))
    if advances:
        load.become(op.IAdd, [builder.keep(load.clone()), builder.module.constant(load.type, step)])
    builder.keep(load)
    return advances


advance_builtins = rewriting(_advance)


def separate_blend_sources(module: Module, location: int) -> bool:
    """The second source of a dual-source blend goes to a colour target of its own."""
    seconds = [each for each in module.variables() if each.decoration_value(enums.Decoration.Index)]
    for variable in module.variables():
        variable.undecorate(enums.Decoration.Index)
    for output in seconds:
        output.decorate(enums.Decoration.Location, location)
    return bool(seconds)
