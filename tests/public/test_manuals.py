import ast
import re
import sys

import pytest

from spirvkit import build
from support.running import run_compute
from support.tools import ROOT, tool, validate


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def run_snippet(tmp_path):
    def run(page):
        (snippet,) = blocks(page, "python")
        return tool(sys.executable, "-c", f"import os; os.chdir({str(tmp_path)!r})\n{snippet}").decode()

    return run


@pytest.mark.parametrize(
    ("page", "output", "before", "after"),
    [
        ("builder.md", "collatz.spv", [1, 6, 7, 27], [0, 8, 16, 111]),
        ("linking.md", "linked.spv", [21], [21, 42]),
    ],
)
def test_a_snippet_makes_a_shader(run_snippet, tmp_path, page, output, before, after):
    run_snippet(page)
    spirv = (tmp_path / output).read_bytes()
    validate(spirv)
    assert run_compute(spirv, before)[: len(after)] == after


def test_the_wgpu_host_prints_what_the_manual_shows(run_snippet):
    assert [run_snippet("aborts.md").strip() + "\n"] == blocks("aborts.md", "text")


def test_the_manual_names_the_whole_builder():
    manual = (ROOT / "docs" / "builder.md").read_text()
    methods = [*vars(build.ModuleBuilder), *dir(build.FunctionBuilder)]
    names = [each for each in build.__all__ + methods if not each.startswith("_")]
    assert [each for each in names if not re.search(rf"(`|# |`with ){each}\b", manual)] == []


@pytest.mark.parametrize("name", ["expression_compiler.py", "shading_language/compiler.py"])
def test_the_example_compilers_import_only_public_names(name):
    nodes = list(ast.walk(ast.parse((ROOT / "examples" / name).read_text())))
    imported = {name.name for each in nodes if isinstance(each, ast.Import) for name in each.names}
    imported |= {
        f"{each.module}.{name.name}"
        for each in nodes
        if isinstance(each, ast.ImportFrom)
        for name in each.names
    }
    public = {"spirvkit", *[f"spirvkit.build.{each}" for each in build.__all__]}
    assert {each for each in imported if each.split(".")[0] not in sys.stdlib_module_names} <= public
