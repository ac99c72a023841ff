"""An image or sampler may only be used in the block that loads it, and a pair in the block that makes it.

Passes that move uses away call this.

    %t = OpLoad %image %map             =>      if (c) { OpImageFetch (OpLoad %image %map) ... }
    if (c) { OpImageFetch %t ... }
"""

from __future__ import annotations

from spirvkit._internal.analysis.pointers import is_handle
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.spec import effects, enums, op


def keep_handles_local(function: Function) -> bool:
    """Make each handle again in the other blocks that use it. One that is left without a use goes."""
    if len(function.blocks) < 2:
        return False
    homes: dict[Instruction, Block] = {}
    repeated: dict[Instruction, None] = {}
    for block in function.blocks:
        is_self_contained = True
        for instruction in block.body:
            if homes and is_self_contained and not effects.is_debug(instruction.op):
                for operand in instruction.operands:
                    if is_handle(operand.type) and homes.get(operand, block) is not block:
                        is_self_contained = False
            if is_handle(instruction.type) and _is_repeatable(instruction):
                homes[instruction] = block
        if not is_self_contained:
            repeated.update(dict.fromkeys(_repeat_in(block, homes)))
    if repeated:
        _remove_unused(function, repeated)
    return len(repeated) > 0


def _is_repeatable(handle: Instruction) -> bool:
    if handle.op == op.Load:
        return handle.pointer.type.storage_class == enums.StorageClass.UniformConstant
    return handle.op == op.SampledImage or handle.op == op.Image or handle.op == op.CopyObject


def _repeat_in(block: Block, homes: dict[Instruction, Block]) -> dict[Instruction, Instruction]:
    """Gives the copy of each handle that the block took from another."""
    copies: dict[Instruction, Instruction] = {}
    pending = block.body[::-1]
    block.body = []
    while pending:
        user = pending[-1]
        for position, operand in enumerate([] if effects.is_debug(user.op) else user.operands):
            if homes.get(operand, block) is block:
                continue
            if operand not in copies:
                copies[operand] = operand.clone()
                homes[copies[operand]] = block
                pending.append(copies[operand])
                break  # its own operands come first
            user.operands[position] = copies[operand]
        else:
            block.body.append(pending.pop())
    return copies


def _remove_unused(function: Function, suspects: dict[Instruction, None]) -> None:
    used: set[Instruction] = set()
    for block in function.blocks:
        used.update(block.phi_inputs.values())
    for user in reversed(function.instructions()):
        if not effects.is_debug(user.op) and (user in used or user not in suspects):
            used.update([each for each in user.operands if each in suspects])
    remove_instructions(function, {each for each in suspects if each not in used})
