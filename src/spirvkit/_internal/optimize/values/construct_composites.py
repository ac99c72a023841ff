"""A chain of inserts that fills every slot of a composite becomes one construct.

The last insert of a slot wins. Links that something else uses stay.

    %a = OpCompositeInsert %v2 %x %undef 0     =>     %b = OpCompositeConstruct %v2 %x %y
    %b = OpCompositeInsert %v2 %y %a 1
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.edit.removal import remove_if_unused
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op

_MAX_PARTS: Final = grammar.MAX_WORDS - 3
# Chains may fork. Sharing only a short stretch keeps both the time and the output linear.
_MAX_SHARED_LINKS: Final = 16


@define("construct-composites", "Turn chains of inserts into one construction")
def construct_composites(module: Module, context: Context) -> bool:
    changed = False
    for function in module.functions:
        changed = construct_composites_in(module, function) or changed
    return changed


def construct_composites_in(module: Module, function: Function) -> bool:
    links = [each for block in function.blocks for each in block.body if _is_link(each)]
    if not links:
        return False
    continued = {_base(link) for link in links}
    walked = fresh_mark()
    bypassed: list[Instruction] = []
    for end in links:
        parts = None if end in continued else _parts(end, walked)
        if parts is not None:
            bypassed.append(_base(end))
            end.become(op.CompositeConstruct, parts)
    if bypassed:
        remove_if_unused(function, bypassed)
    return len(bypassed) > 0


def _is_link(instruction: Instruction) -> bool:
    return instruction.op == op.CompositeInsert and len(instruction.literals) == 1


def _base(link: Instruction) -> Instruction:
    _, base = link.operands
    return base


def _parts(end: Instruction, walked: int) -> list[Instruction] | None:
    count = types.part_count(end.type)
    if not 0 < count <= _MAX_PARTS:
        return None
    slots: dict[int, Instruction] = {}
    shared = 0
    link = end
    while _is_link(link) and shared <= _MAX_SHARED_LINKS:
        shared += int(link.mark == walked)
        link.mark = walked
        (slot,) = link.literals
        part, link = link.operands
        if slot < count:
            slots.setdefault(slot, part)
        if len(slots) == count:
            return [slots[index] for index in range(count)]
    return None
