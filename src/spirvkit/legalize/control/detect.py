"""Finding the functions that need structurizing. This runs on every input, so it is kept light."""

from __future__ import annotations

from spirvkit.analysis import cfg
from spirvkit.ir.core import Block, Function
from spirvkit.ir.module import Module
from spirvkit.spec import op


def unstructured_functions(module: Module) -> list[Function]:
    """None in an OpenCL kernel, which may branch as it likes."""
    if not module.is_shader:
        return []
    return [function for function in module.functions if lacks_merges(function)]


def lacks_merges(function: Function) -> bool:
    if not _has_gap(function.blocks):
        return False
    if all(block.merge is None for block in function.blocks):
        return True
    # A structured function may still order its blocks oddly, or do anything in unreachable ones.
    return _has_gap(cfg.reverse_postorder(function, structural=True))


def _has_gap(blocks: list[Block]) -> bool:
    """Whether, read in this order, a fork or a backward branch has no header to account for it."""
    passed: set[Block] = set()
    exits: set[Block] = set()  # where a conditional branch may lead without opening a selection
    for block in blocks:
        passed.add(block)
        for target in block.targets:
            if target in passed and target.continue_target is None:
                return True
        if block.merge is not None:
            exits.add(block.merge)
        if block.continue_target is not None:
            exits.add(block.continue_target)
            exits.add(block)
        if block.terminator.op == op.Switch:
            if block.merge is None:
                return True
            exits.update(block.targets)
        elif len(block.targets) == 2 and (block.merge is None or block.continue_target is not None):
            if_true, if_false = block.targets
            if if_true is not if_false and if_true not in exits and if_false not in exits:
                return True
    return False
