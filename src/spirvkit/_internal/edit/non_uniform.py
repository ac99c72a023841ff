"""Replacing a value without losing the promise that `NonUniform` makes to the driver."""

from __future__ import annotations

from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import enums, op


def forward(instruction: Instruction, value: Instruction) -> bool:
    """Give the users of `instruction` the equal `value`. False if it has to stay, as a copy."""
    if loses_non_uniform(instruction, value):
        instruction.become(op.CopyObject, [value])
        return False
    instruction.replace_with(value)
    return True


def loses_non_uniform(instruction: Instruction, value: Instruction) -> bool:
    return instruction.has(enums.Decoration.NonUniform) and not value.has(enums.Decoration.NonUniform)
