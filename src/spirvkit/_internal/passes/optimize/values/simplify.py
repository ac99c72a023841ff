"""Fold constants and branches, apply the rules in `rules`, and reuse equal values.

All of it happens in one walk down the dominator tree, so each result feeds the next: a folded
branch decides a phi, which makes a constant, which folds a branch.

    %a = OpIAdd %int %x %int_0
    %b = OpIMul %int %a %y          =>      %b = OpIMul %int %x %y
    %c = OpIMul %int %y %x
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import float_controls, memory
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.branches import simplify_branch
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.edit.non_uniform import forward, loses_non_uniform
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction, Location, decoration_set
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.rules import accesses, composites, floats, integers, logic
from spirvkit._internal.passes.optimize.rules.folding import fold
from spirvkit._internal.passes.optimize.rules.rewriter import Rewriter, Rule
from spirvkit._internal.passes.optimize.values.numbering import Numbering
from spirvkit._internal.spec import effects, op

_MAX_REWRITES: Final = 8  # of one instruction in one walk


def _rules_by_opcode() -> list[Rule | None]:
    table: list[Rule | None] = [None] * op.LIMIT
    for rules in (accesses.RULES, composites.RULES, floats.RULES, integers.RULES, logic.RULES):
        for opcode, rule in rules.items():
            table[opcode] = rule
    return table


_RULES: Final = _rules_by_opcode()


def simplify(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    simplifier = Simplifier(module)
    return [each for each in functions if simplifier.run(each)]


class Simplifier:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.qualifiers = memory.Qualifiers(module)
        self.rounds_to_nearest = float_controls.rounds_to_nearest(module)
        self.is_lax = float_controls.is_lax(module)

    def run(self, function: Function) -> bool:
        if not function.blocks:
            return False
        module = self.module
        tidied = edges.tidy(module, function)
        walk = _Walk(self, function)
        walk.run()
        if walk.has_new_edges:
            edges.tidy(module, function)
        if walk.changed:
            function.resolve()
            keep_handles_local(function)
        return walk.changed or tidied

    def constant_value(self, computation: Instruction) -> Instruction | None:
        """What an instruction that stands in no function gives for its constant operands."""
        function = Function(computation.type)
        builder = Builder(self.module, function)
        builder.enter(builder.block)
        builder.ret(builder.keep(computation))
        self.run(function)
        value = function.entry.terminator.operand
        return value if effects.is_constant(value.op) else None


class _Walk(Rewriter):
    def __init__(self, simplifier: Simplifier, function: Function) -> None:
        super().__init__(simplifier.module, simplifier.rounds_to_nearest, simplifier.is_lax)
        graph = graph_of(function)
        self.dominators = graph.dominators()
        self.predecessors = graph.predecessors()
        self.numbering = Numbering(function.blocks, self.dominators, simplifier.qualifiers)
        self.arrivals: list[list[Block]] = [[] for _ in function.blocks]  # over edges that survive folding
        self.block = function.entry
        self.location: Location | None = None
        self.changed = False
        self.has_new_edges = False

    def run(self) -> None:
        for block in self.dominators.preorder:
            if block.index > 0 and not self.arrivals[block.index] and not self._is_entered_from_below(block):
                continue
            self.block = block
            if block.phis:
                self._simplify_phis(block)
            body = block.body
            block.body = []
            for instruction in body:
                instruction.resolve_operands()
                self.location = instruction.location
                self._add(instruction)
            if block.body == body:
                block.body = body  # it lies near the block in memory
            block.terminator.resolve_operands()
            if (
                block.terminator.operands
                and block.targets
                and simplify_branch(self.module, block, self.predecessors)
            ):
                self.changed = self.has_new_edges = True
            for target in block.successors():
                self.arrivals[target.index].append(block)

    def _is_entered_from_below(self, block: Block) -> bool:
        """Only an irreducible graph has such a block."""
        return any(
            source.index > block.index
            and self.dominators.is_reachable(source)
            and not self.dominators.dominates(block, source)
            for source in self.predecessors[block.index]
        )

    def add_new(self, instruction: Instruction) -> Instruction:
        instruction.location = self.location
        self._add(instruction)
        return instruction.resolved()

    def _add(self, instruction: Instruction) -> None:
        """Append an instruction to the block in its simplest form, or replace it."""
        value = self._rewrite(instruction)
        if value is instruction:
            value = self.numbering.earlier_twin(instruction, self.block) or instruction
        if value is not instruction:
            was_copy = instruction.op == op.CopyObject
            if forward(instruction, value):
                self.changed = True
                return
            self.changed = self.changed or not was_copy
        self.numbering.place(instruction, self.block)
        self.block.body.append(instruction)

    def _rewrite(self, instruction: Instruction) -> Instruction:
        if instruction.op == op.Undef:
            return self.module.undef(instruction.type)
        for _ in range(_MAX_REWRITES):
            opcode = instruction.op
            operands = instruction.operands
            if effects.is_pure(opcode) and effects.is_constant(operands[0].op if operands else op.Nop):
                folded = fold(self, instruction)
                if folded is not None:
                    return folded
                if effects.is_commutative(opcode) and not effects.is_constant(operands[1].op):
                    operands.reverse()
            rule = _RULES[opcode]
            value = None if rule is None else rule(self, instruction)
            if value is None:
                break
            if value is not instruction:
                return value
            self.changed = True
        return instruction

    def _simplify_phis(self, block: Block) -> None:
        earlier = self.arrivals[block.index]
        later = [source for source in self.predecessors[block.index] if source.index >= block.index]
        seen: dict[object, Instruction] = {}
        for phi in block.phis:
            inputs = [source.phi_inputs[phi].resolved() for source in earlier + later]
            value = self._only_value(phi, inputs, len(earlier))
            if value is None:
                value = seen.setdefault((tuple(inputs), decoration_set(phi.decorations)), phi)
            if value is phi or loses_non_uniform(phi, value):
                self.numbering.place(phi, block)
            else:
                phi.replace_with(value)
                self.changed = True

    def _only_value(
        self, phi: Instruction, inputs: list[Instruction], visited_count: int
    ) -> Instruction | None:
        """What a phi always is, where it is defined. Its first inputs come from blocks that were visited."""
        only: Instruction | None = None
        has_gaps = False
        for position, value in enumerate(inputs):
            if value.op == op.Undef:
                has_gaps = True
            elif value is not phi and value is not only:
                if only is not None or (position >= visited_count and not effects.is_constant(value.op)):
                    return None
                only = value
        if only is None:
            return self.module.undef(phi.type)
        home = self.numbering.home(only) if has_gaps else None
        is_available = home is None or (
            home is not self.block and self.dominators.dominates(home, self.block)
        )
        return only if is_available else None
