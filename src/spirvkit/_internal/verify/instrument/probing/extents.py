"""Testing, in a shader's own code, whether a variable pointer is null or has left its array.

Beside each such pointer goes its extent: its position in its array, and that array's length.
"""

from collections.abc import Sequence
from functools import partial, reduce

from spirvkit._internal.analysis.pointers import derives, is_pointer_chain, root_of
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import StorageClass
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.probing.bounds import runtime_length

_CLASSES = (StorageClass.StorageBuffer, StorageClass.Workgroup)
_UNKNOWN, _NOWHERE = (1 << 30, 1 << 31), (0, 0)


def add_pointer_tests(module: Module, functions: Sequence[Function]) -> dict[Instruction, Instruction]:
    """For each access through a variable pointer, a new instruction before it: whether it is in bounds."""
    code = [each for function in functions for each in function.instructions()]
    if not any(
        _is_tracked(each.type) and (is_pointer_chain(each.op) or each.op == op.ConstantNull)
        for each in (*module.globals, *code)
    ):
        return {}
    # Any other user of a variable might change the pointer in it unseen.
    shared = {operand for each in code if each.op not in (op.Load, op.Store) for operand in each.operands}
    extents = _Extents(module, shared)
    for function in functions:
        extents.follow(function)
    return extents.tests


def _is_tracked(value_type: Instruction) -> bool:
    return value_type.op == op.TypePointer and value_type.storage_class in _CLASSES


class _Extents:
    def __init__(self, module: Module, shared: set[Instruction]) -> None:
        self._shared = shared
        self._module, self._pair = module, module.vector_type(module.uint_type(), 2)
        self._extents: dict[Instruction, Instruction] = {}
        self._homes: dict[Instruction, Instruction] = {}
        self.tests: dict[Instruction, Instruction] = {}

    def follow(self, function: Function) -> None:
        builder, entry = Builder(self._module, function), function.entry
        for block in builder.take_blocks():
            body = builder.rebuild(block)
            for phi in [each for each in block.phis if _is_tracked(each.type)]:
                self._extents[phi] = builder.phi(self._pair, {})
            if block is entry:
                self._start(builder)
            for instruction in body:
                self._before(builder, instruction)
                builder.keep(instruction)
                if _is_tracked(instruction.type):
                    self._extents[instruction] = self._compute(builder, instruction)
            builder.finish()
            if block.terminator.op == op.ReturnValue and _is_tracked(function.type):
                builder.store(self._home(function), self._of(block.terminator.operand))
        for block in function.blocks:
            inputs = [(phi, value) for phi, value in block.phi_inputs.items() if phi in self._extents]
            block.phi_inputs.update({self._extents[phi]: self._of(value) for phi, value in inputs})

    def _start(self, builder: Builder) -> None:
        for parameter in builder.function.parameters:
            if _is_tracked(parameter.type):
                self._extents[parameter] = builder.load(self._home(parameter))
        for variable in filter(self._holds_pointer, builder.function.variables):
            builder.store(self._home(variable), self._initial(variable))

    def _holds_pointer(self, place: Instruction) -> bool:
        return place.op == op.Variable and _is_tracked(place.type.pointee) and place not in self._shared

    def _before(self, builder: Builder, user: Instruction) -> None:
        if user.op == op.FunctionCall:
            for parameter, argument in zip(user.callee.parameters, user.arguments, strict=True):
                if _is_tracked(parameter.type):
                    builder.store(self._home(parameter), self._of(argument))
        elif user.op == op.Store and self._holds_pointer(user.pointer):
            builder.store(self._home(user.pointer), self._of(user.stored))
        elif user.op in (op.Load, op.Store, op.CopyMemory) or effects.is_atomic(user.op):
            followed = user.operands[: 2 if user.op == op.CopyMemory else 1]
            loose = [each for each in followed if _is_tracked(each.type) and root_of(each).op != op.Variable]
            if tests := [_is_inside(builder, self._of(each)) for each in loose]:
                self.tests[user] = reduce(partial(builder.binary, op.LogicalAnd), tests)

    def _compute(self, builder: Builder, pointer: Instruction) -> Instruction:
        if pointer.op == op.CopyObject:
            return self._of(pointer.operand)
        if pointer.op == op.Select:
            condition, if_true, if_false = pointer.operands
            return self._choose(builder, condition, self._of(if_true), self._of(if_false))
        if pointer.op == op.FunctionCall:
            return builder.load(self._home(pointer.callee))
        if pointer.op == op.Load and self._holds_pointer(pointer.pointer):
            return builder.load(self._home(pointer.pointer))
        if is_pointer_chain(pointer.op) or derives(pointer.op):
            return self._of_chain(builder, pointer)
        return self._constant(_UNKNOWN)

    def _of_chain(self, builder: Builder, chain: Instruction) -> Instruction:
        extent, indices = self._of(chain.pointer), chain.indices
        if is_pointer_chain(chain.op):
            step = builder.construct(self._pair, [_signed_word(builder, indices[0]), self._module.uint(0)])
            extent, indices = builder.binary(op.IAdd, extent, step), indices[1:]
        if not indices:
            return extent
        inner = self._constant(_UNKNOWN)
        holder = types.indexed_type(chain.pointer.type.pointee, indices[:-1])
        if length := _length(builder, chain, holder):
            inner = builder.construct(self._pair, [builder.unsigned(indices[-1]), builder.unsigned(length)])
        if (
            holder.op == op.TypeArray
        ):  # The probes confine such an index, so there is no way back from beyond.
            inner = self._choose(builder, _is_inside(builder, inner), inner, self._constant(_NOWHERE))
        return self._choose(builder, _is_inside(builder, extent), inner, self._constant(_NOWHERE))

    def _choose(self, builder: Builder, condition: Instruction, *choices: Instruction) -> Instruction:
        both = builder.construct(self._module.bool_type_like(self._pair), [condition, condition])
        return builder.select(both, *choices)

    def _of(self, pointer: Instruction) -> Instruction:
        if pointer in self._extents:
            return self._extents[pointer]
        return self._constant(_NOWHERE if pointer.op == op.ConstantNull else _UNKNOWN)

    def _home(self, holder: Instruction) -> Instruction:
        """Where the extent waits that goes with a parameter, a function's result or a variable's contents."""
        if holder not in self._homes:
            self._homes[holder] = additions.new_variable(self._module, StorageClass.Private, self._pair)
            self._homes[holder].operands = [self._initial(holder)]
        return self._homes[holder]

    def _initial(self, holder: Instruction) -> Instruction:
        return self._of(holder.operand if holder.op == op.Variable and holder.operands else holder)

    def _constant(self, extent: tuple[int, int]) -> Instruction:
        return self._module.composite(self._pair, [self._module.uint(each) for each in extent])


def _length(builder: Builder, chain: Instruction, holder: Instruction) -> Instruction | None:
    """Of what a chain's last index goes into, if that is an array."""
    if holder.op == op.TypeRuntimeArray and derives(chain.op):
        return runtime_length(builder, chain, len(chain.indices))
    return holder.length if holder.op == op.TypeArray else None


def _signed_word(builder: Builder, step: Instruction) -> Instruction:
    if step.type.width < 32:
        step = builder.emit(op.SConvert, builder.module.uint_type(), [step])
    return builder.unsigned(step)


def _is_inside(builder: Builder, extent: Instruction) -> Instruction:
    return builder.compare(op.ULessThan, builder.extract(extent, 0), builder.extract(extent, 1))
