"""Leave a loop from inside a switch by way of the switch's merge block, since WGSL's `break` cannot.

naga takes such a branch for a break out of the switch, and the loop goes on. A `continue` leaves an inner
switch the same way, since Mesa miscompiles one that crosses two.

    loop { switch x { case 2: goto done; } a; }     =>     loop { switch x { case 2: leaving = true; }
    done:                                                         if leaving { break; } a; }
"""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.analysis.constructs import Construct, Constructs
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.repair import restore_dominance
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def route_switch_exits(module: Module, context: Context) -> bool:
    changed = False
    for function in module.functions:
        if any(block.terminator.op == op.Switch for block in function.blocks):
            changed = edges.tidy(module, function) or changed
            for exit_of in (_loop_merge, _continue_target_if_nested):
                changed = _route(module, function, exit_of) or changed
    return changed


def _loop_merge(switch: Construct) -> Block | None:
    return None if switch.loop is None else switch.loop.merge


def _continue_target_if_nested(switch: Construct) -> Block | None:
    if switch.loop is None or _switch_around(switch.parent) is None:
        return None
    return switch.loop.header.continue_target


def _switch_around(construct: Construct | None) -> Construct | None:
    """The switch that a break from here leaves, if it is in a loop."""
    breakable = None if construct is None else construct.breakable
    return None if breakable is None or breakable.is_loop or breakable.loop is None else breakable


def _route(module: Module, function: Function, exit_of: Callable[[Construct], Block | None]) -> bool:
    constructs = Constructs(function)
    members: dict[Construct | None, list[Block]] = {}  # the blocks that a break takes out of each switch
    for block in function.blocks:
        members.setdefault(_switch_around(constructs.innermost(block)), []).append(block)
    builder = Builder(module, function)
    changed = False
    for switch in reversed(constructs.all):
        target = exit_of(switch)
        if target is not None and any(target in each.targets for each in members.get(switch, [])):
            _land(builder, switch, target, members[switch])
            members.setdefault(_switch_around(switch.parent), []).append(builder.block)
            changed = True
    if changed:
        restore_dominance(module, function)
    return changed


def _land(builder: Builder, switch: Construct, loop_exit: Block, members: list[Block]) -> None:
    """Give the switch a new merge block, which takes both kinds of break and sends each on its way."""
    module = builder.module
    leaving = edges.join_edges([each for each in members if loop_exit in each.targets], loop_exit)
    staying = edges.join_edges([each for each in members if switch.merge in each.targets], switch.merge)
    flags: dict[Block, Instruction] = {}
    for block in members:
        if leaving in block.targets or staying in block.targets:
            builder.block = block
            flags[block] = _is_leaving(builder, leaving, staying)
            edges.redirect(block, leaving, staying)
            if block.merge is None and len(block.successors()) == 1:
                block.jump(staying)
            for phi in leaving.phis + staying.phis:
                block.phi_inputs.setdefault(phi, module.undef(phi.type))
    switch.header.merge = staying
    staying.phis += leaving.phis
    staying.phi_inputs.update(leaving.phi_inputs)
    builder.enter(staying)
    builder.branch_if(builder.phi(module.bool_type(), flags), loop_exit, switch.merge)


def _is_leaving(builder: Builder, leaving: Block, staying: Block) -> Instruction:
    block = builder.block
    if leaving not in block.targets or staying not in block.targets:
        return builder.module.boolean(leaving in block.targets)
    condition, (if_true, _) = block.terminator.operand, block.targets
    return condition if if_true is leaving else builder.emit(op.LogicalNot, condition.type, [condition])
