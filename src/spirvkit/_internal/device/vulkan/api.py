"""The Vulkan API through ctypes, built on demand from the generated registry.

Names drop their prefix: `vk.BufferCreateInfo`, `vk.CmdDraw`, `vk.IMAGE_LAYOUT_GENERAL`. A structure fills in
its own `sType`. A pointer takes a list, one structure, bytes or a string, and a structure's count follows
from its list.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any, ClassVar

from spirvkit._internal.base.errors import VerifyError
from spirvkit._internal.device.devices import NO_DRIVER
from spirvkit._internal.device.failures import DriverFailedError, RejectedError
from spirvkit._internal.device.vulkan import registry

_LOADERS = {"win32": "vulkan-1.dll", "darwin": "libvulkan.1.dylib"}
_SCALARS: dict[str, Any] = {
    "char": ctypes.c_char,
    "string": ctypes.c_char_p,
    "u8": ctypes.c_uint8,
    "u32": ctypes.c_uint32,
    "i32": ctypes.c_int32,
    "u64": ctypes.c_uint64,
    "f32": ctypes.c_float,
    "size": ctypes.c_size_t,
    "address": ctypes.c_void_p,
}


def _ctype(spelling: str) -> Any:
    if spelling.startswith("*"):
        return ctypes.c_void_p
    name, _, length = spelling.partition("[")
    element = _SCALARS.get(name) or getattr(vk, name)
    return element * int(length.rstrip("]")) if length else element


def _pointee(spelling: str, value: Any) -> Any:
    """C storage holding `value`, for a pointer that is spelled `*type`."""
    if isinstance(value, str):
        return ctypes.create_string_buffer(value.encode())
    if isinstance(value, bytes):
        return ctypes.create_string_buffer(value, len(value))
    if isinstance(value, list):
        items = [item.encode() if isinstance(item, str) else item for item in value]
        return (_ctype(spelling[1:]) * len(items))(*items)
    return value


class _Struct(ctypes.Structure):
    structure_type: ClassVar[int | None]
    pointers: ClassVar[dict[str, tuple[str, str]]]  # member: its spelling, and the member that counts it

    def __init__(self, **members: Any) -> None:
        super().__init__()
        if self.structure_type is not None:
            self.sType = self.structure_type
        self._alive: list[object] = [members]
        for name, value in members.items():
            getattr(self, name)  # ctypes would take a misspelt member as a new attribute.
            if name not in self.pointers:
                setattr(self, name, value)
            elif value is not None:
                spelling, count = self.pointers[name]
                storage = _pointee(spelling, value)
                self._alive.append(storage)
                setattr(self, name, ctypes.addressof(storage))
                if count:
                    setattr(self, count, len(value))


def _struct(name: str) -> type:
    structure_type, text = registry.STRUCTS[name]
    fields, pointers = [], {}
    for member in text.split():
        member_name, spelling, *count = member.split(":")
        fields.append((member_name, _ctype(spelling)))
        if spelling.startswith("*"):
            pointers[member_name] = (spelling, "".join(count))
    return type(
        name, (_Struct,), {"_fields_": fields, "structure_type": structure_type, "pointers": pointers}
    )


class _Api:
    def __init__(self) -> None:
        self.instance: int | None = None
        name = _LOADERS.get(sys.platform, "libvulkan.so.1")
        try:
            self._lookup = ctypes.CDLL(name).vkGetInstanceProcAddr
        except OSError:
            raise VerifyError(
                f"the Vulkan loader ({name}) is missing: install it (Debian and Ubuntu: libvulkan1; "
                f"conda-forge: libvulkan-loader), and {NO_DRIVER}"
            ) from None
        self._lookup.argtypes = [ctypes.c_void_p, ctypes.c_char_p]
        self._lookup.restype = ctypes.c_void_p

    def __getattr__(self, name: str) -> Any:
        value: object
        if name in registry.STRUCTS:
            value = _struct(name)
        elif name in registry.COMMANDS:
            value = self._command(name)
        else:
            value = registry.CONSTANTS[name]
        setattr(self, name, value)
        return value

    def _command(self, name: str) -> Callable[..., Any]:
        returns, text = registry.COMMANDS[name]
        spellings = text.split()
        signature = ctypes.CFUNCTYPE(_ctype(returns) if returns else None, *map(_ctype, spellings))
        function = signature(self._lookup(self.instance, f"vk{name}".encode()))

        def call(*arguments: Any) -> Any:
            result = function(
                *(
                    ctypes.byref(_pointee(spelling, value))
                    if spelling.startswith("*") and value is not None
                    else value
                    for spelling, value in zip(spellings, arguments, strict=True)
                )
            )
            if returns and result < 0:
                cause = f"vk{name} failed with {registry.ERRORS.get(result, result)}"
                raise RejectedError(cause) if name.endswith("Pipelines") else DriverFailedError(cause)
            return result

        return call

    def enumerate(self, command: Callable[..., None], element: Any, *arguments: Any) -> list[Any]:
        """Call one of the commands that first count their results and then deliver them."""
        count = ctypes.c_uint32()
        command(*arguments, count, None)
        items = (element * count.value)()
        command(*arguments, count, items)
        return list(items[: count.value])


vk = _Api()
