"""Pointers and images."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.images import ImageAccess
from spirvkit._internal.passes.optimize.rules.rewriter import Rewriter, Rule, changed_to
from spirvkit._internal.spec import effects, enums, families, op

_OWN_MEMORY: Final = (enums.StorageClass.Function, enums.StorageClass.Private)


def _chain(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    base = instruction.pointer
    if instruction.type.storage_class != base.type.storage_class:
        # DXC passes a resource to a function as if it were a local, and leaves this for inlining to mend.
        instruction.type = rewriter.module.pointer_type(base.type.storage_class, instruction.type.pointee)
        return instruction
    if len(instruction.operands) == 1:
        return base if base.type is instruction.type else None
    if effects.is_access_chain(base.op) and (
        not base.decorations or base.decorations == instruction.decorations
    ):
        opcode = instruction.op if instruction.op == base.op else op.AccessChain
        return changed_to(instruction, opcode, base.operands + instruction.indices)
    for position in range(1, len(instruction.operands)):
        if _is_negative(instruction.operands[position]) and _is_logical(rewriter, base):
            # It may never run, but is invalid as it stands. Unsigned, it is out of bounds all the same.
            instruction.operands[position] = rewriter.module.uint(-1)
            return instruction
    return None


def _is_negative(index: Instruction) -> bool:
    if index.op != op.Constant or not (index.type.signed or index.type.width == 64):
        return False
    return constants.to_signed(index.bits, index.type.width) < 0


def _is_logical(rewriter: Rewriter, pointer: Instruction) -> bool:
    is_address = pointer.type.storage_class == enums.StorageClass.PhysicalStorageBuffer
    return rewriter.module.is_shader and not is_address


def _copy_memory(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    """A load and a store are what other passes understand."""
    target, source = instruction.operands[:2]
    if instruction.literals or target.type.op != op.TypePointer or source.type.op != op.TypePointer:
        return None
    if target.type.storage_class not in _OWN_MEMORY and source.type.storage_class not in _OWN_MEMORY:
        return None
    value_type = source.type.pointee
    if value_type is not target.type.pointee or not types.is_plain_data(value_type):
        return None
    return changed_to(instruction, op.Store, [target, rewriter.emit(op.Load, value_type, [source])])


def _load(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    """A lane of an input is taken from the whole vector, which all the lanes can share."""
    chain = instruction.pointer
    if chain.op != op.AccessChain or len(chain.operands) != 2 or instruction.literals:
        return None
    variable, index = chain.operands
    vector_type = variable.type.pointee
    if variable.op != op.Variable or variable.storage_class != enums.StorageClass.Input:
        return None
    lane = constants.index_into(vector_type, index)
    if vector_type.op != op.TypeVector or lane == types.UNKNOWN or not rewriter.allows_constants(vector_type):
        return None
    whole = rewriter.emit(op.Load, vector_type, [variable])
    return changed_to(instruction, op.CompositeExtract, [whole], (lane,))


def _interpolation(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    """Before legalization, glslang's HLSL interpolates the value of an input, not the input."""
    value, *place = instruction.operands
    if types.is_pointer(value.type):
        return None
    if value.op == op.Load and value.pointer.type.storage_class == enums.StorageClass.Input:
        return changed_to(instruction, instruction.op, [value.pointer, *place])
    if value.op != op.CompositeExtract and value.op != op.VectorShuffle:
        return None
    whole = value.operands[0]
    if whole is not value.operands[-1] or whole.type.op != op.TypeVector:
        return None
    interpolated = rewriter.emit(instruction.op, whole.type, [whole, *place])
    return changed_to(instruction, value.op, [interpolated] * len(value.operands), value.literals)


def _image(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    combined = instruction.operand
    if combined.op != op.SampledImage:
        return None
    image, _ = combined.operands
    return image if image.type is instruction.type else None


def _constant_offset(rewriter: Rewriter, instruction: Instruction) -> Instruction | None:
    """Vulkan allows a variable offset only for gathers, and then needs a capability."""
    mask = instruction.mask
    if not mask & enums.ImageOperands.Offset or mask & enums.ImageOperands.ConstOffset:
        return None
    access = ImageAccess(instruction)
    offset = access.options[enums.ImageOperands.ConstOffset] = access.options.pop(enums.ImageOperands.Offset)
    return instruction if effects.is_constant(offset[0].op) and access.apply() else None


RULES: Final[dict[int, Rule]] = {
    op.AccessChain: _chain,
    op.InBoundsAccessChain: _chain,
    op.CopyMemory: _copy_memory,
    op.Load: _load,
    op.Image: _image,
    **dict.fromkeys(families.INTERPOLATIONS, _interpolation),
    **dict.fromkeys(families.TEXTURE_READS, _constant_offset),
    **dict.fromkeys(families.SPARSE_TEXTURE_READS, _constant_offset),
}
