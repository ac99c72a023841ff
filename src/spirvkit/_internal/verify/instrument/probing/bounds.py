"""Testing, in a shader's own code, whether its indices are in bounds."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.pointers import locate
from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.scalars import U32
from spirvkit._internal.emit.values import Operand, Value, select
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration
from spirvkit._internal.verify.instrument.junk import Junk

_ADDRESSED_LENGTH = 1 << 14  # An array behind an address has no length. This much stays within the heap.


class Index(NamedTuple):
    """One operand of an access, with the length of what it indexes."""

    access: Instruction
    position: int
    word: Value
    length: Value
    is_robust: bool  # The driver keeps the access within the buffer.

    def confine(self, junk: Junk) -> None:
        """Out of bounds it becomes the first index or the last. Without junk, a robust one stays as it is."""
        builder = self.word.code.builder
        other = select(junk.coin(builder), self.length - 1, 0)
        if self.is_robust:
            other = select(junk.is_off(builder), self.word, other)
        self.access.operands[self.position] = select(self.word < self.length, self.word, other).instruction


def open_indices(
    builder: Builder, access: Instruction, descriptor_counts: Mapping[tuple[int, int], int]
) -> Iterator[Index]:
    """Those that may be out of bounds. This emits code, so keep `access` after it."""

    def index_at(position: int, length: Operand, is_robust: bool = False) -> Index:
        word, limit = Code(builder).values([access.operands[position], length])
        return Index(access, position, word.unsigned.to(U32), limit.unsigned.to(U32), is_robust)

    if access.op in (op.VectorExtractDynamic, op.VectorInsertDynamic):
        yield index_at(-1, types.lanes(access.operand.type))
    if access.op not in (op.AccessChain, op.InBoundsAccessChain):
        return
    composite = access.pointer.type.pointee
    for position, index in enumerate(access.indices, 1):
        count = types.part_count(composite)
        if count != types.UNKNOWN:
            if not constants.is_scalar(index):
                yield index_at(position, count)
        elif composite.op == op.TypeArray:
            yield index_at(position, composite.length)
        elif is_address(access.type):
            yield index_at(position, _ADDRESSED_LENGTH)
        elif position == 1 and access.pointer.has(Decoration.Binding):
            if count := descriptor_counts.get(slot_of(access.pointer), 0):
                yield index_at(position, count)
        elif composite.op == op.TypeRuntimeArray and (length := runtime_length(builder, access, position)):
            yield index_at(position, length, is_robust=True)
        composite = types.indexed_type(composite, [index])


def runtime_length(builder: Builder, access: Instruction, position: int) -> Instruction | None:
    place = locate(builder.module, access.pointer)
    base, path = place.variable, place.indices + access.operands[1:position]
    if not path or types.indexed_type(base.type.pointee, path[:-1]).op != op.TypeStruct:
        return None
    block = builder.access(base, path[:-1])
    return builder.emit(op.ArrayLength, builder.module.uint_type(), [block], (path[-1].bits,))
