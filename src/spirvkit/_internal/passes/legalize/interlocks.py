"""Leave a fragment shader one critical section, which spans all that it had and runs exactly once.

    begin; old = x; end;                    begin; old = x;
    if (c) { begin; x = old + 1; end; }  => if (c) { x = old + 1; } end;

DXC wraps each access to an ordered view in a section of its own.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.analysis.constructs import Constructs
from spirvkit._internal.analysis.reach import Reach
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.edit.returns import unify_returns
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_MARKS: Final = frozenset([op.BeginInvocationInterlockEXT, op.EndInvocationInterlockEXT])


def merge_interlocks(module: Module, context: Context) -> bool:
    locking = Reach(module, _MARKS)
    mains = dict.fromkeys([each.function for each in module.entry_points])
    entries = [each for each in mains if each in locking.functions]
    if all(_has_one_section(module, each, locking) for each in entries):
        return False
    old_marks = set(find(module, _MARKS))
    for entry in entries:
        unify_returns(module, entry)
        _enclose(module, entry, locking)
    for function in calls.reachable_functions(entries):
        remove_instructions(function, old_marks)
    return True


def _sites(function: Function, locking: Reach) -> list[tuple[Block, Instruction]]:
    return [(block, each) for block in function.blocks for each in block.body if locking.includes(each)]


def _outermost_blocks(module: Module, function: Function) -> list[Block]:
    edges.tidy(module, function)
    constructs = Constructs(function)
    return [each for each in function.blocks if constructs.around(each) is None and not each.continue_target]


def _has_one_section(module: Module, entry: Function, locking: Reach) -> bool:
    outermost = set(_outermost_blocks(module, entry))
    found = [each.op if block in outermost else op.Nop for block, each in _sites(entry, locking)]
    return found == [op.BeginInvocationInterlockEXT, op.EndInvocationInterlockEXT]


def _enclose(module: Module, entry: Function, locking: Reach) -> None:
    outermost = _outermost_blocks(module, entry)
    sites = _sites(entry, locking)
    if not sites:
        return
    (first_home, first), (last_home, last) = sites[0], sites[-1]
    opening = [each for each in outermost if each.index <= first_home.index][-1]
    closing = next(each for each in outermost if each.index >= last_home.index)
    end = closing.body.index(last) + 1 if closing is last_home else 0
    closing.body.insert(end, Instruction(op.EndInvocationInterlockEXT, NO_TYPE, [], (), last.location))
    begin = opening.body.index(first) if opening is first_home else len(opening.body)
    opening.body.insert(begin, Instruction(op.BeginInvocationInterlockEXT, NO_TYPE, [], (), first.location))
