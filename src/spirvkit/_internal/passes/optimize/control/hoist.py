"""Move what every trip of a loop computes alike in front of the loop.

    for (i = 0; i < n; i++)                     t = push.stride * id;
        out[i] = push.stride * id + i;    =>    for (i = 0; i < n; i++) out[i] = t + i;

Only what is safe even if the loop never runs moves, and only so much as not to crowd the registers.
A loop that is marked `Unroll` is left to the driver, which then does better.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.constructs import Construct
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Block, Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.rules.rewriter import allow_overflow
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import LoopControl, StorageClass

_MAX_HOISTED: Final = 8  # for one loop


def hoist_invariants(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    looping = [each for each in functions if each.has_loop()]
    if not looping:
        return []
    qualifiers = memory.Qualifiers(module)
    changed: list[Function] = []
    for function in looping:
        tidied = edges.tidy(module, function)
        if _Hoisting(function, qualifiers).run() or tidied:
            changed.append(function)
    return changed


class _Hoisting:
    def __init__(self, function: Function, qualifiers: memory.Qualifiers) -> None:
        self._function = function
        self._qualifiers = qualifiers
        graph = graph_of(function)
        self._constructs = graph.constructs()
        self._dominators = graph.dominators()
        self._predecessors = graph.predecessors()
        self._first_mark = fresh_mark()  # an instruction's mark is this plus the index of its block
        self._counts: dict[Construct, int] = {}

    def run(self) -> bool:
        for block in self._function.blocks:
            for each in block.phis + block.body:
                each.mark = self._first_mark + block.index
        for block in self._function.blocks:
            construct = self._constructs.innermost(block)
            loop = None if construct is None else construct.loop
            sources = [] if loop is None else self._predecessors[loop.header.index]
            if loop is not None and len(sources) == 2 and not loop.header.control[0] & LoopControl.Unroll:
                entry, latch = sources
                if (
                    len(entry.targets) == 1
                    and entry.index < loop.header.index
                    and self._dominators.dominates(block, latch)
                ):
                    block.body = [each for each in block.body if not self._moves(each, loop, entry)]
        return len(self._counts) > 0

    def _moves(self, instruction: Instruction, loop: Construct, entry: Block) -> bool:
        for operand in instruction.operands:
            if operand.mark >= self._first_mark + loop.header.index:
                return False
        count = self._counts.get(loop, 0)
        if count >= _MAX_HOISTED or not self._is_safe(instruction):
            return False
        self._counts[loop] = count + int(instruction.type.op != op.TypePointer)
        instruction.mark = self._first_mark + entry.index
        allow_overflow(instruction)
        entry.body.append(instruction)
        return True

    def _is_safe(self, instruction: Instruction) -> bool:
        if instruction.op != op.Load and instruction.op != op.AccessChain:
            return effects.is_speculatable(instruction.op) and types.is_scalar(
                types.scalar_of(instruction.type)
            )
        chain = instruction.pointer if instruction.op == op.Load else instruction
        root = root_of(chain)
        if root.op != op.Variable or root.storage_class not in (
            StorageClass.PushConstant,
            StorageClass.Input,
        ):
            return False
        if chain is not root and (
            chain.op != op.AccessChain or chain.pointer is not root or constants.path_of(chain) is None
        ):
            return False
        return chain is instruction or (
            types.is_scalar(types.scalar_of(instruction.type))
            and memory.is_plain_access(instruction)
            and self._qualifiers.is_stable(root)
        )
