"""The example pages draw in Chromium what their shaders draw elsewhere."""

import runpy
import shutil
import subprocess

import numpy as np
import pytest

from support.command import spirvkit
from support.scenes import assert_same_picture
from support.tools import ROOT
from testkit import terrain
from testkit.chromium import posted_by_page
from testkit.host import NODE
from testkit.scenes import description as scenes
from testkit.scenes.drawing import on_vulkan

EXAMPLE = ROOT / "examples" / "webgpu_port"
# Without a display Chromium has no swap chain, so a plain texture stands in for the canvas's.
SEND_BACK = """<script>
  const send = (body) => fetch("/", { method: "POST", body });
  window.requestAnimationFrame = () => {};  // The first frame is enough.
  addEventListener("error", (event) => send(event.message));
  GPUCanvasContext.prototype.configure = function ({ device, format }) {
    const size = [this.canvas.width, this.canvas.height];
    const { COPY_SRC, RENDER_ATTACHMENT } = GPUTextureUsage;
    const texture = device.createTexture({ size, format, usage: COPY_SRC | RENDER_ATTACHMENT });
    this.getCurrentTexture = () => texture;
    addEventListener("drawn", async () => {
      const { COPY_DST, MAP_READ } = GPUBufferUsage;
      const buffer = device.createBuffer({ size: 4 * size[0] * size[1], usage: COPY_DST | MAP_READ });
      const encoder = device.createCommandEncoder();
      encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow: 4 * size[0] }, size);
      device.queue.submit([encoder.finish()]);
      await buffer.mapAsync(GPUMapMode.READ);
      send(buffer.getMappedRange().slice(0));
    });
  };
</script>"""


def built(example, folder):
    """As Vite builds it."""
    shutil.copytree(example, folder, dirs_exist_ok=True)
    (folder / "index.html").write_text(
        (example / "index.html").read_text().replace("<canvas", SEND_BACK + "<canvas")
    )
    assert spirvkit("opt", folder, "--host", folder / "web" / "shaders.mjs").status == 0
    subprocess.run([NODE, NODE.with_name("vite"), "build", "--logLevel", "error"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def card_site(tmp_path_factory):
    return built(EXAMPLE, tmp_path_factory.mktemp("card"))


@pytest.fixture(scope="module")
def terrain_site(tmp_path_factory):
    return built(terrain.FOLDER, tmp_path_factory.mktemp("terrain"))


@pytest.mark.parametrize("site", ["card_site", "terrain_site"])
def test_a_page_is_strict_typescript(site, request):
    command = [NODE, NODE.with_name("tsc"), "--strict", "--noEmit", "--target", "es2023", "main.ts"]
    done = subprocess.run(command, cwd=request.getfixturevalue(site), capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("", 0)


@pytest.mark.browser
def test_the_card_page_draws_the_picture(card_site):
    posted = posted_by_page(card_site / "dist")
    assert len(posted) == 256 * 256 * 4, posted[:200]
    drawn = np.frombuffer(posted, "u1").reshape(256, 256, 4).astype(int)
    expected = np.frombuffer(runpy.run_path(EXAMPLE / "render.py")["render"](), "u1").reshape(256, 256, 4)
    assert len(np.unique(expected[..., 0])) > 50
    assert (abs(drawn - expected).max(axis=2) > 2).mean() < 0.005  # edges may fall either way


@pytest.mark.browser
def test_the_terrain_page_draws_what_vulkan_tessellates(terrain_site):
    posted = posted_by_page(terrain_site / "dist")
    assert len(posted) == 4 * terrain.SIZE[0] * terrain.SIZE[1], posted[:200]
    pipeline = scenes.Pipeline("terrain", terrain.stages(), (2,), "patch-list", patch_size=4)
    noise = scenes.Image(terrain.NOISE_SIZE, texels=terrain.noise())
    sets = [scenes.DescriptorSet([scenes.Sampled(noise, scenes.Sampler(address="repeat"))])]
    corners = terrain.corners()
    vertices = scenes.Buffer(corners.tobytes())
    call = scenes.Call(pipeline, "draw", (len(corners), 1, 0, 0), sets, terrain.view(), vertices)
    targets = scenes.Image(terrain.SIZE), scenes.Image(terrain.SIZE, "depth32float")
    expected = on_vulkan(scenes.Scene([scenes.Render([call], *targets)]))
    drawn = np.frombuffer(posted, "u1").reshape(expected.shape)
    is_sky = ~expected[..., :3].any(axis=2, keepdims=True)  # A scene clears to black.
    assert_same_picture(drawn, np.where(is_sky, drawn[0, 0], expected))
