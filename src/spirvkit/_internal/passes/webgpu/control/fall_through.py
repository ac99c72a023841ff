"""Join cases that fall through into one case, in which each part runs under a guard. No code is copied.

Labels of the default case are dropped too: naga lets them fall through into some other case.

switch x { case 1: a;          =>     switch x { case 1, 2: first = x == 2 ? 1 : 0;
           case 2: b; break; }                              if first <= 0 { a; } b; break; }
"""

from __future__ import annotations

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def guard_fall_through(module: Module, context: Context) -> bool:
    changed = False
    for function in module.functions:
        if any(block.terminator.op == op.Switch and len(block.targets) > 1 for block in function.blocks):
            changed = edges.tidy(module, function) or changed
            changed = _guard_function(module, function) or changed
            for block in function.blocks:
                changed = (block.terminator.op == op.Switch and _drop_default_labels(block)) or changed
    return changed


def _drop_default_labels(header: Block) -> bool:
    default, *cases = header.targets
    kept = {
        label: case
        for label, case in zip(header.terminator.literals, cases, strict=True)
        if case is not default
    }
    header.terminator.literals = tuple(kept)
    header.targets = [default, *kept.values()]
    return len(kept) < len(cases)


def _guard_function(module: Module, function: Function) -> bool:
    dominators = Dominators(function, structural=True)
    predecessors = cfg.predecessors(function)
    arrivals: dict[Block, list[Block]] = {}  # the blocks that fall into each case
    chains: list[tuple[Block, list[Block]]] = []
    for header in function.blocks:
        if header.terminator.op != op.Switch:
            continue
        cases = [each for each in header.successors() if each is not header.merge]
        following: dict[Block, Block] = {}
        for case in cases:
            sources = [
                each
                for each in predecessors[case.index]
                if each is not header and not dominators.dominates(case, each)
            ]
            if sources:
                arrivals[case] = sources
                following[_case_of(sources[0], header, dominators)] = case
        for case in cases:
            if case in following and case not in arrivals:
                chain = [case]
                while chain[-1] in following:
                    chain.append(following[chain[-1]])
                chains.append((header, chain))
    if not chains:
        return False

    builder = Builder(module, function)
    labels: dict[Block, list[int]] = {}  # where each case stands among its header's targets
    for header in dict.fromkeys([each for each, _ in chains]):
        for position, target in enumerate(header.targets):
            if target is not header.merge:
                labels.setdefault(target, []).append(position)
    for header, chain in chains:
        _guard_chain(builder, header, chain, labels, arrivals)
    edges.tidy(module, function)
    function.resolve()  # drops the headers' stale inputs to phis
    return True


def _case_of(block: Block, header: Block, dominators: Dominators) -> Block:
    parent = dominators.parent(block)
    while parent is not None and parent is not header:
        block, parent = parent, dominators.parent(parent)
    return block


def _guard_chain(
    builder: Builder,
    header: Block,
    chain: list[Block],
    labels: dict[Block, list[int]],
    arrivals: dict[Block, list[Block]],
) -> None:
    module = builder.module
    builder.location = header.terminator.location
    builder.enter(Block())
    first = _first_part(builder, header, chain, labels)
    for case in chain:
        for position in labels[case]:
            header.targets[position] = builder.block
    builder.block.phi_inputs = {phi: header.phi_inputs[phi] for phi in chain[0].phis}
    for part, case in enumerate(chain[:-1]):
        guard, following = builder.block, chain[part + 1]
        guard.phi_inputs.update({phi: header.phi_inputs[phi] for phi in following.phis})
        builder.branch_if(builder.compare(op.ULessThanEqual, first, module.uint(part)), case, following)
        guard.merge = edges.join_edges([guard, *arrivals[following]], following)
        builder.enter(guard.merge)


def _first_part(
    builder: Builder, header: Block, chain: list[Block], labels: dict[Block, list[int]]
) -> Instruction:
    """The position in the chain of the case that the switch chose."""
    module, selector = builder.module, header.terminator.operand
    default_case, *_ = header.targets
    default = chain.index(default_case) if default_case in chain else 0
    first = module.uint(default)
    for part, case in enumerate(chain):
        if part != default:
            for position in labels[case]:
                label = module.constant(selector.type, header.terminator.literals[position - 1])
                first = builder.select(builder.compare(op.IEqual, selector, label), module.uint(part), first)
    return first
