"""The example page draws in Chromium what the example program draws through wgpu."""

import runpy
import shutil

import numpy as np
import pytest

from support.command import spirvkit
from support.tools import ROOT
from testkit.chromium import posted_by_page

EXAMPLE = ROOT / "examples" / "webgpu_port"
SEND_BACK = """<script>
  const send = (body) => fetch("/", { method: "POST", body });
  addEventListener("error", (event) => send(event.message));
  const pixels = () => document.querySelector("canvas").getContext("2d").getImageData(0, 0, 256, 256);
  addEventListener("drawn", () => send(pixels().data));
</script>"""


@pytest.mark.browser
def test_the_page_draws_the_picture(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "index.html").write_text(
        (EXAMPLE / "index.html").read_text().replace("<canvas", SEND_BACK + "<canvas")
    )
    web = tmp_path / "web"
    flags = ("--emit", "wgsl", "--pipeline", "--out-dir", web, "--report", web / "report.json")
    assert spirvkit("opt", tmp_path, *flags).status == 0
    posted = posted_by_page(tmp_path)
    assert len(posted) == 256 * 256 * 4, posted[:200]
    drawn = np.frombuffer(posted, "u1").reshape(256, 256, 4).astype(int)
    expected = np.frombuffer(runpy.run_path(EXAMPLE / "render.py")["render"](), "u1").reshape(256, 256, 4)
    assert len(np.unique(expected[..., 0])) > 50
    assert (abs(drawn - expected).max(axis=2) > 2).mean() < 0.005  # edges may fall either way
