"""The two recipes for builds that call `glslc -O`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import spirvkit
from support.running import run_compute
from support.tools import ROOT, spirv_dis, validate

WRAPPER = ROOT / "examples" / "glslc-spirvkit"
SHADERS = {
    "sum.comp": """layout(binding = 0) buffer Io { uint data[4]; };
        layout(binding = 1) buffer Idle { uint z; };
        uint twice(uint x) { return x + x; } void main() { data[2] = twice(data[0]) + data[1]; }""",
    "a b.vert": "void main() { gl_Position = vec4(1); }",
    "a b.frag": "layout(location = 0) out vec4 color; void main() { color = vec4(1); }",
}


@pytest.fixture
def run(tmp_path):
    for name, source in SHADERS.items():
        (tmp_path / name).write_text(f"#version 450\n{source}\n")

    def run(*words, **variables):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(
            words, cwd=tmp_path, capture_output=True, env=os.environ | {"PATH": path} | variables
        )

    return run


def test_the_manuals_commands_make_shaders_that_run(run, tmp_path):
    manual = "".join(each.read_text() for each in (ROOT / "docs").glob("*.md"))
    (commands,) = [each for each in re.findall(r"```sh\n(.*?)```", manual, re.S) if "do glslc" in each]
    assert run("sh", "-ec", commands).returncode == 0
    assert sorted(each.stem for each in (tmp_path / "build").iterdir()) == sorted(SHADERS)
    spirv = (tmp_path / "build" / "sum.comp.spv").read_bytes()
    validate(spirv, "vulkan1.0")
    assert "OpFunctionCall" not in spirv_dis(spirv) and run_compute(spirv, [20, 2, 0, 0])[:3] == [20, 2, 42]


@pytest.mark.parametrize(
    ("level", "flags", "options"),
    [
        ("O", ["--target-env=vulkan1.2", "-MD"], {"strip_debug": True}),
        ("Os", ["-g", "-fpreserve-bindings"], {"preserve_bindings": True}),
    ],
)
def test_the_wrapper_lets_spirvkit_optimize(run, tmp_path, level, flags, options):
    assert run(WRAPPER, f"-{level}", *flags, "sum.comp", "-o", "out put.spv").returncode == 0
    plain = run("glslc", *flags, "sum.comp", "-o", "-").stdout
    expected = spirvkit.optimize(plain, spirvkit.Options(level=level, **options)).data
    assert (tmp_path / "out put.spv").read_bytes() == expected
    assert (tmp_path / "out put.spv.d").exists() == ("-MD" in flags)


@pytest.mark.parametrize(
    "flags", ["-o out", "-O -O0 -o out", "-O -S -o out", "-O -mfmt=c -o out", "-O -o -", "-O"]
)
def test_any_other_call_goes_to_glslc(run, tmp_path, flags):
    def made(compiler):
        done = run(compiler, "sum.comp", *flags.split(), SPIRVKIT="false")
        assert done.returncode == 0
        return done.stdout or (tmp_path / ("out" if "out" in flags else "a.spv")).read_bytes()

    assert made(WRAPPER) == made("glslc")


def test_a_failure_leaves_no_output(run, tmp_path):
    assert run(WRAPPER, "-O", "sum.comp", "-o", "out", SPIRVKIT="false").returncode == 1
    assert run(WRAPPER, "-O", "missing.comp", "-o", "out").returncode != 0
    assert not (tmp_path / "out").exists()
