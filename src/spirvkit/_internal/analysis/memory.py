"""What may be assumed about memory: whether it can change, and whether an access has to happen."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.descriptors import resources, slot_of
from spirvkit._internal.analysis.pointers import is_local, root_of
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import WHOLE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op

_VOLATILE: Final = 1
_COHERENT: Final = 2
_RESTRICT: Final = 4
_HINTS: Final = enums.MemoryAccess.Aligned | enums.MemoryAccess.Nontemporal
# These change while a shader runs, and older modules do not say so.
_CHANGING_BUILT_INS: Final = (enums.BuiltIn.HelperInvocation, enums.BuiltIn.RayTmaxKHR)


def is_plain_access(access: Instruction) -> bool:
    """Whether the memory operands of a load, store or copy are only hints."""
    masks = access.literals
    if not masks:
        return True
    words = 2 if masks[0] & enums.MemoryAccess.Aligned else 1
    return len(masks) == words and masks[0] & ~_HINTS == 0


def is_read_only(root: Instruction) -> bool:
    """Whether this is a variable that no shader can write."""
    if root.op != op.Variable:
        return False
    storage = root.storage_class
    if storage == enums.StorageClass.Uniform:
        return types.without_arrays(root.type.pointee).has(enums.Decoration.Block)
    return (
        storage == enums.StorageClass.Input
        or storage == enums.StorageClass.UniformConstant
        or storage == enums.StorageClass.PushConstant
    )


class Qualifiers:
    """Which memory is volatile or coherent. One such member counts for its whole variable."""

    def __init__(self, module: Module) -> None:
        self._anywhere = 0
        self._of_variable: dict[Instruction, int] = {}
        self.exclusive: set[Instruction] = set()  # the buffers that no other variable leads to
        for instruction in module.globals:
            self._anywhere |= _declared(instruction)
        if self._anywhere & _RESTRICT:
            self.exclusive = _restricted_buffers(module)
            self._anywhere &= ~_RESTRICT
        self._unwritten = {
            each
            for each in self.exclusive
            if has_throughout(each, each.type.pointee, enums.Decoration.NonWritable)
        }

    def never_changes(self, root: Instruction) -> bool:
        return (is_read_only(root) or root in self._unwritten) and self.is_stable(root)

    def is_volatile(self, root: Instruction) -> bool:
        return self._at(root) & _VOLATILE != 0

    def is_stable(self, root: Instruction) -> bool:
        """Whether the memory keeps its value until this invocation writes it or synchronizes."""
        return self._at(root) & ~_RESTRICT == 0

    def must_read(self, instruction: Instruction) -> bool:
        """Whether this is a read that has to happen: a loop may be waiting on it for another invocation."""
        if instruction.op == op.Load:
            return not is_plain_access(instruction) or not self.is_stable(root_of(instruction.pointer))
        if instruction.op == op.ImageRead or instruction.op == op.ImageSparseRead:
            return instruction.mask & enums.ImageOperands.VolatileTexel != 0 or self._anywhere != 0
        return False

    def _at(self, root: Instruction) -> int:
        if self._anywhere == 0 or is_local(root):
            return _declared(root)
        if root.op != op.Variable:
            return _declared(root) | self._anywhere
        found = self._of_variable.get(root, -1)
        if found < 0:
            found = _declared(root)
            for part in types.nested_types(root.type.pointee):
                found |= _declared(part)
            self._of_variable[root] = found
        return found


def _restricted_buffers(module: Module) -> set[Instruction]:
    """Two views of one binding are the same memory, whatever they say, and so may be an array's elements."""
    views: dict[tuple[int, int], list[Instruction]] = {}
    for variable in resources(module):
        views.setdefault(slot_of(variable), []).append(variable)
    alone = [each[0] for each in views.values() if len(each) == 1 and each[0].op == op.Variable]
    return {
        each
        for each in alone
        if each.type.pointee.op == op.TypeStruct
        and has_throughout(each, each.type.pointee, enums.Decoration.Restrict)
    }


def has_throughout(buffer: Instruction, block: Instruction, kind: int) -> bool:
    """Whether the variable has this decoration, or every member of its block."""
    members = {each.member for each in block.decorations if each.kind == kind and each.member != WHOLE}
    return buffer.has(kind) or (block.op == op.TypeStruct and 0 < len(members) == len(block.operands))


def _declared(target: Instruction) -> int:
    found = 0
    for decoration in target.decorations:
        kind = decoration.kind
        if kind == enums.Decoration.Coherent:
            found |= _COHERENT
        elif kind == enums.Decoration.Restrict:
            found |= _RESTRICT
        elif kind == enums.Decoration.Volatile or (
            kind == enums.Decoration.BuiltIn and decoration.value in _CHANGING_BUILT_INS
        ):
            found |= _VOLATILE
    return found
