"""Converting an image to what a report says stands in for it on WebGPU, and back."""

from dataclasses import replace

import numpy as np

from spirvkit._internal.device.formats import FORMATS, Format
from spirvkit._internal.device.job import Resource
from spirvkit._internal.report import bindings as binding_map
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
