"""The buffer behind a job's heap. It is kept between jobs, so that both modules see the same addresses."""

import ctypes

import numpy as np

from spirvkit._internal.device.job import HEAP_ADDRESS, MAX_HEAP_SIZE
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.device import Device, Scope
from spirvkit._internal.device.vulkan.resources import address_of, map_buffer

_MARGIN = 1 << 22  # on each side, since robust access does not cover addresses
_SIZE = _MARGIN + MAX_HEAP_SIZE + _MARGIN


class DeviceHeap:
    def __init__(self, device: Device) -> None:
        scope = Scope(device)
        buffer, self._mapped = map_buffer(scope, _SIZE, vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        self._address = address_of(scope, buffer)

    def write(self, contents: bytes) -> None:
        ctypes.memset(self._mapped, 0, _SIZE)
        ctypes.memmove(self._mapped + _MARGIN, self.to_device(contents), len(contents))

    def read(self, size: int) -> bytes:
        return self.from_device(ctypes.string_at(self._mapped + _MARGIN, size))

    def to_device(self, data: bytes) -> bytes:
        return _rebased(data, HEAP_ADDRESS - _MARGIN, self._address)

    def from_device(self, data: bytes) -> bytes:
        return _rebased(data, self._address, HEAP_ADDRESS - _MARGIN)


def _rebased(data: bytes, old: int, new: int) -> bytes:
    """Every address into the buffer is moved, on any word boundary: a pair of words may hold one."""
    result = bytearray(data)
    for start in (0, 4):
        if len(data) >= start + 8:
            numbers = np.frombuffer(result, "u8", (len(data) - start) // 8, start)
            offsets = numbers - np.uint64(old)
            numbers[offsets < _SIZE] = offsets[offsets < _SIZE] + np.uint64(new)
    return bytes(result)
