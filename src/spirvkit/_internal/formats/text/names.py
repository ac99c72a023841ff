"""Friendly names for ids, such as `%v4float` and `%uint_16`: the ones that spirv-dis gives."""

from __future__ import annotations

import re
from typing import Final

from spirvkit._internal.formats.text import numbers
from spirvkit._internal.formats.text.listing import Line
from spirvkit._internal.spec import enums, op

# Type names hold the names of their parts, so without a limit they could grow exponentially.
_MAX_DERIVED_LENGTH: Final = 1000
_UNSPELLABLE: Final = re.compile(rb"[^A-Za-z0-9_]")

# Filled in with the operands, in order.
_PATTERNS: Final = {
    op.TypeVoid: "void",
    op.TypeBool: "bool",
    op.TypeVector: "v{1}{0}",
    op.TypeMatrix: "mat{1}{0}",
    op.TypeArray: "_arr_{0}_{1}",
    op.TypeRuntimeArray: "_runtimearr_{0}",
    op.TypeNodePayloadArrayAMDX: "_payloadarr_{0}",
    op.TypePointer: "_ptr_{0}_{1}",
    op.TypeUntypedPointerKHR: "_ptr_{0}",
    op.TypeOpaque: "Opaque_{0}",
    op.TypePipe: "Pipe{0}",
    op.TypeEvent: "Event",
    op.TypeDeviceEvent: "DeviceEvent",
    op.TypeReserveId: "ReserveId",
    op.TypeQueue: "Queue",
    op.TypePipeStorage: "PipeStorage",
    op.TypeNamedBarrier: "NamedBarrier",
    op.ConstantTrue: "true",
    op.ConstantFalse: "false",
    op.Constant: "{0}_{1}",
}


class FriendlyNames:
    """A distinct name for each id. An id that has nothing to be named after keeps its number."""

    def __init__(self, lines: list[Line]) -> None:
        self._names: dict[int, str] = {}
        self._repeats: dict[str, int] = {}
        for line in lines:
            if line.opcode == op.Name:
                target, name = line.operands
                self._give(target.word, name.text or "_")
            elif line.opcode == op.Decorate and _is_built_in(line):
                target, _, built_in = line.operands
                self._give(target.word, _built_in_name(built_in.word, built_in.text))
            elif line.has_result and line.result not in self._names:
                derived = self._derived(line)
                self._give(line.result, derived if len(derived) <= _MAX_DERIVED_LENGTH else "")
        for line in lines:
            if line.has_result:
                self._give(line.result, str(line.result))

    def of(self, number: int) -> str:
        return self._names.get(number) or str(number)

    def _derived(self, line: Line) -> str:
        if line.opcode == op.TypeInt or line.opcode == op.TypeFloat:
            literals = tuple([operand.word for operand in line.operands])
            found = (numbers.integer_type if line.opcode == op.TypeInt else numbers.float_type)(literals)
            return "" if found is None else found.name
        if line.opcode == op.TypeStruct:
            return f"_struct_{line.result}"
        if line.opcode not in _PATTERNS:
            return ""
        parts = [operand.text.replace("-", "n") or self.of(operand.word) for operand in line.operands]
        return _PATTERNS[line.opcode].format(*parts)

    def _give(self, number: int, wanted: str) -> None:
        if number in self._names or not wanted:
            return
        base = _UNSPELLABLE.sub(b"_", wanted.encode("utf-8", "surrogateescape")).decode()
        name = base
        while name in self._repeats:
            name = f"{base}_{self._repeats[base]}"
            self._repeats[base] += 1
        self._repeats[name] = 0
        self._names[number] = name


def _is_built_in(decorate: Line) -> bool:
    _target, decoration, *_ = decorate.operands
    return decoration.word == enums.Decoration.BuiltIn


def _built_in_name(value: int, name: str) -> str:
    """GLSL's name for the core graphics and compute built-ins; the plain one for OpenCL's."""
    if value <= enums.BuiltIn.LocalInvocationIndex or name in (
        "VertexIndex",
        "InstanceIndex",
        "BaseInstance",
    ):
        return "gl_" + re.sub("Id$", "ID", name).replace("Workgroup", "WorkGroup")
    if value <= enums.BuiltIn.SubgroupLocalInvocationId:
        return name
    return name + "KHR" if enums.BuiltIn.SubgroupEqMask <= value <= enums.BuiltIn.SubgroupLtMask else ""
