"""Buffers, images and samplers for one job. Images stay in the general layout throughout."""

import ctypes
import struct
from collections.abc import Callable
from typing import Any

from spirvkit._internal.device.failures import CannotRunError, DriverFailedError
from spirvkit._internal.device.formats import DEPTH, DEPTH_TARGET, FORMATS
from spirvkit._internal.device.job import Image, Sampler
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.device import Scope

_VIEW_TYPES = {
    "1d": (vk.IMAGE_TYPE_1D, vk.IMAGE_VIEW_TYPE_1D),
    "1d-array": (vk.IMAGE_TYPE_1D, vk.IMAGE_VIEW_TYPE_1D_ARRAY),
    "2d": (vk.IMAGE_TYPE_2D, vk.IMAGE_VIEW_TYPE_2D),
    "2d-array": (vk.IMAGE_TYPE_2D, vk.IMAGE_VIEW_TYPE_2D_ARRAY),
    "cube": (vk.IMAGE_TYPE_2D, vk.IMAGE_VIEW_TYPE_CUBE),
    "cube-array": (vk.IMAGE_TYPE_2D, vk.IMAGE_VIEW_TYPE_CUBE_ARRAY),
    "3d": (vk.IMAGE_TYPE_3D, vk.IMAGE_VIEW_TYPE_3D),
}
_ADDRESS_MODES = {
    "repeat": vk.SAMPLER_ADDRESS_MODE_REPEAT,
    "mirror-repeat": vk.SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
    "clamp-to-edge": vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "clamp-to-border": vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
}


def vulkan_format(name: str) -> Any:
    return getattr(vk, f"FORMAT_{FORMATS[name].vulkan}")


def clear_color(format_name: str, color: tuple[float, ...]) -> Any:
    """A VkClearColorValue, which is a union, as its four words."""
    is_integer = FORMATS[format_name].numeric.endswith("int")
    words = struct.pack("4I", *map(int, color)) if is_integer else struct.pack("4f", *color)
    return vk.ClearColorValue.from_buffer_copy(words)


def _extent_and_layers(image: Image, level: int) -> tuple[Any, int]:
    width, height, third = image.level_size(level)
    depth, layers = (third, 1) if image.view == "3d" else (1, third)
    return vk.Extent3D(width=width, height=height, depth=depth), layers


class DeviceImage:
    """An image and a view of all of it."""

    def __init__(self, scope: Scope, commands: int, image: Image, usage: int, samples: int = 1) -> None:
        self._scope, self._commands, self._image = scope, commands, image
        is_depth = image.format in (DEPTH, DEPTH_TARGET)
        self._aspect = vk.IMAGE_ASPECT_DEPTH_BIT if is_depth else vk.IMAGE_ASPECT_COLOR_BIT
        texel_format = vulkan_format(image.format)
        image_type, view_type = _VIEW_TYPES[image.view]
        extent, layers = _extent_and_layers(image, 0)
        info = vk.ImageCreateInfo(
            flags=vk.IMAGE_CREATE_CUBE_COMPATIBLE_BIT if image.view.startswith("cube") else 0,
            imageType=image_type,
            format=texel_format,
            extent=extent,
            mipLevels=len(image.levels) or 1,
            arrayLayers=layers,
            samples=vk.SAMPLE_COUNT_4_BIT if image.multisampled_color else samples,
            usage=usage | vk.IMAGE_USAGE_TRANSFER_SRC_BIT | vk.IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        self._require_support(info)
        device = scope.device.handle
        self._handle = scope.create(vk.CreateImage, vk.DestroyImage, info)
        requirements = vk.MemoryRequirements()
        vk.GetImageMemoryRequirements(device, self._handle, requirements)
        memory = scope.allocate(requirements, vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
        vk.BindImageMemory(device, self._handle, memory.handle, 0)
        self._whole = vk.ImageSubresourceRange(
            aspectMask=self._aspect, levelCount=info.mipLevels, layerCount=layers
        )
        view = vk.ImageViewCreateInfo(
            image=self._handle, viewType=view_type, format=texel_format, subresourceRange=self._whole
        )
        self.view = scope.create(vk.CreateImageView, vk.DestroyImageView, view)
        self._fill()

    def _require_support(self, info: Any) -> None:
        properties = vk.ImageFormatProperties()
        arguments = (info.format, info.imageType, info.tiling, info.usage, info.flags, properties)
        try:
            vk.GetPhysicalDeviceImageFormatProperties(self._scope.device.physical, *arguments)
        except DriverFailedError:
            properties.sampleCounts = 0
        if not properties.sampleCounts & info.samples:
            raise CannotRunError(
                f"the device lacks this use of a {self._image.view} {self._image.format} image"
            )

    def _fill(self) -> None:
        general = vk.IMAGE_LAYOUT_GENERAL
        transition = vk.ImageMemoryBarrier(
            dstAccessMask=vk.ACCESS_MEMORY_WRITE_BIT,
            newLayout=general,
            image=self._handle,
            subresourceRange=self._whole,
        )
        stages = vk.PIPELINE_STAGE_ALL_COMMANDS_BIT
        vk.CmdPipelineBarrier(self._commands, stages, stages, 0, 0, None, 0, None, 1, transition)
        if self._image.multisampled_color:
            color = clear_color(self._image.format, self._image.multisampled_color)
            vk.CmdClearColorImage(self._commands, self._handle, general, color, 1, self._whole)
        if self._image.levels:
            staging, _ = create_buffer(
                self._scope, b"".join(self._image.levels), vk.BUFFER_USAGE_TRANSFER_SRC_BIT
            )
            regions, offset = [], 0
            for level, data in enumerate(self._image.levels):
                regions.append(self._region(level, offset))
                offset += len(data)
            vk.CmdCopyBufferToImage(self._commands, staging, self._handle, general, len(regions), regions)

    def _region(self, level: int, offset: int) -> Any:
        extent, layers = _extent_and_layers(self._image, level)
        part = vk.ImageSubresourceLayers(aspectMask=self._aspect, mipLevel=level, layerCount=layers)
        return vk.BufferImageCopy(bufferOffset=offset, imageSubresource=part, imageExtent=extent)

    def read_back(self) -> Callable[[], bytes]:
        """Record a copy of the first level, and return what reads it once the commands have run."""
        width, height, third = self._image.size
        blank = bytes(width * height * third * FORMATS[self._image.format].size)
        buffer, read = create_buffer(self._scope, blank, vk.BUFFER_USAGE_TRANSFER_DST_BIT)
        vk.CmdCopyImageToBuffer(
            self._commands, self._handle, vk.IMAGE_LAYOUT_GENERAL, buffer, 1, self._region(0, 0)
        )
        return read


def create_buffer(scope: Scope, data: bytes, usage: int) -> tuple[int, Callable[[], bytes]]:
    """A mapped buffer that holds `data`, and what reads its current bytes."""
    buffer, address = map_buffer(scope, len(data), usage)
    ctypes.memmove(address, data, len(data))
    return buffer, lambda: ctypes.string_at(address, len(data))


def map_buffer(scope: Scope, size: int, usage: int) -> tuple[int, int]:
    """A new buffer, and where the host finds it."""
    device = scope.device.handle
    buffer = scope.create(vk.CreateBuffer, vk.DestroyBuffer, vk.BufferCreateInfo(size=size, usage=usage))
    requirements = vk.MemoryRequirements()
    vk.GetBufferMemoryRequirements(device, buffer, requirements)
    memory = scope.allocate(
        requirements,
        vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.MEMORY_PROPERTY_HOST_COHERENT_BIT,
        has_address=bool(usage & vk.BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT),
    )
    vk.BindBufferMemory(device, buffer, memory.handle, 0)
    return buffer, memory.mapped


def address_of(scope: Scope, buffer: int) -> int:
    return int(vk.GetBufferDeviceAddress(scope.device.handle, vk.BufferDeviceAddressInfo(buffer=buffer)))


def create_buffer_view(scope: Scope, buffer: int, image: Image) -> int:
    info = vk.BufferViewCreateInfo(
        buffer=buffer, format=vulkan_format(image.format), range=len(image.levels[0])
    )
    return scope.create(vk.CreateBufferView, vk.DestroyBufferView, info)


def create_sampler(scope: Scope, sampler: Sampler) -> int:
    def constant(kind: str, word: str) -> Any:
        return getattr(vk, f"{kind}_{word.upper().replace('-', '_')}")

    (magnifying, minifying, mipmap), (u, v, w) = sampler.filters, sampler.address_modes
    info = vk.SamplerCreateInfo(
        magFilter=constant("FILTER", magnifying),
        minFilter=constant("FILTER", minifying),
        mipmapMode=constant("SAMPLER_MIPMAP_MODE", mipmap),
        addressModeU=_ADDRESS_MODES[u],
        addressModeV=_ADDRESS_MODES[v],
        addressModeW=_ADDRESS_MODES[w],
        mipLodBias=sampler.lod_bias,
        compareEnable=sampler.compare,
        compareOp=constant("COMPARE_OP", sampler.comparison.replace("-", "-or-")),
        minLod=sampler.lod_range[0],
        maxLod=sampler.lod_range[1],
        borderColor=constant(
            "BORDER_COLOR_INT" if sampler.is_for_integers else "BORDER_COLOR_FLOAT", sampler.border_color
        ),
    )
    return scope.create(vk.CreateSampler, vk.DestroySampler, info)
