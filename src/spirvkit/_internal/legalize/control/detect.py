"""Finding the functions that need structurizing. This runs on every input, so it is kept light."""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.constructs import Construct, Constructs
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def unstructured_functions(module: Module) -> list[Function]:
    """None in an OpenCL kernel, which may branch as it likes."""
    if not module.is_shader:
        return []
    return [function for function in module.functions if _is_unstructured(function)]


def _is_unstructured(function: Function) -> bool:
    if not (function.blocks and function.entry.targets) or not _has_gap(function):
        return False
    # A structured function may still order its blocks oddly, or do anything in unreachable ones.
    ordered = Function(function.type)
    ordered.blocks = cfg.reverse_postorder(function, structural=True)
    return _has_gap(ordered)


def _has_gap(function: Function) -> bool:
    """Whether, with the blocks in this order, a fork has no header or a branch breaks the nesting."""
    constructs = Constructs(function)
    cases: set[Block] = set()  # a fork may fall through to one
    for block in function.blocks:
        is_selection = block.merge is not None and block.continue_target is None
        if block.terminator.op == op.Switch:
            if not is_selection:
                return True
            cases.update(block.targets)
        construct = constructs.innermost(block)
        ways_on = 0
        for target in block.successors():
            if construct is not None and _is_exit(construct, block, target):
                continue
            if target.index <= block.index or constructs.around(target) is not construct:
                return True
            ways_on += target not in cases
        if ways_on > 1 and not is_selection:
            return True
    return False


def _is_exit(construct: Construct, source: Block, target: Block) -> bool:
    """Whether a branch ends its selection, breaks, continues, or is the back edge."""
    loop = None if construct.loop is None else construct.loop.header
    latch = None if loop is None else loop.continue_target
    if target.index <= source.index:
        return target is loop and latch is not None and source.index >= latch.index
    for left in (construct, construct.breakable, construct.loop):
        if left is not None and target is left.merge:
            return True
    return target is latch
