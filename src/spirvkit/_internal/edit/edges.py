"""Moving edges, and putting a function back in order afterwards."""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.graphs import graph_of, known_graph
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def redirect(source: Block, old: Block, new: Block) -> None:
    """Move the edges from `source` to `old`. The phis of `new` are the caller's affair."""
    source.targets = [new if target is old else target for target in source.targets]


def join_edges(sources: list[Block], target: Block) -> Block:
    """A new block, not yet in the function, through which `sources` now reach `target`."""
    joint = Block()
    joint.jump(target)
    for phi in target.phis:
        joined = Instruction(op.Phi, phi.type, [], (), phi.location)
        joined.decorations = phi.decorations
        joint.phis.append(joined)
        joint.phi_inputs[phi] = joined
        for source in sources:
            source.phi_inputs[joined] = source.phi_inputs.pop(phi)
    for source in sources:
        redirect(source, target, joint)
    return joint


def tidy(module: Module, function: Function) -> bool:
    """Drop unreachable blocks, and put the rest in structural order. True if any code went.

    An unreachable merge block or continue target must stay, but is emptied.
    """
    before = len(function.blocks)
    known = known_graph(function)
    if before <= 1 or (known is not None and known.unreachable is not None and _are_empty(known.unreachable)):
        return False
    reachable = function.blocks if _is_plainly_reachable(function.blocks) else cfg.reverse_postorder(function)
    unreachable = _others(function.blocks, reachable) if len(reachable) < before else []
    emptied = len(unreachable) > 0 and _empty_unreachable(module, function, reachable, unreachable)
    function.blocks = cfg.reverse_postorder(function, structural=True)
    graph_of(function).unreachable = _others(function.blocks, reachable) if unreachable else []
    return emptied or len(function.blocks) < before


def _others(blocks: list[Block], some: list[Block]) -> list[Block]:
    among = fresh_mark()
    for block in some:
        block.mark = among
    return [block for block in blocks if block.mark != among]


def _are_empty(blocks: list[Block]) -> bool:
    for block in blocks:
        if block.body or block.phis or block.terminator.operands:
            return False
        for target in block.targets:
            for phi in target.phis:
                passed = block.phi_inputs.get(phi)
                if passed is None or passed.op != op.Undef or passed.type is not phi.type:
                    return False
    return True


def _is_plainly_reachable(blocks: list[Block]) -> bool:
    """Whether an earlier block leads to each. They are usually in order, and this beats a search."""
    reached = blocks[0].mark = fresh_mark()
    for block in blocks:
        if block.mark != reached:
            return False
        for target in block.targets:
            target.mark = reached
    return True


def _empty_unreachable(
    module: Module, function: Function, reachable: list[Block], unreachable: list[Block]
) -> bool:
    loop_of = {block.continue_target: block for block in reachable if block.continue_target is not None}
    keep_edges = _is_continue_construct_cut(function, set(unreachable), loop_of)

    changed = False
    for block in unreachable:
        changed = changed or len(block.body) + len(block.phis) > 0
        block.phis = []
        block.body = []
        if keep_edges and block.targets:
            block.terminator.operands = [module.undef(value.type) for value in block.terminator.operands]
            continue
        block.clear_merge()
        block.targets = [loop_of[block]] if block in loop_of else []
        block.terminator = Instruction(op.Branch if block.targets else op.Unreachable, NO_TYPE, [])
    for block in unreachable:
        block.phi_inputs = {
            phi: module.undef(phi.type) for target in block.successors() for phi in target.phis
        }
    return changed


def _is_continue_construct_cut(function: Function, dead: set[Block], loop_of: dict[Block, Block]) -> bool:
    """Whether part of a reachable continue construct is not. It must still lead back, on paper."""
    end: Block | None = None
    if loop_of:
        for block in cfg.reverse_postorder(function, structural=True):
            if block is end:
                end = None
            if end is None and block in loop_of and block not in dead:
                end = loop_of[block].merge
            if end is not None and block in dead:
                return True
    return False
