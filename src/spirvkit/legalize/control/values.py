"""Carrying values through variables while edges move."""

from __future__ import annotations

from spirvkit.analysis.dominators import Dominators
from spirvkit.ir import types
from spirvkit.ir.builder import Builder
from spirvkit.ir.core import NO_TYPE, Block, Instruction
from spirvkit.spec import effects, enums, op


def demote_phis(builder: Builder) -> None:
    """Give each phi a variable, which every predecessor stores to and the phi's block loads."""
    variables: dict[Instruction, Instruction] = {}
    blocks = builder.function.blocks
    for block in blocks:
        for phi in block.phis:
            variables[phi] = builder.local(phi.type, phi.name)
    for block in blocks:
        builder.block = block
        builder.location = block.terminator.location
        for target in block.successors():
            for phi in target.phis:
                builder.store(variables[phi], block.phi_inputs[phi])
        block.phi_inputs = {}
    builder.location = None
    for block in blocks:
        loads: list[Instruction] = []
        for phi in block.phis:
            if phi.decorations:  # they must outlive the load
                loads.append(Instruction(op.Load, phi.type, [variables[phi]], (), phi.location))
                phi.become(op.CopyObject, [loads[-1]])
            else:
                phi.become(op.Load, [variables[phi]])
            loads.append(phi)
        block.body = loads + block.body
        block.phis = []


def restore_dominance(builder: Builder) -> None:
    """Mend each use that its definition still always precedes, but no longer dominates."""
    _Mender(builder).run()


class _Mender:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.blocks = builder.function.blocks
        self.dominators = Dominators(builder.function)
        # Stand-ins are added too: a later block may recompute one of their users.
        self.homes = {each: block for block in self.blocks for each in block.body}
        self.variables: dict[Instruction, Instruction] = {}
        self.stand_ins: dict[Instruction, Instruction] = {}  # those in the current block

    def run(self) -> None:
        for block in self.blocks:
            self.builder.block = block
            self.stand_ins = {}
            body = block.body
            block.body = []
            for instruction in body:
                if not effects.is_debug(instruction.op):
                    self.mend(instruction)
                elif self.out_of_reach(instruction):
                    continue
                block.body.append(instruction)
            self.mend(block.terminator)
        for block in self.blocks if self.variables else []:
            self.add_stores(block)

    def out_of_reach(self, user: Instruction) -> list[Instruction]:
        found: list[Instruction] = []
        for operand in user.operands:
            home = self.homes.get(operand)
            if home is not None and not self.dominators.dominates(home, self.builder.block):
                found.append(operand)
        return found

    def mend(self, user: Instruction) -> None:
        waiting = self.out_of_reach(user)
        if not waiting:
            return
        self.builder.location = user.location
        while waiting:
            value = waiting.pop()
            if value in self.stand_ins:
                continue
            if not _must_be_recomputed(value):
                self.stand_ins[value] = self.reload(value)
                continue
            missing = [each for each in self.out_of_reach(value) if each not in self.stand_ins]
            if missing:
                waiting.append(value)
                waiting.extend(missing)
            else:
                twin = self.builder.keep(value.clone())
                self.use_stand_ins(twin)
                self.stand_ins[value] = twin
                self.homes[twin] = self.builder.block
        self.use_stand_ins(user)

    def use_stand_ins(self, user: Instruction) -> None:
        user.operands = [self.stand_ins.get(operand, operand) for operand in user.operands]

    def reload(self, value: Instruction) -> Instruction:
        if value not in self.variables:
            self.variables[value] = self.builder.local(value.type, value.name)
        loaded = self.builder.load(self.variables[value])
        non_uniform = value.decoration(enums.Decoration.NonUniform)
        if non_uniform is not None:
            loaded = self.builder.emit(op.CopyObject, value.type, [loaded])
            loaded.decorations = (non_uniform,)
        self.homes[loaded] = self.builder.block
        return loaded

    def add_stores(self, block: Block) -> None:
        body = block.body
        block.body = []
        for value in body:
            block.body.append(value)
            if value in self.variables:
                store = Instruction(op.Store, NO_TYPE, [self.variables[value], value], (), value.location)
                block.body.append(store)


def _must_be_recomputed(value: Instruction) -> bool:
    """No variable may hold a logical pointer, an image or a sampler, so these are made again."""
    if types.is_plain_data(value.type):
        return False
    if value.op == op.Load:
        return value.pointer.type.storage_class == enums.StorageClass.UniformConstant
    return effects.is_pure(value.op)
