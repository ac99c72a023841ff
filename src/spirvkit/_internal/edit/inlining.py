"""Replace calls by the bodies of their callees. `inline_functions` decides which.

Expansion goes from the caller downwards, so the work is linear in the size of the result, however
deep the calls. A call stays if the callee has no body, or if it would bring a way out of the
function into a continue construct.
"""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.analysis import cfg
from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.cloning import Cloner
from spirvkit._internal.edit.inlined_locations import InlinedLocations
from spirvkit._internal.edit.local_handles import keep_handles_local
from spirvkit._internal.edit.merge_blocks import merge_blocks
from spirvkit._internal.edit.non_uniform import forward, loses_non_uniform
from spirvkit._internal.edit.returns import unify_returns
from spirvkit._internal.ir.core import NO_TYPE, Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op


def inline_calls(module: Module, function: Function, should_inline: Callable[[Instruction], bool]) -> bool:
    """Inline the calls that `should_inline` picks, also those that inlining brings in."""
    return Inliner(module, should_inline).expand(function)


class _Body:
    """What pasting a callee takes. Making one leaves the callee with a single return."""

    def __init__(self, module: Module, callee: Function) -> None:
        unify_returns(module, callee)
        constructs = graph_of(callee).constructs()
        self.in_continue = [constructs.in_continue(block) for block in callee.blocks]
        # Even a block that never runs must lead on in a continue construct: to the merge around it, if any.
        self.ways_on: dict[Block, Block | None] = {}
        self.has_other_exits = False
        reachable = set(cfg.reverse_postorder(callee))
        for block in callee.blocks:
            if block.targets or effects.is_return(block.terminator.op):
                continue
            if block in reachable:
                self.has_other_exits = True
            else:
                around = constructs.around(block)
                self.ways_on[block] = None if around is None else around.merge


class Inliner:
    """Expand callees before their callers, or not at all: it remembers the bodies that it has pasted."""

    def __init__(self, module: Module, should_inline: Callable[[Instruction], bool]) -> None:
        self.module = module
        self.should_inline = should_inline
        self._bodies: dict[Function, _Body] = {}

    def expand(self, function: Function) -> bool:
        if not any(self._wants(each, False) for block in function.blocks for each in block.body):
            return False
        edges.tidy(self.module, function)
        constructs = graph_of(function).constructs()
        pending = [(block, constructs.in_continue(block)) for block in reversed(function.blocks)]
        function.blocks = []
        changed = False
        while pending:
            block, in_continue = pending.pop()
            function.blocks.append(block)
            added = self._expand_block(function, block, in_continue)
            changed = changed or len(added) > 0
            pending.extend(added[::-1])
        function.resolve()
        merge_blocks(self.module, function)
        keep_handles_local(function)
        return changed

    def _wants(self, instruction: Instruction, in_continue: bool) -> bool:
        if instruction.op != op.FunctionCall or not instruction.callee.blocks:
            return False
        if not self.should_inline(instruction):
            return False
        return not (in_continue and self._body(instruction.callee).has_other_exits)

    def _body(self, callee: Function) -> _Body:
        if callee not in self._bodies:
            self._bodies[callee] = _Body(self.module, callee)
        return self._bodies[callee]

    def _expand_block(self, function: Function, block: Block, in_continue: bool) -> list[tuple[Block, bool]]:
        """Cut a block at its calls. Gives the new blocks, and whether each is in a continue construct."""
        is_whole_loop = block.continue_target is block and block in block.targets
        in_continue = in_continue and not is_whole_loop
        wanted = {
            each for each in block.body if each.op == op.FunctionCall and self._wants(each, in_continue)
        }
        if not wanted or _forks_at_loop_header(block):
            return []
        ending = Block()
        ending.take_exit(block)
        instructions = block.body
        block.body = []
        current = block
        added: list[tuple[Block, bool]] = []
        for instruction in instructions:
            if instruction in wanted:
                following = Block()
                flags = self._body(instruction.callee).in_continue
                pasted = self._paste(function, instruction, current, following, in_continue)
                added.extend([(each, in_continue or flags[position]) for position, each in enumerate(pasted)])
                added.append((following, in_continue))
                current = following
            else:
                (block if instruction.op == op.DebugFunctionDefinition else current).body.append(instruction)
        if is_whole_loop:
            current.jump(ending)
            block.continue_target = ending
            added.append((ending, True))
        else:
            current.take_exit(ending)
        return added

    def _paste(
        self, caller: Function, call: Instruction, before: Block, after: Block, in_continue: bool
    ) -> list[Block]:
        callee = call.callee
        cloner = Cloner()
        for parameter, argument in zip(callee.parameters, call.arguments, strict=True):
            _inherit_qualifiers(parameter, argument)
            if loses_non_uniform(parameter, argument):
                argument = Instruction(op.CopyObject, argument.type, [argument], (), call.location)
                argument.decorations = parameter.decorations
                before.body.append(argument)
            cloner.copies[parameter] = argument
        for variable in cloner.clone_all(callee.variables):
            caller.variables.append(variable)
            if variable.op == op.Variable and variable.operands:  # it is initialized anew by every call
                store = Instruction(op.Store, NO_TYPE, [variable, variable.operands.pop()], (), call.location)
                before.body.append(store)

        blocks = cloner.clone_blocks(callee.blocks)
        before.jump(blocks[0])
        before.terminator.location = call.location
        locations = InlinedLocations(self.module, call)
        result: Instruction | None = None
        for block in blocks:
            block.body = [each for each in block.body if _survives_pasting(each)]
            locations.update(block.phis)
            locations.update(block.body)
            locations.update([block.terminator])
            if effects.is_return(block.terminator.op):
                result = block.terminator.operand if block.terminator.operands else None
                block.jump(after)
        if in_continue:
            for dead_end, merge in self._body(callee).ways_on.items():
                self._lead_on(cloner.block(dead_end), after if merge is None else cloner.block(merge))
        if call.type.op != op.TypeVoid and not forward(call, result or self.module.undef(call.type)):
            after.body.append(call)
        return blocks

    def _lead_on(self, dead_end: Block, target: Block) -> None:
        dead_end.jump(target)
        dead_end.phi_inputs = {phi: self.module.undef(phi.type) for phi in target.phis}


def _forks_at_loop_header(block: Block) -> bool:
    """Such a branch has no merge block of its own, which it would need anywhere but in the header."""
    if block.continue_target is None or len(block.successors()) < 2:
        return False
    return block.merge not in block.targets and block.continue_target not in block.targets


def _survives_pasting(instruction: Instruction) -> bool:
    if instruction.op == op.DebugDeclare:
        _, declared, *_ = instruction.operands
        return declared.op == op.Variable or declared.op == op.FunctionParameter
    return instruction.op != op.DebugFunctionDefinition


def _inherit_qualifiers(parameter: Instruction, argument: Instruction) -> None:
    """Make the memory as volatile and coherent as the parameter said, which is about to go."""
    for decoration in parameter.decorations:
        kind = decoration.kind
        if kind == enums.Decoration.Volatile or kind == enums.Decoration.Coherent:
            root = root_of(argument.pointer if argument.op == op.Load else argument)
            if root.op == op.Variable or root.op == op.FunctionParameter:
                root.decorate(kind)
