"""Join each block with a successor that has no other way in."""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.edit import edges
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def merge_blocks(module: Module, function: Function) -> bool:
    if len(function.blocks) < 2:
        return False
    changed = edges.tidy(module, function)
    predecessors = graph_of(function).predecessors()
    landmarks = cfg.landmarks(function)
    absorbed = [False] * len(function.blocks)
    had_phis = False
    for block in function.blocks:
        while not absorbed[block.index] and block.terminator.op == op.Branch:
            follower = block.targets[0]
            if (
                len(predecessors[follower.index]) > 1
                or landmarks[follower.index]
                or not _fits(block, follower)
            ):
                break
            had_phis = had_phis or len(follower.phis) > 0
            absorb(block, follower)
            absorbed[follower.index] = True
    if not any(absorbed):
        return changed
    function.blocks = [block for block in function.blocks if not absorbed[block.index]]
    if had_phis:
        function.resolve()
    return True


def absorb(block: Block, follower: Block) -> None:
    """Append to a block the one that only it leads to. Its phis are left for `resolve`."""
    for phi in follower.phis:
        phi.replace_with(block.phi_inputs[phi])
    block.body.extend(follower.body)
    block.take_exit(follower)


def _fits(block: Block, follower: Block) -> bool:
    if follower.continue_target is not None:
        return False
    if block.continue_target is None:
        return True
    return follower.merge is None and len(follower.targets) > 0 and follower.terminator.op != op.Switch
