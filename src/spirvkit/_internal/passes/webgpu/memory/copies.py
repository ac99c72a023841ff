"""Turn copies of memory into loads and stores, copy the sample mask by its word, and drop what does nothing.

OpCopyMemory %to %from     =>     OpStore %to (OpLoad %from)
"""

from __future__ import annotations

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.hints import Final
from spirvkit._internal.context import Context
from spirvkit._internal.edit.memory_operands import expand_copy
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.emit import Code, Value, replace
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import BuiltIn, Decoration

_HINTS: Final = (op.Nop, op.AssumeTrueKHR, op.ExpectKHR)
_EXPANDED: Final = frozenset([op.CopyMemory, op.CopyObject, *_HINTS])
_CHAINS: Final = frozenset([op.AccessChain, op.InBoundsAccessChain])


def expand_copies(module: Module, context: Context) -> bool:
    empty_chains = [each for each in find(module, _CHAINS) if len(each.operands) == 1]
    changed = rewrite(module, {*find(module, _EXPANDED), *empty_chains}, _expand)
    masks = {
        each for each in module.variables() if each.decoration_value(Decoration.BuiltIn) == BuiltIn.SampleMask
    }
    if not masks:
        return changed
    whole = {each for each in find(module, frozenset([op.Load, op.Store])) if each.pointer in masks}
    return replace(module, whole, _access_first_word) or changed


def _access_first_word(code: Code, access: Instruction) -> Value:
    """WGSL's sample mask is one word, and Tint finds it only by its index."""
    word = code.place(access.pointer)[0].pinned()
    if access.op == op.Store:
        return word.store(code.value(access.stored)[0])
    return code.value(code.module.null(access.type)).with_part(0, word.load())


def _expand(builder: Builder, instruction: Instruction) -> Instruction:
    if instruction.op == op.CopyMemory:
        return expand_copy(builder, instruction)
    if instruction.op == op.ExpectKHR:
        value, _ = instruction.operands
        return value
    if instruction.op in _HINTS:
        return builder.block  # nothing uses it, so any other instruction may take its place
    return instruction.operand
