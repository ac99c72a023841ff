"""Imports point one way, as docs/architecture.md says."""

import ast

from support.tools import ROOT

INTERNAL = ROOT / "src" / "spirvkit" / "_internal"
LAYERS = """codes diagnostics errors conforming fields atomic collector workers
target options spec ir report context contract
analysis edit validation binary destinations text reflection optimize legalize stages
webgpu wgsl routes oracle verify
pipeline batch manifest link reduce building explain api cli""".split()  # noqa: SIM905


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                _, found, rest = f"{node.module}.{alias.name}".partition("spirvkit._internal.")
                if found:
                    yield rest.partition(".")[0]


def test_a_layer_imports_only_from_earlier_ones():
    upward = []
    for path in INTERNAL.rglob("[!_]*.py"):
        own = path.relative_to(INTERNAL).parts[0].removesuffix(".py")
        allowed = LAYERS[: LAYERS.index(own) + 1]
        upward += [f"{path}: {layer}" for layer in imported_layers(path) if layer not in allowed]
    assert upward == []
