"""Take out of debug information the constants that an emulation removes, or turns into composites.

DebugGlobalVariable "GAIN" ... %gain     =>     DebugGlobalVariable "GAIN" ... %none
"""

from __future__ import annotations

from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op


def forget_constants(module: Module, gone: set[Instruction]) -> None:
    for record in module.globals.copy():
        if effects.is_debug(record.op) and not gone.isdisjoint(record.operands):
            record.operands = [
                _stand_in(module, record, each) if each in gone else each for each in record.operands
            ]
    for function in module.functions:
        remove_instructions(function, gone)


def _stand_in(module: Module, record: Instruction, constant: Instruction) -> Instruction:
    if record.op == op.DebugGlobalVariable:
        return module.intern(op.DebugInfoNone, module.void_type(), [])
    return module.uint(constant.bits if constants.is_scalar(constant) else 0)  # as a length, 0 is unknown
