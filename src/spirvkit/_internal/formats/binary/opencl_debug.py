"""OpenCL.DebugInfo.100 names a function in its `DebugFunction`, which would keep the function alive.

In the IR a `DebugFunctionDefinition` in the function joins the two, as in the newer set.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_FUNCTION: Final = 5  # after the name, the type, the source, the parent and the linkage name


def detach_functions(module: Module) -> None:
    for description in module.globals.copy():
        for at, function in enumerate(description.operands if description.op == op.DebugFunction else []):
            if isinstance(function, Function):
                description.operands[at] = module.intern(op.DebugInfoNone, description.type, [])
                for entry in function.blocks[:1]:
                    definition = Instruction(
                        op.DebugFunctionDefinition, description.type, [description, function]
                    )
                    entry.body.insert(0, definition)


def attached_descriptions(module: Module) -> dict[Instruction, list[Instruction]]:
    """The operands that each `DebugFunction` is written with, if its function is still there."""
    found: dict[Instruction, list[Instruction]] = {}
    for function in module.functions:
        for block in function.blocks:
            for each in block.body:
                if each.op == op.DebugFunctionDefinition:
                    description = each.operands[0]
                    found[description] = operands = description.operands.copy()
                    operands[_FUNCTION] = function
    return found


def may_refer_ahead(description: Instruction, operand: Instruction) -> bool:
    """The set allows that only from a composite to its members."""
    members = (op.DebugTypeMember, op.DebugFunction, op.DebugTypeInheritance)
    return description.op == op.DebugTypeComposite and operand.op in members
