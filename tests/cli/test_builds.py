"""Manifests, headers, CMake, `diff` and `stats`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import spirvkit
from support.command import COMMAND, only_error
from support.command import spirvkit as command
from support.tools import spirv_as, spirv_dis, spirv_opt, tool
from support.webgpu import glsl

VERTEX = "layout(location = 0) out vec2 uv; void main() { uv = vec2(gl_VertexIndex); gl_Position = vec4(1); }"
FRAGMENT = """layout(constant_id = 3) const bool lit = false; layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 o; void main() { o = lit ? uv.xyxy * 2.0 + 1.0 : vec4(0); }"""
MANIFEST = """
[options]
link_stages = true
freeze_spec_constants = true

[[pipeline]]
name = "lit"
stages = ["a.vert.spv", "a.frag.spv"]
outputs = ["out/lit.vert.spv", "out/lit.frag.h"]
spec_constants = { 3 = true }

[[pipeline]]
name = "dark"
stages = ["a.vert.spv", "a.frag.spv"]
outputs = ["out/dark.vert.spv", "out/dark.frag.spv"]

[[pipeline]]
name = "again"
stages = ["a.vert.spv", "a.frag.spv"]
outputs = ["out/again.vert.spv", "out/again.frag.spv"]
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.vert.spv").write_bytes(glsl("vert", VERTEX))
    (tmp_path / "a.frag.spv").write_bytes(glsl("frag", FRAGMENT))
    return tmp_path


def test_a_manifest_makes_each_pipeline_with_its_constants(folder):
    (folder / "all.toml").write_bytes(MANIFEST.replace("\n", "\r\n").encode("utf-8-sig"))
    run = command("build", folder / "all.toml", "--report", folder / "report.json", "-q")
    assert (run.status, run.err) == (0, "")
    assert [
        "Location" in spirv_dis((folder / f"out/{each}.vert.spv").read_bytes()) for each in ("lit", "dark")
    ] == [True, False]
    assert "uint32_t lit_frag_spv[]" in (folder / "out/lit.frag.h").read_text()
    assert len(spirvkit.read_reports(folder / "report.json")) == 6
    results = spirvkit.build_manifest(folder / "all.toml", jobs=1)
    assert results["again"] is results["dark"]


def test_a_manifest_builds_in_a_new_process(folder):
    """There the command starts without `typing`, which pytest has loaded."""
    (folder / "all.toml").write_text(MANIFEST)
    tool(*COMMAND, "build", folder / "all.toml", "-j1")
    assert len(list((folder / "out").iterdir())) == 6


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "link_stages",
            "link-stages",
            "options.link-stages: there is no such key; did you mean 'link_stages'",
        ),
        ("link_stages = true", 'link_stages = "no"', "options.link_stages: expected true or false"),
        (
            "spec_constants = { 3",
            "spec_constants = { lit",
            r"pipeline\[0\].spec_constants: expected a number",
        ),
        ('name = "dark"\nstages', 'name = "dark"\nstage', r"pipeline\[1\].stage: .* did you mean 'stages'"),
        ("again.vert", "dark.vert", r"pipeline\[2\].outputs: .* is also an output of dark"),
        ("[options]", "[options", "not TOML"),
    ],
)
def test_a_mistake_in_a_manifest_is_named_by_its_key(folder, old, new, complaint):
    (folder / "all.toml").write_text(MANIFEST.replace(old, new))
    assert re.search(complaint, only_error(command("build", folder / "all.toml"), status=2))
    assert not (folder / "out").exists()


def test_text_outputs_hold_the_same_words(folder):
    for name in ("1 odd*/name.h", "a.spvasm", "a.spv"):
        (folder / name).parent.mkdir(exist_ok=True)
        assert command("opt", folder / "a.frag.spv", "-o", folder / name).status == 0
    binary, header = (folder / "a.spv").read_bytes(), (folder / "1 odd*/name.h").read_text()
    assert b"".join(int(each, 16).to_bytes(4, "little") for each in re.findall(r"0x\w+", header)) == binary
    assert spirvkit.diff((folder / "a.spvasm").read_text(), binary) == ""
    named = spirvkit.optimize(binary, spirvkit.Options(emit="c", symbol="1 */ int;")).data
    assert b"uint32_t shader_1_int_spv[]" in named


def test_an_unchanged_output_keeps_its_time_on_request(folder):
    words = ("opt", folder / "a.frag.spv", "-o", folder / "out.spv")
    command(*words)
    os.utime(folder / "out.spv", (1, 1))
    command(*words, "--only-if-changed")
    assert (folder / "out.spv").stat().st_mtime == 1
    command(*words, "--only-if-changed", "--strip-debug")
    assert (folder / "out.spv").stat().st_mtime > 1


def test_cmake_builds_a_program_and_rebuilds_only_what_changed(folder):
    (folder / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.18)
        project(demo C)
        find_package(spirvkit CONFIG REQUIRED)
        add_executable(demo main.c)
        spirvkit_optimize(demo SOURCES a.vert.spv a.frag.spv EMIT c FLAGS -Os --strip-debug)""")
    (folder / "main.c").write_text("""#include <stdio.h>
        #include "a.vert.h"
        #include "a.frag.h"
        int main(void) { printf("%x %zu", a_vert_spv[0], sizeof a_frag_spv); }""")
    programs = Path(sys.executable).parent

    def run(*words):
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    package = run(programs / "spirvkit", "--cmake-dir").strip()
    run(
        programs / "cmake",
        "-B",
        "out",
        f"-Dspirvkit_DIR={package}",
        f"-DSPIRVKIT_EXECUTABLE={programs / 'spirvkit'}",
    )
    build = (programs / "cmake", "--build", "out")
    assert "2 modules" in run(*build)
    assert "bytes" not in run(*build)
    shutil.copy(folder / "a.vert.spv", folder / "a.frag.spv")
    assert "a.frag.spv: " in run(*build)
    size = len(spirvkit.optimize(glsl("vert", VERTEX), spirvkit.Options(level="Os", strip_debug=True)).data)
    assert run(folder / "out" / "demo") == f"7230203 {size}"


def test_diff_ignores_ids_and_shows_what_changed(folder):
    original = glsl("frag", FRAGMENT)
    (folder / "b.spv").write_bytes(spirv_opt(original, "--compact-ids"))
    assert (folder / "b.spv").read_bytes() != original
    assert command("diff", folder / "a.frag.spv", folder / "b.spv")[:2] == (0, b"")
    (folder / "b.spv").write_bytes(spirv_as(spirv_dis(original).replace("OpFAdd", "OpFSub")))
    run = command("diff", folder / "a.frag.spv", folder / "b.spv")
    changed = [line for line in run.out.decode().splitlines() if line[0] in "+-"]
    assert (run.status, [re.findall(r"OpF\w+|OpStore", line) for line in changed]) == (
        1,
        [["OpFAdd"], ["OpFSub"]],
    )


def test_stats_account_for_every_byte(folder):
    found = json.loads(command("stats", folder / "a.frag.spv", "--json").out)
    assert sum(each["bytes"] for each in found["sections"]) == (folder / "a.frag.spv").stat().st_size
    assert [each["name"] for each in found["functions"]] == ["main"]
    assert b"debug information" in command("stats", folder / "a.frag.spv").out
