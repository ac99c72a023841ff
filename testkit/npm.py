"""The npm package, packed from this checkout and installed outside it. No registry is asked."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from testkit.host import NODE, PACKAGES
from testkit.tools import ROOT

_SOURCES = ("js/package.json", "js/README.md", "js/build", "js/src", "src/spirvkit", "LICENSE", "NOTICE")
_KEPT = ROOT / "build" / "npm"


def node(folder, *arguments):
    """What it prints."""
    path = f"{NODE.parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [NODE, *arguments], cwd=folder, capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def tarball():
    """Packing is slow, so the result is kept for as long as the sources stay the same."""
    found = [each for name in _SOURCES for each in [ROOT / name, *(ROOT / name).rglob("*")]]
    files = sorted(each for each in found if each.is_file() and each.suffix not in (".pyc", ".so"))
    digest = hashlib.sha256(repr([(each, each.read_bytes()) for each in files]).encode())
    kept = _KEPT / f"{digest.hexdigest()}.tgz"
    _KEPT.mkdir(parents=True, exist_ok=True)
    with (_KEPT / "lock").open("w") as lock, tempfile.TemporaryDirectory() as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            for each in files:
                copy = scratch / each.relative_to(ROOT)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(each, copy)
            _npm(Path(scratch, "js"), "pack")
            for old in _KEPT.glob("*.tgz"):
                old.unlink()
            shutil.move(*Path(scratch, "js").glob("*.tgz"), kept)
    return kept


def install(folder):
    (folder / "package.json").write_text('{ "type": "module" }')
    _npm(folder, "install", "--no-audit", tarball())
    return folder


def copy_playground(folder):
    for name in ("index.html", "style.css", "main.js", "views.js"):
        shutil.copy(ROOT / "examples" / "playground" / name, folder)


def build_page(folder):
    """Bundle its index.html with Vite, into the folder that is returned."""
    node(folder, NODE.with_name("vite"), "build", "--logLevel", "warn")
    return folder / "dist"


def _npm(folder, *arguments):
    shutil.copytree(PACKAGES / "pyodide", folder / "node_modules" / "pyodide")
    node(folder, NODE.with_name("npm"), "--offline", *arguments)
