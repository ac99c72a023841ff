"""Give a function one return, outside every construct, so that its body can be pasted into another.

Early returns become breaks from a construct that runs once. Inside a loop they break from the loop,
and a flag has the loop's merge block carry on outwards.

    while (a) { if (b) return 1; }      =>      switch (0) { default:
    return 2;                                       while (a) { if (b) { left = true; break; } }
                                                    if (left) { r = 1; break; }
                                                    r = 2;
                                                }
                                                return r;
"""

from __future__ import annotations

from spirvkit._internal.analysis.constructs import Construct, Constructs
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.repair import restore_dominance
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op


def unify_returns(module: Module, function: Function) -> None:
    edges.tidy(module, function)
    returning = [block for block in function.blocks if effects.is_return(block.terminator.op)]
    constructs = graph_of(function).constructs()
    if len(returning) > 1 or (returning and constructs.innermost(returning[0]) is not None):
        _Unification(module, function, constructs).run(returning)


class _Landing:
    """A block where returns meet, with the phi of their result and, after a loop, of the flag."""

    def __init__(self, block: Block, result: Instruction | None, flag: Instruction | None) -> None:
        self.block = block
        self.result = result
        self.flag = flag


class _Unification:
    def __init__(self, module: Module, function: Function, constructs: Constructs) -> None:
        self.module = module
        self.function = function
        self.constructs = constructs
        self.predecessors = graph_of(function).predecessors()
        self.builder = Builder(module, function)
        self.after_loop: dict[Construct, _Landing] = {}
        self.leaves_a_switch = False
        self.builder.enter(Block())
        self.end = _Landing(self.builder.block, self._result_phi([]), None)
        self.builder.ret(self.end.result)

    def run(self, returning: list[Block]) -> None:
        for block in returning:
            values = block.terminator.operands
            block.jump(self._leave(block, self.constructs.innermost(block), values[0] if values else None))
        for loop in reversed(self.constructs.all):
            if loop in self.after_loop:
                self._carry_on_outwards(loop, self.after_loop[loop])
        if self.module.is_shader:
            self._wrap()
        if self.after_loop:
            restore_dominance(self.module, self.function)
        else:
            edges.tidy(self.module, self.function)

    def _result_phi(self, without_result: list[Block]) -> Instruction | None:
        result_type = self.function.type
        if result_type.op == op.TypeVoid:
            return None
        return self.builder.phi(
            result_type, {each: self.module.undef(result_type) for each in without_result}
        )

    def _leave(self, source: Block, inside: Construct | None, result: Instruction | None) -> Block:
        """The block to which `source` breaks in order to return, with its phis fed."""
        landing = self.end
        if inside is not None and inside.loop is not None and self.module.is_shader:
            landing = self.after_loop.get(inside.loop) or self._land_after(inside.loop)
        elif inside is not None and inside.breakable is not None:
            self.leaves_a_switch = True
        for phi in landing.block.phis:
            if phi is landing.flag:
                source.phi_inputs[phi] = self.module.boolean(True)
            elif phi is landing.result and result is not None:
                source.phi_inputs[phi] = result
            else:
                source.phi_inputs[phi] = self.module.undef(phi.type)
        return landing.block

    def _land_after(self, loop: Construct) -> _Landing:
        merge = loop.merge
        breaking = [each for each in self.predecessors[merge.index] if each.index < merge.index]
        builder = self.builder
        builder.enter(edges.join_edges(breaking, merge))
        loop.header.merge = builder.block
        flag = builder.phi(self.module.bool_type(), {each: self.module.boolean(False) for each in breaking})
        self.after_loop[loop] = _Landing(
            builder.block, self._result_phi(breaking), flag if breaking else None
        )
        if not breaking:
            builder.block.phis.remove(flag)
        return self.after_loop[loop]

    def _carry_on_outwards(self, loop: Construct, landing: _Landing) -> None:
        outwards = self._leave(landing.block, loop.parent, landing.result)
        self.builder.block = landing.block
        if landing.flag is None:
            self.builder.branch(outwards)
        else:
            self.builder.branch_if(landing.flag, outwards, loop.merge)

    def _wrap(self) -> None:
        builder = self.builder
        body = self.function.entry
        entry = Block()
        entry.body = [each for each in body.body if each.op == op.DebugFunctionDefinition]
        body.body = [each for each in body.body if each.op != op.DebugFunctionDefinition]
        self.function.blocks.insert(0, entry)
        builder.block = entry
        if not self.leaves_a_switch:
            builder.switch(self.module.uint(0), body, {}, self.end.block)
            return
        # Only a loop can be left from inside a switch.
        header = Block()
        builder.branch(header)
        builder.enter(header)
        builder.branch(body)
        header.merge = self.end.block
        header.continue_target = Block()
        builder.enter(header.continue_target)
        builder.branch(header)
