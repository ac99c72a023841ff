"""Where code can go: in a new function, at either end of an old one, or in an instruction's place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.edit.rewriting import prepend, rewrite
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.values import Value
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

# As in `edit/rewriting.py`: it gives what takes the instruction's place, or None to change nothing.
Rule = Callable[[Code, Instruction], Value | Instruction | None]


def replace(module: Module, chosen: Iterable[Instruction], rule: Rule) -> bool:
    def apply(builder: Builder, instruction: Instruction) -> Instruction | None:
        result = rule(Code(builder), instruction)
        return result.instruction if isinstance(result, Value) else result

    return rewrite(module, set(chosen), apply)


def replace_opcodes(module: Module, opcodes: Iterable[int], rule: Rule) -> bool:
    return replace(module, find(module, frozenset(opcodes)), rule)


def define(
    module: Module, name: str | None, body: Callable[..., Value | None], /, **parameters: Instruction
) -> Function:
    """A new function with parameters of these types. It returns what `body(code, *parameters)` gives."""
    function = Function(module.void_type())
    function.name = name
    for parameter_name, held in parameters.items():
        function.parameters.append(Instruction(op.FunctionParameter, held, []))
        function.parameters[-1].name = parameter_name
    module.functions.append(function)
    code = Code(Builder(module, function))
    code.builder.enter(Block())
    result = body(code, *code.values(function.parameters))
    if result is not None:
        function.type = result.type
    if not code.builder.is_terminated():
        code.ret(result)
    return function


class Helper:
    """A function of one module, which is `define`d when it is first called with arguments of some types."""

    def __init__(self, name: str, body: Callable[..., Value | None]) -> None:
        self._name = name
        self._body = body
        self._defined: dict[tuple[Instruction, ...], Function] = {}

    def __call__(self, code: Code, /, **arguments: Value) -> Value:
        parameters = {name: each.type for name, each in arguments.items()}
        key = tuple(parameters.values())
        if key not in self._defined:
            self._defined[key] = define(code.module, self._name, self._body, **parameters)
        return code.call(self._defined[key], *arguments.values())


@contextmanager
def prologue(module: Module, function: Function) -> Iterator[Code]:
    """Code that runs before all that the function has so far."""
    apart = Function(function.type)  # so that the function stays whole meanwhile
    builder = Builder(module, apart)
    builder.enter(Block())
    yield Code(builder)
    function.variables += apart.variables
    if len(apart.blocks) == 1:
        prepend(function, builder)
    else:
        builder.branch(function.entry)
        function.blocks = apart.blocks + function.blocks


def epilogues(module: Module, function: Function) -> Iterator[Code]:
    """Code before each return of a function without a result."""
    for block in [each for each in function.blocks if each.terminator.op == op.Return]:
        builder, ending = Builder(module, function, block), Block()
        ending.take_exit(block)
        yield Code(builder)
        builder.block.take_exit(ending)
