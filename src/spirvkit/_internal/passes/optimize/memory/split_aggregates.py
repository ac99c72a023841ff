"""Give each member or element of a local its own variable, if no access picks one at run time.

Parts that are never addressed get none. Vectors and matrices stay whole, for `promote`.

    %s = OpVariable %ptr_struct Function
    %p = OpAccessChain %ptr_int %s %int_1       =>      %p = OpVariable %ptr_int Function
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import memory
from spirvkit._internal.context import Context
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op

_MAX_PARTS_MOVED: Final = 100  # by one load or store of the whole


def split_aggregates(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if split_aggregates_in(module, each)]


def split_aggregates_in(module: Module, function: Function) -> bool:
    """Each sweep goes one level deeper into the types. A kernel may walk from one part to the next."""
    changed = False
    candidates = function.variables if module.is_shader else []
    while True:
        aggregates = _splittable(function, candidates)
        if not aggregates:
            return changed
        candidates = _Split(module, function, aggregates).run()
        changed = True


class _Aggregate:
    def __init__(self) -> None:
        self.addressed: set[int] = set()
        self.is_loaded = False
        self.is_stored = False
        self.parts: dict[int, Instruction] = {}


def _splittable(function: Function, candidates: list[Instruction]) -> dict[Instruction, _Aggregate]:
    found = {variable: _Aggregate() for variable in candidates if _is_aggregate(variable)}
    if not found:
        return found
    for block in function.blocks:
        for instruction in block.body:
            if not effects.is_debug(instruction.op):
                for position, operand in enumerate(instruction.operands):
                    if (
                        operand.op == op.Variable
                        and operand in found
                        and not (position == 0 and _note(found[operand], instruction))
                    ):
                        del found[operand]
        for value in block.terminator.operands:
            if value.op == op.Variable:
                found.pop(value, None)
        for value in block.phi_inputs.values():
            if value.op == op.Variable:
                found.pop(value, None)
    return {variable: aggregate for variable, aggregate in found.items() if _pays(variable, aggregate)}


def _is_aggregate(variable: Instruction) -> bool:
    if variable.op != op.Variable or variable.has(enums.Decoration.Volatile):
        return False
    value_type = variable.type.pointee
    initializer = variable.initializer
    return (
        (value_type.op == op.TypeStruct or value_type.op == op.TypeArray)
        and types.part_count(value_type) > 0
        and (initializer is None or effects.is_constant(initializer.op))
    )


def _note(aggregate: _Aggregate, user: Instruction) -> bool:
    if user.op == op.Load or user.op == op.Store:
        aggregate.is_loaded = aggregate.is_loaded or user.op == op.Load
        aggregate.is_stored = aggregate.is_stored or user.op == op.Store
        return memory.is_plain_access(user)
    if not effects.is_access_chain(user.op) or len(user.operands) < 2:
        return False
    index = constants.index_into(user.pointer.type.pointee, user.operands[1])
    aggregate.addressed.add(index)
    return index != types.UNKNOWN


def _pays(variable: Instruction, aggregate: _Aggregate) -> bool:
    value_type = variable.type.pointee
    moved = (
        types.part_count(value_type)
        if aggregate.is_loaded
        else len(aggregate.addressed) * aggregate.is_stored
    )
    return moved <= _MAX_PARTS_MOVED and (
        len(aggregate.addressed) > 0 or (aggregate.is_loaded and not types.is_plain_data(value_type))
    )


class _Split:
    def __init__(self, module: Module, function: Function, aggregates: dict[Instruction, _Aggregate]) -> None:
        self.module = module
        self.function = function
        self.aggregates = aggregates
        self.builder = Builder(module, function)

    def run(self) -> list[Instruction]:
        """The new variables."""
        function = self.function
        function.variables = [each for each in function.variables if each not in self.aggregates]
        kept = len(function.variables)
        for variable, aggregate in self.aggregates.items():
            everything = range(types.part_count(variable.type.pointee))
            for index in everything if aggregate.is_loaded else sorted(aggregate.addressed):
                aggregate.parts[index] = self._part(variable, index)
        for block in function.blocks:
            self._rewrite_block(block)
        function.resolve()
        return function.variables[kept:]

    def _part(self, variable: Instruction, index: int) -> Instruction:
        whole = variable.type.pointee
        part = self.builder.local(types.part_type(whole, index))
        part.location = variable.location
        if variable.has(enums.Decoration.RelaxedPrecision) or whole.has(
            enums.Decoration.RelaxedPrecision, index
        ):
            part.decorate(enums.Decoration.RelaxedPrecision)
        held = types.without_arrays(part.type.pointee)
        if types.is_pointer(held) and held.storage_class == enums.StorageClass.PhysicalStorageBuffer:
            part.decorate(enums.Decoration.AliasedPointer)
        initial = (
            None
            if variable.initializer is None
            else constants.part_of(self.module, variable.initializer, index)
        )
        if initial is not None and initial.op != op.Undef:
            part.operands = [initial]
        return part

    def _rewrite_block(self, block: Block) -> None:
        builder = self.builder
        builder.block = block
        body = block.body
        block.body = []
        for instruction in body:
            builder.location = instruction.location
            if effects.is_debug(instruction.op):
                self._rewrite_debug(instruction)
            elif (
                instruction.operands
                and instruction.pointer.op == op.Variable
                and instruction.pointer in self.aggregates
            ):
                self._rewrite_access(instruction, self.aggregates[instruction.pointer].parts)
            else:
                builder.keep(instruction)

    def _rewrite_access(self, access: Instruction, parts: dict[int, Instruction]) -> None:
        builder = self.builder
        if access.op == op.Store:
            for index, part in parts.items():
                builder.store(part, builder.extract(access.stored, index))
        elif access.op == op.Load:
            access.become(op.CompositeConstruct, [builder.load(part) for part in parts.values()])
            builder.keep(access)
        else:
            first, *rest = access.indices
            if rest:
                access.become(access.op, [parts[first.bits], *rest])
                builder.keep(access)
            else:
                access.replace_with(parts[first.bits])

    def _rewrite_debug(self, instruction: Instruction) -> None:
        if not any(operand in self.aggregates for operand in instruction.operands):
            self.builder.keep(instruction)
        elif instruction.op == op.DebugDeclare:
            described, variable, *expression_and_indices = instruction.operands
            for index, part in self.aggregates[variable].parts.items():
                operands = [described, part, *expression_and_indices, self.module.uint(index)]
                self.builder.emit(op.DebugDeclare, instruction.type, operands)
