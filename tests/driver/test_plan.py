"""The plan, the catalog and the runner."""

import inspect

import pytest

import spirvkit
from spirvkit._internal.driver.plan import LEVEL, PLAN
from spirvkit._internal.passes.catalog import CATALOG
from spirvkit._internal.passes.registry import PASSES, nameable_passes
from support.tools import ROOT, compile_glsl, transform, validate

TEXTURED = """#version 450
layout(binding = 0) uniform sampler2D maps[2];
layout(push_constant) uniform P { float tight[3]; };
layout(location = 0) in mat2 uv;
layout(location = 0) out vec3 color;
void main() { color = texture(maps[1], uv[0]).rgb * tight[1]; }
"""
TWO_FUNCTIONS = """#version 450
layout(binding = 0) buffer B { uint data[]; };
void spread(uint at) { for (uint i = 0; i < data[at]; i++)
    data[i] += data[i + at] * data[i ^ at] / (i + at); }
void main() { uint first = 1u + 0u * data[0]; spread(first); spread(data[1]); spread(data[2]); }
"""


def ran(source, stage="frag", **options):
    report = spirvkit.optimize(compile_glsl(source, stage), spirvkit.Options(**options)).report
    return [each["name"] for each in report.passes]


@pytest.mark.parametrize("each", CATALOG, ids=lambda each: each.name)
def test_the_catalog_leads_to_a_function_of_the_right_kind(each):
    wanted = ["program"] if each.is_joint else ["module", "context", *["functions"] * each.is_local]
    assert list(inspect.signature(each.load()).parameters) == wanted


def test_every_pass_is_in_the_catalog_once_and_can_run():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py") if path.name != "catalog.py")
    unplanned = set(CATALOG) - {*PLAN.passes(), *LEVEL.passes(), *nameable_passes()}
    assert len(PASSES) == len(CATALOG)
    assert [each.name for each in unplanned if f'run_passes("{each.name}' not in source] == []


@pytest.mark.parametrize("name", [each.name for each in nameable_passes()])
def test_a_listed_pass_can_be_named_alone(name):
    result = transform(compile_glsl(TEXTURED, "frag"), [name])
    validate(result.data)
    assert name in [each["name"] for each in result.report.passes]


def test_a_step_of_the_lowering_for_webgpu_cannot_be_named():
    with pytest.raises(spirvkit.UsageError, match="--target-env webgpu"):
        ran(TEXTURED, passes=["webgpu-colors"])


def test_a_pass_runs_only_if_the_module_has_what_it_is_for():
    names = ran(TEXTURED, emit="wgsl")
    assert "webgpu-push-constants" in names and not {"webgpu-atomics", "webgpu-flip-y", "inline"} & set(names)


def test_a_pass_that_another_runs_is_in_the_report():
    names = ran(TEXTURED, emit="wgsl")
    assert names[names.index("webgpu-capabilities") - 1] == "trim-capabilities"


def test_a_local_pass_sees_only_the_functions_that_have_changed(monkeypatch):
    seen, action = [], PASSES["simplify"].load()

    def spy(module, context, functions):
        seen.append((len(functions), len(module.functions)))
        return action(module, context, functions)

    monkeypatch.setattr(PASSES["simplify"], "action", spy)
    ran(TWO_FUNCTIONS, "comp", passes=["promote", "simplify", "simplify", "simplify"])
    assert seen[0] == (2, 2) and seen[-1] == (0, 2)


def test_push_constants_that_no_code_is_left_to_read_keep_their_range():
    source = (
        "#version 450\nlayout(push_constant) uniform P { vec4 a; float b; }; void main() { float c = b; }"
    )
    (result,) = spirvkit.optimize_pipeline([compile_glsl(source)], spirvkit.Options())
    assert result.report.vulkan["pushConstantRanges"] == [{"stageFlags": 32, "offset": 0, "size": 20}]


def test_the_report_says_where_each_value_of_the_host_goes():
    source = "#version 460\nvoid main() { gl_Position = vec4(gl_DrawID); }"
    report = transform(compile_glsl(source, "vert"), emit="wgsl", draw_parameters_binding=(1, 5)).report
    assert report.webgpu["hostValues"] == [
        {"name": "draw_index", "type": "u32", "offset": 8, "group": 1, "binding": 5}
    ]
