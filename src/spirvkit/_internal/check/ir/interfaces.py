"""What the variables that a shader shares with the host and with other stages may hold."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.check.interfaces import BUILT_IN_ARRAYS, BUILT_IN_SHAPES
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import Capability, Decoration, StorageClass

_BUFFERS: Final = (StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.PushConstant)
_UNBOUND: Final = (StorageClass.Input, StorageClass.Output, StorageClass.Private, StorageClass.Workgroup)


def check_interfaces(module: Module) -> None:
    if Capability.Kernel in module.capabilities:
        return
    for instruction in module.globals:
        if instruction.op == op.Variable:
            _check_variable(instruction)
        for decoration in instruction.decorations:
            if decoration.kind == Decoration.BuiltIn:
                _check_built_in(instruction, decoration.member, grammar.label("BuiltIn", decoration.value))


def _check_variable(variable: Instruction) -> None:
    held = types.without_arrays(variable.type.pointee)
    storage_class = variable.storage_class
    if variable.has(Decoration.Binding) and storage_class in _UNBOUND:
        raise InvalidModuleError(f"{variable!r} is no resource, but has a binding")
    if storage_class in _BUFFERS:
        fits = held.op == op.TypeStruct
    elif storage_class == StorageClass.Input or storage_class == StorageClass.Output:
        fits = types.is_plain_data(held)
    else:
        fits = held.op != op.TypeVoid and held.op != op.TypeFunction
    if not fits:
        name = grammar.label("StorageClass", storage_class)
        raise InvalidModuleError(f"{variable!r} cannot hold {held!r} in the {name} class")


def _check_built_in(target: Instruction, member: int, name: str) -> None:
    held = target.type if member == WHOLE else types.part_type(target, member)
    held = held.pointee if held.op == op.TypePointer else held
    if name in BUILT_IN_ARRAYS and not types.is_array(held):
        raise InvalidModuleError(f"the built-in {name} of {target!r} must be an array")
    held = types.without_arrays(held)
    scalar = types.scalar_of(held)
    if (
        name in BUILT_IN_SHAPES
        and held.op <= op.TypeForwardPointer
        and BUILT_IN_SHAPES[name] != (scalar.op, types.lanes(held))
    ):
        raise InvalidModuleError(f"the built-in {name} of {target!r} cannot be {held!r}")
