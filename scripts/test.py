"""Run every check, after providing all that they need in the ignored folder .tools.

The tests run against an installed, compiled spirvkit. Arguments not listed here go to pytest.
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".tools" / "venv"
PYTHON = VENV / "bin" / "python"
ORACLES = ROOT / ".tools" / "env"
# From conda-forge, since Debian's builds are too old. The Python tools are pinned in pyproject.toml.
PACKAGES = [
    "spirv-tools==2026.4",
    "glslang==16.6.0",
    "shaderc==2026.3",  # glslc
    "mesa-lavapipe==26.2.3",
    "libvulkan-loader==1.4.357.0",
    "vulkan-validation-layers==1.4.341.0",
    "nodejs==26.10.0",
    "zstd==1.5.7",
]
NPM_PACKAGES = [
    "webgpu@0.6.2",  # Dawn
    "eslint@10.17.0",
    "@eslint/js@10.0.1",
    "globals@17.15.1",
    "prettier@3.10.3",
    "typescript@7.1.2",
    "vite@8.4.6",
    "@types/node@26.6.12",
    *map("@".join, json.loads((ROOT / "js" / "package.json").read_text())["dependencies"].items()),
]
FORMATTED = ["src/spirvkit/host", "testkit/scenes", "js", "tests/npm", "examples/playground", "benchmarks"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--corpus", action="store_true", help="also run the tests that read ../shared/corpus")
    parser.add_argument(
        "--browser", action="store_true", help="also draw in Chromium, installing it with apt"
    )
    parser.add_argument("--interpreted", action="store_true", help="skip compiling, which takes minutes")
    parser.add_argument("--install-oracles", action="store_true", help=argparse.SUPPRESS)
    arguments, pytest_arguments = parser.parse_known_args()
    if arguments.install_oracles:
        asyncio.run(install_oracles())
        return

    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    run("-m", "pip", "install", "-q", "pip>=25.1")  # the first to know dependency groups
    run("-m", "pip", "install", "-q", "--group", "test")
    if "SPIRVKIT_TEST_TOOLS" not in os.environ:
        run(__file__, "--install-oracles")  # again, but where py-rattler is installed
    run("-m", "ruff", "check")
    run("-m", "ruff", "format", "--check")
    programs = Path(os.environ.get("SPIRVKIT_TEST_TOOLS") or ORACLES).resolve() / "bin"
    run(programs / "eslint", "--max-warnings", "0", interpreter=programs / "node")
    run(programs / "prettier", "--check", "--log-level", "warn", *FORMATTED, interpreter=programs / "node")
    run(programs / "tsc", interpreter=programs / "node")
    packages = programs.parent / "lib" / "node_modules"
    roots = f"{packages},{packages / '@types'}"
    run(programs / "tsc", "--project", "js", "--typeRoots", roots, interpreter=programs / "node")

    build = "interpreted" if arguments.interpreted else "compiled"
    os.environ["SPIRVKIT_BUILD"] = build
    print(f"Installing the {build} build", flush=True)
    run("-m", "pip", "install", "-q", *["--editable"] * arguments.interpreted, ".[verify]")
    run("-m", "mypy")
    if arguments.browser and shutil.which("chromium") is None:
        install_chromium()
    left_out = [f"not {marker}" for marker in ("corpus", "browser") if not getattr(arguments, marker)]
    run("-m", "pytest", "-n", "auto", "-m", " and ".join(left_out), *pytest_arguments)


def install_chromium():
    apt = [*["sudo"] * (os.geteuid() != 0), "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "--yes", "--no-install-recommends", "chromium"], check=True)


def run(*arguments, interpreter=PYTHON):
    status = subprocess.run([interpreter, *arguments], cwd=ROOT).returncode
    if status != 0:
        sys.exit(status)


async def install_oracles():
    from rattler import VirtualPackage, install, solve

    record = ORACLES / "packages.txt"
    if record.exists() and record.read_text().splitlines() == PACKAGES + NPM_PACKAGES:
        return
    print("Installing from conda-forge:", ", ".join(PACKAGES), flush=True)
    packages = await solve(["conda-forge"], PACKAGES, virtual_packages=VirtualPackage.detect())
    await install(packages, ORACLES, show_progress=False)
    print("Installing from npm:", ", ".join(NPM_PACKAGES), flush=True)
    npm = [ORACLES / "bin" / "node", ORACLES / "bin" / "npm", "install", "--global", "--prefix", ORACLES]
    subprocess.run([*npm, "--ignore-scripts", "--no-audit", "--no-fund", *NPM_PACKAGES], check=True)
    record.write_text("\n".join(PACKAGES + NPM_PACKAGES))


if __name__ == "__main__":
    main()
