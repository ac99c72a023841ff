"""Spell both ways of dropping a fragment as `OpKill`, which front ends read as WGSL's `discard`.

A demotion may stand in the middle of a block or in a continue construct, so it becomes a call.

    OpDemoteToHelperInvocation     =>     OpFunctionCall %void %discard      ; whose body is OpKill
    OpTerminateInvocation                 OpKill
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.rewriting import find
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.webgpu.facts import ONLY_KILL


@define("webgpu-discard", "Turn demotion and termination into OpKill", provides=[ONLY_KILL])
def lower_discards(module: Module, context: Context) -> bool:
    exits = [block.terminator for function in module.functions for block in function.blocks]
    terminations = [each for each in exits if each.op == op.TerminateInvocation]
    for each in terminations:
        each.op = op.Kill
    demotions = find(module, frozenset([op.DemoteToHelperInvocation]))
    if demotions:
        discard = Function(module.void_type())
        module.functions.append(discard)
        builder = Builder(module, discard)
        builder.enter(Block())
        builder.terminate(op.Kill, [], [])
        for each in demotions:
            each.type = discard.type
            each.become(op.FunctionCall, [discard])
    return len(terminations) + len(demotions) > 0
