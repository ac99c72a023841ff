"""The playground in Chromium, with no bundler, under a policy that forbids all other origins."""

import json
import shutil
from pathlib import Path

import pytest

import spirvkit
from support.tools import ROOT
from support.webgpu import glsl
from testkit import npm
from testkit.chromium import posted_by_page

POLICY = "default-src 'self'; script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; img-src data:"
MARKUP = "<img src=x id=planted>"
NAMED = """layout(input_attachment_index = 0, binding = 0) uniform subpassInput named;
layout(location = 0) out vec4 color; void main() { vec4 lit = subpassLoad(named); color = lit; }"""


@pytest.mark.browser
def test_a_dropped_module_is_shown_as_text(site):
    npm.copy_playground(site)
    example = shutil.copy(ROOT / "examples" / "lighting.spvasm", site)
    shutil.copy(Path(__file__).with_name("visitor.js"), site)
    with (site / "index.html").open("a") as html:
        html.write('<script type="module" src="./visitor.js"></script>')
    text = spirvkit.disassemble(glsl("frag", NAMED))
    named = spirvkit.assemble(text.replace('"named"', f'"{MARKUP}"').replace('"lit"', f'"{MARKUP}"'))
    (site / "named.spv").write_bytes(named)
    found = json.loads(posted_by_page(site, POLICY))

    assert found["failure"] is None
    first, dropped, binary, junk = found["views"]
    wgsl = spirvkit.Options(emit="wgsl")
    assert first["output"] == spirvkit.optimize(spirvkit.load(example), wgsl).data.decode()
    assert dropped["output"] == spirvkit.optimize(named, wgsl).data.decode() == found["kept"]
    assert "input-attachment" in dropped["messages"] and MARKUP in dropped["messages"]
    assert dropped["name"] == MARKUP and MARKUP in dropped["diffs"]
    small = spirvkit.optimize(named, spirvkit.Options(target_env="vulkan1.1")).data
    assert binary["output"] == spirvkit.disassemble(small) and MARKUP in binary["output"]
    assert f"{len(named):,} B" in binary["sizes"] and f"{len(small):,} B" in binary["sizes"]
    assert "invalid-module" in junk["messages"]
    assert [each["isPlanted"] for each in found["views"]] == [False] * 4
