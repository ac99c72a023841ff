"""Give a merge block to paths that meet without one, since WGSL has no statement for that.

if c { a; goto shared } else { goto shared }     =>     if c { a }
shared: b                                               b
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.control.structurize import structurize_function
from spirvkit._internal.spec import op


@define("webgpu-joins", "Make paths meet only at merge blocks")
def merge_joins(module: Module, context: Context) -> bool:
    functions = [each for each in module.functions if _has_bare_join(each)]
    for function in functions:
        structurize_function(module, function)
    return len(functions) > 0


def _has_bare_join(function: Function) -> bool:
    declared: set[Block | None] = set()
    for block in function.blocks:
        declared.update([block.merge, block.continue_target])
        if block.terminator.op == op.Switch:
            declared.update(block.targets)
    return any(
        block not in declared and sum([each.index < block.index for each in sources]) > 1
        for block, sources in zip(function.blocks, cfg.predecessors(function), strict=True)
    )
