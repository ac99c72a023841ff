"""Returns, and the rules for the merge instructions that a function has."""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.constructs import Construct, Constructs
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.base.errors import InvalidModuleError
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.spec import effects, op


def check_control_flow(function: Function) -> None:
    for block in function.blocks:
        _check_terminator(function, block)
    if any(block.merge is not None for block in function.blocks):
        in_order = Function(function.type)
        in_order.blocks = cfg.reverse_postorder(function, structural=True)
        _check_headers(in_order)
        _check_edges(in_order)
        cfg.number_blocks(function)


def _check_terminator(function: Function, block: Block) -> None:
    terminator = block.terminator
    if effects.is_return(terminator.op):
        returns_value = terminator.op == op.ReturnValue
        if not (
            terminator.operand.type is function.type if returns_value else function.type.op == op.TypeVoid
        ):
            raise InvalidModuleError(f"{block!r} does not return the type of {function!r}")
    elif terminator.op == op.Switch and len(set(terminator.literals)) < len(terminator.literals):
        raise InvalidModuleError(f"the switch of {block!r} has one case twice")
    if block is function.entry and block.phis:
        raise InvalidModuleError(f"the entry block {block!r} has a phi")


def _check_headers(function: Function) -> None:
    dominators = Dominators(function, structural=True)
    predecessors = cfg.predecessors(function)
    for header in function.blocks:
        merge = header.merge
        target = header.continue_target
        if merge is None:
            continue
        if merge is header or merge is target or not dominators.dominates(header, merge):
            raise InvalidModuleError(f"{merge!r} cannot be the merge of {header!r}")
        if target is not None:
            latches = [block for block in predecessors[header.index] if block.index >= header.index]
            if len(latches) != 1:
                raise InvalidModuleError(f"the loop {header!r} needs exactly one back edge")
            if not (dominators.dominates(header, target) and dominators.dominates(target, latches[0])):
                raise InvalidModuleError(f"{target!r} cannot be the continue target of {header!r}")


def _check_edges(function: Function) -> None:
    constructs = Constructs(function)
    for construct in constructs.all:
        if constructs.around(construct.merge) is not construct.parent:
            raise InvalidModuleError(f"the construct of {construct.header!r} overlaps another")
    for block in function.blocks:
        inside = constructs.innermost(block)
        for target in block.successors():
            goes_on = target.index > block.index and constructs.around(target) is inside
            if not goes_on and not (inside is not None and _is_exit(inside, target)):
                raise InvalidModuleError(f"the branch from {block!r} to {target!r} is not structured")


def _is_exit(construct: Construct, target: Block) -> bool:
    loop = construct.loop
    breakable = construct.breakable
    return (
        target is construct.merge
        or (breakable is not None and target is breakable.merge)
        or (loop is not None and target in (loop.merge, loop.header.continue_target, loop.header))
    )
