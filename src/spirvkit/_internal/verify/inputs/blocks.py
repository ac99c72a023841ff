"""Where the scalars of a buffer lie, so that it can be filled and compared by type."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.reflection.records import DataType

Array = NDArray[Any]

_MAX_BYTES = 1 << 26
_RUNTIME_BYTES = 1 << 20  # A runtime array of huge elements is shortened to about this.
_LETTERS = {"int": "i", "uint": "u", "float": "f"}


def dtype_of(scalar: DataType) -> str:
    if scalar.kind == "pointer":
        return "u8"
    if scalar.kind not in _LETTERS or (scalar.kind, scalar.bits) == ("float", 8):
        raise CannotRunError(f"data of type {scalar.name} is not supported")
    return f"{_LETTERS[scalar.kind]}{(scalar.bits or 0) // 8}"


def runtime_stride(block: DataType) -> int | None:
    """Of the runtime array that a block ends with, if it does."""
    last = max(block.members, key=lambda each: each.offset or 0).type if block.members else block
    return last.stride if last.kind == "array" and last.count is None else None


class Block:
    """A buffer of one type, whose runtime array, if it has one, holds up to `runtime_length` elements.

    With `size`, it holds as many as fit in that many bytes.
    """

    def __init__(self, type: DataType, runtime_length: int, size: int | None = None) -> None:
        self._type = type
        self._runtime_length, self._runtime_bytes = runtime_length, _RUNTIME_BYTES
        if size is not None:
            self._runtime_length, self._runtime_bytes = size, size - (type.size or 0)
        end = self._end(type)
        if end > _MAX_BYTES:
            raise CannotRunError(f"the block {type.name} is larger than {_MAX_BYTES >> 20} MiB")
        self.size = max(end + -end % 4, 4)
        found: dict[DataType, list[Array]] = {}
        self._collect(type, np.zeros(1, np.int64), found)
        by_dtype: dict[str, list[Array]] = {}
        for scalar, parts in found.items():
            by_dtype.setdefault(dtype_of(scalar), []).extend(parts)
        self.offsets = {dtype: np.sort(np.concatenate(parts)) for dtype, parts in by_dtype.items()}
        # For each type of pointer, its positions among the 64-bit unsigned numbers.
        self.pointers = {
            scalar: np.searchsorted(self.offsets["u8"], np.concatenate(parts))
            for scalar, parts in found.items()
            if scalar.kind == "pointer"
        }

    def pack(self, values: dict[str, Array]) -> Array:
        data = np.zeros(self.size, np.uint8)
        for dtype, each in values.items():
            numbers_at(data, dtype)[self._places(dtype)] = each
        return data

    def unpack(self, data: bytes, dtype: str) -> Array:
        return np.ascontiguousarray(numbers_at(np.frombuffer(data, np.uint8), dtype)[self._places(dtype)])

    def path(self, offset: int) -> str:
        """The scalar at a byte offset, such as `.lights[2].color.y`."""
        path, type = "", self._type
        while type.members or type.element:
            if type.element is None:
                before = [each for each in enumerate(type.members) if (each[1].offset or 0) <= offset]
                index, member = max(before, key=lambda each: each[1].offset or 0)
                path += f".{member.name or index}"
                offset, type = offset - (member.offset or 0), member.type
            elif type.kind == "matrix":
                major, rest = divmod(offset, type.stride or 1)
                minor = rest // _scalar_size(type)
                return path + (f"[{minor}][{major}]" if type.row_major else f"[{major}][{minor}]")
            else:
                index, offset = divmod(offset, type.stride or _scalar_size(type))
                path += f".{'xyzw'[index]}" if type.kind == "vector" and index < 4 else f"[{index}]"
                type = type.element
        return path

    def _places(self, dtype: str) -> Array | slice:
        offsets, step = self.offsets[dtype], np.dtype(dtype).itemsize
        is_dense = offsets[-1] - offsets[0] == (len(offsets) - 1) * step
        return slice(offsets[0], offsets[-1] + 1, step) if is_dense else offsets

    def _count(self, type: DataType) -> int:
        if type.count is not None:
            return type.count
        return max(min(self._runtime_length, self._runtime_bytes // (type.stride or 1)), 1)

    def _end(self, type: DataType) -> int:
        if type.size is None:
            raise CannotRunError(f"the block {self._type.name} has no explicit layout")
        if type.members:
            return max((member.offset or 0) + self._end(member.type) for member in type.members)
        if type.size or type.kind != "array" or type.element is None:
            return type.size
        stride = type.stride or 0  # That of a pointer may be less than the size of its target.
        return (self._count(type) - 1) * stride + max(stride, self._end(type.element))

    def _collect(self, type: DataType, starts: Array, found: dict[DataType, list[Array]]) -> None:
        def repeat(offsets: Array, count: int, step: int) -> Array:
            if offsets.size * count > _MAX_BYTES:
                raise CannotRunError(f"the members of the block {self._type.name} overlap")
            return (offsets[:, None] + np.arange(count) * step).ravel()

        element = type.element
        if type.kind == "struct":
            for member in type.members:
                self._collect(member.type, starts + (member.offset or 0), found)
        elif element is None:
            found.setdefault(type, []).append(starts)
        elif type.kind == "matrix" and element.element:
            major, minor = self._count(type), self._count(element)
            if type.row_major:
                major, minor = minor, major
            lines = repeat(starts, major, type.stride or 0)
            self._collect(element.element, repeat(lines, minor, _scalar_size(type)), found)
        else:
            step = _scalar_size(type) if type.kind == "vector" else type.stride or 0
            self._collect(element, repeat(starts, self._count(type), step), found)


def numbers_at(data: Array, dtype: str) -> Array:
    """A view of bytes as the number that starts at each of them."""
    return np.ndarray(max(data.size - np.dtype(dtype).itemsize + 1, 0), dtype, data, strides=(1,))


def _scalar_size(type: DataType) -> int:
    while type.element:
        type = type.element
    return (type.bits or 8) // 8
