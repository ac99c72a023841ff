"""Delete the bytes that only pad a struct. SPIR-V has explicit offsets, and so needs none.

    %s = OpTypeStruct %uint %uchar_12 %float      =>     %s = OpTypeStruct %uint %float
    (offsets 0, 4 and 16)                                (offsets 0 and 16)

A member of bytes is padding if no instruction names it and no copy of it can leave the invocation.
The struct itself is edited, so pointers, functions, variables and constants follow. One that other
memory shares keeps its full form there: the buffer gets a twin if only its pointers would notice.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.convert import TypeConverter, keep_members, members_named, retype_variables
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer, can_retype
from spirvkit._internal.passes.legalize.layout.sharing import shared_types
from spirvkit._internal.spec import effects, families, op

CARRIERS: Final = frozenset(  # these pass a value on whole, whatever its members
    [
        *(op.Load, op.Store, op.CopyMemory, op.CopyObject, op.Phi, op.Select, op.Variable, op.Undef),
        *(op.ConstantNull, op.FunctionCall, op.ReturnValue),
        *families.CONSTRUCTORS,
    ]
)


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
    staying: dict[Instruction, list[int]] = {}
    for buffer in padded:
        for struct in _padded_structs(buffer.block):
            members = struct.operands
            kept = [i for i, each in enumerate(members) if not _is_bytes(each) or (struct, i) in named]
            if struct not in pinned and 0 < len(kept) < len(members):
                staying[struct] = kept
    if staying:
        keep_members(module, staying)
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
    converter = TypeConverter(module, twins.get)
    for twin in twins.values():
        twin.operands = [converter.convert(member) for member in twin.operands]
    variable = buffer.variable
    retype_variables(module, {variable: converter.convert(variable.type.pointee)}, variable.storage_class)


def _note_observed(
    instruction: Instruction, named: set[tuple[Instruction, int]], pinned: set[Instruction]
) -> None:
    opcode = instruction.op
    if opcode in CARRIERS or effects.is_type(opcode) or effects.is_debug(opcode):
        return
    members = members_named(instruction)
    if members is not None:
        named.update([(struct, index) for _, struct, index in members])
        return
    types.gather(instruction.type, pinned)
    for operand in instruction.operands:
        types.gather(operand if effects.is_type(operand.op) else operand.type, pinned)
