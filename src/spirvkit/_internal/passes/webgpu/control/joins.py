"""Give a merge block to paths that meet without one, since WGSL has no statement for that.

if c { a; goto shared } else { goto shared }     =>     if c { a }
shared: b                                               b
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.control.structurize import structurize_function
from spirvkit._internal.spec import op


def merge_joins(module: Module, context: Context) -> bool:
    functions = [each for each in module.functions if _has_bare_join(each)]
    for function in functions:
        structurize_function(module, function)
    return len(functions) > 0


def _has_bare_join(function: Function) -> bool:
    """Only reachable headers count, and a loop that is its own continue target may still be entered twice."""
    declared: set[Block | None] = set()
    entered: set[Block] = set()
    passed: set[Block] = set()
    if function.blocks:
        for block in cfg.reverse_postorder(function, structural=True):
            passed.add(block)
            declared.update([block.merge, block.continue_target])
            if block.terminator.op == op.Switch:
                declared.update(block.targets)
            for target in block.successors():
                if target in entered and target not in declared and target not in passed:
                    return True
                entered.add(target)
    return False
