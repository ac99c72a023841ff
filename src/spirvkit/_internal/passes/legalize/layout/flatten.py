"""Replace blocks by plain words, and each access by code that finds the same bytes among them.

    uniform U { float a[8]; };      =>     uniform U { uvec4 words[2]; };
    a[i]                                   uintBitsToFloat(words[i >> 2][i & 3])

This is the one lowering of pointers that ignore the type of their memory: those into a block whose layout a
target lacks, those into one of several views, those that step across members, and buffer addresses. Values
keep their types, so nothing outside the accesses changes. Of an aggregate that is only taken apart, only the
parts are read. Neighbouring accesses load a word once, and store it at once.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvkit._internal.analysis import layout
from spirvkit._internal.analysis.memory import Qualifiers, is_plain_access, is_read_only
from spirvkit._internal.analysis.pointers import Trace, is_pointer_chain, root_of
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
from spirvkit._internal.emit import Code, Value, glsl
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import WHOLE, Block, Decoration, Function, Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.cursor import Cursor, Memo
from spirvkit._internal.passes.legalize.layout.offsets import Offset, Offsets, as_written
from spirvkit._internal.passes.legalize.layout.places import Places, Position
from spirvkit._internal.passes.legalize.layout.sharing import forget_layouts
from spirvkit._internal.passes.legalize.layout.values import Values, lane_positions
from spirvkit._internal.passes.legalize.layout.words import BARE, MEMBERS, WORD, FlatBlock, Flattening
from spirvkit._internal.spec import effects, enums, families, op
from spirvkit._internal.spec.enums import StorageClass

_TRUE_OF_ALL_IF_OF_ANY: Final = (enums.Decoration.Coherent, enums.Decoration.Volatile)
_TRUE_OF_ALL_IF_OF_EACH: Final = (enums.Decoration.NonWritable, enums.Decoration.NonReadable)
_OWN_MEMORY: Final = (StorageClass.Function, StorageClass.Private, StorageClass.Output)
# What a store may change.
_NOTHING: Final = 0
_WORKGROUP: Final = 1
_BUFFERS: Final = 2


def flatten(module: Module, plans: list[Flattening], may_bitcast_halves: bool, are_apart: bool) -> None:
    flattener = Flattener(module, may_bitcast_halves, are_apart)
    firsts: dict[FlatBlock, Flattening] = {}
    for plan in plans:
        start = flattener.steps.start(plan.buffer.variable)
        start.variable = firsts.setdefault(plan.block, plan).buffer.variable
        subject = f"{plan.buffer.describe()} must be rewritten ({plan.reason})"
        flattener.follow(plan.buffer.uses, start, plan.block, subject)
    flattener.survey()
    blocks = [plan.buffer.variable.type.pointee for plan in plans]
    for block, plan in firsts.items():
        variable = plan.buffer.variable
        if block.form == BARE:
            held = block.declare(module, None)
            variable.operands = [module.null(held) for _ in variable.operands]
        else:
            held = with_element(module, variable.type.pointee, _declare(module, plan))
        retype_variable(module, variable, held, block.storage_class)
    flattener.rewrite()
    for plan in plans:
        plan.buffer.variable.replace_with(firsts[plan.block].buffer.variable)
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


class Access(NamedTuple):
    """What an instruction does through one pointer."""

    place: Position
    offset: Offset
    memory: MemoryOperands
    is_stable: bool  # neither volatile nor coherent, so it may be done together with its neighbours


class Flattener:
    """First `follow` some pointers, then `survey` their accesses, then declare the words, and `rewrite`.

    If variables `are_apart`, as on WebGPU, one that is not writable cannot change through another.
    """

    def __init__(self, module: Module, may_bitcast_halves: bool, are_apart: bool) -> None:
        self.steps = Places()
        self.places: dict[Instruction, Position] = {}
        self.accesses: dict[Instruction, dict[Instruction, Access]] = {}  # by instruction and by pointer
        self._module = module
        self._are_apart = are_apart
        self._values = Values(module, self.steps, may_bitcast_halves)
        self._blocks: dict[Instruction, FlatBlock] = {}
        self._subjects: dict[Instruction, str] = {}
        self._computed = Memo()
        self._loaded = [Memo(), Memo(), Memo()]  # by what may change them

    def follow(self, uses: Trace, start: Position, block: FlatBlock, subject: str) -> None:
        """`start` names the variable that is to hold `block`. Only an address may be used as a value too."""
        escapes = dict.fromkeys(uses.escapes())
        for escape in escapes if start.address is None else ():
            raise _refusal(subject, escape, "this use of a pointer into it cannot be followed")
        self._blocks[start.variable] = block
        self._subjects.update({each: subject for each in uses.accesses if _goes_through_pointer(each)})
        self.places[uses.variable] = start
        for pointer in uses.pointers:
            self.places[pointer] = self._derived(pointer)

    def _derived(self, pointer: Instruction) -> Position:
        place = self.places[pointer.pointer].copy()
        indices = pointer.indices
        if any(each.has(enums.Decoration.NonUniform) for each in [pointer, *indices]):
            place.is_non_uniform = True
        if is_pointer_chain(pointer.op):
            place = self.steps.stepped(place, indices.pop(0), layout.array_stride(pointer.pointer.type) or 0)
        for index in indices:
            place = self.steps.indexed(place, index)
        if place.type.op != pointer.type.pointee.op:  # or a load of one number might move thousands
            raise InvalidModuleError(f"{pointer!r} does not point to the type that its indices lead to")
        return place

    def survey(self) -> None:
        qualifiers = Qualifiers(self._module)
        for function in self._module.functions:
            offsets = Offsets(self._module, function)
            for block in function.blocks:
                for each in [each for each in block.body if each in self._subjects]:
                    for pointer, memory in _pointers_of(each):
                        if pointer in self.places:
                            is_stable = is_plain_access(each) and qualifiers.is_stable(root_of(pointer))
                            offset = self._offset(self.places[pointer], memory, offsets, block)
                            access = Access(self.places[pointer], offset, memory.unaligned(), is_stable)
                            self.accesses.setdefault(each, {})[pointer] = access

    def _offset(self, place: Position, memory: MemoryOperands, offsets: Offsets, block: Block) -> Offset:
        if self._blocks[place.variable].form == MEMBERS:
            return as_written(place)
        return offsets.of(place, block, memory.alignment() or WORD)  # which an atomic does not state

    def rewrite(self) -> None:
        for function in self._module.functions:
            touched = [x for x in function.instructions() if x in self.accesses or x in self.places]
            if touched:
                self._rewrite(function, touched)

    def _rewrite(self, function: Function, touched: list[Instruction]) -> None:
        users_of = users(function)
        code = Code(Builder(self._module, function))
        builder = code.builder
        gone: set[Instruction] = set()
        suspects = [each for each in touched if each in self.places]
        for block in builder.take_blocks():
            self._computed.clear()
            self._forget(_NOTHING, _WORKGROUP, _BUFFERS)
            for instruction in builder.rebuild(block):
                self._make_way_for(instruction)
                builder.location = instruction.location
                if instruction in self.accesses:
                    self._rewrite_access(code, instruction, users_of.get(instruction, []), gone)
                    continue
                is_conversion = instruction.op in families.CONVERSIONS
                value = self._values.widened(builder, instruction) if is_conversion else None
                if value is None:
                    builder.keep(instruction)
                else:
                    suspects.append(instruction.operand.resolved())
                    _substitute(builder, instruction, value)
            self._values.finish_stores()
            builder.finish()
        function.resolve()
        remove_instructions(function, gone)
        remove_if_unused(function, [each for each in suspects if each.replacement is None])

    def _make_way_for(self, instruction: Instruction) -> None:
        """Finish the stores that it might see, and forget the words that it might change."""
        opcode = instruction.op
        if effects.is_pure(opcode) or effects.is_debug(opcode) or opcode == op.ArrayLength:
            return
        if opcode not in (op.Load, op.Store) or not is_plain_access(instruction):
            self._values.finish_stores()
            self._forget(_WORKGROUP, _BUFFERS)
            return
        place = self.places.get(instruction.pointer)
        memory = self._memory_of(root_of(instruction.pointer) if place is None else place.variable)
        if memory != _NOTHING and opcode == op.Store:
            self._forget(memory)
        if memory != _NOTHING and (opcode == op.Load or place is None):
            self._values.finish_stores()

    def _memory_of(self, root: Instruction) -> int:
        is_never_written = (
            self._are_apart and root.op == op.Variable and root.has(enums.Decoration.NonWritable)
        )
        if is_never_written or is_read_only(root) or root.type.storage_class in _OWN_MEMORY:
            return _NOTHING
        return _WORKGROUP if root.type.storage_class == StorageClass.Workgroup else _BUFFERS

    def _forget(self, *memories: int) -> None:
        for each in memories:
            self._loaded[each].clear()

    def _rewrite_access(
        self, code: Code, instruction: Instruction, its_users: list[Instruction], gone: set[Instruction]
    ) -> None:
        access = self.accesses[instruction].get(instruction.pointer)
        try:
            if access is None or instruction.op == op.CopyMemory:
                self._copy(code, instruction)
            elif instruction.op == op.Store:
                self._write(code, access, instruction.stored)
            elif instruction.op == op.ArrayLength:
                _substitute(code.builder, instruction, self._array_length(code, access, instruction))
                return
            elif instruction.op != op.Load:
                self._atomic(code, access, instruction)
                return
            elif not self._read_parts(code, access, instruction, its_users):
                _substitute(code.builder, instruction, self._read(code, access))
                return
        except UnsupportedError as error:
            raise _refusal(self._subjects[instruction], instruction, str(error)) from None
        gone.add(instruction)

    def _cursor(self, code: Code, access: Access) -> Cursor:
        place, offset = access.place, access.offset
        if types.is_array(place.type) and not place.is_inside_block:
            raise UnsupportedError("the array of descriptors is copied whole")
        if place.window is not None:
            start = self._computed.once(place.window, lambda: _of_window(code, place, 0) >> 4)
            offset = Offset(
                ((start.instruction, layout.LINE), *offset.terms), offset.constant, offset.remainder
            )
        loaded = self._loaded[self._memory_of(place.variable)] if access.is_stable else Memo()
        return Cursor(
            code, self._blocks[place.variable], place, offset, access.memory, self._computed, loaded
        )

    def _read(self, code: Code, access: Access) -> Instruction:
        self._values.check_movable(access.place.type)
        return self._values.read(self._cursor(code, access), access.place).instruction

    def _write(self, code: Code, access: Access, value: Instruction) -> None:
        self._values.check_movable(access.place.type)
        self._values.write(self._cursor(code, access), access.place, code.value(value), access.is_stable)

    def _read_parts(
        self, code: Code, access: Access, load: Instruction, its_users: list[Instruction]
    ) -> bool:
        """If the value is only taken apart, read the parts instead, where the load stood."""
        is_volatile = load.mask & enums.MemoryAccess.Volatile != 0
        is_one_line = load.type.op == op.TypeVector and layout.scalar_size(load.type) == WORD
        if is_volatile or (is_one_line and its_users) or any(u.op != op.CompositeExtract for u in its_users):
            return False
        for extract in its_users:
            place = access.place
            for index in extract.literals:
                place = self.steps.part(place, index)
            part = self._read(code, access._replace(place=place))
            if extract.decorations:
                extract.become(op.CopyObject, [part])
            else:
                extract.replace_with(part)
        return True

    def _copy(self, code: Code, copy: Instruction) -> None:
        (target, writing), (source, reading) = _pointers_of(copy)
        accesses = self.accesses[copy]
        if source in accesses:
            value = self._read(code, accesses[source])
        else:
            value = reading.apply(code.builder.load(source))
        if target in accesses:
            self._write(code, accesses[target], value)
        else:
            writing.apply(code.builder.store(target, value))
        self._forget(_WORKGROUP, _BUFFERS)

    def _array_length(self, code: Code, access: Access, query: Instruction) -> Instruction:
        (member,) = query.literals
        array = self.steps.part(access.place, member)
        if array.address is not None:
            raise UnsupportedError("an array behind an address has no length")
        size = _of_window(code, array, 1) if array.window else self._cursor(code, access).word_count() * WORD
        rest = glsl.max(size, array.offset) - array.offset if array.offset else size
        return (rest / array.stride()).instruction

    def _atomic(self, code: Code, access: Access, atomic: Instruction) -> None:
        place, builder = access.place, code.builder
        if (
            place.type.op != op.TypeInt and atomic.op not in families.MOVING_ATOMICS
        ) or place.type.width != 32:
            raise UnsupportedError(
                "only an atomic on a 32-bit integer can be rewritten with it; use one of those"
            )
        cursor = self._cursor(code, access)
        (position,) = lane_positions(cursor, place)
        pointer = cursor.element(position).pointer()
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


def _goes_through_pointer(user: Instruction) -> bool:
    return user.op in (op.Load, op.Store, op.CopyMemory, op.ArrayLength) or effects.is_atomic(user.op)


def _pointers_of(access: Instruction) -> list[tuple[Instruction, MemoryOperands]]:
    if access.op == op.CopyMemory:
        return list(zip(access.operands, copy_operands(access), strict=False))
    has_operands = access.op in (op.Load, op.Store)
    return [(access.pointer, access_operands(access) if has_operands else NO_MEMORY_OPERANDS)]


def _of_window(code: Code, place: Position, lane: int) -> Value:
    assert place.window is not None
    return code.place(place.window.variable, *place.window.indices)[lane].load()


def _substitute(builder: Builder, old: Instruction, new: Instruction) -> None:
    if old.decorations:
        builder.keep(old).become(op.CopyObject, [new])
    else:
        new.name = new.name or old.name
        old.replace_with(new)


def _refusal(subject: str, access: Instruction, cause: str) -> UnsupportedError:
    return UnsupportedError(diagnose("layout-not-rewritable", access, f"{subject}, but {cause}"))
