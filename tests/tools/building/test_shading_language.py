"""The example's language draws what a model in numpy does, on both APIs."""

import sys

import numpy as np
import pytest

from spirvkit._internal.device.job import (
    Attribute,
    Binding,
    Draw,
    Image,
    Job,
    Raster,
    Resource,
    Sampler,
    Shader,
)
from support.dawn import assert_accepted
from support.running import run_job
from support.tools import ROOT, tool, validate

EXAMPLE = ROOT / "examples" / "shading_language"
CHEQUERS = (np.add.outer(np.arange(32) // 4, np.arange(32) // 4) % 2)[..., None]
CLOTH = np.where(CHEQUERS, (250, 240, 210, 255), (200, 40, 40, 255)).astype(np.uint8)


def modelled(side):
    x, y = np.meshgrid(*[(np.arange(side) + 0.5) / side - 0.5] * 2)
    total = 0
    for tap in range(4):
        u, v = (0.8 * x - 0.6 * y + 0.5 + tap / 256) * 32 - 0.5, (0.6 * x + 0.8 * y + 0.5) * 32 - 0.5
        for column in (np.floor(u), np.floor(u) + 1):
            for row in (np.floor(v), np.floor(v) + 1):
                weight = (1 - abs(u - column)) * (1 - abs(v - row))
                total += weight[..., None] * CLOTH[row.astype(int) % 32, column.astype(int) % 32, :3]
    return total / 4 * np.minimum(1.25 - np.hypot(x, y), 1)[..., None]


def test_the_picture_on_vulkan(tmp_path):
    tool(sys.executable, EXAMPLE / "compiler.py", EXAMPLE / "picture.shader", tmp_path)
    shaders = []
    for stage in ("vertex", "fragment"):
        shaders.append(Shader(stage, (tmp_path / f"picture.{stage[:4]}.spv").read_bytes(), "main"))
        validate(shaders[-1].code)
        assert_accepted((tmp_path / f"picture.{stage[:4]}.wgsl").read_text())
    cloth = Resource(image=Image("2d", "Rgba8", (32, 32, 1), (CLOTH.tobytes(),)))
    bindings = (
        Binding(0, 0, "sampled-image", (cloth,)),
        Binding(0, 1, "sampler", (Resource(sampler=Sampler()),)),
    )
    outcome = run_job(
        Job(tuple(shaders), bindings, Draw(3, 1, (), b"", raster=Raster((Attribute(0, "Rgba32f"),))))
    )
    pixels = np.frombuffer(outcome.colors[0], np.float32).reshape(-1, 4)
    side = round(len(pixels) ** 0.5)
    picture = pixels.reshape(side, side, 4)[::-1, :, :3]  # its viewport is flipped
    assert abs(picture * 255 - modelled(side)).max() < 3


def test_the_picture_on_webgpu(tmp_path):
    tool(sys.executable, EXAMPLE / "draw.py", EXAMPLE / "picture.shader", tmp_path / "picture.ppm")
    pixels = np.frombuffer((tmp_path / "picture.ppm").read_bytes()[-256 * 256 * 3 :], np.uint8)
    assert abs(pixels.reshape(256, 256, 3) - modelled(256)).max() < 3


def test_a_type_error_names_its_line(tmp_path):
    source = tmp_path / "wrong.shader"
    source.write_text((EXAMPLE / "picture.shader").read_text().replace("uv - 0.5", "uv - vec3(1, 2, 3)"))
    with pytest.raises(AssertionError, match=r"wrong\.shader:15: a value of type"):
        tool(sys.executable, EXAMPLE / "compiler.py", source, tmp_path)
