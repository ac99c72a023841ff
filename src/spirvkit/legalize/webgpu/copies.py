"""Turn copies of memory into loads and stores, and drop instructions that do nothing.

OpCopyMemory %to %from     =>     OpStore %to (OpLoad %from)
"""

from __future__ import annotations

from typing import Final

from spirvkit.context import Context
from spirvkit.ir.builder import Builder
from spirvkit.ir.core import Instruction
from spirvkit.ir.module import Module
from spirvkit.legalize.rewriting import rewrite_opcodes
from spirvkit.legalize.version import expand_copy
from spirvkit.spec import op

_HINTS: Final = (op.Nop, op.AssumeTrueKHR, op.ExpectKHR)


def expand_copies(module: Module, context: Context) -> bool:
    """Turn copies of memory into loads and stores, and drop other copies."""
    opcodes = frozenset([op.CopyMemory, op.CopyObject, op.AccessChain, op.InBoundsAccessChain, *_HINTS])
    return rewrite_opcodes(module, opcodes, _expand)


def _expand(builder: Builder, instruction: Instruction) -> Instruction | None:
    if instruction.op == op.CopyMemory:
        return expand_copy(builder, instruction)
    if instruction.op == op.ExpectKHR:
        value, _ = instruction.operands
        return value
    if instruction.op in _HINTS:
        return builder.block  # nothing uses it, so any other instruction may take its place
    return instruction.operand if len(instruction.operands) == 1 else None
