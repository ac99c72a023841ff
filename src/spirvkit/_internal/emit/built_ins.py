"""Reading a built-in input that the shader may not have declared, and computing one that it has."""

from __future__ import annotations

from collections.abc import Callable, Container

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.base.hints import Final
from spirvkit._internal.edit.stage_copies import make_private
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.functions import prologue
from spirvkit._internal.emit.scalars import BOOL, F32, I32, U32
from spirvkit._internal.emit.values import Value
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec.enums import BuiltIn, Decoration, StorageClass

# The scalar and the lanes of each that is not one unsigned word.
_SHAPES: Final = {
    **dict.fromkeys([BuiltIn.LocalInvocationId, BuiltIn.GlobalInvocationId], (U32, 3)),
    **dict.fromkeys([BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups], (U32, 3)),
    **dict.fromkeys([BuiltIn.PointCoord, BuiltIn.SamplePosition], (F32, 2)),
    **dict.fromkeys([BuiltIn.FrontFacing, BuiltIn.HelperInvocation], (BOOL, 1)),
    BuiltIn.FragCoord: (F32, 4),
    BuiltIn.TessCoord: (F32, 3),
    BuiltIn.SampleId: (I32, 1),
}


def built_in(code: Code, entry_point: EntryPoint, which: int) -> Value:
    """For code that only this entry point runs."""
    held = _usual_type(code.module, which)
    return code.place(built_in_of(code.module, entry_point, which, held)).load().bitcast(held)


def built_in_for(module: Module, users: list[Instruction], which: int) -> Instruction:
    """A variable from which these instructions can load it, in any entry point."""
    wanted, held = set(users), _usual_type(module, which)
    entry_points = [
        entry_point
        for entry_point in module.entry_points
        if any(
            not wanted.isdisjoint(each.instructions()) for each in reachable_functions([entry_point.function])
        )
    ]
    inputs = [built_in_of(module, each, which, held) for each in entry_points]
    if len(set(inputs)) == 1 and inputs[0].type.pointee is held:
        return inputs[0]
    copy = module.variable(StorageClass.Private, held)
    for entry_point in entry_points:
        with prologue(module, entry_point.function) as code:
            code.place(copy).store(built_in(code, entry_point, which))
    return copy


def built_in_of(module: Module, entry_point: EntryPoint, which: int, held: Instruction) -> Instruction:
    """The entry point's input, which it gets if it has none. It may have the other signedness."""
    for each in entry_point.interface:
        if each.storage_class == StorageClass.Input and each.decoration_value(Decoration.BuiltIn) == which:
            return each
    variable = module.variable(StorageClass.Input, held)
    variable.decorate(Decoration.BuiltIn, which)
    entry_point.interface.append(variable)
    return variable


def compute_inputs(
    module: Module, built_ins: Container[int], value_of: Callable[[Code, EntryPoint, int], Value]
) -> bool:
    """These built-ins become private variables, which each entry point that lists them fills first."""
    kinds: dict[Instruction, int] = {}
    for each in module.variables():
        which = each.decoration_value(Decoration.BuiltIn)
        if which is not None and which in built_ins:
            kinds[each] = which
    if not kinds:
        return False
    listed = [(each, [one for one in each.interface if one in kinds]) for each in module.entry_points]
    make_private(module, list(kinds))
    for entry_point, variables in listed:
        with prologue(module, entry_point.function) as code:
            for each in variables:
                code.place(each).store(value_of(code, entry_point, kinds[each]).bitcast(each.type.pointee))
    return True


def _usual_type(module: Module, which: int) -> Instruction:
    scalar, lanes = _SHAPES.get(which, (U32, 1))
    return module.vector_type(scalar.declare(module), lanes)
