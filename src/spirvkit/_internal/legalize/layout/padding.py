"""Delete the bytes that only pad a struct. SPIR-V has explicit offsets, and so needs none.

    %s = OpTypeStruct %uint %uchar_12 %float      =>     %s = OpTypeStruct %uint %float
    (offsets 0, 4 and 16)                                (offsets 0 and 16)

A member of bytes is padding if no instruction names it and no copy of it can leave the invocation.
The struct itself is edited, so pointers, functions, variables and constants follow. One that other
memory shares keeps its full form there: the buffer gets a twin if only its pointers would notice.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.removal import remove_if_unused
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.layout.buffers import Buffer
from spirvkit._internal.legalize.layout.retype import can_retype, retype, with_element
from spirvkit._internal.legalize.layout.sharing import pin, shared_types
from spirvkit._internal.spec import effects, op

_CONSTRUCTORS: Final = (op.CompositeConstruct, op.ConstantComposite, op.SpecConstantComposite)
_CARRIERS: Final = frozenset(  # these pass a value on whole, whatever its members
    [
        *(op.Load, op.Store, op.CopyMemory, op.CopyObject, op.Phi, op.Select, op.Variable, op.Undef),
        *(op.ConstantNull, op.FunctionCall, op.ReturnValue, *_CONSTRUCTORS),
    ]
)

Numbering = dict[Instruction, dict[int, int]]  # by struct, the new index of each member that stays


def drop_padding(module: Module, buffers: list[Buffer]) -> bool:
    padded = [buffer for buffer in buffers if _padded_structs(buffer.block)]
    if not padded:
        return False
    pinned = shared_types(module, {buffer.variable for buffer in padded})
    for buffer in padded:
        if not pinned.isdisjoint(_padded_structs(buffer.block)):
            _unshare(module, buffer)

    code = module.globals.copy()
    for function in module.functions:
        code += function.instructions()
    named: set[tuple[Instruction, int]] = set()
    for instruction in code:
        _note_observed(instruction, named, pinned)
    numbering: Numbering = {}
    for buffer in padded:
        for struct in _padded_structs(buffer.block):
            members = struct.operands
            kept = [i for i, each in enumerate(members) if not _is_bytes(each) or (struct, i) in named]
            if struct not in pinned and 0 < len(kept) < len(members):
                numbering[struct] = {old: new for new, old in enumerate(kept)}
    if numbering:
        _renumber(module, numbering)
    return True


def _is_bytes(member: Instruction) -> bool:
    scalar = types.without_arrays(member)
    return scalar.op == op.TypeInt and scalar.width == 8


def _padded_structs(value_type: Instruction) -> list[Instruction]:
    structs = [each for each in types.nested_types(value_type) if each.op == op.TypeStruct]
    return [struct for struct in structs if any(_is_bytes(member) for member in struct.operands)]


def _unshare(module: Module, buffer: Buffer) -> None:
    structs = [each for each in types.nested_types(buffer.block) if each.op == op.TypeStruct]
    holders = [struct for struct in structs if _padded_structs(struct)]
    if not can_retype(buffer, set(holders)):
        return
    twins = {struct: module.declare(struct.clone()) for struct in holders}
    for twin in twins.values():
        for index, member in enumerate(twin.operands):
            inner = types.without_arrays(member)
            twin.operands[index] = with_element(module, member, twins.get(inner, inner))
    retype(module, buffer, twins[buffer.block], buffer.variable.storage_class)


def _members_named(instruction: Instruction) -> list[tuple[int, Instruction, int]] | None:
    """The position of each index that picks a member, with the struct and the member. None for other code."""
    if effects.is_access_chain(instruction.op):
        composite = instruction.pointer.type.pointee
        path = [index.bits if index.op == op.Constant else 0 for index in instruction.indices]
    elif instruction.op == op.CompositeExtract or instruction.op == op.CompositeInsert:
        composite = instruction.operands[-1].type
        path = list(instruction.literals)
    else:
        return None
    found: list[tuple[int, Instruction, int]] = []
    for position, index in enumerate(path):
        if composite.op == op.TypeStruct:
            found.append((position, composite, index))
        composite = types.part_type(composite, index)
    return found


def _note_observed(
    instruction: Instruction, named: set[tuple[Instruction, int]], pinned: set[Instruction]
) -> None:
    opcode = instruction.op
    if opcode in _CARRIERS or effects.is_type(opcode) or effects.is_debug(opcode):
        return
    members = _members_named(instruction)
    if members is not None:
        named.update([(struct, index) for _, struct, index in members])
        return
    pin(instruction.type, pinned)
    for operand in instruction.operands:
        pin(operand if effects.is_type(operand.op) else operand.type, pinned)


def _renumber(module: Module, numbering: Numbering) -> None:
    for declaration in module.globals:
        _drop_parts(declaration, numbering)
    for function in module.functions:
        dropped: list[Instruction] = []
        for instruction in function.instructions():
            dropped += _drop_parts(instruction, numbering)
            for position, struct, index in _members_named(instruction) or []:
                if struct in numbering:
                    _set_index(module, instruction, position, numbering[struct][index])
        if dropped:
            remove_if_unused(function, dropped)
    for struct, kept in numbering.items():
        struct.operands = [struct.operands[index] for index in kept]
        struct.decorations = tuple(
            [
                d.on_member(kept.get(d.member, WHOLE))
                for d in struct.decorations
                if d.member == WHOLE or d.member in kept
            ]
        )
        if struct.member_names is not None:
            struct.member_names = {
                kept[old]: name for old, name in struct.member_names.items() if old in kept
            }
    module.resolve()  # constants that differed only in their padding are now the same


def _drop_parts(instruction: Instruction, numbering: Numbering) -> list[Instruction]:
    kept = numbering.get(instruction.type) if instruction.op in _CONSTRUCTORS else None
    if kept is None:
        return []
    parts = instruction.operands
    instruction.operands = [parts[index] for index in kept]
    return [part for index, part in enumerate(parts) if index not in kept]


def _set_index(module: Module, instruction: Instruction, position: int, index: int) -> None:
    if effects.is_access_chain(instruction.op):
        instruction.operands[1 + position] = module.uint(index)
    else:
        path = instruction.literals
        instruction.literals = (*path[:position], index, *path[position + 1 :])
