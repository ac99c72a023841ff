"""The values of a message as words in a storage buffer, for aborts and for printf."""

from __future__ import annotations

from spirvkit._internal.emit import F32, U32, Code, Value, block_type
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.report.report import Argument
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import StorageClass


def declare_buffer(module: Module, name: str, header: list[str], capacity: int | None) -> Instruction:
    """The words of the header, and then so many `words`, or as many as the host binds."""
    word = module.uint_type()
    members = dict.fromkeys(header, word) | {"words": module.array_type(word, capacity, 4)}
    if module.version < grammar.V1_3:
        module.require_extension("SPV_KHR_storage_buffer_storage_class")
    block = block_type(module, name.title().replace("_", ""), members)
    return module.variable(StorageClass.StorageBuffer, block, name)


def shapes_of(values: list[Instruction]) -> list[Argument]:
    return [Argument(lanes=types.lanes(each.type), bits=64 if _is_wide(each.type) else 32) for each in values]


def word_count(values: list[Instruction]) -> int:
    return sum([each["lanes"] * each["bits"] // 32 for each in shapes_of(values)])


def words_of(code: Code, values: list[Instruction]) -> list[Value]:
    return [word for value in code.values(values) for lane in value for word in _words(lane)]


def _is_wide(value_type: Instruction) -> bool:
    scalar = types.scalar_of(value_type)
    return scalar.op != op.TypeBool and scalar.width > 32


def _words(lane: Value) -> list[Value]:
    """The low word first. Booleans and narrow numbers are widened to 32 bits."""
    if _is_wide(lane.type):
        return list(lane.bitcast(lane.code.type(U32, 2)))
    return [lane.to(F32).bitcast(U32) if lane.kind == "f" else lane.to(U32)]
