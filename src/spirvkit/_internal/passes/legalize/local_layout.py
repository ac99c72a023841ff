"""Take the explicit layout off variables that the host never sees, where Vulkan forbids it.

That is workgroup memory without blocks and, from SPIR-V 1.5, locals and privates. Such a variable gets a
twin of its type, and values are converted on their way in and out.

    OpStore %local %with_offsets     =>     %plain = OpCopyLogical %Twin %with_offsets
                                            OpStore %local %plain
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.edit.memory_operands import access_operands, expand_copy
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.composites import copy_logically
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Capability, Decoration, StorageClass

_LAYOUT: Final = (
    *(Decoration.Block, Decoration.BufferBlock, Decoration.Offset),
    *(Decoration.ArrayStride, Decoration.MatrixStride),
)


def strip_local_layouts(module: Module) -> bool:
    classes = [StorageClass.Function, StorageClass.Private] if module.version >= grammar.V1_5 else []
    if Capability.WorkgroupMemoryExplicitLayoutKHR not in module.capabilities:
        classes.append(StorageClass.Workgroup)
    pointers = [
        each
        for each in module.globals
        if each.op == op.TypePointer and each.storage_class in classes and _has_layout(each)
    ]
    if not pointers:
        return False
    twins = _Twins(module)
    for pointer in pointers:
        pointer.replace_with(module.pointer_type(pointer.storage_class, twins.of_type(pointer.pointee)))
    module.resolve()
    for variable in module.variables() + [each for owner in module.functions for each in owner.variables]:
        if variable.op == op.Variable and variable.initializer is not None:
            variable.operands = [twins.of_constant(variable.initializer, variable.type.pointee)]
    rewrite_opcodes(module, frozenset([op.CopyMemory]), _expand_if_unlike)
    rewrite_opcodes(module, frozenset([op.Load, op.Store]), _convert)
    return True


def _has_layout(pointer: Instruction) -> bool:
    parts = [pointer, *types.nested_types(pointer.pointee)]
    return any(each.kind in _LAYOUT for part in parts for each in part.decorations)


class _Twins:
    """Types and constants nest at most 255 deep."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._made: dict[Instruction, Instruction] = {}

    def of_type(self, old: Instruction) -> Instruction:
        if old.op not in families.AGGREGATE_TYPES:
            return old
        if old not in self._made:
            twin = old.clone()
            twin.operands = [self.of_type(each) for each in old.operands]
            twin.decorations = tuple([d for d in old.decorations if d.kind == Decoration.RelaxedPrecision])
            is_plain = twin.operands == old.operands and all(d.kind not in _LAYOUT for d in old.decorations)
            self._made[old] = old if is_plain else self._module.declare(twin)
        return self._made[old]

    def of_constant(self, old: Instruction, wanted: Instruction) -> Instruction:
        if old.type is wanted:
            return old
        if old not in self._made:
            parts = old.operands
            if old.op == op.SpecConstantOp:
                parts = [self._part(old, index) for index in range(types.part_count(wanted))]
            parts = [self.of_constant(each, self.of_type(each.type)) for each in parts]
            opcode = op.SpecConstantComposite if old.op == op.SpecConstantOp else old.op
            self._made[old] = self._module.intern(opcode, wanted, parts)
        return self._made[old]

    def _part(self, whole: Instruction, index: int) -> Instruction:
        part_type = types.part_type(whole.type, index)
        return self._module.intern(op.SpecConstantOp, part_type, [whole], (op.CompositeExtract, index))


def _expand_if_unlike(builder: Builder, copy: Instruction) -> Instruction | None:
    target, source, *_ = [each.type for each in copy.operands]
    is_unlike = target.op == source.op == op.TypePointer and target.pointee is not source.pointee
    return expand_copy(builder, copy) if is_unlike else None


def _convert(builder: Builder, access: Instruction) -> Instruction | None:
    if access.pointer.type.op != op.TypePointer:
        return None
    held = access.pointer.type.pointee
    if (access.type if access.op == op.Load else access.stored.type) is held:
        return None
    if access.op == op.Store:
        access.operands[1] = copy_logically(builder, access.stored, held, access)
        return access
    loaded = access_operands(access).apply(builder.load(access.pointer))
    return copy_logically(builder, loaded, access.type, access)
