"""Questions about types."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import enums, families, op

UNKNOWN: Final = -1


def is_scalar(value_type: Instruction) -> bool:
    return value_type.op in families.SCALAR_TYPES


def is_array(value_type: Instruction) -> bool:
    return value_type.op == op.TypeArray or value_type.op == op.TypeRuntimeArray


def is_pointer(value_type: Instruction) -> bool:
    return value_type.op == op.TypePointer or value_type.op == op.TypeUntypedPointerKHR


def scalar_of(value_type: Instruction) -> Instruction:
    """The lane type of a vector; any other type itself."""
    return value_type.element if value_type.op == op.TypeVector else value_type


def lanes(value_type: Instruction) -> int:
    """The width of a vector; 1 for any other type."""
    return value_type.literals[0] if value_type.op == op.TypeVector else 1


def without_arrays(value_type: Instruction) -> Instruction:
    while is_array(value_type):
        value_type = value_type.element
    return value_type


def part_count(value_type: Instruction) -> int:
    """How many lanes, columns, elements or members; UNKNOWN if that is not fixed, or for other types."""
    opcode = value_type.op
    if opcode == op.TypeVector or opcode == op.TypeMatrix:
        return value_type.literals[0]
    if opcode == op.TypeStruct:
        return len(value_type.operands)
    if opcode == op.TypeArray and value_type.length.op == op.Constant:
        return value_type.length.bits
    return UNKNOWN


def part_type(composite: Instruction, index: int) -> Instruction:
    return composite.operands[index] if composite.op == op.TypeStruct else composite.element


def type_at(composite: Instruction, path: tuple[int, ...]) -> Instruction:
    """The type reached by the literal indices of an extract or insert."""
    for index in path:
        composite = part_type(composite, index)
    return composite


def indexed_type(composite: Instruction, indices: list[Instruction]) -> Instruction:
    """The type reached by the indices of an access chain."""
    for index in indices:
        composite = part_type(composite, index.bits if composite.op == op.TypeStruct else 0)
    return composite


def nested_types(value_type: Instruction) -> list[Instruction]:
    """A type and all that it holds by value, each once."""
    if value_type.op in families.SCALAR_TYPES:
        return [value_type]
    if value_type.op == op.TypeVector:
        return [value_type, value_type.element]
    found = [value_type]
    seen = {value_type}
    for current in found:
        if current.op in families.VECTORS_AND_MATRICES or current.op in families.AGGREGATE_TYPES:
            for part in current.operands if current.op == op.TypeStruct else [current.element]:
                if part not in seen:
                    seen.add(part)
                    found.append(part)
    return found


def is_plain_data(value_type: Instruction) -> bool:
    """Whether values of this type may be chosen by a phi: numbers, addresses and composites of them."""
    if value_type.op in families.BASIC_TYPES:
        return True
    for part in nested_types(value_type):
        if is_pointer(part):
            if part.storage_class != enums.StorageClass.PhysicalStorageBuffer:
                return False
        elif not (part.op in families.BASIC_TYPES or part.op in (op.TypeArray, op.TypeStruct)):
            return False
    return True


def gather(value_type: Instruction, found: set[Instruction]) -> None:
    """Add a type to a set, with all that it holds or points to."""
    pending = [] if value_type in found else [value_type]
    while pending:
        current = pending.pop()
        if current not in found:
            found.add(current)
            pending += current.operands
