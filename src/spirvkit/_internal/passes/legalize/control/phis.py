"""Turn phis into variables that the edges into their block store to.

Such a variable is live only along one edge, so all blocks share the same few. That keeps the result
small: where the ways to many blocks come to run through one, it needs a phi for each variable only.
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.spec import enums, op


def demote_phis(builder: Builder) -> None:
    """Leaves the blocks in reverse post-order."""
    function = builder.function
    blocks = function.blocks
    variables = _share_variables(builder)
    for block in blocks:
        if block.phi_inputs:
            _store_inputs(builder, block, variables)
    for block in blocks:
        for phi in block.phis:
            phi.become(op.Load, [variables[phi]])
        block.body = block.phis + block.body
        block.phis = []
    function.blocks = cfg.reverse_postorder(function)


def _share_variables(builder: Builder) -> dict[Instruction, Instruction]:
    """The variable of each phi."""
    pools: dict[tuple[Instruction, bool], list[Instruction]] = {}
    variables: dict[Instruction, Instruction] = {}
    for block in builder.function.blocks:
        taken: dict[tuple[Instruction, bool], int] = {}
        for phi in block.phis:
            is_relaxed = phi.has(enums.Decoration.RelaxedPrecision)
            kind = (phi.type, is_relaxed)
            pool = pools.setdefault(kind, [])
            position = taken.get(kind, 0)
            taken[kind] = position + 1
            if position == len(pool):
                pool.append(builder.local(phi.type))
                if is_relaxed:
                    pool[-1].decorate(enums.Decoration.RelaxedPrecision)
            variables[phi] = pool[position]
    return variables


def _store_inputs(builder: Builder, block: Block, variables: dict[Instruction, Instruction]) -> None:
    """An edge gets a block of its own only if it disagrees with another about a variable."""
    stored: dict[Instruction, Instruction] = {}
    detours: dict[Block, Block] = {}
    for target in block.successors():
        values = {variables[phi]: block.phi_inputs[phi] for phi in target.phis}
        if all(stored.get(variable, value) is value for variable, value in values.items()):
            stored.update(values)
        else:
            detours[target] = Block()
            detours[target].jump(target)
            _store_all(builder, detours[target], values)
    _store_all(builder, block, stored)
    block.targets = [detours.get(target, target) for target in block.targets]
    block.phi_inputs = {}


def _store_all(builder: Builder, block: Block, values: dict[Instruction, Instruction]) -> None:
    builder.block = block
    for variable, value in values.items():
        builder.store(variable, value)
