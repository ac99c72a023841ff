"""The example page draws in Chromium what the example program draws through wgpu."""

import runpy
import shutil
import subprocess

import numpy as np
import pytest

from support.command import spirvkit
from support.tools import ROOT
from testkit.chromium import posted_by_page
from testkit.host import NODE

EXAMPLE = ROOT / "examples" / "webgpu_port"
# Without a display Chromium has no swap chain, so a plain texture stands in for the canvas's.
SEND_BACK = """<script>
  const send = (body) => fetch("/", { method: "POST", body });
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


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The example as Vite builds it."""
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    (folder / "index.html").write_text(
        (EXAMPLE / "index.html").read_text().replace("<canvas", SEND_BACK + "<canvas")
    )
    assert spirvkit("opt", folder, "--host", folder / "web" / "shaders.mjs").status == 0
    subprocess.run([NODE, NODE.with_name("vite"), "build", "--logLevel", "error"], cwd=folder, check=True)
    return folder


def test_the_page_is_strict_typescript(site):
    command = [NODE, NODE.with_name("tsc"), "--strict", "--noEmit", "--target", "es2023", "main.ts"]
    done = subprocess.run(command, cwd=site, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("", 0)


@pytest.mark.browser
def test_the_page_draws_the_picture(site):
    posted = posted_by_page(site / "dist")
    assert len(posted) == 256 * 256 * 4, posted[:200]
    drawn = np.frombuffer(posted, "u1").reshape(256, 256, 4).astype(int)
    expected = np.frombuffer(runpy.run_path(EXAMPLE / "render.py")["render"](), "u1").reshape(256, 256, 4)
    assert len(np.unique(expected[..., 0])) > 50
    assert (abs(drawn - expected).max(axis=2) > 2).mean() < 0.005  # edges may fall either way
