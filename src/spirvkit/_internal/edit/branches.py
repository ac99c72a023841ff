"""Folding one branch without breaking the rules of structured control flow."""

from __future__ import annotations

from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Block
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def simplify_branch(module: Module, block: Block, predecessors: list[list[Block]]) -> bool:
    """Drop the edges that are never taken. `edges.tidy` must follow."""
    terminator = block.terminator
    if terminator.op == op.Switch:
        return _simplify_switch(module, block, predecessors)
    changed = terminator.operand.op == op.LogicalNot
    if changed:
        terminator.become(op.BranchConditional, [terminator.operand.operand], terminator.literals[::-1])
        block.targets = block.targets[::-1]
    taken = taken_target(block)
    if taken is None:
        return changed
    if module.is_shader:
        # A loop needs its back edge, and a branch without a merge of its own needs the enclosing one.
        if any(target is not taken and target.index <= block.index for target in block.targets):
            return changed
        merge = block.merge if block.continue_target is None else None
        if merge is not None and any(_exits_early(source, merge) for source in predecessors[merge.index]):
            return changed
    if block.continue_target is None:
        block.clear_merge()
    block.jump(taken)
    return True


def taken_target(block: Block) -> Block | None:
    """Where a conditional branch always goes."""
    if_true, if_false = block.targets
    condition = block.terminator.operand
    if constants.is_scalar(condition):
        return if_true if condition.bits else if_false
    return if_true if if_true is if_false else None


def _exits_early(source: Block, merge: Block) -> bool:
    return len(source.targets) > 1 and source.merge is not merge


def _may_fall_into(case: Block, header: Block, predecessors: list[list[Block]]) -> bool:
    """Such a branch needs no merge block only as long as its target is a case."""
    return case is not header.merge and any(
        header.index < source.index < case.index and len(source.targets) > 1
        for source in predecessors[case.index]
    )


def _simplify_switch(module: Module, block: Block, predecessors: list[list[Block]]) -> bool:
    """What is left is a switch with only a default, which nested breaks may still need."""
    selector = block.terminator.operand
    cases = block.terminator.literals
    taken, *others = block.targets
    if constants.is_scalar(selector):
        if not cases or any(_may_fall_into(case, block, predecessors) for case in block.successors()):
            return False
        taken = others[cases.index(selector.bits)] if selector.bits in cases else taken
    elif any(other is not taken for other in others):
        return False
    if block.merge is None:
        block.jump(taken)
    else:
        block.terminator.become(op.Switch, [module.uint(0)])
        block.targets = [taken]
    return True
