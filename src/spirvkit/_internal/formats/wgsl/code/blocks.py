"""The blocks of a function as statements, with variables in place of phis."""

from __future__ import annotations

from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.formats.wgsl.code import composites
from spirvkit._internal.formats.wgsl.code.arithmetic import arithmetic
from spirvkit._internal.formats.wgsl.code.coalescing import families, original_of
from spirvkit._internal.formats.wgsl.code.cooperation import compare_exchange, cooperation
from spirvkit._internal.formats.wgsl.code.copies import in_sequence
from spirvkit._internal.formats.wgsl.code.folding import Folding, is_update
from spirvkit._internal.formats.wgsl.code.textures import texture_call
from spirvkit._internal.formats.wgsl.code.values import Values
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.formats.wgsl.syntax.names import Names
from spirvkit._internal.formats.wgsl.tree.statements import Assign, Body, Perform
from spirvkit._internal.formats.wgsl.tree.structure import BlockCode
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.spec import effects, grammar, op


def expression_of(instruction: Instruction, values: Values) -> Expression:
    """Of any operation that needs no statement of its own, and knows nothing of functions."""
    found = composites.composite(instruction, values)
    if found is None:
        found = arithmetic(instruction, values)
    if found is None:
        found = texture_call(instruction, values)
    if found is None:
        found = cooperation(instruction, values)
    if found is None:
        name = instruction.set_name or grammar.form(instruction.op).name
        raise refusal("instruction", instruction, name, "build a variant of the shader without it")
    return found


class BlockWriter:
    """`values` already has the parameters, the variables, and the stage's inputs and outputs."""

    def __init__(self, function: Function, values: Values, names: Names) -> None:
        self._function = function
        self._values = values
        self._names = names
        self._folding = Folding(function, values.scope.acting, values.scope.is_compact)
        self._families = families(function, self._folding)
        self._variables: dict[Instruction, Variable] = {}

    def write(self) -> dict[Block, BlockCode]:
        """A block that leaves the function does not say so yet."""
        return {block: self._block(block) for block in self._function.blocks}

    def _block(self, block: Block) -> BlockCode:
        code, values = BlockCode(), self._values
        code.carried = [self._variable(phi) for phi in block.phis]
        for each in block.body:
            if each in self._folding.inlined:
                values.known[each] = self._expression(each)
            elif self._folding.is_needed(each) and each not in values.scope.implied:
                self._add_statements(each, code.statements)
        if block.terminator.operands:
            code.chooser = values.of(block.terminator.operand)
            if len(block.successors()) == 1 and block.terminator.op != op.Switch and code.chooser.must_run:
                code.statements.append(Assign(Expression("_"), code.chooser))
        for target in block.successors():
            if target.phis:
                code.copies[target] = self._copies(block, target)
        return code

    def _expression(self, instruction: Instruction) -> Expression:
        values = self._values
        if instruction in values.scope.acting:
            place = values.of(instruction.pointer)
            return expressions.action("workgroupUniformLoad", [expressions.address(place)])
        if instruction.op == op.Load:
            return values.of(instruction.pointer)
        if instruction.op != op.FunctionCall:
            return expression_of(instruction, values)
        arguments = [
            expressions.address(values.of(each)) if each.type.op == op.TypePointer else values.of(each)
            for each in instruction.arguments
        ]
        callee = instruction.callee
        return expressions.action(
            values.of(callee).text, arguments + values.each(values.scope.inputs[callee])
        )

    def _add_statements(self, instruction: Instruction, body: Body) -> None:
        values = self._values
        if instruction.op == op.Store:
            if instruction.stored.op != op.Undef:
                body.append(Assign(values.of(instruction.pointer), values.of(instruction.stored)))
        elif instruction.op == op.DemoteToHelperInvocation:
            body.append(Perform(Expression("discard")))
        elif is_update(instruction):
            self._add_update(instruction, body)
        elif instruction.op == op.AtomicCompareExchange:
            attempt = Variable(self._names.give("attempt", "t"), "")
            body.append(compare_exchange(instruction, self._variable(instruction), attempt, values))
        elif instruction in self._folding.counts:
            value = self._expression(instruction)
            body.append(Assign.to(self._variable(instruction), value))
        elif instruction.op == op.Load or instruction in values.scope.acting:
            body.append(Assign(Expression("_"), self._expression(instruction)))
        else:
            body.append(Perform(self._expression(instruction)))

    def _add_update(self, update: Instruction, body: Body) -> None:
        values, original = self._values, original_of(update)
        whole = expressions.named(self._variable(update))
        if values.of(original).text != whole.text:
            body.append(Assign(whole, values.of(original)))
        if update.op == op.CompositeInsert:
            place, part = composites.part_at(whole, update.type, update.literals, values), update.operands[0]
        else:
            place, part = (
                composites.indexed(whole, update.type, update.operands[2:], values),
                update.operands[1],
            )
        body.append(Assign(place, values.of(part)))

    def _copies(self, source: Block, target: Block) -> Body:
        copies: dict[Variable, Expression] = {}
        for phi in target.phis:
            variable, value = self._variable(phi), source.phi_inputs[phi]
            if value.op != op.Undef and self._variables.get(value) is not variable:
                copies[variable] = self._values.of(value)
        return in_sequence(copies, self._names)

    def _variable(self, value: Instruction) -> Variable:
        variable = self._variables.get(value)
        if variable is None:
            family = self._families.get(value)
            members = [value] if family is None else family.members
            name = self._names.give(
                _name_for(members), "t" if len(members) == 1 and value.op != op.Phi else "v"
            )
            variable = Variable(name, self._values.types.name(value.type))
            # Firefox evaluates a `let` of a constant early, which no earlier pass expects of a phi.
            variable.may_be_let = len(members) == 1 and value.op != op.Phi
            mention = expressions.named(variable)
            for member in members:
                self._variables[member] = variable
                self._values.known[member] = mention
        return variable


def _name_for(members: list[Instruction]) -> str | None:
    """The name that most of them had in the source or, failing that, one that says what they are."""
    family = set(members)
    votes: dict[str, int] = {}
    is_counter = False
    for member in members:
        is_step = not family.isdisjoint(member.operands)  # which says more than a first value does
        if member.name:
            votes[member.name] = votes.get(member.name, 0) + 1 + int(is_step)
        if is_step and member.op == op.IAdd and constants.splat_bits(member.operands[1]) == 1:
            is_counter = True
    if votes:
        return max(votes, key=votes.__getitem__)
    if is_counter:
        return "i"
    return _name_of_place(members[0].pointer) if len(members) == 1 and members[0].op == op.Load else None


def _name_of_place(pointer: Instruction) -> str | None:
    """That of the member, if it is one."""
    if not effects.is_access_chain(pointer.op) or not pointer.indices:
        return None
    holder = types.indexed_type(pointer.pointer.type.pointee, pointer.indices[:-1])
    return holder.member_names.get(pointer.indices[-1].bits) if holder.member_names else None
