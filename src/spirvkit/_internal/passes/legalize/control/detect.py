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
    switches: list[Block] = []
    for block in function.blocks:
        is_selection = block.merge is not None and block.continue_target is None
        if block.terminator.op == op.Switch:
            if not is_selection:
                return True
            cases.update(block.targets)
            switches.append(block)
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
    return len(switches) > 0 and _has_tangled_cases(function, constructs, switches)


def _has_tangled_cases(function: Function, constructs: Constructs, switches: list[Block]) -> bool:
    """Whether a case enters another anywhere but at its start, or falls into one that is not the next."""
    case_of: dict[Block, Block] = {}  # for the blocks that stand directly in a switch
    for header in switches:
        for target in header.targets:
            around = constructs.around(target)
            if around is not None and around.header is header:
                case_of[target] = target
    falls_into: dict[Block, Block] = {}
    for block in function.blocks:
        case = case_of.get(block)
        if case is None:
            continue
        for target in block.successors() if block.merge is None else [block.merge]:
            if constructs.around(target) is not constructs.around(block):
                continue
            reached = case_of.setdefault(target, case)
            if reached is not case and (
                reached is not target or falls_into.setdefault(case, target) is not target
            ):
                return True
    if len(set(falls_into.values())) < len(falls_into):
        return True
    return len(falls_into) > 0 and any(_falls_out_of_order(header, falls_into) for header in switches)


def _falls_out_of_order(header: Block, falls_into: dict[Block, Block]) -> bool:
    """A default that no number leads to has no place in the list, and passes on what falls into it."""
    default, *listed = header.targets
    is_listed = default in listed
    for position, case in enumerate(listed):
        following = listed[position + 1] if position + 1 < len(listed) else None
        reached = falls_into.get(case)
        if reached is default and not is_listed:
            reached = falls_into.get(default)
        if reached is not None and following is not case and following is not reached:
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
