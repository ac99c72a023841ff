"""The table of rules."""

import sys

import pytest

from spirvkit._internal.check.rules import LAST, faults, rules_of
from spirvkit._internal.config.target import TARGETS
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write
from spirvkit._internal.ir.module import Module
from support.tools import ROOT, compile_glsl, tool

DOUBLES = """#version 450
layout(location = 0) flat in dvec2 wide;
layout(location = 0) out vec4 color;
void main() { color = vec4(wide, gl_PointCoord); }
"""


@pytest.mark.parametrize("target", ["vulkan1.0", "webgpu"])
def test_each_rule_takes_a_module_and_a_target(target):
    for rule in rules_of(TARGETS[target]):
        list(rule.load()(module=Module(), target=TARGETS[target]))


def test_the_rules_tell_all_faults_and_change_nothing():
    module = read(compile_glsl(DOUBLES, "frag"))
    before = write(module)
    assert {each.code for each, _ in faults(module, TARGETS["webgpu"], LAST)} == {"built-in", "number-width"}
    assert write(module) == before


def test_a_run_without_a_target_imports_no_rules_of_one():
    script = f"""import sys, spirvkit
spirvkit.optimize(open({str(ROOT / "examples" / "lighting.spvasm")!r}).read())
print(*sys.modules)"""
    loaded = {
        each.removeprefix("spirvkit._internal.")
        for each in tool(sys.executable, "-c", script).decode().split()
    }
    assert "check.references" in loaded
    assert not loaded & {"check.vulkan", "check.webgpu", "check.facts"}
