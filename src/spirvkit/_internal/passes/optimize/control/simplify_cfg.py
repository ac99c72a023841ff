"""Remove the blocks and constructs that decide nothing.

if (a) { } else { x(); }        =>      the header branches straight to the merge block
if (b) { break; }               =>      one conditional branch
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.merge_blocks import absorb, merge_blocks
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.control.one_trip import dissolve_one_trip
from spirvkit._internal.spec import effects, op


def simplify_cfg(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if simplify_cfg_in(module, each)]


def simplify_cfg_in(module: Module, function: Function) -> bool:
    if len(function.blocks) < 2:
        return False
    changed = merge_blocks(module, function)
    if not module.is_shader:
        return changed
    if dissolve_one_trip(module, function):
        merge_blocks(module, function)
        changed = True
    if _bypass_empty_arms(function):
        merge_blocks(module, function)
        changed = True
    return changed


def shorten_loops(module: Module, context: Context) -> bool:
    """Make the last block of a loop's body its continue target, if nothing else continues.

    This comes last, since a continue construct restricts what other passes may do.
    """
    changed = False
    if module.is_shader:
        for function in module.functions:
            if function.has_loop():
                changed = _shorten_loops_in(module, function) or changed
    return changed


def _shorten_loops_in(module: Module, function: Function) -> bool:
    changed = edges.tidy(module, function)
    graph = graph_of(function)
    predecessors = graph.predecessors()
    constructs = graph.constructs()
    merges = {construct.merge for construct in constructs.all}
    gone: set[Block] = set()
    for loop in constructs.all:
        continue_target = loop.header.continue_target
        if continue_target is None or continue_target.continue_target is not None:
            continue
        sources = predecessors[continue_target.index]
        if len(sources) != 1 or sources[0].terminator.op != op.Branch:
            continue
        last = sources[0]
        if (
            constructs.around(last) is loop
            and last not in merges
            and last.merge is None
            and _may_continue(last)
        ):
            absorb(last, continue_target)
            loop.header.continue_target = last
            gone.add(continue_target)
    if gone:
        function.blocks = [block for block in function.blocks if block not in gone]
        function.resolve()
    return changed or len(gone) > 0


def _may_continue(block: Block) -> bool:
    """A callee may kill, which would keep a driver's own inliner out of a continue construct."""
    return not any(
        each.op == op.FunctionCall or each.op == op.DemoteToHelperInvocation for each in block.body
    )


def _bypass_empty_arms(function: Function) -> bool:
    predecessors = graph_of(function).predecessors()
    landmarks = cfg.landmarks(function)
    changed = False
    for block in function.blocks:
        merge = block.merge
        if merge is None or block.continue_target is not None or block.terminator.op != op.BranchConditional:
            continue
        for arm in block.targets:
            if landmarks[arm.index] or len(predecessors[arm.index]) > 1 or not _only_jumps(arm):
                continue
            target = arm.targets[0]
            leaves = target.index > merge.index
            is_guard = leaves and merge in block.targets and len(predecessors[merge.index]) == 1
            if target in block.targets or target.index <= arm.index or not (target is merge or is_guard):
                continue
            edges.redirect(block, arm, target)
            for phi in target.phis:
                block.phi_inputs[phi] = arm.phi_inputs[phi]
            if target is not merge:
                block.clear_merge()
            changed = True
            break
    return changed


def _only_jumps(block: Block) -> bool:
    return (
        block.terminator.op == op.Branch
        and not block.phis
        and all(effects.is_debug(each.op) for each in block.body)
    )
