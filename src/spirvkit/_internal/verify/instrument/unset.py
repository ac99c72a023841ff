"""Finding what a shader may read before anything has set it, and filling that with junk.

Drivers tend to start memory at zero, which hides both what is undefined and that a store of zero has gone.
"""

import math
from collections.abc import Callable
from functools import cache, partial

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.analysis.dominators import Dominators
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.analysis.workgroup_size import kernels
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.edit.workgroup_size import side_values
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.flow import counted_loop
from spirvkit._internal.emit.values import Value
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.spec.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.junk import Junk, choice

STALE_WORD = 0x5A17C3E9
"""Without junk, integers in workgroup memory start as this and floats as NaN, so that reading them shows."""

_Make = Callable[[Instruction, Instruction | None], Instruction]  # a value, from its type and a salt


class Unset:
    """True if the entry point has anything of the kind."""

    def __init__(self, module: Module, entry_point: EntryPoint) -> None:
        self._module, self._functions = module, reachable_functions([entry_point.function])
        code = [each for function in self._functions for each in function.instructions()]
        fresh = [
            each for each in (*module.variables(), *code) if each.op == op.Variable and not each.operands
        ]
        loaded = {root_of(each.pointer) for each in code if each.op == op.Load}
        outputs = [each for each in fresh if _is_open_output(entry_point, each, each in loaded)]
        own = [each for each in fresh if each.storage_class in (StorageClass.Function, StorageClass.Private)]
        early = _read_early(self._functions, entry_point.function, {*own, *outputs}, outputs)
        self._variables = dict.fromkeys(each for each in own + outputs if each in early)
        self._gaps = {
            each for each in code if each.op == op.VectorShuffle and grammar.UNDEFINED_LANE in each.literals
        }
        self.has_values = bool(self._variables or self._gaps or any(map(_is_undefined, module.globals)))
        self.shared = [each for each in fresh if each.storage_class == StorageClass.Workgroup]
        if not kernels(module):
            self.shared = []

    def __bool__(self) -> bool:
        return self.has_values or bool(self.shared)

    def fill(self, wrapper: Builder, junk: Junk) -> None:
        """`wrapper` is in a function that goes on to call the entry point."""
        rewrite(self._module, self._gaps, _close_gaps)
        for function in self._functions:
            builder = Builder(self._module, function)
            blocks = builder.take_blocks()
            builder.enter(Block())
            for variable in filter(self._variables.__contains__, function.variables):
                _fill(builder, variable, junk, partial(junk.value, builder))
            if self.has_values:
                _replace_undefined(builder, blocks, junk)
            builder.branch(blocks[0])
            function.blocks += blocks
        for variable in self._variables:
            if variable.storage_class != StorageClass.Function:
                _fill(wrapper, additions.listed(self._module, variable), junk, partial(junk.value, wrapper))
        if self.shared:
            self._fill_shared(wrapper, junk)

    def _fill_shared(self, builder: Builder, junk: Junk) -> None:
        module = self._module

        def leftover(held: Instruction, salt: Instruction | None) -> Instruction:
            scalar = types.scalar_of(held)
            if scalar.op == op.TypeBool:
                return junk.value(builder, held, salt)
            stale = constants.number(module, held, STALE_WORD if scalar.op == op.TypeInt else math.nan)
            return junk.unless(builder, module.boolean(False), stale, salt)

        code = Code(builder)
        width, height, depth = code.values(side_values(builder, builder.function))
        share = additions.load_builtin(code, BuiltIn.LocalInvocationIndex), width * height * depth
        for variable in self.shared:
            _fill(builder, additions.listed(module, variable), junk, leftover, share)
        code.barrier()


def spoil(module: Module) -> bool:
    """Always with the same junk."""
    if not (unset := Unset(module, module.entry_points[0])):
        return False
    builder, original = additions.wrap_entry_point(module)
    unset.fill(builder, Junk(module, choice(0, is_mild=True)))
    builder.call(original, [])
    builder.ret()
    return True


def _is_open_output(entry_point: EntryPoint, variable: Instruction, is_loaded: bool) -> bool:
    """In the stages before the fragment shader, a harness sees by itself what was not written."""
    if variable.storage_class != StorageClass.Output or variable not in entry_point.interface:
        return False
    if entry_point.model == ExecutionModel.Fragment:
        return variable.has(Decoration.Location)
    return entry_point.model == ExecutionModel.Vertex and is_loaded and variable.has(Decoration.Location)


def _read_early(
    functions: list[Function], main: Function, variables: set[Instruction], outputs: list[Instruction]
) -> set[Instruction]:
    """Those with a use that may come before any store of the whole. The end of `main` uses the outputs."""
    found = set()
    for function in functions:
        dominators, stores = Dominators(function), dict[Instruction, Block]()
        for block in dominators.preorder:
            for each in (*block.body, block.terminator):
                used = outputs if each.op == op.Return and function is main else each.operands
                for variable in variables.intersection(() if effects.is_debug(each.op) else used):
                    if variable in stores and dominators.dominates(stores[variable], block):
                        continue
                    if each.op == op.Store and each.pointer is variable:
                        stores[variable] = block
                    else:
                        found.add(variable)
    return found


def _is_undefined(value: Instruction) -> bool:
    return value.op == op.Undef and types.is_plain_data(value.type)


def _close_gaps(builder: Builder, shuffle: Instruction) -> Instruction:
    """The lanes that come from neither vector come from an undefined one."""
    count = len(shuffle.literals)
    lanes = [
        lane + count * (source == grammar.UNDEFINED_LANE) for lane, source in enumerate(shuffle.literals)
    ]
    vectors = [builder.keep(shuffle.clone()), builder.module.undef(shuffle.type)]
    return builder.emit(op.VectorShuffle, shuffle.type, vectors, tuple(lanes))


def _replace_undefined(builder: Builder, blocks: list[Block], junk: Junk) -> None:
    """In these blocks, by values that the builder emits."""

    @cache
    def settled(value: Instruction) -> Instruction:
        if value.op == op.ConstantComposite:
            return builder.construct(
                value.type, [settled(x) if _is_undefined(x) else x for x in value.operands]
            )
        variable = builder.local(value.type)
        _fill(builder, variable, junk, partial(junk.value, builder))
        return builder.load(variable)

    def replaced(value: Instruction) -> Instruction:
        has_gaps = value.op == op.ConstantComposite and any(map(_is_undefined, value.operands))
        return settled(value) if has_gaps or _is_undefined(value) else value

    for block in blocks:
        block.phi_inputs.update({phi: replaced(value) for phi, value in block.phi_inputs.items()})
        for each in (*block.body, block.terminator):
            if not effects.is_debug(each.op):
                each.operands = list(map(replaced, each.operands))


def _fill(
    builder: Builder,
    pointer: Instruction,
    junk: Junk,
    make: _Make,
    share: tuple[Value, Value] | None = None,
    salt: Instruction | None = None,
) -> None:
    """A `share` of the arrays in it is a first element and a step."""
    module, held = builder.module, pointer.type.pointee
    if held.op == op.TypeArray:
        first, step = share or Code(builder).values([0, 1])
        with counted_loop(first, builder.unsigned(held.length), step) as count:
            counter = count.instruction
            _fill(builder, builder.access(pointer, [counter]), junk, make, salt=counter)
    elif held.op in (op.TypeStruct, op.TypeMatrix):
        for part in range(types.part_count(held)):
            _fill(builder, builder.access(pointer, [module.uint(part)]), junk, make, share, salt)
    elif junk.suits(held):
        builder.store(pointer, make(held, salt))
