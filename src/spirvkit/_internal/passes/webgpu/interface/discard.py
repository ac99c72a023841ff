"""Spell both ways of dropping a fragment as `OpKill`, which front ends read as WGSL's `discard`.

A demoted invocation goes on computing, for the sake of its neighbours' derivatives, but naga ends one that
discards. So where a derivative may follow, a demotion only sets a flag. That holds back all writes to
memory, and discards the fragment at the end. Any other becomes a call, since it may stand inside a block.

    demote;                   demoted = true;
    x = dFdx(v);       =>     x = dFdx(v);
    out[i] = x;               if (!demoted) out[i] = x;
                              if (demoted) discard;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.pointers import BUFFER_CLASSES
from spirvkit._internal.analysis.reach import Reach, may_follow
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Value, define, epilogues, only_if, replace, when
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass
from spirvkit._internal.spec.families import ATOMICS, DERIVATIVES, FLOAT_ATOMICS

_DEMOTION: Final = frozenset([op.DemoteToHelperInvocation])
_NEED_NEIGHBOURS: Final = frozenset(
    [
        *DERIVATIVES,
        *(*images.IMPLICIT_LEVELS, op.ImageQueryLod),
        *(op.GroupNonUniformQuadBroadcast, op.GroupNonUniformQuadSwap),
    ]
)
_WRITES: Final = (ATOMICS | FLOAT_ATOMICS | {op.ImageWrite}) - {op.AtomicLoad}


def lower_discards(module: Module, context: Context) -> bool:
    exits = [block.terminator for function in module.functions for block in function.blocks]
    terminations = [each for each in exits if each.op == op.TerminateInvocation]
    for each in terminations:
        each.op = op.Kill
    demotions = find(module, _DEMOTION)
    if not demotions:
        return len(terminations) > 0
    demoting, deriving = Reach(module, _DEMOTION), Reach(module, _NEED_NEIGHBOURS)
    if any(may_follow(each, demoting.includes, deriving.includes) for each in demoting.functions):
        _defer(module, demotions, set(demoting.functions))
    else:
        discard = define(module, None, lambda code: code.end(op.Kill))
        for each in demotions:
            each.type = discard.type
            each.become(op.FunctionCall, [discard])
    return True


def _defer(module: Module, demotions: list[Instruction], demoting: set[Function]) -> None:
    flag = module.variable(StorageClass.Private, module.bool_type(), "demoted")
    flag.operands = [module.boolean(False)]
    for each in demotions:
        each.become(op.Store, [flag, module.boolean(True)])
    mains = list(dict.fromkeys([each.function for each in module.entry_points if each.function in demoting]))
    writes = {
        each
        for function in calls.reachable_functions(mains)
        for each in function.instructions()
        if each.op in _WRITES or (each.op == op.Store and each.pointer.type.storage_class in BUFFER_CLASSES)
    }

    def hold_back(code: Code, write: Instruction) -> Value:
        return only_if(~code.place(flag).load(), lambda: code.keep(write.clone()))

    def discard_if_demoted(code: Code) -> None:
        with when(code.place(flag).load()):
            code.end(op.Kill)

    replace(module, writes, hold_back)
    discard = define(module, "discard_if_demoted", discard_if_demoted)
    for main in mains:
        for code in epilogues(module, main):
            code.call(discard)
