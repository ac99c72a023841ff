"""Imports point one way, as docs/architecture.md says."""

import ast
import re

from support.tools import ROOT

INTERNAL = ROOT / "src" / "spirvkit" / "_internal"
LAYERS = """base spec ir config report context analysis check edit emit formats reflection passes
link device verify driver tools api cli""".split()  # noqa: SIM905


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
        own = path.relative_to(INTERNAL).with_suffix("").parts[0]
        allowed = LAYERS[: LAYERS.index(own) + 1]
        upward += [f"{path}: {layer}" for layer in imported_layers(path) if layer not in allowed]
    assert upward == []


def test_only_the_api_and_the_context_are_loose():
    assert sorted(path.stem for path in INTERNAL.glob("[!_]*.py")) == ["api", "context"]


def test_the_folders_of_verify_import_one_way():
    order = ["result", "instrument", "inputs", "search", "definedness", "compare", "verifier"]
    upward = []
    for path in (INTERNAL / "verify").rglob("[!_]*.py"):
        own = path.relative_to(INTERNAL / "verify").parts[0].removesuffix(".py")
        imported = re.findall(r"_internal\.verify(?:\.| import )(\w+)", path.read_text())
        upward += [f"{path}: {each}" for each in imported if order.index(each) > order.index(own)]
    assert upward == []
