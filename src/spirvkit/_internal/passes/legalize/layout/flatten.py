"""Replace blocks by plain words, and each access by code that finds the same bytes among them.

    uniform U { float a[8]; };      =>     uniform U { uvec4 words[2]; };
    a[i]                                   uintBitsToFloat(words[i >> 2][i & 3])

Values keep their types, so nothing outside the accesses changes. Of an aggregate that is only taken
apart, only the parts are read.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.pointers import is_pointer_chain
from spirvkit._internal.analysis.uses import users
from spirvkit._internal.base.errors import InvalidModuleError, UnsupportedError
from spirvkit._internal.edit.convert import retype_variable, with_element
from spirvkit._internal.edit.memory_operands import (
    NO_MEMORY_OPERANDS,
    MemoryOperands,
    access_operands,
    copy_operands,
)
from spirvkit._internal.edit.removal import remove_if_unused, remove_instructions
from spirvkit._internal.emit import glsl
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import WHOLE, Decoration, Function, Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.buffers import Buffer
from spirvkit._internal.passes.legalize.layout.cursor import Cursor
from spirvkit._internal.passes.legalize.layout.places import Places, Position
from spirvkit._internal.passes.legalize.layout.sharing import forget_layouts
from spirvkit._internal.passes.legalize.layout.values import Values, lane_positions
from spirvkit._internal.passes.legalize.layout.words import BARE, WORD, FlatBlock, Flattening
from spirvkit._internal.spec import enums, op

_MOVING_ATOMICS: Final = range(op.AtomicLoad, op.AtomicCompareExchange + 1)  # which need only the bits
_TRUE_OF_ALL_IF_OF_ANY: Final = (enums.Decoration.Coherent, enums.Decoration.Volatile)
_TRUE_OF_ALL_IF_OF_EACH: Final = (enums.Decoration.NonWritable, enums.Decoration.NonReadable)


def flatten(module: Module, plans: list[Flattening], may_bitcast_halves: bool) -> None:
    for plan in plans:
        for access in plan.buffer.uses.escapes():
            raise _refusal(plan, access, "this use of a pointer into it cannot be followed")
    blocks = [plan.buffer.variable.type.pointee for plan in plans]
    flattener = _Flattener(module, plans, may_bitcast_halves)
    for function in module.functions:
        flattener.rewrite(function)
    firsts: dict[FlatBlock, Instruction] = {}
    for plan in plans:
        first = firsts.setdefault(plan.block, plan.buffer.variable)
        if first is not plan.buffer.variable:
            plan.buffer.variable.replace_with(first)
    forget_layouts(module, blocks)


def _declare(module: Module, plan: Flattening) -> Instruction:
    old = plan.buffer.block
    new = plan.block.declare(module, old.name)
    is_old_style = old.has(enums.Decoration.BufferBlock) and not plan.is_uniform
    new.decorate(enums.Decoration.BufferBlock if is_old_style else enums.Decoration.Block)
    if plan.is_uniform:
        return new
    anywhere = {d.kind for each in types.nested_types(old) for d in each.decorations if d.member != WHOLE}
    kinds: list[int] = [kind for kind in _TRUE_OF_ALL_IF_OF_ANY if kind in anywhere]
    for kind in _TRUE_OF_ALL_IF_OF_EACH:
        if old.operands and len({d.member for d in old.decorations if d.kind == kind}) == len(old.operands):
            kinds.append(kind)
    new.decorations += tuple([Decoration(kind, (), 0) for kind in kinds])
    return new


class _Flattener:
    def __init__(self, module: Module, plans: list[Flattening], may_bitcast_halves: bool) -> None:
        self.module = module
        self.steps = Places()
        self.values = Values(module, self.steps, may_bitcast_halves)
        self.plans = {plan.buffer.variable: plan for plan in plans}
        self.places: dict[Instruction, Position] = {}
        self.accesses: dict[Instruction, Flattening] = {}
        for plan in plans:
            self._locate(plan.buffer)
            self.accesses.update(dict.fromkeys(plan.buffer.uses.accesses, plan))
            variable = plan.buffer.variable
            if plan.block.form == BARE:
                held = plan.block.declare(module, None)
                variable.operands = [module.null(held) for _ in variable.operands]
            else:
                held = with_element(module, variable.type.pointee, _declare(module, plan))
            retype_variable(module, variable, held, plan.block.storage_class)

    def _locate(self, buffer: Buffer) -> None:
        self.places[buffer.variable] = self.steps.start(buffer.variable)
        for pointer in buffer.uses.pointers:
            place = self.places[pointer.pointer].copy()
            indices = pointer.indices
            if any(each.has(enums.Decoration.NonUniform) for each in [pointer, *indices]):
                place.is_non_uniform = True
            if is_pointer_chain(pointer.op):
                stride = layout.array_stride(pointer.pointer.type) or 0
                place = self.steps.stepped(place, indices.pop(0), stride)
            for index in indices:
                place = self.steps.indexed(place, index)
            if place.type.op != pointer.type.pointee.op:  # or a load of one number might move thousands
                raise InvalidModuleError(f"{pointer!r} does not point to the type that its indices lead to")
            self.places[pointer] = place

    def rewrite(self, function: Function) -> None:
        touched = [each for each in function.instructions() if each in self.accesses or each in self.places]
        if not touched:
            return
        users_of = users(function)
        builder = Builder(self.module, function)
        gone = {each for each in touched if each in self.places}
        bypassed: list[Instruction] = []
        for block in builder.take_blocks():
            for instruction in builder.rebuild(block):
                builder.location = instruction.location
                if instruction in self.accesses:
                    self._rewrite_access(builder, instruction, users_of.get(instruction, []), gone)
                    continue
                is_conversion = op.ConvertFToU <= instruction.op <= op.FConvert
                value = self.values.widened(builder, instruction) if is_conversion else None
                if value is None:
                    builder.keep(instruction)
                else:
                    bypassed.append(instruction.operand.resolved())
                    _substitute(builder, instruction, value)
            builder.finish()
        function.resolve()
        remove_instructions(function, gone)
        remove_if_unused(function, bypassed)

    def _rewrite_access(
        self, builder: Builder, access: Instruction, its_users: list[Instruction], gone: set[Instruction]
    ) -> None:
        try:
            if access.op == op.Load:
                if not self._read_parts(builder, access, its_users):
                    memory = access_operands(access)
                    _substitute(builder, access, self._read(builder, self.places[access.pointer], memory))
                    return
            elif access.op == op.Store:
                self._write(builder, self.places[access.pointer], access.stored, access_operands(access))
            elif access.op == op.CopyMemory:
                self._copy(builder, access)
            elif access.op == op.ArrayLength:
                _substitute(builder, access, self._array_length(builder, access))
                return
            else:
                self._atomic(builder, access)
                return
        except UnsupportedError as error:
            raise _refusal(self.accesses[access], access, str(error)) from None
        gone.add(access)

    def _cursor(self, builder: Builder, place: Position, memory: MemoryOperands) -> Cursor:
        if types.is_array(place.type) and not place.is_inside_block:
            raise UnsupportedError("the array of descriptors is copied whole")
        self.values.check_movable(place.type)
        return Cursor(builder, self.plans[place.variable].block, place, memory.unaligned())

    def _read(self, builder: Builder, place: Position, memory: MemoryOperands) -> Instruction:
        return self.values.read(self._cursor(builder, place, memory), place).instruction

    def _write(self, builder: Builder, place: Position, value: Instruction, memory: MemoryOperands) -> None:
        cursor = self._cursor(builder, place, memory)
        self.values.write(cursor, place, cursor.code.value(value))

    def _read_parts(self, builder: Builder, load: Instruction, its_users: list[Instruction]) -> bool:
        """If the value is only taken apart, read the parts instead, where the load stood."""
        is_volatile = load.mask & enums.MemoryAccess.Volatile != 0
        is_one_line = load.type.op == op.TypeVector and layout.scalar_size(load.type) == WORD
        if is_volatile or (is_one_line and its_users) or any(u.op != op.CompositeExtract for u in its_users):
            return False
        memory = access_operands(load)
        for extract in its_users:
            place = self.places[load.pointer]
            for index in extract.literals:
                place = self.steps.indexed(place, self.module.uint(index))
            part = self._read(builder, place, memory)
            if extract.decorations:
                extract.become(op.CopyObject, [part])
            else:
                extract.replace_with(part)
        return True

    def _copy(self, builder: Builder, copy: Instruction) -> None:
        target, source, *_ = copy.operands
        writing, reading = copy_operands(copy)
        if source in self.places:
            value = self._read(builder, self.places[source], reading)
        else:
            value = reading.apply(builder.load(source))
        if target in self.places:
            self._write(builder, self.places[target], value, writing)
        else:
            writing.apply(builder.store(target, value))

    def _array_length(self, builder: Builder, query: Instruction) -> Instruction:
        (member,) = query.literals
        array = self.steps.part(self.places[query.pointer], member)
        words = Cursor(builder, self.plans[array.variable].block, array, NO_MEMORY_OPERANDS).word_count()
        start = words.like(array.offset)
        return ((glsl.max(words * WORD, start) - start) / array.stride()).instruction

    def _atomic(self, builder: Builder, atomic: Instruction) -> None:
        place = self.places[atomic.pointer]
        if (place.type.op != op.TypeInt and atomic.op not in _MOVING_ATOMICS) or place.type.width != 32:
            raise UnsupportedError(
                "only an atomic on a 32-bit integer can be rewritten with it; use one of those"
            )
        (position,) = lane_positions(place)
        pointer = self._cursor(builder, place, NO_MEMORY_OPERANDS).word_pointer(position)
        word = pointer.type.pointee
        first_value = 4 if atomic.op in (op.AtomicCompareExchange, op.AtomicCompareExchangeWeak) else 3
        _, *scope_and_semantics = atomic.operands[:first_value]
        values = [builder.bitcast(value, word) for value in atomic.operands[first_value:]]
        operands = [pointer, *scope_and_semantics, *values]
        if atomic.op == op.AtomicStore or atomic.type is word:
            builder.keep(atomic).operands = operands
        else:
            result = builder.emit(atomic.op, word, operands)
            builder.keep(atomic).become(op.Bitcast, [result])


def _substitute(builder: Builder, old: Instruction, new: Instruction) -> None:
    if old.decorations:
        builder.keep(old).become(op.CopyObject, [new])
    else:
        new.name = old.name
        old.replace_with(new)


def _refusal(plan: Flattening, access: Instruction, cause: str) -> UnsupportedError:
    subject = plan.buffer.describe()
    return UnsupportedError(
        diagnose("layout-not-rewritable", access, f"{subject} must be rewritten ({plan.reason}), but {cause}")
    )
