"""Changing a type, and following the change through all that mentions it.

- `TypeConverter` takes a mapping of some types, and rebuilds the types that hold them.
- `retype_variables` gives some variables a new type, and leaves other users of the old one alone.
- `keep_members` edits structs in place, for all their users.

A pass rewrites the instructions for which the change means more than a new result type.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable
from typing import Final

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.pointers import derives, flows, is_pointer_chain, steps
from spirvkit._internal.edit.removal import remove_if_unused
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, families, op

_FOLLOWERS: Final = (
    *(op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain, op.InBoundsPtrAccessChain, op.CopyObject),
    *(op.Phi, op.Select, op.FunctionParameter, op.Function, op.FunctionCall),
)


class TypeConverter:
    """`mapping` gives a type's stand-in, or None to have it rebuilt if one of its parts changes."""

    def __init__(self, module: Module, mapping: Callable[[Instruction], Instruction | None]) -> None:
        self._module = module
        self._mapping = mapping
        self._converted: dict[Instruction, Instruction] = {}

    def convert(self, wanted: Instruction) -> Instruction:
        converted = self._converted
        pending = [(wanted, False)]
        while pending:
            old, has_parts = pending.pop()
            if has_parts:
                converted[old] = self._rebuilt(old, [converted.get(each, each) for each in old.operands])
            elif old not in converted:
                new = self._mapping(old)
                converted[old] = old if new is None else new
                if new is None and not layout.is_address(old):  # only addresses can form cycles
                    pending.append((old, True))
                    pending += [(each, False) for each in old.operands if effects.is_type(each.op)]
        return converted[wanted]

    def convert_everywhere(self) -> None:
        """In variables, constants, instructions, phis, parameters and results."""
        for old in [each for each in self._module.globals if effects.is_type(each.op)]:
            new = self._mapping(old)
            if new is not None and new is not old:
                old.replace_with(new)
        self._module.resolve()

    def _rebuilt(self, old: Instruction, parts: list[Instruction]) -> Instruction:
        if parts == old.operands:
            return old
        twin = old.clone()
        twin.operands = parts
        return self._module.declare(twin)


def with_element(module: Module, outer: Instruction, innermost: Instruction) -> Instruction:
    """The same arrays as `outer`, if it has any, around another type."""
    return TypeConverter(module, lambda each: None if types.is_array(each) else innermost).convert(outer)


def retype_variable(
    module: Module, variable: Instruction, held: Instruction, storage_class: int = -1
) -> bool:
    """Change the variable alone, for a pass that goes on to rewrite all its uses. True if it changed."""
    old = variable.type
    variable.literals = (old.storage_class if storage_class < 0 else storage_class,)
    variable.type = module.pointer_type(variable.storage_class, held)
    return variable.type is not old


def retype_pointers(module: Module, derived: list[Instruction]) -> None:
    """Have access chains and copies, each after its base, follow the type of that base."""
    for pointer in derived:
        base = pointer.pointer.type
        indices = pointer.indices[int(is_pointer_chain(pointer.op)) :]
        pointer.type = module.pointer_type(base.storage_class, types.indexed_type(base.pointee, indices))


def retype_variables(module: Module, held: dict[Instruction, Instruction], storage_class: int) -> None:
    """Change global variables and the pointers into them. No phi or parameter may also take others."""
    if not held:
        return
    for variable, new in held.items():
        retype_variable(module, variable, new, storage_class)
    onwards = flows(module.functions)
    values = [
        *held,
        *[v for each in module.functions for v in [each, *each.parameters, *each.instructions()]],
    ]
    waiting = {value: number for number, value in enumerate(values)}
    pending = [(waiting.pop(each), each, each) for each in held]  # a heap, to go in the order of the code
    while pending:
        _, value, source = heapq.heappop(pending)
        if derives(value.op) or is_pointer_chain(value.op):
            retype_pointers(module, [value])
        else:
            value.type = source.type
        for user in onwards.get(value, []):
            if user in waiting and user.type.op == op.TypePointer and user.op in _FOLLOWERS:
                heapq.heappush(pending, (waiting.pop(user), user, value))


def move_variables(module: Module, variables: list[Instruction], storage_class: int) -> None:
    retype_variables(module, {each: each.type.pointee for each in variables}, storage_class)


def members_named(instruction: Instruction) -> list[tuple[int, Instruction, int]] | None:
    """The position of each index that picks a member, with the struct and the member. None for other code."""
    if effects.is_access_chain(instruction.op):
        path = steps(instruction.pointer.type.pointee, instruction.indices)
        return [(at, held, index.bits) for at, (held, index) in enumerate(path) if held.op == op.TypeStruct]
    if instruction.op != op.CompositeExtract and instruction.op != op.CompositeInsert:
        return None
    found: list[tuple[int, Instruction, int]] = []
    composite = instruction.operands[-1].type
    for position, member in enumerate(instruction.literals):
        if composite.op == op.TypeStruct:
            found.append((position, composite, member))
        composite = types.part_type(composite, member)
    return found


def keep_members(module: Module, kept: dict[Instruction, list[int]]) -> None:
    """Drop the other members of these structs, which no instruction may name. Offsets stay."""
    numbering = {struct: {old: new for new, old in enumerate(members)} for struct, members in kept.items()}
    has_constants = any([_drop_parts(each, numbering) for each in module.globals])  # noqa: C419
    for function in module.functions:
        dropped: list[Instruction] = []
        for instruction in function.instructions():
            dropped += _drop_parts(instruction, numbering)
            for position, struct, member in members_named(instruction) or []:
                if struct in numbering:
                    _set_index(module, instruction, position, numbering[struct][member])
        if dropped:
            remove_if_unused(function, dropped)
    for struct, numbers in numbering.items():
        struct.operands = [struct.operands[old] for old in numbers]
        struct.decorations = tuple(
            [
                each if each.member == WHOLE else each.on_member(numbers[each.member])
                for each in struct.decorations
                if each.member == WHOLE or each.member in numbers
            ]
        )
        names = struct.member_names
        if names is not None:
            struct.member_names = {new: names[old] for old, new in numbers.items() if old in names}
    if has_constants:
        module.resolve()  # those that differed only in what went are now the same


def _drop_parts(instruction: Instruction, numbering: dict[Instruction, dict[int, int]]) -> list[Instruction]:
    kept = numbering.get(instruction.type) if instruction.op in families.CONSTRUCTORS else None
    if kept is None:
        return []
    parts = instruction.operands
    instruction.operands = [parts[index] for index in kept]
    return [part for index, part in enumerate(parts) if index not in kept]


def _set_index(module: Module, instruction: Instruction, position: int, index: int) -> None:
    if effects.is_access_chain(instruction.op):
        instruction.operands[1 + position] = module.constant(instruction.indices[position].type, index)
    else:
        path = instruction.literals
        instruction.literals = (*path[:position], index, *path[position + 1 :])
