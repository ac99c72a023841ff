"""The examples of ports draw the pictures that their GLSL describes."""

import subprocess
import sys
import zlib

import numpy as np
import pytest

import spirvkit
from support.running import assert_same, verifier
from support.tools import ROOT, compile_glsl
from testkit import terrain

EXAMPLE = ROOT / "examples" / "webgpu_port"
SIZE = 256


def expected_picture():
    """Also says which pixels are far enough from an edge to be certain."""
    centres = (np.arange(SIZE) + 0.5) * 2 / SIZE - 1
    positions = np.stack(np.meshgrid(centres, centres), axis=-1)  # as on Vulkan, y points down
    uv = (positions @ np.linalg.inv([[0.65, 0.25], [-0.25, 0.65]]) + 1) / 2
    is_white = np.floor(uv * 8).sum(axis=-1, keepdims=True) % 2 == 1
    share = 0.8 * uv[..., :1]
    color = np.where(is_white, 255, [0x10, 0x30, 0x80]) * (1 - share) + np.array([255, 102, 25.5]) * share
    is_inside = (abs(uv - 0.5) < 0.5).all(axis=-1, keepdims=True)
    return color * is_inside, (abs(uv * 8 % 1 - 0.5) < 0.48).all(axis=-1)


def test_the_example_draws_a_tinted_card(tmp_path):
    subprocess.run([sys.executable, EXAMPLE / "render.py", tmp_path / "card.png"], check=True)
    rows = zlib.decompressobj().decompress((tmp_path / "card.png").read_bytes().partition(b"IDAT")[2])
    pixels = np.frombuffer(rows, np.uint8).reshape(SIZE, -1)[:, 1:].reshape(SIZE, SIZE, 4)
    expected, is_certain = expected_picture()
    assert abs(pixels[..., :3] - expected)[is_certain].max() <= 1
    assert (pixels[..., 3] == 255).all()


@pytest.mark.parametrize("stage", ["vert", "frag"])
def test_the_assembly_is_that_of_the_glsl(stage):
    compiled = compile_glsl((EXAMPLE / f"card.{stage}").read_text(), stage, "vulkan1.0")
    assert_same(compiled, spirvkit.load(EXAMPLE / f"card.{stage}.spvasm"))


def test_the_terrains_assembly_is_that_of_the_glsl():
    shared = (terrain.FOLDER / "view.glsl").read_text()
    for stage, assembled in terrain.stages().items():
        source = (terrain.FOLDER / f"terrain.{stage}").read_text().replace('#include "view.glsl"', shared)
        result = verifier().verify(compile_glsl(source, stage, "vulkan1.0"), assembled, search_time=0)
        assert result, (stage, result.reason)
