"""The installed build and the plain source give the same bytes, whatever the hash seed."""

import os
import subprocess
import sys

import pytest

from support.tools import CORPUS, ROOT, tool

INTERPRETED = {"PYTHONPATH": str(ROOT / "src")}


def outputs(folder, output, flags, **environment):
    command = [sys.executable, "-m", "spirvkit", "opt", "-q", "-j", "1", *flags, folder, "--out-dir", output]
    done = subprocess.run(command, env={**os.environ, **environment}, capture_output=True)
    written = {path.relative_to(output): path.read_bytes() for path in output.rglob("*") if path.is_file()}
    assert written, done.stderr
    return written, done.stderr


def test_the_build_under_test_is_the_one_that_was_asked_for():
    version = tool(sys.executable, "-m", "spirvkit", "--version").decode()
    asked_for = os.environ.get("SPIRVKIT_BUILD")
    assert any(
        f"({build}, " in version for build in ([asked_for] if asked_for else ["compiled", "interpreted"])
    )


@pytest.mark.parametrize(
    "flags",
    [
        "-O",
        "-Os --strip-debug",
        "--target-env webgpu --storage-format rgba8",
        "--emit wgsl --storage-format rgba8",
    ],
)
@pytest.mark.parametrize(
    "folder", [ROOT / "examples", pytest.param(CORPUS, marks=pytest.mark.corpus)], ids=["examples", "corpus"]
)
def test_builds_and_hash_seeds_agree(tmp_path, folder, flags):
    installed = outputs(folder, tmp_path / "a", flags.split(), PYTHONHASHSEED="1")
    assert outputs(folder, tmp_path / "b", flags.split(), PYTHONHASHSEED="2", **INTERPRETED) == installed
