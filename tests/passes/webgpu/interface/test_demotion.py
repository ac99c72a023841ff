"""A demoted invocation goes on computing for its neighbours, and writes nothing."""

import pytest

from support.dawn import FULL_SCREEN, assert_accepted, draw
from support.tools import opcodes, run_passes, spirv_dis, transform
from support.webgpu import glsl, lower, lower_and_compare
from support.wgsl import to_wgsl

ODD = "(int(gl_FragCoord.x) & 1) == 1"
GROW = "float v = a.x; for (int i = 0; i < int(gl_FragCoord.x) % 5 + 1; i++) v += 3.0;"


def fragment(body, declarations="", env="vulkan1.2"):
    source = f"""layout(location = 0) in vec4 a; layout(location = 0) out vec4 o;
        {declarations} void main() {{ {body} }}"""
    return glsl("frag", source, env, ["GL_EXT_demote_to_helper_invocation"])


@pytest.mark.parametrize(
    ("declarations", "body"),
    [
        ("", f"if ({ODD}) demote; {GROW} o = vec4(dFdxFine(v));"),
        (
            f"void drop() {{ if ({ODD}) demote; }} float slope(float v) {{ return dFdxFine(v); }}",
            "o = vec4(0); for (int n = 0; n < 2; n++) { o += slope(a.x * o.y + a.y); drop(); }",
        ),
        (
            "layout(binding = 0) buffer B { uint count; uint seen[2]; };",
            f"if ({ODD}) demote; {GROW} atomicAdd(count, 1u); seen[int({ODD})] = 77u; o = vec4(dFdxFine(v));",
        ),
    ],
    ids=["plain", "through calls and a loop", "with writes"],
)
def test_derivatives_after_a_demotion_hold(declarations, body):
    spirv = fragment(body, declarations)
    assert "%demoted" in spirv_dis(lower_and_compare(spirv).data)
    assert_accepted(transform(spirv, target_env="webgpu", emit="wgsl").data.decode())


def test_a_demotion_after_the_last_derivative_discards_at_once():
    assert "%demoted" not in spirv_dis(lower(fragment(f"o = dFdx(a); if ({ODD}) demote;")).data)


def test_before_1_6_only_the_instruction_knows_of_a_demotion():
    spirv = fragment(
        "if (a.x < 0.5) demote; o = vec4(dFdx(gl_HelperInvocation ? 1.0 : 0.0));", env="vulkan1.3"
    )
    assert opcodes(run_passes(spirv, env="vulkan1.2", target_env="vulkan1.2"))["OpIsHelperInvocationEXT"] == 1


@pytest.mark.parametrize("env", ["vulkan1.2", "vulkan1.3"])
@pytest.mark.parametrize("test", ["gl_HelperInvocation", "helperInvocationEXT()"])
def test_a_neighbour_outside_the_triangle_is_a_helper(test, env):
    source = (
        f"layout(location = 0) out vec4 o; void main() {{ o = vec4({test}, dFdxFine(float({test})), 0, 1); }}"
    )
    text = to_wgsl(glsl("frag", source, env, ["GL_EXT_demote_to_helper_invocation"]))
    wedge = FULL_SCREEN.replace(
        "(-1, -1), vec2f(3, -1), vec2f(-1, 3)", "(0.5, -1), vec2f(0.5, 1), vec2f(-1, 0)"
    )
    # With one sample, lavapipe gives its helpers a full mask.
    *_, inside, outside = draw(wedge, text, samples=4, format="rgba16float").pixels[1]
    assert (inside[0], outside[0]) == ((0, 1, 0, 1), (0, 0, 0, 0))


@pytest.mark.parametrize(
    ("test", "env"), [("helperInvocationEXT()", "vulkan1.2"), ("gl_HelperInvocation", "vulkan1.3")]
)
def test_a_demoted_neighbour_is_a_helper(test, env):
    source = f"""layout(location = 0) out vec4 o;
        void main() {{ bool was = {test}; if ({ODD}) demote; o = dFdxFine(vec4(was, {test}, 0, 0)); }}"""
    text = to_wgsl(glsl("frag", source, env, ["GL_EXT_demote_to_helper_invocation"]))
    assert draw(FULL_SCREEN, text).pixels[0] == [(0, 1, 0, 0), (0, 0, 0, 0)] * 2


@pytest.mark.parametrize(("count", "warnings"), [(15, 0), (16, 1)])
def test_built_in_inputs_count_toward_the_limit(count, warnings):
    source = f"""layout(location = 0) in vec4 a[{count}]; layout(location = 0) out vec4 o;
        void main() {{ o = a[int(gl_FrontFacing)] + gl_FragCoord; }}"""
    assert [each.code for each in lower(glsl("frag", source)).report.diagnostics] == [
        "above-limit"
    ] * warnings


@pytest.mark.parametrize(("location", "warnings"), [(13, 0), (14, 1)])
def test_clip_distances_count_toward_the_limit(location, warnings):
    source = f"""layout(location = {location}) out vec4 o; out float gl_ClipDistance[5];
        void main() {{ o = gl_Position = vec4(1); gl_ClipDistance[4] = 1.0; }}"""
    report = transform(glsl("vert", source), target_env="webgpu", features=["clip-distances"]).report
    assert [each.code for each in report.diagnostics] == ["above-limit"] * warnings
