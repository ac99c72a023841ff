"""Give a plain type to the addresses and doubles that code at most copies, so that they block no target.

The stand-in has the same size and alignment, so every byte stays where it was.

    uniform U { uint n; Ref p; };     =>     uniform U { uint n; uvec2 p; };
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.uses import all_values
from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.edit.removal import remove_decorations, remove_unused_declarations
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import AddressingModel, Capability, Decoration, StorageClass

_COPIES: Final = frozenset(
    [
        *(op.Undef, op.ConstantNull, op.Constant, op.ConstantComposite, op.Variable, op.Phi),
        *(op.CopyObject, op.CompositeConstruct, op.CompositeExtract, op.CompositeInsert),
        *(op.Function, op.FunctionParameter, op.FunctionCall, op.ReturnValue),
    ]
)
_EXTENSIONS: Final = ("SPV_KHR_physical_storage_buffer", "SPV_EXT_physical_storage_buffer")
_OWN_MEMORY: Final = (StorageClass.Function, StorageClass.Private, StorageClass.Workgroup)
_OF_HOLDERS: Final = (Decoration.AliasedPointer, Decoration.RestrictPointer)
_OF_ADDRESSES: Final = (Decoration.Aliased, Decoration.Restrict, Decoration.Alignment)
_OF_POINTEES: Final = (
    Decoration.NonWritable,
    Decoration.NonReadable,
    Decoration.Coherent,
    Decoration.Volatile,
)


def replace_inert_addresses(module: Module) -> bool:
    """Each type of address that nothing follows, casts or compares becomes two words."""
    if module.addressing_model != AddressingModel.PhysicalStorageBuffer64:
        return False
    values = all_values(module)
    addresses = {each for each in module.globals if is_address(each)}
    inert = addresses - _computed_with(values)
    if not inert or any(each.has(Decoration.LinkageAttributes) for each in values):
        return False
    for each in values:
        if each.type in inert:
            remove_decorations(each, (*_OF_ADDRESSES, *_OF_POINTEES))
        elif each.type.op == op.TypePointer and types.without_arrays(each.type.pointee) in inert:
            remove_decorations(each, _OF_HOLDERS)
    words = module.vector_type(module.uint_type(), 2)
    TypeConverter(module, dict.fromkeys(inert, words).get).convert_everywhere()
    remove_unused_declarations(module)
    if inert == addresses:
        module.addressing_model = AddressingModel.Logical
        capability = Capability.PhysicalStorageBufferAddresses
        module.capabilities = [each for each in module.capabilities if each != capability]
        module.require(Capability.Shader)  # which that one implied
        module.extensions = [each for each in module.extensions if each not in _EXTENSIONS]
    return True


def replace_inert_doubles(module: Module) -> bool:
    """They become 64-bit integers, which can be emulated. Those that never leave their block can stay."""
    doubles = [each for each in module.globals if each.op == op.TypeFloat and each.width == 64]
    if not doubles:
        return False
    (double,) = doubles
    values = all_values(module)
    pinned = _computed_with(values)
    held: set[Instruction] = set()
    for each in values:
        if each.op == op.TypeMatrix:
            types.gather(each, pinned)
        elif each.op == op.Variable and each.storage_class in (StorageClass.Input, StorageClass.Output):
            types.gather(each.type, pinned)
        elif each.type.op != op.TypePointer or each.type.storage_class in _OWN_MEMORY:
            types.gather(each.type, held)
    if double in pinned or double not in held:
        return False
    TypeConverter(module, {double: module.uint_type(64)}.get).convert_everywhere()
    module.require(Capability.Int64)
    return True


def _computed_with(values: list[Instruction]) -> set[Instruction]:
    """The types of all that is more than copied, with the lanes of vectors."""
    found: set[Instruction] = set()
    for each in values:
        if each.op == op.Load or each.op == op.Store:
            found.add(each.pointer.type)
        elif not (each.op in _COPIES or effects.is_type(each.op) or effects.is_debug(each.op)):
            found.update([types.scalar_of(value.type) for value in [each, *each.operands]])
    return found
