"""Passes state what they require, and routes are held to that."""

import pytest

import spirvkit
from spirvkit._internal import routes
from spirvkit._internal.errors import InternalError
from spirvkit._internal.options import Options
from spirvkit._internal.target import TARGETS
from spirvkit._internal.webgpu import route
from support.tools import compile_glsl, transform, validate

TEXTURED = """#version 450
layout(binding = 0) uniform sampler2D maps[2];
layout(push_constant) uniform P { float tight[3]; };
layout(location = 0) in mat2 uv;
layout(location = 0) out vec3 color;
void main() { color = texture(maps[1], uv[0]).rgb * tight[1]; }
"""


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_meets_each_requirement_and_keeps_all_that_it_provides(target):
    options = Options(target_env=target)
    passes = [*routes.target_route(options), *routes.joint_route(options)]
    assert routes.facts_after(passes, set()) == {fact for each in passes for fact in each.provides}


def test_a_route_out_of_order_is_noticed():
    with pytest.raises(InternalError, match="needs a module in which"):
        routes.facts_after(route.LOWERING[::-1], set())


@pytest.mark.parametrize("name", routes.all_passes())
def test_any_pass_can_be_named_alone(name):
    result = transform(compile_glsl(TEXTURED, "frag"), [name])
    validate(result.data)
    assert name in [each["name"] for each in result.report.passes]


def test_a_pass_runs_what_it_needs_and_no_more():
    def ran(*names):
        return [step.name for step in routes.wanted_steps(Options(passes=names))]

    assert ran("webgpu-copies") == ["webgpu-copies"]
    assert ran("webgpu-fall-through") == ["webgpu-switch-exits", "webgpu-fall-through"]
    assert ran("webgpu-switch-exits", "webgpu-fall-through") == ran("webgpu-fall-through")
    assert ran("webgpu-switch-exits", "simplify", "webgpu-fall-through").count("webgpu-switch-exits") == 2
    report = spirvkit.optimize(compile_glsl(TEXTURED, "frag"), Options(passes=["webgpu-bindings"])).report
    assert sorted(each["kind"] for each in report.bindings) == ["buffer", "sampler", "texture"]
