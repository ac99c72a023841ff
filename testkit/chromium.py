"""Showing a page to Chromium, from a server on this machine."""

import http.server
import os
import queue
import signal
import subprocess
import threading

CHROMIUM = """chromium --headless=new --enable-unsafe-webgpu --use-webgpu-adapter=swiftshader --disable-quic
--no-first-run --disable-background-networking --disable-component-update --disable-sync --log-level=3"""


def posted_by_page(folder, policy=None, timeout=120):
    """The first thing that the folder's index.html posts back, under this Content-Security-Policy."""
    posts = queue.Queue()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def end_headers(self):
            if policy is not None:
                self.send_header("Content-Security-Policy", policy)
            super().end_headers()

        def log_request(self, *_):
            """Failures are still logged."""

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
                return posts.get(timeout=timeout)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()
