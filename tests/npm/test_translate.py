"""`translate` in Node, and the package's types."""

import json
import shutil
import subprocess
import tarfile
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

import spirvkit
from support.hosting import FULL_SCREEN, host_of, write_shaders
from support.tools import ROOT
from testkit import npm
from testkit.host import NODE

SHADERS = {
    "sky.vert": FULL_SCREEN,
    "sky.frag": """layout(binding = 0) uniform sampler2D clouds;
        layout(constant_id = 0) const float gain = 1.0;
        layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
        void main() { color = texture(clouds, uv) * gain; }""",
    "star.vert": "void main() { gl_Position = vec4(1); gl_PointSize = 4.0; }",
}


def test_it_gives_what_the_library_gives(site):
    write_shaders(site, SHADERS)
    shutil.copy(Path(__file__).with_name("translate.mjs"), site)
    found = json.loads(npm.node(site, "translate.mjs"))
    vertex, fragment = [spirvkit.load(site / f"sky.{each}.spv") for each in ("vert", "frag")]
    wgsl = spirvkit.Options(emit="wgsl", for_host=True)
    linked = wgsl.replace(link_stages=True, samplers={(0, 0): "border-white"}, spec_constants={0: -0.0})
    assembly = spirvkit.optimize(vertex, spirvkit.Options(emit="assembly", passes=[])).data.decode()
    expected = [
        spirvkit.optimize(fragment, wgsl),
        *spirvkit.optimize_pipeline([vertex, fragment], linked),
        spirvkit.optimize(assembly, wgsl),
    ]
    assert [each["code"] for each in found["texts"]] == [each.data.decode() for each in expected]
    for ours, theirs in zip(found["texts"], expected, strict=True):
        untimed = {"passes": []}
        assert ours["report"] | untimed == json.loads(json.dumps(theirs.report.to_dict())) | untimed
    assert bytes(found["binary"]) == spirvkit.optimize(fragment, spirvkit.Options(level="Os")).data
    assert found["version"] == spirvkit.__version__


def test_the_tarball_has_our_version_and_nothing_that_needs_a_driver():
    with tarfile.open(npm.tarball()) as package:
        assert json.load(package.extractfile("package/package.json"))["version"] == spirvkit.__version__
        ours = zlib.decompress(package.extractfile("package/dist/spirvkit.bin").read())
    folders = {part for name in zipfile.ZipFile(BytesIO(ours)).namelist() for part in name.split("/")[2:3]}
    assert "passes" in folders and not folders & {"verify", "device", "cli"}


def test_typescript_knows_the_options_and_the_results(site):
    host_of(site, SHADERS, "--points")
    shutil.copy(Path(__file__).with_name("typed.ts"), site)
    npm.copy_playground(site)
    settings = json.loads((ROOT / "tsconfig.json").read_text()) | {"include": ["*.ts", "*.js"]}
    (site / "tsconfig.json").write_text(json.dumps(settings))
    done = subprocess.run([NODE, NODE.with_name("tsc")], cwd=site, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("", 0)
