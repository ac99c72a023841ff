"""Replace a selection by selects, if its arms are short and may safely both run.

Only scalars and vectors are selected. `DontFlatten` is obeyed, and `Flatten` allows longer arms.

    if (c) x = a + 1; else x = b;       =>      x = c ? a + 1 : b;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.merge_blocks import merge_blocks
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.rules.rewriter import allow_overflow
from spirvkit._internal.spec import effects, enums, grammar, op

_MAX_COST: Final = 6  # instructions that run although the source skipped them
_MAX_COST_IF_WANTED: Final = 32
_MAX_PHIS: Final = 8


def if_convert(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if if_convert_in(module, each, context.is_for_size)]


def if_convert_in(module: Module, function: Function, for_size: bool) -> bool:
    headers = [block for block in function.blocks if _is_candidate(block)]
    if not headers:
        return False
    predecessors = graph_of(function).predecessors().copy()
    changed = False
    for header in reversed(headers):
        is_wanted = for_size or header.control[0] & enums.SelectionControl.Flatten != 0
        changed = (
            _convert(module, function, header, predecessors, _MAX_COST_IF_WANTED if is_wanted else _MAX_COST)
            or changed
        )
    if changed:
        edges.tidy(module, function)
        function.resolve()
        merge_blocks(module, function)
    return changed


def _is_candidate(block: Block) -> bool:
    merge = block.merge
    return (
        merge is not None
        and block.continue_target is None
        and merge.continue_target is None
        and block.terminator.op == op.BranchConditional
        and block.control[0] & enums.SelectionControl.DontFlatten == 0
        and 0 < len(merge.phis) <= _MAX_PHIS
        and all(types.is_scalar(types.scalar_of(phi.type)) for phi in merge.phis)
    )


def _convert(
    module: Module, function: Function, header: Block, predecessors: list[list[Block]], budget: int
) -> bool:
    merge = header.merge
    assert merge is not None
    if len(predecessors[merge.index]) != 2:
        return False
    hoisted: list[Instruction] = []
    ends: list[Block] = []
    for block in header.targets:
        end = header
        while block is not merge:
            if (
                block.terminator.op != op.Branch
                or block.merge is not None
                or len(predecessors[block.index]) > 1
            ):
                return False
            for instruction in block.body:
                if effects.is_debug(instruction.op):
                    continue  # what it says would be false on the other path
                budget -= 1
                if budget < 0 or not effects.is_speculatable(instruction.op):
                    return False
                hoisted.append(instruction)
            if any(phi.replacement is None for phi in block.phis):
                return False
            end, block = block, block.targets[0]
        ends.append(end)

    builder = Builder(module, function, header)
    builder.location = header.terminator.location
    for instruction in hoisted:
        allow_overflow(instruction)
    header.body.extend(hoisted)
    condition = header.terminator.operand
    if_true, if_false = ends
    for phi in merge.phis:
        chooser = condition
        if phi.type.op == op.TypeVector and module.version < grammar.V1_4:
            chooser = builder.construct(module.bool_type_like(phi.type), [condition] * types.lanes(phi.type))
        chosen = builder.select(chooser, if_true.phi_inputs[phi], if_false.phi_inputs[phi])
        chosen.decorations = phi.decorations
        phi.replace_with(chosen)
    header.clear_merge()
    header.jump(merge)
    predecessors[merge.index] = [header]
    return True
