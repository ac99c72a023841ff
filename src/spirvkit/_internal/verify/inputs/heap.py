"""The memory that buffer addresses point into: a few objects of each type that can be reached."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.job import HEAP_ADDRESS, MAX_HEAP_SIZE
from spirvkit._internal.reflection.records import DataType
from spirvkit._internal.verify.inputs.bindings import observe_block
from spirvkit._internal.verify.inputs.blocks import Block
from spirvkit._internal.verify.inputs.data import HEAP, Data
from spirvkit._internal.verify.inputs.observations import Observation

_OBJECTS = 4  # of each type, so that a source and a destination are apart
_ALIGNMENT = 256


@dataclass(frozen=True)
class _Object:
    where: str
    block: Block
    place: slice


class Heap:
    """Holds what the pointers in `blocks` lead to. `pointees` are those of the module's reflection."""

    def __init__(self, blocks: Iterable[Block], pointees: Sequence[DataType], runtime_length: int) -> None:
        self.addresses: dict[DataType, list[int]] = {}  # by the type of the pointer
        self._objects: list[_Object] = []
        self._size = 0
        pending = [pointer for block in blocks for pointer in block.pointers]
        targets: dict[DataType, Block] = {}
        while pending:
            pointer = pending.pop()
            if pointer not in targets and pointer.pointee is not None:
                block = Block(_with_neighbours(pointees[pointer.pointee], pointer.stride), runtime_length)
                targets[pointer] = block
                pending += block.pointers
        # Numbers come last. An index beyond them then reads no address, whose bits differ between devices.
        for pointer, block in sorted(targets.items(), key=lambda each: not each[1].pointers):
            self.addresses[pointer] = [
                self._allocate(f"target {number} of {pointer.name}", block) for number in range(_OBJECTS)
            ]

    def _allocate(self, where: str, block: Block) -> int:
        start = self._size
        self._size += block.size + -block.size % _ALIGNMENT
        if self._size > MAX_HEAP_SIZE:
            raise CannotRunError(f"buffer addresses lead to more than {MAX_HEAP_SIZE >> 20} MiB")
        self._objects.append(_Object(where, block, slice(start, start + block.size)))
        return HEAP_ADDRESS + start

    def fill(self, data: Data) -> bytes:
        contents = bytearray(self._size)
        for number, each in enumerate(self._objects):
            contents[each.place] = data.block((HEAP, number), each.block)
        return bytes(contents)

    def observe(self, initial: bytes, result: bytes) -> Iterator[Observation]:
        for each in self._objects:
            yield from observe_block(each.where, each.block, initial[each.place], result[each.place])


def _with_neighbours(pointee: DataType, stride: int | None) -> DataType:
    """A pointer with a stride, or to a plain number or vector, is the start of an array."""
    if pointee.kind in ("struct", "array") and not stride:
        return pointee
    return DataType("array", pointee.name, 0, element=pointee, stride=stride or pointee.size)
