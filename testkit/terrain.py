"""What the page of examples/terrain gives its shaders for the first frame, to draw the same on Vulkan."""

import struct

import numpy as np

import spirvkit
from testkit.tools import ROOT

FOLDER = ROOT / "examples" / "terrain"
SIZE, EDGE, NOISE_SIZE = (1280, 720), 6, (64, 64)
_SIDE, _SPACING = 64, 1.5


def stages():
    return {
        each: spirvkit.load(FOLDER / f"terrain.{each}.spvasm") for each in ("vert", "tesc", "tese", "frag")
    }


def noise():
    return (np.arange(NOISE_SIZE[0] * NOISE_SIZE[1], dtype="u4") ** 3 * 0x9E3779B1 >> 24).tobytes()


def corners():
    patches = np.array(list(np.ndindex(_SIDE, _SIDE)))[:, ::-1] - _SIDE // 2
    return (
        ((patches[:, None] + np.array([(0, 0), (1, 0), (0, 1), (1, 1)])) * _SPACING)
        .reshape(-1, 2)
        .astype("f4")
    )


def view(size=SIZE, edge=EDGE):
    """The push constants."""
    return struct.pack("7f", 0, 8, 0, 0, *size, edge)
