"""Converting an image or a sampler to what a report says stands in for it on WebGPU, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spirvkit._internal.config.samplers import BORDERS
from spirvkit._internal.config.webgpu import DEFAULT_LIMITS
from spirvkit._internal.device.formats import DEPTH, FORMATS, Format
from spirvkit._internal.device.job import Binding, Resource, Sampler
from spirvkit._internal.report import bindings as binding_map
from spirvkit._internal.report.samplings import ADDRESS_MODES, ROW
from spirvkit._internal.verify.inputs.blocks import Array

BY_WEBGPU_NAME = {each.webgpu: name for name, each in FORMATS.items()}
_PACKED = {"rg11b10ufloat": (11, 11, 10), "rgb10a2unorm": (10, 10, 10, 2), "rgb10a2uint": (10, 10, 10, 2)}


def stand_in(entry: binding_map.Binding, source: Resource) -> Resource:
    emulation, image = entry.get("emulates"), source.image
    if emulation is None or image is None or "format" not in emulation:
        return source
    if entry["kind"] == "buffer":
        header = np.array([*image.size, 0], "u4").tobytes()[: emulation["header_size"]]
        return Resource(header + image.levels[0])
    wider = BY_WEBGPU_NAME[entry["layout"]["format"]]
    texels = _converted(image.levels[0], FORMATS[image.format], FORMATS[wider])
    return Resource(image=replace(image, format=wider, levels=(texels,)))


def as_original(entry: binding_map.Binding, contents: bytes) -> bytes:
    emulation = entry.get("emulates")
    if emulation is None or "format" not in emulation:
        return contents
    if entry["kind"] == "buffer":
        return contents[emulation["header_size"] :]
    formats = (FORMATS[BY_WEBGPU_NAME[each]] for each in (entry["layout"]["format"], emulation["format"]))
    return _converted(contents, *formats)


def as_layers(array: Binding) -> Resource:
    images = [each.image for each in array.resources if each.image]
    count = min(array.count, max(len(images), DEFAULT_LIMITS["maxTextureArrayLayers"]))
    layers = [images[element % len(images)].levels for element in range(count)]
    levels = tuple(b"".join(each) for each in zip(*layers, strict=True))
    return Resource(image=replace(images[0], size=(*images[0].size[:2], count), levels=levels))


def plain_sampler(sampler: Sampler, binding_type: str) -> Sampler:
    u, v, _ = (each.replace("border", "edge") for each in sampler.address_modes)
    if binding_type == "non-filtering":
        sampler = replace(sampler, filter="nearest", min_filter=None, mipmap_filter=None)
    return replace(sampler, address=u, address_v=v)


def sampler_table(
    samplings: Sequence[Mapping[str, Any]], bindings: Mapping[tuple[int, int], Binding]
) -> Resource:
    dynamic = {each["row"]: each for each in samplings if each["row"] is not None}
    table = np.zeros((max(dynamic, default=0) + 1, len(ROW)), "f4")
    for row, sampling in dynamic.items():
        own, read = (
            bindings[number, binding].resources[element] if (number, binding) in bindings else Resource()
            for number, binding, element in (sampling["sampler"], sampling["texture"])
        )
        if (sampler := own.sampler) and read.image:  # or else it is of another entry point
            color = BORDERS[sampler.border]
            channels = FORMATS[read.image.format].channels
            fields = (
                *color[:channels],
                *BORDERS["black"][channels:],
                *map(ADDRESS_MODES.index, sampler.address_modes),
                sampler.lod_bias,
                *(each == "linear" for each in sampler.filters),
                read.image.format == DEPTH,
                *sampler.lod_range,
            )
            table[row, : len(fields)] = fields
    return Resource(table.tobytes())


def _converted(data: bytes, old: Format, new: Format) -> bytes:
    with np.errstate(invalid="ignore", over="ignore"):
        channels = _values(data, old)
        whole = np.tile([0.0, 0.0, 0.0, 1.0], (len(channels), 1))
        whole[:, : channels.shape[1]] = channels
        return _texels(whole, new)


def _values(data: bytes, texel_format: Format) -> Array:
    raw = np.frombuffer(data, texel_format.dtype).reshape(-1, texel_format.channels)
    if texel_format.webgpu not in _PACKED:
        return np.asarray(raw / _scale(texel_format))
    widths = np.array(_PACKED[texel_format.webgpu])
    fields = raw >> (np.cumsum(widths) - widths) & (1 << widths) - 1
    if texel_format.webgpu.endswith("float"):
        return np.asarray((fields << 15 - widths).astype("u2").view("f2"), float)
    return np.asarray(fields / ((1 << widths) - 1 if texel_format.webgpu.endswith("norm") else 1))


def _texels(values: Array, texel_format: Format) -> bytes:
    if texel_format.webgpu not in _PACKED:
        scaled = values[:, : texel_format.channels] * _scale(texel_format)
        return bytes(
            (scaled if texel_format.numeric == "float" else scaled.round())
            .astype(texel_format.dtype)
            .tobytes()
        )
    widths = np.array(_PACKED[texel_format.webgpu])
    values = values[:, : len(widths)]
    if texel_format.webgpu.endswith("float"):
        fields = values.astype("f2").view("u2") >> 15 - widths & (1 << widths) - 1
    else:
        fields = (values * ((1 << widths) - 1 if texel_format.webgpu.endswith("norm") else 1)).round()
    return bytes((fields.astype("i8") << np.cumsum(widths) - widths).sum(axis=1).astype("u4").tobytes())


def _scale(texel_format: Format) -> int:
    return int(np.iinfo(texel_format.dtype).max) if texel_format.numeric.endswith("norm") else 1
