"""Give a loop a header that is not also where another construct ends or continues.

naga takes the back edge to such a header for a break out of the other construct.

    OpLoopMerge %next ...               OpLoopMerge %between ...
    ...                         =>      %between = OpLabel
    %next = OpLabel                     OpBranch %next
    OpLoopMerge ...                     %next = OpLabel
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module


def separate_loop_headers(module: Module, context: Context) -> bool:
    changed = False
    for function in module.functions:
        if any(_ends_at_loop(block) or _continues_at_loop(block) for block in function.blocks):
            edges.tidy(module, function)
            _separate(function)
            edges.tidy(module, function)
            changed = True
    return changed


def _ends_at_loop(header: Block) -> bool:
    return header.merge is not None and header.merge.continue_target is not None


def _continues_at_loop(header: Block) -> bool:
    target = header.continue_target
    return target is not None and target is not header and target.continue_target is not None


def _separate(function: Function) -> None:
    predecessors = cfg.predecessors(function)
    for header in function.blocks.copy():
        if header.merge is not None and _ends_at_loop(header):
            header.merge = _block_before(header.merge, function, predecessors)
        if header.continue_target is not None and _continues_at_loop(header):
            header.continue_target = _block_before(header.continue_target, function, predecessors)


def _block_before(loop: Block, function: Function, predecessors: list[list[Block]]) -> Block:
    entering = [each for each in predecessors[loop.index] if each.index < loop.index]
    function.blocks.append(edges.join_edges(entering, loop))
    return function.blocks[-1]
