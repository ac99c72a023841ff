"""Remove the members of buffer and push constant blocks that no code reaches.

The others keep their offsets, so the host uploads the same bytes. Reflection no longer shows what
went, which is why only `-Os` does this, and not if members, bindings or the interface are to be preserved.

    uniform U { mat4 view; float far; };        =>      uniform U { layout(offset = 64) float far; };
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.convert import keep_members, members_named
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op

_LAID_OUT: Final = (
    enums.StorageClass.Uniform,
    enums.StorageClass.StorageBuffer,
    enums.StorageClass.PushConstant,
)


@define("dead-members", "Remove unread members of buffer blocks, keeping all offsets")
def dead_members(module: Module, context: Context) -> bool:
    options = context.options
    if options.preserve_members or options.preserve_bindings or options.preserve_interface:
        return False
    if not any(_is_block(each) for each in module.globals):
        return False
    usage = _Usage(module)
    if context.options.target_env == "webgpu":  # where an array's stride is the size of its element
        for array in module.globals:
            if types.is_array(array) and array.has(enums.Decoration.ArrayStride):
                types.gather(array, usage.whole)
    staying: dict[Instruction, list[int]] = {}
    for struct in module.globals:
        if struct.op == op.TypeStruct and struct not in usage.whole and _has_offsets(struct):
            kept = sorted(usage.members.get(struct, {0}))
            if len(kept) < len(struct.operands):
                staying[struct] = kept
    if staying:
        keep_members(module, staying)
    return len(staying) > 0


def _is_block(variable: Instruction) -> bool:
    return (
        variable.op == op.Variable
        and variable.storage_class in _LAID_OUT
        and not variable.has(enums.Decoration.LinkageAttributes)
    )


def _has_offsets(struct: Instruction) -> bool:
    placed = {each.member for each in struct.decorations if each.kind == enums.Decoration.Offset}
    return len(placed) == len(struct.operands)


class _Usage:
    """A type that anything but a block's variable or an access chain mentions is needed whole."""

    def __init__(self, module: Module) -> None:
        self.whole: set[Instruction] = set()
        self.members: dict[Instruction, set[int]] = {}
        for declaration in module.globals + module.epilogue:
            if not (effects.is_type(declaration.op) or _is_block(declaration)):
                self._visit(declaration)
        for function in module.functions:
            for instruction in [function, *function.parameters, *function.instructions()]:
                self._visit(instruction)

    def _visit(self, instruction: Instruction) -> None:
        if effects.is_access_chain(instruction.op):
            for _, struct, member in members_named(instruction) or []:
                self.members.setdefault(struct, set()).add(member)
        elif not effects.is_debug(instruction.op):
            types.gather(instruction.type, self.whole)
            for operand in instruction.operands:
                types.gather(operand if effects.is_type(operand.op) else operand.type, self.whole)
