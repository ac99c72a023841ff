import random
import re
from html.parser import HTMLParser
from pathlib import Path

from spirvkit._internal.config.options import Options
from spirvkit._internal.driver import runs
from spirvkit._internal.tools.explain.diff import diff
from spirvkit._internal.tools.explain.recorder import Recorder
from support.command import SHADER, only_error, spirvkit
from support.tools import compile_glsl

LOOP = """#version 450
layout(binding = 0) buffer B { uint v[]; };
void main() {
    for (uint i = 0; i < v[0]; i++) {
        switch (v[i]) { case 1: case 2: v[1] += i; default: v[2] *= i; }
    }
}"""


class Page(HTMLParser):
    """`elements` has the tag, the attributes and the first text of each element."""

    def __init__(self, path):
        super().__init__()
        self.elements = []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append([tag, dict(attributes), ""])

    def handle_data(self, data):
        if self.elements:
            self.elements[-1][2] += data

    def texts(self, tag):
        return [text for each, _, text in self.elements if each == tag]


def test_a_diff_shows_only_what_the_pass_changed():
    recorder = Recorder()
    source = SHADER.replace('OpName %main "main"', 'OpName %main "main" OpName %unused "unused"')
    runs.optimize(source, Options(passes=["dedupe", "dce"], preserve_bindings=True), recorder)
    idle, dce = [step for step in recorder.steps if step.name in ("dedupe", "dce")]
    assert (idle.changes, idle.size_before) == ([], idle.size_after)
    added = [text for mark, text in dce.changes if mark == "+"]
    assert all(("-", text) in dce.changes for text in added)  # the function type moves
    removed = [
        re.search(r"Op\w+", text)[0] for mark, text in dce.changes if mark == "-" and text not in added
    ]
    assert removed == ["OpName", "OpIAdd", "OpFunction", "OpLabel", "OpReturn", "OpFunctionEnd"]
    assert dce.size_before - dce.size_after == 72


def test_a_diff_leads_from_one_side_to_the_other():
    chance = random.Random(1)
    for _ in range(300):
        before, after = ([str(chance.randrange(12)) for _ in range(chance.randrange(9))] for _ in range(2))
        marked = diff(before, after)
        kept = len(before) - sum(mark == "-" for mark, _ in marked)
        assert kept == len(after) - sum(mark == "+" for mark, _ in marked)
        if all(mark != "@" for mark, _ in marked) and len(marked) == len(before) + len(after) - kept:
            assert [text for mark, text in marked if mark != "+"] == before
            assert [text for mark, text in marked if mark != "-"] == after


def test_the_page_has_the_passes_and_both_graphs_and_changes_no_output():
    Path("in.spv").write_bytes(compile_glsl(LOOP, flags=("-gVS",)))
    explained = spirvkit("opt", "in.spv", "-o", "-", "--explain", "page.html")
    assert explained.out == spirvkit("opt", "in.spv", "-o", "-").out
    page = Page("page.html")
    assert "dead-code" in page.texts("span")
    assert [text.partition(":")[0] for text in page.texts("figcaption")] == ["Before", "After"]
    classes = [attributes.get("class") for _, attributes, _ in page.elements]
    assert classes.count("block loop") == classes.count("edge back") == 2  # the fall-through is not one


def test_names_stay_text_and_the_page_loads_nothing():
    markup = "</pre><script src=x>&amp;"
    Path("<img src=x>.spvasm").write_text(SHADER.replace('"texture"', f'"{markup}"'))
    assert spirvkit("opt", "<img src=x>.spvasm", "-o", "out.spv", "--explain", "page.html").status == 0
    page = Page("page.html")
    assert page.texts("h1")[0].strip() == "<img src=x>.spvasm"
    assert any(markup in text for text in page.texts("del"))
    for tag, attributes, _ in page.elements:
        assert tag not in ("script", "img", "link") and not {"src", "href"} & set(attributes)


def test_explain_takes_one_module():
    Path("other.spvasm").write_text(SHADER)
    assert "one module" in only_error(spirvkit("opt", ".", "--out-dir", "out", "--explain", "page.html"), 2)


def test_cfg_has_every_edge():
    graph = spirvkit("cfg", stdin=compile_glsl(LOOP)).out.decode()
    labels = re.findall(r'-> "\w+" \[label="(.*)"\]', graph)
    assert sorted(labels) == [*[""] * 6, "1, 2", "default", "false", "true"]
    assert (graph.count("dashed"), graph.count("dotted")) == (2, 1)


def test_cfg_shows_the_code_of_one_function():
    graph = spirvkit("cfg", "in.spvasm", "--function", "main", "--code").out.decode()
    assert graph.count("subgraph") == 1
    assert r"\lOpReturn\l" in graph
    assert "choose from main" in only_error(spirvkit("cfg", "in.spv", "--function", "mian"), 2)
