"""Variables and their parts."""

from __future__ import annotations

from spirvkit._internal.base.hints import TYPE_CHECKING
from spirvkit._internal.edit.memory_operands import device_scope
from spirvkit._internal.emit.scalars import U32, Type
from spirvkit._internal.emit.values import Operand, Value
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import MemorySemantics, Scope, StorageClass

if TYPE_CHECKING:
    from spirvkit._internal.emit.code import Code


class Place:
    """What a pointer and some indices lead to. Indexing emits nothing, and each access one access chain."""

    def __init__(self, code: Code, base: Instruction, indices: tuple[Instruction, ...] = ()) -> None:
        self.code = code
        self._base = base
        self._indices = indices
        self.type = types.indexed_type(base.type.pointee, [*indices])

    def __getitem__(self, key: Value | Instruction | int | str) -> Place:
        """A lane, column or element, or a member by its number or its name."""
        if isinstance(key, str):
            key = {name: member for member, name in (self.type.member_names or {}).items()}[key]
        return Place(self.code, self._base, (*self._indices, self.code.value(key).instruction))

    __iter__ = None  # or Python would count up for ever

    def pointer(self) -> Instruction:
        return self.code.builder.access(self._base, [*self._indices])

    def pinned(self) -> Place:
        """The same place with its access chain emitted here, for several accesses to share."""
        return Place(self.code, self.pointer())

    def load(self) -> Value:
        return self.code.emit(op.Load, self.type, self.pointer())

    def store(self, value: Operand) -> Value:
        """Gives the store, which can stand for an instruction without a result."""
        return self.code.emit(op.Store, NO_TYPE, self.pointer(), self.code.value(value, self.type))

    def length(self) -> Value:
        """Of a runtime array, which was reached as a member of its block."""
        *path, member = self._indices
        block = self.code.builder.access(self._base, path)
        return self.code.emit(op.ArrayLength, U32, block, literals=(member.bits,))

    def atomic(self, opcode: int, *operands: Operand, held: Type | None = None) -> Value:
        """A relaxed operation, which gives the old value. `held` is for memory that is yet to be retyped."""
        code, pointer = self.code, self.pointer()
        is_shared = pointer.type.storage_class == StorageClass.Workgroup
        scope = code.module.uint(Scope.Workgroup) if is_shared else device_scope(code.module)
        orders = code.values([MemorySemantics.Relaxed] * (2 if opcode == op.AtomicCompareExchange else 1))
        held = held or self.type
        values = [code.value(each, held) for each in operands]
        return code.emit(
            opcode, NO_TYPE if opcode == op.AtomicStore else held, pointer, scope, *orders, *values
        )
