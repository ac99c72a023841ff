"""A function or an entry point as text."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint
from spirvkit._internal.spec import effects, op
from spirvkit._internal.webgpu.refusal import refusal
from spirvkit._internal.wgsl.code.blocks import BlockWriter
from spirvkit._internal.wgsl.code.folding import is_discard
from spirvkit._internal.wgsl.code.values import ModuleScope, Values
from spirvkit._internal.wgsl.stages import Stage, name_of
from spirvkit._internal.wgsl.syntax import expressions
from spirvkit._internal.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.wgsl.tree.declarations import declare_variables
from spirvkit._internal.wgsl.tree.idioms import use_idioms
from spirvkit._internal.wgsl.tree.jumps import find_endings, tidy_jumps
from spirvkit._internal.wgsl.tree.nesting import limit_nesting
from spirvkit._internal.wgsl.tree.printing import INDENT, lines_of
from spirvkit._internal.wgsl.tree.statements import NEXT, RETURN, Assign, Body, Jump, Perform
from spirvkit._internal.wgsl.tree.structure import build_tree

_LONGEST_HEADING: Final = 100  # characters on one line


class FunctionWriter:
    """The blocks must be in structural order. `waived` are the diagnostics to turn off."""

    def __init__(self, function: Function, scope: ModuleScope, waived: list[str]) -> None:
        self._function = function
        self._attributes = [f"@diagnostic(off, {rule})" for rule in waived]
        self._values = Values(scope)
        self._names = scope.names.of_function()
        self._stage: Stage | None = None

    def write_entry_point(self, entry_point: EntryPoint, name: str, used: list[Instruction]) -> str:
        stage = self._stage = Stage(entry_point, used, self._values, self._names)
        self._attributes = stage.attributes + self._attributes
        return self._write(name, stage.parameters, stage.result)

    def write_function(self) -> str:
        function, values = self._function, self._values
        parameters: list[str] = []
        for each in function.parameters:
            name = Expression(self._names.give(each.name, "arg"))
            values.known[each] = expressions.dereference(name) if each.type.op == op.TypePointer else name
            parameters.append(f"{name.text}: {values.types.name(each.type)}")
        for each in values.scope.inputs[function]:
            name = values.known[each] = Expression(self._names.give(name_of(each), "input"))
            parameters.append(f"{name.text}: {values.types.name(each.type.pointee)}")
        result = "" if function.type.op == op.TypeVoid else values.types.name(function.type)
        return self._write(values.of(function).text, parameters, result)

    def _write(self, name: str, parameters: list[str], result: str) -> str:
        ending = f") -> {result} {{" if result else ") {"
        heading = f"fn {name}({', '.join(parameters)}{ending}"
        if len(heading) > _LONGEST_HEADING:
            heading = "\n".join([f"fn {name}(", *[f"{INDENT}{each}," for each in parameters], ending])
        attributes = [" ".join(self._attributes)] if self._attributes else []
        return "\n".join([*attributes, heading, *lines_of(self._tree(bool(result))), "}"])

    def _tree(self, has_result: bool) -> Body:
        function = self._function
        root = self._name_locals()
        code = BlockWriter(function, self._values, self._names).write()
        last_loop = _last_that_may_loop(function)
        for block in function.blocks:
            if not block.targets:
                code[block].statements += self._ending(block, last_loop)
        root += build_tree(function, code)
        tidy_jumps(root, self._names)
        if not limit_nesting(root, self._names):
            raise refusal(
                "nesting-too-deep",
                function,
                "loops or switches nested this deep",
                "move the inner ones into a function",
            )
        if find_endings(root) & NEXT and has_result:
            root += self._leave(None)
        use_idioms(root, declare_variables(root))
        return root

    def _name_locals(self) -> Body:
        """Gives back the assignments of their initializers."""
        values = self._values
        initializers: Body = []
        for each in self._function.variables:
            variable = Variable(
                self._names.give(each.name, "v"), values.types.name(each.type.pointee), is_memory=True
            )
            values.known[each] = expressions.named(variable)
            if each.operands:
                initializers.append(Assign.to(variable, values.of(each.operand)))
        return initializers

    def _ending(self, block: Block, last_loop: int) -> Body:
        terminator = block.terminator
        if effects.is_return(terminator.op):
            return self._leave(self._values.of(terminator.operand) if terminator.operands else None)
        if not is_discard(terminator):
            return []
        # The invocation goes on as a helper. That keeps derivatives right, but it must not enter a loop,
        # which might never end on the values that it was discarded for.
        discard: Body = [Perform(Expression("discard"))]
        return discard + self._leave(None) if block.index < last_loop else discard

    def _leave(self, value: Expression | None) -> Body:
        if self._stage is not None:
            return self._stage.leave()
        if value is None and self._function.type.op != op.TypeVoid:
            value = expressions.call(self._values.types.name(self._function.type), [])
        return [Jump(RETURN, value)]


def _last_that_may_loop(function: Function) -> int:
    """The index of the block from which on there is neither a loop nor a call."""
    last = 0
    for block in function.blocks:
        if block.merge is not None and block.continue_target is not None:
            last = max(last, block.merge.index)
        elif any(each.op == op.FunctionCall for each in block.body):
            last = max(last, block.index)
    return last
