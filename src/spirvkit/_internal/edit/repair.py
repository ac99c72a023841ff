"""Mend SSA form after edges were added that bypass definitions.

The new paths must never really need the values that they bypass. Numbers reach their uses through
phis; pointers and handles, which no phi may choose, are computed again where they are needed.
"""

from __future__ import annotations

from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.ssa import promote_locals
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


def restore_dominance(module: Module, function: Function) -> None:
    edges.tidy(module, function)
    _Repair(module, function).run()


def carry_in_variables(module: Module, function: Function) -> None:
    """For new paths that do need the values: each keeps its latest, in a variable, wherever control goes."""
    edges.tidy(module, function)
    _Repair(module, function).spill()


def close_regions(module: Module, function: Function, regions: list[list[Block]]) -> None:
    """Have values leave each region only through variables, so that its blocks can be copied."""
    repair = _Repair(module, function)
    repair.region_of = {block: region[0] for region in regions for block in region}
    repair.spill()


class _Repair:
    def __init__(self, module: Module, function: Function) -> None:
        self.region_of: dict[Block, Block] = {}
        self.function = function
        self.builder = Builder(module, function)
        self.dominators = Dominators(function)
        self.homes = {each: block for block in function.blocks for each in block.phis + block.body}
        self.slots: dict[Instruction, Instruction] = {}
        self.scopes: dict[Instruction, Block] = {}  # the last block to dominate a value and all its uses
        self.stand_ins: dict[Instruction, Instruction] = {}  # within the current block

    def run(self) -> None:
        function = self.function
        others = function.variables
        function.variables = []
        self.spill()
        # A value is needed only since its scope last ran. Saying so spares a phi in every loop around it.
        for value, scope in self.scopes.items():
            self.builder.block = scope
            self.builder.store(self.slots[value], self.builder.module.undef(value.type))
        promote_locals(self.builder.module, function)
        function.variables = others + function.variables

    def spill(self) -> None:
        function = self.function
        for block in self.dominators.preorder:
            self._mend_uses(block)
        if self.slots:
            for block in function.blocks:
                body = [self._store(phi) for phi in block.phis if phi in self.slots]
                for instruction in block.body:
                    body.append(instruction)
                    if instruction in self.slots:
                        body.append(self._store(instruction))
                block.body = body

    def _store(self, value: Instruction) -> Instruction:
        return Instruction(op.Store, NO_TYPE, [self.slots[value], value], (), value.location)

    def _mend_uses(self, block: Block) -> None:
        body = block.body
        block.body = []
        self.builder.block = block
        self.stand_ins = {}
        for instruction in body:
            if not effects.is_debug(instruction.op):
                self._mend(instruction)
            elif not all(self._is_in_reach(operand) for operand in instruction.operands):
                continue
            block.body.append(instruction)
        self._mend(block.terminator)
        for target in block.successors():
            for phi in target.phis:
                block.phi_inputs[phi] = self._reach(block.phi_inputs[phi])

    def _mend(self, user: Instruction) -> None:
        self.builder.location = user.location
        user.operands = [self._reach(operand) for operand in user.operands]

    def _is_in_reach(self, value: Instruction) -> bool:
        home = self.homes.get(value)
        if home is None:
            return True
        here = self.builder.block
        if home in self.region_of and self.region_of[home] is not self.region_of.get(here):
            return False
        return self.dominators.dominates(home, here)

    def _reach(self, wanted: Instruction) -> Instruction:
        if self._is_in_reach(wanted):
            return wanted
        stand_ins = self.stand_ins
        pending = [wanted]
        while pending:
            value = pending.pop()
            if value in stand_ins:
                continue
            if not _must_be_recomputed(value):
                if value not in self.slots:
                    self.slots[value] = self.builder.local(value.type)
                self._widen_scope(value)
                self._stand_in(value, self.builder.load(self.slots[value]))
                continue
            missing = [each for each in value.operands if not (each in stand_ins or self._is_in_reach(each))]
            if missing:
                pending += [value, *missing]
            else:
                self._stand_in(value, self.builder.keep(value.clone()))
                stand_ins[value].operands = [stand_ins.get(each, each) for each in value.operands]
        return stand_ins[wanted]

    def _widen_scope(self, value: Instruction) -> None:
        scope = self.scopes.get(value, self.homes[value])
        while not self.dominators.dominates(scope, self.builder.block):
            scope = self.dominators.parent(scope) or self.function.entry
        self.scopes[value] = scope

    def _stand_in(self, value: Instruction, stand_in: Instruction) -> None:
        self.stand_ins[value] = stand_in
        self.homes[stand_in] = self.builder.block  # a later block may recompute one of its users


def _must_be_recomputed(value: Instruction) -> bool:
    is_repeatable = effects.is_pure(value.op) or (
        value.op == op.Load and value.pointer.type.storage_class == enums.StorageClass.UniformConstant
    )
    return is_repeatable and not types.is_plain_data(value.type)
