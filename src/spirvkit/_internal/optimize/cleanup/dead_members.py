"""Remove the members of buffer and push constant blocks that no code reaches.

The others keep their offsets, so the host uploads the same bytes. Reflection no longer shows what
went, which is why only `-Os` does this, and not if bindings or the interface are to be preserved.

    uniform U { mat4 view; float far; };        =>      uniform U { layout(offset = 64) float far; };
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op

_LAID_OUT: Final = (
    enums.StorageClass.Uniform,
    enums.StorageClass.StorageBuffer,
    enums.StorageClass.PushConstant,
)


def dead_members(module: Module, context: Context) -> bool:
    if context.options.preserve_bindings or context.options.preserve_interface:
        return False
    if not any(_is_block(each) for each in module.globals):
        return False
    usage = _Usage(module)
    new_indices: dict[Instruction, dict[int, int]] = {}
    for struct in module.globals:
        if struct.op == op.TypeStruct and struct not in usage.whole and _has_offsets(struct):
            kept = sorted(usage.members.get(struct, {0}))
            if len(kept) < len(struct.operands):
                new_indices[struct] = {old: new for new, old in enumerate(kept)}
    for chain, position, struct in usage.steps:
        if struct in new_indices:
            index = chain.operands[position]
            chain.operands[position] = module.constant(index.type, new_indices[struct][index.bits])
    for struct, indices in new_indices.items():
        _keep_members(struct, indices)
    return len(new_indices) > 0


def _is_block(variable: Instruction) -> bool:
    return (
        variable.op == op.Variable
        and variable.storage_class in _LAID_OUT
        and not variable.has(enums.Decoration.LinkageAttributes)
    )


def _has_offsets(struct: Instruction) -> bool:
    placed = {each.member for each in struct.decorations if each.kind == enums.Decoration.Offset}
    return len(placed) == len(struct.operands)


def _keep_members(struct: Instruction, new_indices: dict[int, int]) -> None:
    struct.operands = [struct.operands[old] for old in new_indices]
    struct.decorations = tuple(
        [
            each if each.member == WHOLE else each.on_member(new_indices[each.member])
            for each in struct.decorations
            if each.member == WHOLE or each.member in new_indices
        ]
    )
    names = struct.member_names
    if names is not None:
        struct.member_names = {new: names[old] for old, new in new_indices.items() if old in names}


class _Usage:
    """A type that anything but a block's variable or an access chain mentions is needed whole."""

    def __init__(self, module: Module) -> None:
        self.whole: set[Instruction] = set()
        self.members: dict[Instruction, set[int]] = {}
        self.steps: list[tuple[Instruction, int, Instruction]] = []  # chain, operand position, struct
        for declaration in module.globals + module.epilogue:
            if not (effects.is_type(declaration.op) or _is_block(declaration)):
                self._visit(declaration)
        for function in module.functions:
            for instruction in [function, *function.parameters, *function.instructions()]:
                self._visit(instruction)

    def _visit(self, instruction: Instruction) -> None:
        if effects.is_access_chain(instruction.op):
            self._follow(instruction)
        elif not effects.is_debug(instruction.op):
            self._need_whole(instruction.type)
            for operand in instruction.operands:
                self._need_whole(operand if effects.is_type(operand.op) else operand.type)

    def _follow(self, chain: Instruction) -> None:
        reached = chain.pointer.type.pointee
        for position in range(1, len(chain.operands)):
            member = 0
            if reached.op == op.TypeStruct:
                member = chain.operands[position].bits
                self.members.setdefault(reached, set()).add(member)
                self.steps.append((chain, position, reached))
            reached = types.part_type(reached, member)

    def _need_whole(self, needed: Instruction) -> None:
        if needed in self.whole:
            return
        pending = [needed]
        while pending:
            current = pending.pop()
            if current not in self.whole:
                self.whole.add(current)
                pending.extend(current.operands)
