"""Bring all inputs to the highest version among them, respelling what that version forbids."""

from __future__ import annotations

from spirvkit._internal.edit.buffer_blocks import replace_buffer_blocks
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op


def raise_versions(modules: list[Module]) -> None:
    highest = max([module.version for module in modules])
    for module in modules:
        if module.version < grammar.V1_4 <= highest:
            replace_buffer_blocks(module)
        if module.version < grammar.V1_6 <= highest:
            for function in module.functions:
                _separate_targets(function)
        module.version = highest


def _separate_targets(function: Function) -> None:
    """A conditional branch may no longer have one block as both of its targets."""
    blocks: list[Block] = []
    for block in function.blocks:
        blocks.append(block)
        if block.terminator.op != op.BranchConditional or len(block.successors()) == 2:
            continue
        target = block.targets[0]
        if block.merge is None or block.continue_target is not None:
            block.jump(target)
        else:  # nested code may need the selection, to leave by its merge block
            detour = Block()
            detour.jump(target)
            detour.phi_inputs = block.phi_inputs.copy()
            block.targets = [target, detour]
            blocks.append(detour)
    function.blocks = blocks
