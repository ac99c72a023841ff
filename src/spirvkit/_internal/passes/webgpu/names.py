"""Let the names of the source's variables outlive them, as the names of the values that they held.

OpStore %sum (OpFAdd %a %b)     =>     let sum = a + b;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass

# How the names begin that glslang, DXC and Slang make up.
_MADE_UP: Final = ("param.var.", "temp.var.", "_S", "@", "flattenTemp")
_ARGUMENT: Final = "param"


def hint_names(module: Module, context: Context) -> bool:
    """A hint changes nothing that another pass can see."""
    for function in module.functions:
        for each in function.instructions():
            if each.name and each.name.startswith(_MADE_UP):
                each.name = None
            elif each.op == op.Store and each.stored.hint is None:
                each.stored.hint = each.stored.name or _own_name(each.pointer)
            elif each.op != op.Variable:
                each.hint = each.name or (_own_name(each.pointer) if each.op == op.Load else None)
    return False


def _is_whole(pointer: Instruction) -> bool:
    return pointer.op == op.Variable or pointer.op == op.FunctionParameter


def _own_name(pointer: Instruction) -> str | None:
    if not _is_whole(pointer):
        return None
    storage = pointer.type.storage_class
    is_own = storage == StorageClass.Function or storage == StorageClass.Private
    return pointer.name if is_own and pointer.name != _ARGUMENT else None
