"""An `OpSampledImage` may only be used in its own block. Passes that move uses away call this."""

from __future__ import annotations

from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.spec import effects, op


def keep_sampled_images_local(function: Function) -> None:
    """Repeat each `OpSampledImage` in the other blocks that use it."""
    has_any = False
    for block in function.blocks if len(function.blocks) > 1 else []:
        if has_any:
            block.body = _with_own_sampled_images(block.body)
            continue
        for instruction in block.body:
            has_any = has_any or instruction.op == op.SampledImage


def _with_own_sampled_images(instructions: list[Instruction]) -> list[Instruction]:
    body: list[Instruction] = []
    own: dict[Instruction, Instruction] = {}
    for instruction in instructions:
        if instruction.op == op.SampledImage:
            own[instruction] = instruction
        for position, operand in enumerate(instruction.operands):
            if operand.op == op.SampledImage and not effects.is_debug(instruction.op):
                if operand not in own:
                    own[operand] = operand.clone()
                    body.append(own[operand])
                instruction.operands[position] = own[operand]
        body.append(instruction)
    return body
