"""A chain of inserts that fills every slot of a composite becomes one construct.

The last insert of a slot wins. Links that something else uses stay.

    %a = OpCompositeInsert %v2 %x %undef 0     =>     %b = OpCompositeConstruct %v2 %x %y
    %b = OpCompositeInsert %v2 %y %a 1
"""

from __future__ import annotations

from bisect import bisect_right
from operator import itemgetter
from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_if_unused
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar, op

_MAX_PARTS: Final = grammar.MAX_WORDS - 3
# Chains may fork. Sharing only a short stretch keeps both the time and the output linear.
_MAX_SHARED_LINKS: Final = 16


def construct_composites(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if construct_composites_in(module, each)]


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
    if len(links) > _MAX_SHARED_LINKS:
        bypassed += _read_through(function, links)
    if bypassed:
        remove_if_unused(function, bypassed)
    return len(bypassed) > 0


def _read_through(function: Function, links: list[Instruction]) -> list[Instruction]:
    """Give each extract from a long chain its part at once. `simplify` searches only a short way back."""
    chains: dict[Instruction, tuple[_Chain, int]] = {}
    for link in links:
        if _is_link(link):
            chain, length = chains.get(_base(link), (None, 0))
            if chain is None or length < chain.length:  # a fork starts a chain of its own
                chain = _Chain(_base(link))
            chain.length += 1
            chain.inserts.setdefault(link.literals[0], []).append((chain.length, link.operands[0]))
            chains[link] = (chain, chain.length)
    bypassed: list[Instruction] = []
    for block in function.blocks:
        for each in block.body:
            if each.op == op.CompositeExtract and each.operand in chains:
                bypassed.append(each.operand)
                chain, length = chains[each.operand]
                inserts = chain.inserts.get(each.literals[0], [])
                earlier = bisect_right(inserts, length, key=itemgetter(0))
                source, path = (
                    (inserts[earlier - 1][1], each.literals[1:]) if earlier else (chain.start, each.literals)
                )
                each.become(op.CompositeExtract if path else op.CopyObject, [source], path)
    return bypassed


class _Chain:
    def __init__(self, start: Instruction) -> None:
        self.start = start
        self.length = 0
        self.inserts: dict[int, list[tuple[int, Instruction]]] = {}  # for each index: when, and what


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
