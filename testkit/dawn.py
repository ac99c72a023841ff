"""Checking, running and drawing WGSL in Dawn, in a process of its own, since it may abort or hang."""

import base64
import json
import os
import re
import struct
import subprocess
import threading
import time
from pathlib import Path
from typing import NamedTuple

from testkit.tools import TOOLS

TIME_LIMIT = 60  # seconds for one request


class RefusedError(Exception):
    pass


class Drawing(NamedTuple):
    """`pixels[y][x]` is a number or a tuple of channels; with several samples, a list of those."""

    pixels: list
    buffers: dict


class Dawn:
    """WGSL before the WebGPU of Chromium. It makes pipelines, since some errors appear only then.

    `toggles` are such as "disable-dawn-features=NAME". Each request takes `features` and `limits` by WebGPU's
    names, where None is every feature, and a `timeout` in seconds, after which the server is killed. A
    refusal, a crash and a hang all raise `RefusedError`.
    """

    def __init__(self, toggles=()):
        self._toggles = toggles
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def check(self, wgsl, *, constants=None, layouts=None, immediate_size=0, **device):
        """Makes a pipeline of each entry point, and returns the warnings.

        `layouts` are descriptors for createBindGroupLayout; without them Dawn derives its own.
        """
        request = {"code": wgsl, "constants": constants or {}, "layouts": layouts}
        # Without a driver nothing is compiled to machine code, but no limit can be raised.
        backend = "vulkan" if device.get("limits") else "null"
        return self._ask("check", request | {"immediateSize": immediate_size}, backend=backend, **device)

    def refusal(self, wgsl, **options):
        """Why `check` fails, or None if it does not."""
        try:
            self.check(wgsl, **options)
        except RefusedError as error:
            return str(error)
        return None

    def refusal_as_reported(self, wgsl, report):
        """With the device and the layouts that spirvkit's report asks for."""
        setup = report.webgpu
        device = {"features": setup["requiredFeatures"], "limits": setup["requiredLimits"]}
        return self.refusal(
            wgsl, layouts=setup["bindGroupLayouts"], immediate_size=setup["immediateSize"], **device
        )

    def run(self, wgsl, buffers, *, entry=None, groups=(1, 1, 1), constants=None, **device):
        """The bytes of the buffers after a dispatch. `buffers` maps (group, binding) to (type, bytes)."""
        request = {
            "code": wgsl,
            "constants": constants or {},
            "groups": groups,
            "buffers": _described(buffers),
        }
        contents = self._ask("run", request | ({"entry": entry} if entry else {}), **device)
        return dict(zip(buffers, map(base64.b64decode, contents), strict=True))

    def draw(
        self,
        vertex,
        fragment,
        buffers,
        *,
        size=(4, 4),
        format="rgba32float",
        samples=1,
        clear=(0, 0, 0, 0),
        vertices=3,
        instances=1,
        first_vertex=0,
        first_instance=0,
        topology="triangle-list",
        vertex_buffers=(),
        vertex_constants=None,
        fragment_constants=None,
        **device,
    ):
        """The `Drawing` that one draw call leaves. `buffers` are as for `run`.

        `vertex_buffers` are pairs of a GPUVertexBufferLayout and bytes. WebGPU cannot multisample r32uint or
        rgba32float; it can r16uint, r32float and rgba16float.
        """
        scalar, code = {"uint": ("u32", "I"), "sint": ("i32", "i")}.get(format[-4:], ("f32", "f"))
        request = {
            "vertex": {"code": vertex, "constants": vertex_constants or {}},
            "fragment": {"code": fragment, "constants": fragment_constants or {}},
            "buffers": _described(buffers),
            "vertexBuffers": [{"layout": layout, "data": _encoded(data)} for layout, data in vertex_buffers],
            "topology": topology,
            "target": {"size": size, "format": format, "sampleCount": samples, "scalar": scalar},
            "clear": clear,
            "counts": [vertices, instances, first_vertex, first_instance],
        }
        picture, *contents = map(base64.b64decode, self._ask("draw", request, **device))
        channels = len(re.findall("[rgba]", re.match(r"[rgba\d]+", format)[0]))
        values = [
            each[:channels] if channels > 1 else each[0] for each in struct.iter_unpack(4 * code, picture)
        ]
        pixels = _split(values, samples) if samples > 1 else values
        return Drawing(_split(pixels, size[0]), dict(zip(buffers, contents, strict=True)))

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _ask(self, action, request, *, backend="vulkan", features=(), limits=None, timeout=TIME_LIMIT):
        if self._process is None:
            self._start()
        device = {"backend": backend, "features": features and sorted(features), "limits": limits or {}}
        print(json.dumps({"action": action} | device | request), file=self._process.stdin, flush=True)
        watchdog = threading.Timer(timeout, self._process.kill)
        deadline = time.monotonic() + timeout
        watchdog.start()
        try:
            line = next((each for each in self._process.stdout if each.startswith('{"')), "")  # drivers print
        finally:
            watchdog.cancel()
        is_late = time.monotonic() >= deadline
        if is_late or not line:
            self.close()
            raise RefusedError("Dawn hung" if is_late else "Dawn crashed")
        reply = json.loads(line)
        if "error" in reply:
            raise RefusedError(reply["error"])
        return reply["result"]

    def _start(self):
        package = (TOOLS / "lib" / "node_modules" / "webgpu" / "index.js").resolve(strict=True)
        command = [
            TOOLS / "bin" / "node",
            Path(__file__).with_name("dawn_server.mjs"),
            package,
            *self._toggles,
        ]
        environment = {"LP_NUM_THREADS": "1", "GALLIVM_PERF": "nopt", **os.environ}
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, encoding="utf-8")


def _encoded(data):
    return base64.b64encode(data).decode()


def _described(buffers):
    return [
        {"group": group, "binding": binding, "type": kind, "data": _encoded(data)}
        for (group, binding), (kind, data) in buffers.items()
    ]


def _split(values, length):
    return [values[start : start + length] for start in range(0, len(values), length)]
