"""The Vite plugin, in a build and in the development server."""

import json
import shutil
import subprocess
from pathlib import Path

from support.command import spirvkit
from support.hosting import FULL_SCREEN, write_shaders
from testkit import npm
from testkit.host import PACKAGES

FILL = "layout(location = 0) out vec4 color; void main() { color = vec4(SHADE); }"
MANIFEST = """[[pipeline]]
name = "sky"
stages = ["sky.vert.spv", "sky.frag.spv"]
[[pipeline]]
name = "tone"
stages = ["sky.vert.spv", "tone.frag.spv"]
"""
SHADERS = {
    "sky.vert": FULL_SCREEN,
    "sky.frag": FILL.replace("SHADE", "0.25"),
    "brighter.frag": FILL.replace("SHADE", "0.75"),
    "tone.frag": "layout(input_attachment_index = 0, binding = 0) uniform subpassInput lit;"
    + FILL.replace("SHADE", "subpassLoad(lit)"),
}


def test_a_manifest_is_a_module_that_follows_its_shaders(site):
    shaders = write_shaders(site / "shaders", SHADERS)
    (shaders / "all.toml").write_text(MANIFEST)
    (shaders / "star.vert").write_text("#version 450\nvoid main() {\n  gl_PointSize = 4.0;\n}\n")
    subprocess.run(["glslang", "-V", "-g", "--quiet", "star.vert", "-o", "star.spv"], cwd=shaders, check=True)
    assert spirvkit("build", shaders / "all.toml", "--host", site / "expected.mjs").status == 0
    shutil.copy(Path(__file__).with_name("vite.mjs"), site)
    found = json.loads(npm.node(site, "vite.mjs", PACKAGES / "vite" / "dist" / "node" / "index.js"))

    assert found["loaded"] == (site / "expected.mjs").read_text()
    assert (shaders / "all.d.toml.ts").read_text() == (site / "expected.d.mts").read_text()
    assert "0.25" in found["built"] and "tone.frag.spv: the input attachment" in found["warnings"][0]
    first, brighter, refused, missing, mended = found["served"]
    assert ["0.25" in each for each in (first, brighter, mended)] == [True, False, False]
    assert "0.75" in brighter and mended == brighter
    assert [line.partition(":")[0] for line in refused["message"].splitlines()] == ["sky", "tone"]
    assert refused["loc"]["file"] == str(shaders / "star.vert")
    assert ">    3 |   gl_PointSize = 4.0;" in refused["frame"]
    assert "sky.vert.spv: cannot read: no such file or directory" in missing["message"]
