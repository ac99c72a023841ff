"""Buffers, textures and samplers for one job."""

from typing import Any

import wgpu

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import DEPTH_TARGET, FORMATS
from spirvkit._internal.device.job import Image, Raster, Resource, Sampler

_COPYABLE = wgpu.TextureUsage.COPY_SRC | wgpu.TextureUsage.COPY_DST


def create_resource(device: Any, kind: str, resource: Resource) -> Any:
    if resource.buffer is not None:
        usage = wgpu.BufferUsage.UNIFORM if kind == "uniform-buffer" else wgpu.BufferUsage.STORAGE
        return device.create_buffer_with_data(data=resource.buffer, usage=usage | wgpu.BufferUsage.COPY_SRC)
    if resource.image:
        usage = (
            wgpu.TextureUsage.STORAGE_BINDING
            if kind == "storage-image"
            else wgpu.TextureUsage.TEXTURE_BINDING
        )
        return _create_texture(device, resource.image, usage).create_view(dimension=resource.image.view)
    assert resource.sampler is not None
    return _create_sampler(device, resource.sampler)


def read_texture(device: Any, texture: Any, texel_size: int) -> bytes:
    return bytes(
        device.queue.read_texture({"texture": texture}, _rows(texture.size, texel_size), texture.size)
    )


def _rows(size: tuple[int, int, int], texel_size: int) -> dict[str, int]:
    width, height, _ = size
    return {"offset": 0, "bytes_per_row": width * texel_size, "rows_per_image": height}


def _create_texture(device: Any, image: Image, usage: int) -> Any:
    texel_format = FORMATS[image.format]
    texture = device.create_texture(
        size=image.size,
        mip_level_count=len(image.levels) or 1,
        sample_count=4 if image.multisampled_color else 1,
        dimension=image.view if image.view in ("1d", "3d") else "2d",
        format=texel_format.webgpu,
        usage=usage | (wgpu.TextureUsage.RENDER_ATTACHMENT if image.multisampled_color else _COPYABLE),
    )
    for level, data in enumerate(image.levels):
        size = image.level_size(level)
        device.queue.write_texture(
            {"texture": texture, "mip_level": level}, data, _rows(size, texel_format.size), size
        )
    if image.multisampled_color:
        encoder = device.create_command_encoder()
        encoder.begin_render_pass(color_attachments=[cleared(texture, image.multisampled_color)]).end()
        device.queue.submit([encoder.finish()])
    return texture


def create_target(device: Any, texel_format: str, raster: Raster, samples: int = 1) -> Any:
    usage = wgpu.TextureUsage.RENDER_ATTACHMENT | wgpu.TextureUsage.COPY_SRC
    size, name = (*raster.size, raster.layers), FORMATS[texel_format].webgpu
    return device.create_texture(size=size, format=name, usage=usage, sample_count=samples)


def color_targets(raster: Raster) -> list[dict[str, str]]:
    if any(each.location != index for index, each in enumerate(raster.targets)):
        raise CannotRunError("wgpu-py cannot leave gaps between colour targets")
    return [{"format": FORMATS[each.format].webgpu} for each in raster.targets]


def depth_state(raster: Raster) -> dict[str, Any]:
    return {
        "format": FORMATS[DEPTH_TARGET].webgpu,
        "depth_write_enabled": True,
        "depth_compare": "less" if raster.tests_depth else "always",
    }


def cleared(texture: Any, color: tuple[float, ...], layer: int = 0) -> dict[str, Any]:
    """A colour attachment that starts as `color`."""
    return {"view": _layer(texture, layer), "clear_value": color, "load_op": "clear", "store_op": "store"}


def cleared_depth(texture: Any, raster: Raster, layer: int = 0) -> dict[str, Any]:
    return {
        "view": _layer(texture, layer),
        "depth_clear_value": raster.clear_depth,
        "depth_load_op": "clear",
        "depth_store_op": "store",
    }


def _layer(texture: Any, layer: int) -> Any:
    return texture.create_view(dimension="2d", base_array_layer=layer, array_layer_count=1)


def _create_sampler(device: Any, sampler: Sampler) -> Any:
    (magnifying, minifying, mipmap), (u, v, w) = sampler.filters, sampler.address_modes
    return device.create_sampler(
        address_mode_u=u,
        address_mode_v=v,
        address_mode_w=w,
        mag_filter=magnifying,
        min_filter=minifying,
        mipmap_filter=mipmap,
        lod_min_clamp=sampler.lod_range[0],
        lod_max_clamp=sampler.lod_range[1],
        compare=sampler.comparison if sampler.compare else None,
    )
