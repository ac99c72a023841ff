"""Spell each way of copying a reference as loads and stores of single ones, which `candidates` can follow."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.legality import References, is_own_memory
from spirvkit._internal.edit.rewriting import redirect, rewrite_opcodes
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.pointers.candidates import MAX_CANDIDATES
from spirvkit._internal.passes.legalize.pointers.recipes import obstacle
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass

_OPCODES: Final = frozenset([op.CopyMemory, op.Load, op.ImageTexelPointer])


def respell_copies(module: Module) -> None:
    """A texel pointer into a copy of an image takes the image itself, until lowering finds its variable."""
    references = References(module)

    def respell(builder: Builder, instruction: Instruction) -> Instruction | None:
        pointer = instruction.pointer
        if pointer.type.op != op.TypePointer or not references.holds_fixed(pointer.type.pointee):
            return None
        if instruction.op == op.ImageTexelPointer:
            return redirect(instruction, builder.load(pointer)) if is_own_memory(pointer.type) else None
        if instruction.op == op.CopyMemory:
            return builder.store(pointer, _load(builder, instruction, instruction.operands[1]))
        return _load(builder, instruction, pointer) if _is_table(pointer) else None

    rewrite_opcodes(module, _OPCODES, respell)


def _is_table(pointer: Instruction) -> bool:
    """Whether this leads to several descriptors."""
    held = pointer.type.pointee
    is_composite = types.is_array(held) or held.op == op.TypeStruct
    return is_composite and pointer.type.storage_class == StorageClass.UniformConstant


def _load(builder: Builder, copy: Instruction, whole: Instruction) -> Instruction:
    pointers = [whole]
    parts: dict[Instruction, list[Instruction]] = {}
    for pointer in pointers:
        if _is_table(pointer):
            count = types.part_count(pointer.type.pointee)
            if count == types.UNKNOWN or len(pointers) + count > MAX_CANDIDATES + 1:
                raise obstacle(copy, "a large or unsized array of them is copied whole")
            parts[pointer] = [builder.access(pointer, [builder.module.uint(index)]) for index in range(count)]
            pointers += parts[pointer]
    values: dict[Instruction, Instruction] = {}
    for pointer in reversed(pointers):
        if pointer in parts:
            values[pointer] = builder.construct(
                pointer.type.pointee, [values[each] for each in parts[pointer]]
            )
        else:
            values[pointer] = builder.load(pointer)
    return values[whole]
