"""The buffer behind a job's heap. It is kept between jobs, so that both modules see the same addresses."""

import ctypes

from spirvkit._internal.device.addresses import MARGIN, SPAN, rebased
from spirvkit._internal.device.job import HEAP_ADDRESS
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.device import Device, Scope
from spirvkit._internal.device.vulkan.resources import address_of, map_buffer


class DeviceHeap:
    def __init__(self, device: Device) -> None:
        scope = Scope(device)
        buffer, self._mapped = map_buffer(scope, SPAN, vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        self._address = address_of(scope, buffer) + MARGIN

    def write(self, contents: bytes) -> None:
        ctypes.memset(self._mapped, 0, SPAN)
        ctypes.memmove(self._mapped + MARGIN, self.to_device(contents), len(contents))

    def read(self, size: int) -> bytes:
        return self.from_device(ctypes.string_at(self._mapped + MARGIN, size))

    def to_device(self, data: bytes) -> bytes:
        return rebased(data, HEAP_ADDRESS, self._address)

    def from_device(self, data: bytes) -> bytes:
        return rebased(data, self._address, HEAP_ADDRESS)
