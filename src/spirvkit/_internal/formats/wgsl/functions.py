"""A function or an entry point as text."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.check.webgpu.refusal import refusal
from spirvkit._internal.formats.wgsl.code.blocks import BlockWriter
from spirvkit._internal.formats.wgsl.code.values import ModuleScope, Values
from spirvkit._internal.formats.wgsl.discards import is_discard
from spirvkit._internal.formats.wgsl.entry_points import Signature, name_of
from spirvkit._internal.formats.wgsl.syntax import expressions
from spirvkit._internal.formats.wgsl.syntax.expressions import Expression, Variable
from spirvkit._internal.formats.wgsl.tree.declarations import declare_variables
from spirvkit._internal.formats.wgsl.tree.idioms import use_idioms
from spirvkit._internal.formats.wgsl.tree.jumps import ends_in_loop, find_endings, tidy_jumps
from spirvkit._internal.formats.wgsl.tree.nesting import limit_nesting
from spirvkit._internal.formats.wgsl.tree.printing import INDENT, lines_of
from spirvkit._internal.formats.wgsl.tree.statements import (
    NEXT,
    RETURN,
    Assign,
    Body,
    Jump,
    Perform,
    Statement,
)
from spirvkit._internal.formats.wgsl.tree.structure import build_tree
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint
from spirvkit._internal.spec import effects, op

_LONGEST_HEADING: Final = 100  # characters on one line


class FunctionWriter:
    """The blocks must be in structural order. `waived` are the diagnostics to turn off."""

    def __init__(self, function: Function, scope: ModuleScope, waived: list[str]) -> None:
        self._function = function
        self._attributes = [f"@diagnostic(off, {rule})" for rule in waived]
        self._values = Values(scope)
        self._names = scope.names.of_function()
        self._stage: Signature | None = None
        self._result_type = ""

    def write_entry_point(self, entry_point: EntryPoint, name: str, used: list[Instruction]) -> str:
        stage = self._stage = Signature(entry_point, used, self._values, self._names)
        self._attributes = stage.attributes + self._attributes
        self._result_type = stage.result_type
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
        self._result_type = "" if function.type.op == op.TypeVoid else values.types.name(function.type)
        return self._write(values.of(function).text, parameters, self._result_type)

    def _write(self, name: str, parameters: list[str], result: str) -> str:
        ending = f") -> {result} {{" if result else ") {"
        heading = f"fn {name}({', '.join(parameters)}{ending}"
        if len(heading) > _LONGEST_HEADING:
            heading = "\n".join([f"fn {name}(", *[f"{INDENT}{each}," for each in parameters], ending])
        attributes = [" ".join(self._attributes)] if self._attributes else []
        return "\n".join([*attributes, heading, *lines_of(self._tree()), "}"])

    def _tree(self) -> Body:
        function = self._function
        root = self._name_locals()
        if self._stage is not None:
            root += self._stage.initializers
        code = BlockWriter(function, self._values, self._names).write()
        for block in function.blocks:
            if not block.targets:
                code[block].statements += self._ending(block)
        root += build_tree(function, code)
        tidy_jumps(root, self._names)
        if not limit_nesting(root, self._names):
            construct, remedy = "loops or switches nested this deep", "move the inner ones into a function"
            raise refusal("nesting-too-deep", function, construct, remedy)
        if self._result_type and (find_endings(root) & NEXT or ends_in_loop(root)):
            root.append(self._return_anything())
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

    def _ending(self, block: Block) -> Body:
        terminator = block.terminator
        if effects.is_return(terminator.op):
            if self._stage is not None:
                return self._stage.leave()
            return [Jump(RETURN, self._values.of(terminator.operand) if terminator.operands else None)]
        if not is_discard(terminator):
            return []
        discard: Body = [Perform(Expression("discard"))]
        return discard if block in self._values.scope.bare_discards else [*discard, self._return_anything()]

    def _return_anything(self) -> Statement:
        return Jump(RETURN, expressions.call(self._result_type, []) if self._result_type else None)
