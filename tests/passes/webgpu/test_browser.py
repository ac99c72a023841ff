"""The example page draws in Chromium what the example program draws through wgpu."""

import http.server
import os
import queue
import runpy
import shutil
import signal
import subprocess
import threading

import numpy as np
import pytest

from support.command import spirvkit
from support.tools import ROOT

EXAMPLE = ROOT / "examples" / "webgpu_port"
SEND_BACK = """<script>
  const send = (body) => fetch("/", { method: "POST", body });
  addEventListener("error", (event) => send(event.message));
  const pixels = () => document.querySelector("canvas").getContext("2d").getImageData(0, 0, 256, 256);
  addEventListener("drawn", () => send(pixels().data));
</script>"""
CHROMIUM = """chromium --headless=new --enable-unsafe-webgpu --use-webgpu-adapter=swiftshader --disable-quic
--no-first-run --disable-background-networking --disable-component-update --disable-sync"""


def posted_by_page(folder):
    posts = queue.Queue()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def do_POST(self):
            posts.put(self.rfile.read(int(self.headers["Content-Length"])))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [
            *CHROMIUM.split(),
            f"--user-data-dir={folder / 'profile'}",
            *["--no-sandbox"] * (os.geteuid() == 0),
        ]
        own_drivers = {
            name: value for name, value in os.environ.items() if not name.startswith(("VK_", "LD_"))
        }
        page = f"http://127.0.0.1:{server.server_port}/"
        with subprocess.Popen([*command, page], env=own_drivers, start_new_session=True) as browser:
            try:
                return posts.get(timeout=120)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()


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
