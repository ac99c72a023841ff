"""Reductions of control flow: a branch goes one way, a loop runs once or never, a call is inlined."""

from collections.abc import Sequence
from functools import partial

from spirvkit._internal.analysis import calls, cfg
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.branches import simplify_branch
from spirvkit._internal.edit.inlining import inline_calls
from spirvkit._internal.edit.repair import restore_dominance
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.tools.reduce.reduction import Reduction

# A block, with its function.
Site = tuple[Function, Block]


def _blocks(module: Module) -> list[Site]:
    return [(function, block) for function in module.functions for block in function.blocks]


def _decisions(module: Module) -> list[Site]:
    """The branches that may go either way without making a loop endless."""
    exits = {block.merge for _, block in _blocks(module) if block.continue_target is not None}
    return [
        (function, block)
        for function, block in _blocks(module)
        if len(block.targets) > 1
        and not constants.is_scalar(block.terminator.operand)
        and exits.isdisjoint(block.targets)
    ]


def _decide(way: bool, module: Module, sites: Sequence[Site]) -> None:
    """A switch keeps one half of its cases, so that any case can be singled out."""
    for _, block in sites:
        terminator = block.terminator
        if terminator.op == op.BranchConditional:
            terminator.operands = [module.boolean(way)]
        elif len(terminator.literals) == 1:
            terminator.operands = [module.constant(terminator.operand.type, terminator.literals[0] + way)]
        else:
            middle = len(terminator.literals) // 2
            half = slice(middle) if way else slice(middle, None)
            terminator.literals = terminator.literals[half]
            block.targets = [block.targets[0], *block.targets[1:][half]]
    _fold_branches(module, sites)


def _fold_branches(module: Module, sites: Sequence[Site]) -> None:
    for function in dict.fromkeys(function for function, _ in sites):
        edges.tidy(module, function)
        predecessors = cfg.predecessors(function)
        for block in function.blocks:
            if len(block.targets) > 1:
                simplify_branch(module, block, predecessors)
        edges.tidy(module, function)
        function.resolve()


def _loops(module: Module) -> list[Site]:
    return [(function, block) for function, block in _blocks(module) if block.continue_target is not None]


def _leave_at_once(module: Module, sites: Sequence[Site]) -> None:
    merges = {header.merge for _, header in sites}
    for _, block in _blocks(module):
        if block.terminator.op == op.BranchConditional and not merges.isdisjoint(block.targets):
            block.terminator.operands = [module.boolean(block.targets[0] in merges)]
    _fold_branches(module, sites)


def _run_once(module: Module, sites: Sequence[Site]) -> None:
    for function, header in sites:
        edges.tidy(module, function)
        if header.continue_target is not None and header in function.blocks:
            _leave_at_latch(module, function, header)
    _fold_branches(module, sites)


def _leave_at_latch(module: Module, function: Function, header: Block) -> None:
    """What follows the loop gets the values that the second turn would have started with."""
    merge = header.merge
    assert merge is not None
    predecessors = cfg.predecessors(function)
    latch, leavers = predecessors[header.index][-1], predecessors[merge.index]
    if latch not in leavers:
        for phi in merge.phis:
            passed = leavers[0].phi_inputs[phi] if leavers else module.undef(phi.type)
            latch.phi_inputs[phi] = latch.phi_inputs[passed] if passed in header.phis else passed
        finals = {phi: Instruction(op.Phi, phi.type, []) for phi in header.phis}
        for block in function.blocks[merge.index :]:
            for user in (*block.body, block.terminator):
                user.operands = [finals.get(each, each) for each in user.operands]
            block.phi_inputs = {phi: finals.get(value, value) for phi, value in block.phi_inputs.items()}
        for phi, final in finals.items():
            merge.phis.append(final)
            latch.phi_inputs[final] = latch.phi_inputs[phi]
            for leaver in leavers:
                leaver.phi_inputs[final] = phi
    latch.terminator = Instruction(op.BranchConditional, NO_TYPE, [module.boolean(False)])
    latch.targets = [header, merge]
    restore_dominance(module, function)


def _calls(module: Module) -> list[Instruction]:
    return [call for function in module.functions for call in calls.calls_in(function)]


def _inline(module: Module, sites: Sequence[Instruction]) -> None:
    chosen = set(sites)
    for function in calls.callees_first(module):
        inline_calls(module, function, chosen.__contains__)


DECIDE_BRANCHES = (
    Reduction("branches are not taken", _decisions, partial(_decide, False)),
    Reduction("branches are taken", _decisions, partial(_decide, True)),
)
SHORTEN_LOOPS = (
    Reduction("loops are left at once", _loops, _leave_at_once),
    Reduction("loops run once", _loops, _run_once),
)
INLINE_CALLS = Reduction("calls are inlined", _calls, _inline)
