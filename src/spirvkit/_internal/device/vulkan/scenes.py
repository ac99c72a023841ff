"""Building the acceleration structures of a scene."""

import ctypes
import struct
from typing import Any

from spirvkit._internal.device.job import Geometry, Scene
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.device import Device, Scope
from spirvkit._internal.device.vulkan.resources import address_of, map_buffer

_POINT = 12  # bytes
_ALIGNMENT = 256  # the most that a device may ask for


def build_scene(device: Device, scene: Scene) -> int:
    """The top-level structure, which lasts as long as the device."""
    scope = Scope(device)
    addresses = []
    for shape in scene.shapes:
        geometries = [_geometry(scope, each) for each in shape]
        handle = _build(scope, vk.ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR, geometries)
        info = vk.AccelerationStructureDeviceAddressInfoKHR(accelerationStructure=handle)
        addresses.append(vk.GetAccelerationStructureDeviceAddressKHR(device.handle, info))
    records = b"".join(
        each.transform
        + struct.pack("IIQ", each.custom_index | each.mask << 24, each.record_offset, addresses[each.shape])
        for each in scene.instances
    )
    data = vk.AccelerationStructureGeometryInstancesDataKHR(data=_upload(scope, records))
    top = _described(vk.GEOMETRY_TYPE_INSTANCES_KHR, data, 0)
    return _build(scope, vk.ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR, [(top, len(scene.instances))])


def _geometry(scope: Scope, geometry: Geometry) -> tuple[Any, int]:
    """With its number of primitives."""
    address, points = _upload(scope, geometry.corners), len(geometry.corners) // _POINT
    # Without the second flag, a query may meet one primitive any number of times.
    flags = (
        vk.GEOMETRY_OPAQUE_BIT_KHR * geometry.is_opaque | vk.GEOMETRY_NO_DUPLICATE_ANY_HIT_INVOCATION_BIT_KHR
    )
    if geometry.are_boxes:
        boxes = vk.AccelerationStructureGeometryAabbsDataKHR(data=address, stride=2 * _POINT)
        return _described(vk.GEOMETRY_TYPE_AABBS_KHR, boxes, flags), points // 2
    triangles = vk.AccelerationStructureGeometryTrianglesDataKHR(
        vertexFormat=vk.FORMAT_R32G32B32_SFLOAT,
        vertexData=address,
        vertexStride=_POINT,
        maxVertex=points - 1,
        indexType=vk.INDEX_TYPE_NONE_KHR,
    )
    return _described(vk.GEOMETRY_TYPE_TRIANGLES_KHR, triangles, flags), points // 3


def _described(kind: int, data: Any, flags: int) -> Any:
    union = vk.AccelerationStructureGeometryDataKHR
    member = union.from_buffer_copy(bytes(data).ljust(ctypes.sizeof(union), b"\0"))
    return vk.AccelerationStructureGeometryKHR(geometryType=kind, geometry=member, flags=flags)


def _upload(scope: Scope, data: bytes) -> Any:
    usage = vk.BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR
    address, mapped = _aligned(scope, len(data), usage)
    ctypes.memmove(mapped, data, len(data))
    return vk.DeviceOrHostAddressConstKHR(deviceAddress=address)


def _aligned(scope: Scope, size: int, usage: int) -> tuple[int, int]:
    """Where the device and the host find some new memory."""
    buffer, mapped = map_buffer(scope, size + _ALIGNMENT, usage | vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
    address = address_of(scope, buffer)
    gap = -address % _ALIGNMENT
    return address + gap, mapped + gap


def _build(scope: Scope, level: int, parts: list[tuple[Any, int]]) -> int:
    device = scope.device
    geometries, counts = map(list, zip(*parts, strict=True))
    info = vk.AccelerationStructureBuildGeometryInfoKHR(type=level, pGeometries=geometries)
    if device.has("rayTracingPositionFetch"):
        info.flags = vk.BUILD_ACCELERATION_STRUCTURE_ALLOW_DATA_ACCESS_BIT_KHR
    sizes = vk.AccelerationStructureBuildSizesInfoKHR()
    on_device = vk.ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR
    vk.GetAccelerationStructureBuildSizesKHR(device.handle, on_device, info, counts, sizes)

    usage = vk.BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR | vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
    buffer, _ = map_buffer(scope, sizes.accelerationStructureSize, usage)
    created = vk.AccelerationStructureCreateInfoKHR(
        buffer=buffer, size=sizes.accelerationStructureSize, type=level
    )
    handle = scope.create(vk.CreateAccelerationStructureKHR, vk.DestroyAccelerationStructureKHR, created)
    info.dstAccelerationStructure = handle
    ranges = (vk.AccelerationStructureBuildRangeInfoKHR * len(counts))()
    for each, count in zip(ranges, counts, strict=True):
        each.primitiveCount = count
    with Scope(device) as building:
        scratch, _ = _aligned(building, sizes.buildScratchSize, vk.BUFFER_USAGE_STORAGE_BUFFER_BIT)
        info.scratchData.deviceAddress = scratch
        commands = building.begin_commands()
        vk.CmdBuildAccelerationStructuresKHR(commands, 1, info, [ctypes.addressof(ranges)])
        building.run_commands(commands)
    return handle
