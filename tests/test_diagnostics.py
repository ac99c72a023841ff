"""Warnings and errors as data."""

import json
import pickle
import re

import pytest

import spirvkit
from support.tools import ROOT, compile_glsl

WEBGPU = spirvkit.Options(target_env="webgpu", allow=["point-size"])
POINTS = "#version 450\nvoid main() {\n gl_Position = vec4(0);\n gl_PointSize = 2.0;\n}"
LAYERED = "#version 450\nlayout(location = 0) out int o;\nvoid main() {\n o = gl_Layer;\n}"


def test_a_warning_has_a_code_a_line_and_advice_also_after_storing():
    report = spirvkit.optimize(compile_glsl(POINTS, "vert", flags=("-g",)), WEBGPU).report
    (warning,) = report.diagnostics
    assert (warning.code, warning.line, warning.advice) == ("point-size", 4, "pass --points to draw quads")
    assert warning.file.endswith("shader.vert") and report.warnings == [str(warning)]
    assert spirvkit.Report.from_dict(json.loads(json.dumps(report.to_dict()))).diagnostics == [warning]


def test_a_refusal_keeps_its_diagnostic_across_processes():
    with pytest.raises(spirvkit.UnsupportedError) as caught:
        spirvkit.optimize(spirvkit.disassemble(compile_glsl(LAYERED, "frag", flags=("-g",))), WEBGPU)
    error = pickle.loads(pickle.dumps(caught.value))
    assert [(each.code, each.line) for each in error.diagnostics] == [("built-in", 4)]
    assert error.args == (str(error.diagnostics[0]),)


def test_plain_text_gets_the_code_of_its_class():
    assert spirvkit.UsageError("no").diagnostics == (spirvkit.Diagnostic("usage", "no"),)


def test_the_manual_lists_every_code():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    codes = set(re.findall(r'(?:\b(?:Diagnostic|diagnose|refusal)\(\s*|_code = )"([a-z0-9-]+)"', source))
    listed = set(re.findall(r"`([a-z0-9-]+)`", (ROOT / "docs" / "diagnostics.md").read_text()))
    assert len(codes) > 50 and sorted(codes - listed) == []
