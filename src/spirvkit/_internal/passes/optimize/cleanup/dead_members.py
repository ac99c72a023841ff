"""Remove the members of buffer and push constant blocks that no code reaches.

The others keep their offsets, so the host uploads the same bytes. Reflection no longer shows what
went, which is why only `-Os` does this, and not if members, bindings or the interface are to be preserved.
Push constants keep their first and last member, since those give the range that the host pushes.

    uniform U { mat4 view; float far; };        =>      uniform U { layout(offset = 64) float far; };
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.layout import member_layouts
from spirvkit._internal.context import Context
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


def dead_members(module: Module, context: Context) -> bool:
    options = context.options
    if options.preserve_members or options.preserve_bindings or options.preserve_interface:
        return False
    if not any(_is_block(each) for each in module.globals):
        return False
    usage = _Usage(module)
    if context.target.has_wgsl_layout:  # where an array's stride is the size of its element
        for array in module.globals:
            if types.is_array(array) and array.has(enums.Decoration.ArrayStride):
                types.gather(array, usage.whole)
    for variable in module.globals:
        if _is_block(variable) and variable.storage_class == enums.StorageClass.PushConstant:
            usage.keep_range(variable.type.pointee)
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


def _members_by_offset(struct: Instruction) -> list[int]:
    placed = [(each.offset or 0, index) for index, each in enumerate(member_layouts(struct))]
    return [index for _, index in sorted(placed)]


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

    def keep_range(self, block: Instruction) -> None:
        if block.op != op.TypeStruct or not block.operands:
            return
        self.members.setdefault(block, set()).add(_members_by_offset(block)[0])
        while block.op == op.TypeStruct and block.operands:
            last = _members_by_offset(block)[-1]
            self.members.setdefault(block, set()).add(last)
            block = types.without_arrays(block.operands[last])

    def _visit(self, instruction: Instruction) -> None:
        if effects.is_access_chain(instruction.op):
            for _, struct, member in members_named(instruction) or []:
                self.members.setdefault(struct, set()).add(member)
        elif not effects.is_debug(instruction.op):
            types.gather(instruction.type, self.whole)
            for operand in instruction.operands:
                types.gather(operand if effects.is_type(operand.op) else operand.type, self.whole)
