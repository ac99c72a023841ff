"""Note what a Vulkan host knows the shader by, before any of it is removed, renamed or laid out anew.

uniform Scene { mat4 view; } scene;     =>     names: ["scene", "Scene"], and the offset of `view`
"""

from __future__ import annotations

from hashlib import sha256
from typing import Any, Final

from spirvkit._internal.analysis.spec_defaults import spec_number
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module
from spirvkit._internal.reflection.describe import reflect
from spirvkit._internal.reflection.records import DataType, Descriptor, SpecConstant

_SLANG_WRAPPERS: Final = ("_Array_", "_MatrixStorage_")  # structs of one member that no source has


def note_original(module: Module, context: Context) -> bool:
    reflection = reflect(module)
    pushed = [each.type for each in reflection.push_constants]
    whole = DataType("struct", "", members=tuple([member for each in pushed for member in each.members]))
    context.original = {
        "sha256": context.input and sha256(context.input).hexdigest(),
        "descriptors": [_descriptor(each) for each in reflection.descriptors],
        "pushConstants": _plain(whole) if pushed else None,
        "constants": [_constant(each, context) for each in reflection.spec_constants],
    }
    return False


def _descriptor(descriptor: Descriptor) -> dict[str, Any]:
    names = [descriptor.name, descriptor.type.name if descriptor.type else ""]
    return {
        "set": descriptor.set,
        "binding": descriptor.binding,
        "names": [each for each in dict.fromkeys(names) if each],
        "kind": descriptor.kind,
        "count": descriptor.count,
        "type": descriptor.type and _plain(descriptor.type),
    }


def _constant(constant: SpecConstant, context: Context) -> dict[str, Any]:
    """`value` is the one that it has unless the host overrides it."""
    given, kind = context.options.spec_constants.get(constant.id), constant.type.kind
    value = constant.default if given is None else spec_number(constant.id, given, kind == "float")
    return {
        "id": constant.id,
        "name": constant.name,
        "kind": kind,
        "bits": constant.type.bits,
        "value": value,
    }


def _plain(held: DataType) -> dict[str, Any]:
    """Without the fields that say nothing. A member without a name is called by its number."""
    if len(held.members) == 1 and held.name.startswith(_SLANG_WRAPPERS):
        return _plain(held.members[0].type)
    fields = {name: value for name, value in vars(held).items() if value and name != "pointee"}
    if held.element is not None:
        fields["element"] = _plain(held.element)
    if held.kind == "struct":
        fields["members"] = [
            {"name": each.name or f"_{number}", "offset": each.offset or 0, "type": _plain(each.type)}
            for number, each in enumerate(held.members)
        ]
    return fields
