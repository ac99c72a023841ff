"""Remove the code of one function that nothing observable depends on.

Everything starts out dead, so cycles of phis go too. A store to a local lives only if the local is
read. A selection or loop lives only if it holds something live or decides where live code goes.
A loop without an exit stays.

    for (i = 0; i < n; i++) { sum += i; }       =>      out = 1;
    out = 1;
"""

from __future__ import annotations

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.constructs import Construct
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.analysis.pointers import is_local, root_of
from spirvkit._internal.edit import edges
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op


class DeadCode:
    """Give it callees before their callers, and it also removes calls that have no effect."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.qualifiers = memory.Qualifiers(module)
        self.without_effect: set[Instruction] = set()

    def remove_from(self, function: Function) -> bool:
        if not function.blocks:
            return False
        changed = edges.tidy(self.module, function)
        liveness = _Liveness(self, function)
        liveness.solve()
        if not liveness.has_effect:
            self.without_effect.add(function)
        return liveness.sweep() or changed


class _Liveness:
    def __init__(self, owner: DeadCode, function: Function) -> None:
        self.owner = owner
        self.function = function
        graph = graph_of(function)
        self.constructs = graph.constructs()
        self.predecessors = graph.predecessors()
        # Until it is found live, an instruction's mark is `dead` plus the index of its block.
        self.dead = fresh_mark()
        self.live = fresh_mark()
        self.pending: list[Instruction] = []
        self.stores: dict[Instruction, list[Instruction]] = {}
        self.exits: dict[Construct, list[Block]] = {}  # of the constructs that are not yet live
        self.homes: dict[Instruction, Block] = {}  # of live phis
        self.has_effect = False

    def solve(self) -> None:
        roots = self._number_and_find_roots()
        self._find_exits(roots)
        for root in roots:
            self._need(root)
        while self.pending:
            instruction = self.pending.pop()
            for operand in instruction.operands:
                self._need(operand)
            if instruction.op == op.Phi:
                for predecessor in self.predecessors[self.homes[instruction].index]:
                    self._need(predecessor.phi_inputs[instruction])
                    self._need(predecessor.terminator)
            elif instruction.op == op.Variable and instruction in self.stores:
                for store in self.stores[instruction]:
                    self._need(store)

    def _number_and_find_roots(self) -> list[Instruction]:
        roots: list[Instruction] = []
        for variable in self.function.variables:
            variable.mark = self.dead
        for block in self.function.blocks:
            mark = self.dead + block.index
            for phi in block.phis:
                phi.mark = mark
            for instruction in block.body:
                instruction.mark = mark
                if not effects.is_pure(instruction.op) and self._is_root(instruction):
                    roots.append(instruction)
            block.terminator.mark = mark
        self.has_effect = len(roots) > 0
        return roots

    def _is_root(self, instruction: Instruction) -> bool:
        opcode = instruction.op
        if effects.only_computes(opcode):
            return self.owner.qualifiers.must_read(instruction)
        if opcode == op.Store:
            root = root_of(instruction.pointer)
            if (
                is_local(root)
                and memory.is_plain_access(instruction)
                and not self.owner.qualifiers.is_volatile(root)
            ):
                self.stores.setdefault(root, []).append(instruction)
                return False
        elif opcode == op.FunctionCall:
            return instruction.callee not in self.owner.without_effect
        return not effects.is_debug(opcode)

    def _find_exits(self, roots: list[Instruction]) -> None:
        """Tie each branch to the construct that needs it, or make it a root."""
        is_structured = self.owner.module.is_shader
        if is_structured:
            for construct in self.constructs.all:
                exits = self.predecessors[construct.merge.index].copy()
                if construct.is_loop and not exits:
                    roots.append(construct.header.terminator)
                    self.has_effect = True
                if construct.header.continue_target is not None:
                    exits.extend(self.predecessors[construct.header.continue_target.index])
                self.exits[construct] = exits
        for block in self.function.blocks:
            terminator = block.terminator
            if not block.targets or not is_structured:
                roots.append(terminator)
                if not (effects.is_return(terminator.op) or terminator.op == op.Unreachable):
                    self.has_effect = True
            elif terminator.operands:
                innermost = self.constructs.innermost(block)
                if innermost is None:
                    roots.append(terminator)
                else:
                    self.exits[innermost].append(block)

    def _need(self, instruction: Instruction) -> None:
        if not self._is_dead(instruction):
            return
        block = self.function.blocks[instruction.mark - self.dead]
        instruction.mark = self.live
        self.pending.append(instruction)
        if instruction.op == op.Phi:
            self.homes[instruction] = block
        is_inside = instruction is block.terminator or block.continue_target is not None
        if is_inside or block.mark != self.live:  # a block's mark says that all around it is live
            block.mark = self.live
            construct = self.constructs.innermost(block) if is_inside else self.constructs.around(block)
            while construct is not None and construct in self.exits:
                self.pending.append(_user_of_branches(construct.header, self.exits.pop(construct)))
                construct = construct.parent

    def _is_dead(self, instruction: Instruction) -> bool:
        return self.dead <= instruction.mark < self.live

    def sweep(self) -> bool:
        function = self.function
        changed = False
        lost_phis = False
        for block in function.blocks:
            body = self._survivors(block.body)
            phis = self._survivors(block.phis)
            changed = changed or body is not block.body
            lost_phis = lost_phis or phis is not block.phis
            block.body, block.phis = body, phis
        if lost_phis:
            for block in function.blocks:
                if any(phi.mark != self.live for phi in block.phi_inputs):
                    block.phi_inputs = {
                        phi: value for phi, value in block.phi_inputs.items() if phi.mark == self.live
                    }
        variables = self._survivors(function.variables)
        changed = changed or lost_phis or variables is not function.variables
        function.variables = variables

        for construct in self.exits:
            construct.header.jump(construct.merge)
            construct.header.clear_merge()
        if self.exits:
            edges.tidy(self.owner.module, function)
        return changed or len(self.exits) > 0

    def _survivors(self, instructions: list[Instruction]) -> list[Instruction]:
        """The same list if all survive."""
        for instruction in instructions:
            if not self._survives(instruction):
                return [each for each in instructions if self._survives(each)]
        return instructions

    def _survives(self, instruction: Instruction) -> bool:
        """Whether it is live, or describes only what is."""
        if instruction.mark == self.live:
            return True
        if not effects.is_debug(instruction.op):
            return False
        for operand in instruction.operands:
            if self._is_dead(operand) and not effects.is_debug(operand.op):
                return False
        return True


def _user_of_branches(header: Block, exits: list[Block]) -> Instruction:
    """A stand-in for a live construct on the worklist, so that nesting needs no recursion."""
    return Instruction(op.Nop, NO_TYPE, [header.terminator] + [block.terminator for block in exits])
