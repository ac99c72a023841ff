"""The picture of a scene, as rows of RGBA pixels: on Vulkan, in Dawn or in Chromium."""

import base64
import json
import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np

from testkit.chromium import posted_by_page
from testkit.host import run_script
from testkit.tools import ROOT

_IN_DAWN = """const { draw } = await import("./web.mjs");
const { default: things } = await import("./scene.json", { with: { type: "json" } });
return Buffer.from(await draw(%s, things)).toString("base64");"""


def on_vulkan(scene, validates=True):
    done = subprocess.run(
        [sys.executable, "-m", "testkit.scenes.vulkan", *["--validate"] * validates],
        input=pickle.dumps(scene),
        capture_output=True,
        cwd=ROOT,
        timeout=120,
        env={"LP_NUM_THREADS": "1", **os.environ},
    )
    assert done.returncode == 0, done.stderr.decode()
    return _rows(scene, done.stdout)


def in_dawn(scene, module, program="program"):
    """`module` is what `--host` wrote for the scene's pipelines. `program` is JavaScript that gives one."""
    _write_beside(module, scene)
    return _rows(scene, base64.b64decode(run_script(module, _IN_DAWN % program)))


def in_chromium(scene, module):
    _write_beside(module, scene)
    shutil.copy(Path(__file__).with_name("page.html"), module.with_name("index.html"))
    return _rows(scene, posted_by_page(module.parent))


def _rows(scene, pixels):
    width, height = scene.picture.size
    height *= scene.picture.layers or 1
    assert len(pixels) == 4 * width * height, pixels[:2000]
    return np.frombuffer(pixels, np.uint8).reshape(height, width, 4)


def _write_beside(module, scene):
    shutil.copy(Path(__file__).with_name("web.mjs"), module.parent)
    module.with_name("scene.json").write_text(json.dumps(_things_of(scene)))


def _things_of(scene):
    """Each thing once, after those that it refers to."""
    things, numbers = [], {}

    def plain(value):
        if isinstance(value, bytes):
            return {"bytes": base64.b64encode(value).decode()}
        if isinstance(value, list | tuple):
            return [plain(each) for each in value]
        if not is_dataclass(value):
            return value
        if value not in numbers:
            given = {name: each for name, each in vars(value).items() if each is not None}
            given.pop("stages", None)  # the web has only what spirvkit made of them
            things.append(
                {"kind": type(value).__name__} | {name: plain(each) for name, each in given.items()}
            )
            numbers[value] = len(things) - 1
        return {"thing": numbers[value]}

    plain(scene)
    return things
