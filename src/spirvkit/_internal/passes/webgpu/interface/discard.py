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
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Value, define, epilogues, only_if, replace, when
from spirvkit._internal.ir import images
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import StorageClass
from spirvkit._internal.spec.families import ATOMICS, FLOAT_ATOMICS

_DEMOTION: Final = frozenset([op.DemoteToHelperInvocation])
_NEED_NEIGHBOURS: Final = frozenset(
    [
        *range(op.DPdx, op.FwidthCoarse + 1),
        *(*images.IMPLICIT_LEVELS, op.ImageQueryLod),
        *(op.GroupNonUniformQuadBroadcast, op.GroupNonUniformQuadSwap),
    ]
)
_WRITES: Final = (ATOMICS | FLOAT_ATOMICS | {op.ImageWrite}) - {op.AtomicLoad}
_BUFFERS: Final = (StorageClass.StorageBuffer, StorageClass.Uniform)


def lower_discards(module: Module, context: Context) -> bool:
    exits = [block.terminator for function in module.functions for block in function.blocks]
    terminations = [each for each in exits if each.op == op.TerminateInvocation]
    for each in terminations:
        each.op = op.Kill
    demotions = find(module, _DEMOTION)
    if not demotions:
        return len(terminations) > 0
    demoting, deriving = _functions_with(module, _DEMOTION), _functions_with(module, _NEED_NEIGHBOURS)
    if any(_derives_after_demotion(each, demoting, deriving) for each in demoting & deriving):
        _defer(module, demotions, demoting)
    else:
        discard = define(module, None, lambda code: code.end(op.Kill))
        for each in demotions:
            each.type = discard.type
            each.become(op.FunctionCall, [discard])
    return True


def _does(instruction: Instruction, opcodes: frozenset[int], functions: set[Function]) -> bool:
    return instruction.op in opcodes or (
        instruction.op == op.FunctionCall and instruction.callee in functions
    )


def _functions_with(module: Module, opcodes: frozenset[int]) -> set[Function]:
    """Themselves, or in what they call."""
    found: set[Function] = set()
    for function in calls.callees_first(module):
        if any(_does(each, opcodes, found) for block in function.blocks for each in block.body):
            found.add(function)
    return found


def _derives_after_demotion(function: Function, demoting: set[Function], deriving: set[Function]) -> bool:
    pending = [(each, False) for each in function.blocks]
    entered: set[Block] = set()  # by an invocation that may be demoted
    while pending:
        block, is_demoted = pending.pop()
        for each in block.body:
            if is_demoted and _does(each, _NEED_NEIGHBOURS, deriving):
                return True
            is_demoted = is_demoted or _does(each, _DEMOTION, demoting)
        for target in block.targets if is_demoted else []:
            if target not in entered:
                entered.add(target)
                pending.append((target, True))
    return False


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
        if each.op in _WRITES or (each.op == op.Store and each.pointer.type.storage_class in _BUFFERS)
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
