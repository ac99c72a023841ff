"""Which types are seen outside the invocation, and so must keep their members and their layout."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.cleanup.dedupe import drop_identity_copies
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration, StorageClass

_STILL_TRUE_OF_A_VALUE: Final = (Decoration.RelaxedPrecision,)


def shared_types(module: Module, ours: set[Instruction]) -> set[Instruction]:
    """The types whose members someone else may see, other than through the variables that are `ours`."""
    shared: set[Instruction] = set()
    for each in module.globals:
        if each.op == op.TypePointer:
            if each.storage_class == StorageClass.PhysicalStorageBuffer:
                types.gather(each, shared)
        elif effects.is_variable(each.op):
            is_private = each.storage_class == StorageClass.Private or each in ours
            if not is_private or each.has(Decoration.LinkageAttributes):
                types.gather(each.type, shared)
    for function in module.functions:
        if function.has(Decoration.LinkageAttributes):
            for each in [function, *function.parameters]:
                types.gather(each.type, shared)
    return shared


def forget_layouts(module: Module, blocks: list[Instruction]) -> None:
    """Strip the types of blocks that are gone, which values may still have: naga judges those too."""
    seen = shared_types(module, set())
    plain: dict[Instruction, Instruction] = {}
    for block in blocks:
        for part in types.nested_types(block):
            if part in seen:
                continue
            seen.add(part)
            if part.op == op.TypeStruct:
                part.decorations = tuple([d for d in part.decorations if d.kind in _STILL_TRUE_OF_A_VALUE])
            elif types.is_array(part) and part.decorations:
                plain[part] = module.intern(part.op, NO_TYPE, part.operands.copy())
    TypeConverter(module, plain.get).convert_everywhere()
    for function in module.functions:
        drop_identity_copies(function)
