"""The shape of targets and attributes, and texel formats as SPIR-V, Vulkan, WebGPU and NumPy name them."""

import struct
from dataclasses import dataclass

TARGET_SIZE = 16
"""The width and height of a render target, unless a whole pipeline draws to it."""

UNWRITTEN = 0x4B1DC0DE
"""What each word of a stage output holds until the shader writes it. As a float it is about 1e7."""

LANES = 4  # words in one location
ATTRIBUTE_SIZE = LANES * 4


@dataclass(frozen=True)
class Format:
    channels: int
    dtype: str  # of one channel; a packed format counts as one 32-bit channel
    numeric: str  # float, unorm, snorm, uint or sint
    vulkan: str
    webgpu: str

    @property
    def size(self) -> int:
        return self.channels * int(self.dtype[1:])

    def unwritten_color(self) -> tuple[float, ...]:
        """The clear colour that fills a 32-bit target with `UNWRITTEN`."""
        return struct.unpack("f" if self.numeric == "float" else "I", struct.pack("I", UNWRITTEN)) * 4


def _plain_formats() -> dict[str, Format]:
    families = [
        ("f", "float", "f", "SFLOAT", (16, 32)),
        ("", "unorm", "u", "UNORM", (8, 16)),
        ("Snorm", "snorm", "i", "SNORM", (8, 16)),
        ("i", "sint", "i", "SINT", (8, 16, 32, 64)),
        ("ui", "uint", "u", "UINT", (8, 16, 32, 64)),
    ]
    return {
        f"{channels}{bits}{suffix}": Format(
            len(channels),
            f"{letter}{bits // 8}",
            numeric,
            "".join(f"{channel}{bits}" for channel in channels.upper()) + f"_{vulkan}",
            f"{channels.lower()}{bits}{numeric}",
        )
        for channels in ("R", "Rg", "Rgba")
        for suffix, numeric, letter, vulkan, widths in families
        for bits in widths
    }


DEPTH = "Depth16"
"""For images that are compared against: the one depth format that WebGPU lets the host fill."""

DEPTH_TARGET = "Depth32f"

FORMATS = _plain_formats() | {
    DEPTH_TARGET: Format(1, "f4", "float", "D32_SFLOAT", "depth32float"),
    DEPTH: Format(1, "u2", "unorm", "D16_UNORM", "depth16unorm"),
    "R11fG11fB10f": Format(1, "u4", "uint", "B10G11R11_UFLOAT_PACK32", "rg11b10ufloat"),
    "Rgb10A2": Format(1, "u4", "uint", "A2B10G10R10_UNORM_PACK32", "rgb10a2unorm"),
    "Rgb10a2ui": Format(1, "u4", "uint", "A2B10G10R10_UINT_PACK32", "rgb10a2uint"),
}

WIDE = {"float": "Rgba32f", "int": "Rgba32i", "uint": "Rgba32ui"}
"""The format that holds four 32-bit scalars of each kind exactly."""
