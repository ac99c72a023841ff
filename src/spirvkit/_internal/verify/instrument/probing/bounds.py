"""Testing, in a shader's own code, whether its indices are in bounds."""

from collections.abc import Iterator, Mapping

from spirvkit._internal.analysis.descriptors import slot_of
from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.pointers import locate
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration
from spirvkit._internal.verify.instrument.junk import Junk

_ADDRESSED_LENGTH = 1 << 14  # An array behind an address has no length. This much stays within the heap.


class Index:
    """One operand of an access, with the length of what it indexes."""

    def __init__(
        self,
        builder: Builder,
        access: Instruction,
        position: int,
        length: Instruction,
        is_robust: bool = False,
    ) -> None:
        self._builder, self._access, self._position = builder, access, position
        self.value = access.operands[position]
        self.is_robust = is_robust  # The driver keeps the access within the buffer.
        self._word, self._length = builder.unsigned(self.value), builder.unsigned(length)
        self.is_inside = builder.compare(op.ULessThan, self._word, self._length)

    def confine(self, junk: Junk) -> None:
        """Out of bounds it becomes the first index or the last. Without junk, a robust one stays as it is."""
        builder, module = self._builder, self._builder.module
        last = builder.binary(op.ISub, self._length, module.uint(1))
        other = builder.select(junk.coin(builder), last, module.uint(0))
        if self.is_robust:
            other = builder.select(junk.is_off(builder), self._word, other)
        self._access.operands[self._position] = builder.select(self.is_inside, self._word, other)


def open_indices(
    builder: Builder, access: Instruction, descriptor_counts: Mapping[tuple[int, int], int]
) -> Iterator[Index]:
    """Those that may be out of bounds. The tests are emitted, so keep `access` after them."""
    module = builder.module
    if access.op in (op.VectorExtractDynamic, op.VectorInsertDynamic):
        yield Index(builder, access, -1, module.uint(types.lanes(access.operand.type)))
    if access.op not in (op.AccessChain, op.InBoundsAccessChain):
        return
    composite = access.pointer.type.pointee
    for position, index in enumerate(access.indices, 1):
        count = types.part_count(composite)
        if count != types.UNKNOWN:
            if not constants.is_scalar(index):
                yield Index(builder, access, position, module.uint(count))
        elif composite.op == op.TypeArray:
            yield Index(builder, access, position, composite.length)
        elif is_address(access.type):
            yield Index(builder, access, position, module.uint(_ADDRESSED_LENGTH))
        elif position == 1 and access.pointer.has(Decoration.Binding):
            if count := descriptor_counts.get(slot_of(access.pointer), 0):
                yield Index(builder, access, position, module.uint(count))
        elif composite.op == op.TypeRuntimeArray and (length := runtime_length(builder, access, position)):
            yield Index(builder, access, position, length, is_robust=True)
        composite = types.indexed_type(composite, [index])


def runtime_length(builder: Builder, access: Instruction, position: int) -> Instruction | None:
    place = locate(builder.module, access.pointer)
    base, path = place.variable, place.indices + access.operands[1:position]
    if not path or types.indexed_type(base.type.pointee, path[:-1]).op != op.TypeStruct:
        return None
    block = builder.access(base, path[:-1])
    return builder.emit(op.ArrayLength, builder.module.uint_type(), [block], (path[-1].bits,))
