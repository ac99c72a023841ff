"""Calls are replaced where that pays or legality needs it, and never at any price."""

import re

import pytest

from spirvkit._internal.base.errors import UnsupportedError
from support.optimizing import ENV, glsl, remaining, remaining_after_run
from support.running import assert_same, run_compute
from support.snippets import compute, kernel
from support.tools import compile_glsl, opcodes, run_passes, spirv_as, spirv_dis, transform, validate

_LARGE = "uint large(uint x) {" + "x = x * 31u + (x >> 3); " * 20 + "return x; }"


def controlled(spirv, control):
    """With this function control on all but `main`."""
    text = re.sub(r"(%(?!main )\w+ = OpFunction \S+) None", rf"\1 {control}", spirv_dis(spirv))
    return spirv_as(text, ENV)


@pytest.mark.parametrize(
    "body",
    [
        "if (x > 2) return 1; data[4]++; if (x == 0) return 2;",
        "for (uint i = 0; i < x; i++) for (uint j = 0; j < y; j++) { data[4]++; if (i + j == 3) return j; }",
        "switch (x) { case 1: return 4; case 2: if (y == 2) return 5; case 3: data[4]++; break; }",
        "do { switch (x++) { case 3: return x; case 1: continue; } data[4] += x; } while (x < y);",
        "while (true) { if (x++ > y) return x; data[4]++; }",
    ],
)
@pytest.mark.parametrize("passes", [["inline"], None])
def test_early_returns(body, passes):
    spirv = glsl(
        "for (uint n = 0; n < c; n++) data[3] = data[3] * 7 + f(a + n, b);",
        f"uint f(uint x, uint y) {{ {body} return x + y; }}",
    )
    assert remaining_after_run(spirv, passes)["OpFunctionCall"] == 0


def test_calls_in_the_condition_and_the_continue_construct_of_a_loop():
    spirv = glsl(
        "for (uint i = 0; more(i, c); i = next(i)) { if (i == a) continue; data[3] += i + 1; }",
        """bool more(uint i, uint n) { if (i > 5) return false; return i < n; }
        uint next(uint i) { if (i == 2) return 4; return i + 1; }""",
    )
    assert remaining_after_run(spirv)["OpFunctionCall"] == 0


@pytest.mark.parametrize(
    ("code", "calls"),
    [
        ("cut(v.x); colour = v;", 0),
        ("colour = v; for (int i = 0; i < v.y * 4; i++, outer(v.x)) colour *= 2;", 1),
    ],
)
def test_a_kill_is_inlined_except_into_a_continue_construct(code, calls):
    spirv = glsl(
        code,
        """layout(location = 0) in vec4 v; layout(location = 0) out vec4 colour;
        void cut(float x) { if (x < 0.4) discard; } void outer(float x) { cut(x * 2); }""",
        "frag",
    )
    result = run_passes(spirv, env=ENV)
    assert (opcodes(result)["OpFunctionCall"], opcodes(result)["OpKill"]) == (calls, 1)
    assert_same(spirv, result)


def test_a_callee_with_an_unreachable_block_goes_into_a_continue_construct():
    spirv = glsl(
        "for (uint i = 0; i < c; i = next(i)) data[3] += i + 1;",
        "uint next(uint i) { if (i == 2) return 4; else return i + 1; }",
    )
    assert opcodes(spirv)["OpUnreachable"] == 1
    assert remaining_after_run(spirv)["OpFunctionCall"] == 0


def test_dont_inline_is_obeyed():
    spirv = controlled(glsl("data[3] = f(a);", "uint f(uint x) { return x + 1; }"), "DontInline")
    assert remaining_after_run(spirv)["OpFunctionCall"] == 1


@pytest.mark.parametrize(
    ("control", "level", "calls"), [("None", "O", 3), ("Inline", "O", 0), ("Inline", "Os", 3)]
)
def test_a_large_callee_is_repeated_only_on_request(control, level, calls):
    spirv = controlled(glsl("data[3] = large(a) + large(b) * large(c);", _LARGE), control)
    assert remaining_after_run(spirv, level=level)["OpFunctionCall"] == calls


def doubling(depth, parameter="uint x", argument="x"):
    functions = [f"void f0({parameter}) {{ atomicAdd(data[3], 1); }}"]
    functions += [
        f"void f{n + 1}({parameter}) {{ f{n}({argument}); f{n}({argument}); }}" for n in range(depth)
    ]
    return glsl(f"f{depth}(a);", "\n".join(functions))


@pytest.mark.parametrize("control", ["None", "Inline"])
def test_a_call_tree_that_doubles_does_not_explode(control):
    assert len(run_passes(controlled(doubling(24), control), env=ENV)) < 200_000
    assert run_compute(run_passes(controlled(doubling(6), control), env=ENV))[3] == 64


def passing_a_buffer_word(depth):
    """No function may take such a pointer without variable pointers."""
    functions = [
        f"""%level{n} = OpFunction %void DontInline %taking
        %p{n} = OpFunctionParameter %to_word
        %start{n} = OpLabel
        %one{n} = {f"OpFunctionCall %void %level{n - 1} %p{n}" if n else "OpAtomicIAdd %uint %p0 %u1 %u0 %u1"}
        %two{n} = {f"OpFunctionCall %void %level{n - 1} %p{n}" if n else "OpAtomicIAdd %uint %p0 %u1 %u0 %u2"}
        OpReturn
        OpFunctionEnd"""
        for n in range(depth + 1)
    ]
    return compute(
        f"%call = OpFunctionCall %void %level{depth} %slot3",
        declarations="%taking = OpTypeFunction %void %to_word",
        functions="\n".join(functions),
    )


def test_an_illegal_pointer_argument_overrides_dont_inline():
    assert run_compute(run_passes(passing_a_buffer_word(3)))[3] == 24


def test_inlining_that_must_explode_is_refused():
    with pytest.raises(UnsupportedError, match="only legal once it is inlined"):
        run_passes(passing_a_buffer_word(24))


def test_a_buffer_that_is_chosen_and_returned_through_locals():
    """DXC keeps a structured buffer in a local that points to it."""
    spirv = compute(
        """OpStore %alias %io
        %got = OpFunctionCall %to_Io %pick %alias
        %word = OpAccessChain %to_word %got %u0 %u3
        OpStore %word %b""",
        declarations="%to_alias = OpTypePointer Function %to_Io\n%picking = OpTypeFunction %to_Io %to_alias",
        variables="%alias = OpVariable %to_alias Function",
        functions="""%pick = OpFunction %to_Io DontInline %picking
        %from = OpFunctionParameter %to_alias
        %start = OpLabel
        %again = OpVariable %to_alias Function
        %loaded = OpLoad %to_Io %from
        OpStore %again %loaded
        %result = OpLoad %to_Io %again
        OpReturnValue %result
        OpFunctionEnd""",
    )
    assert run_compute(run_passes(spirv), [0, 9])[3] == 9


def hlsl(source, stage="comp"):
    """As it is before legalization."""
    return compile_glsl(source, stage, ENV, ("-D", "-Od", "-e", "main"))


@pytest.mark.parametrize("level", ["O", "Os"])
def test_textures_in_structs_statics_and_results(level):
    spirv = hlsl("""
        [[vk::binding(0)]] RWStructuredBuffer<uint> data;
        [[vk::binding(1)]] Texture2D first; [[vk::binding(2)]] Texture2D second;
        [[vk::binding(3)]] SamplerState state;
        struct Material { Texture2D image; SamplerState how; float scale; };
        static Texture2D current;
        Material make(Texture2D t, float s) { Material m; m.image = t; m.how = state; m.scale = s; return m; }
        float shade(Material m) {
            if (m.scale == 0) return 100;
            return m.image.SampleLevel(m.how, 0.5, 0).x * m.scale;
        }
        [numthreads(1, 1, 1)] void main() {
            current = second;
            data[0] = shade(make(first, data[0])) + shade(make(current, data[1])) + shade(make(first, 0));
        }""")
    result = run_passes(spirv, env=ENV, level=level)
    assert run_compute(result, [10, 7], texel={1: 0.0, 2: 1.0})[0] == 107


@pytest.mark.parametrize(
    "value",
    [
        "current.SampleLevel(state, x, 0)",
        "first.SampleLevel(state, x, 0, int2(n, 1))",
        "shade(pick(n), x)",
        "EvaluateAttributeAtSample(v, 1)",
    ],
    ids=["static", "offset", "choice", "input"],
)
@pytest.mark.parametrize("control", ["None", "DontInline"])
def test_a_large_callee_that_is_only_legal_in_its_callers(value, control):
    spirv = hlsl(
        f"""[[vk::binding(1)]] Texture2D first; [[vk::binding(2)]] Texture2D second;
        [[vk::binding(3)]] SamplerState state; static Texture2D current;
        Texture2D pick(int n) {{ if (n > 1) return second; return first; }}
        float4 shade(Texture2D t, float x) {{ return t.SampleLevel(state, x, 0); }}
        float4 large(float4 v, int n) {{ float x = v.x; {"x = sin(x) * v.y; " * 20} return x * {value}; }}
        float4 main(float4 v : COLOR) : SV_Target {{
            current = second;
            return large(v, 1) + large(v.yxzw, 2) + large(v.zyxw, 3);
        }}""",
        "frag",
    )
    assert remaining(controlled(spirv, control), level="Os")["Sin"] == 60


def test_interpolating_an_input_that_was_copied():
    spirv = hlsl(
        """float4 at(float4 v) { return EvaluateAttributeAtSample(v, 1); }
        float4 main(float4 v : COLOR) : SV_Target {
            return at(v) + EvaluateAttributeAtSample(v.y, 2) + EvaluateAttributeAtSample(v.zx, 3).xyxy;
        }""",
        "frag",
    )
    assert remaining(spirv)["InterpolateAtSample"] == 3


@pytest.mark.parametrize("kind", ["float", "vec4"])
def test_interpolating_a_local_that_holds_an_input(kind):
    """DXC copies every input."""
    text = spirv_dis(
        glsl(
            "data[0] = uint(vec4(interpolateAtCentroid(v)).x);", f"layout(location = 0) in {kind} v;", "frag"
        )
    )
    (name,) = re.findall(r"(%\w+) %\d+ InterpolateAtCentroid", text)
    text = text.replace("%main = OpFunction", f"%to_copy = OpTypePointer Function {name}\n%main = OpFunction")
    text = text.replace("= OpLabel", "= OpLabel\n%copy = OpVariable %to_copy Function")
    copying = rf"%value = OpLoad {name} %v\nOpStore %copy %value\n\1 %copy"
    text = re.sub(r"(%\d+ = .* InterpolateAtCentroid) %v", copying, text)
    assert "InterpolateAtCentroid %v" in spirv_dis(run_passes(spirv_as(text, ENV), env=ENV))


@pytest.mark.parametrize(("first", "second"), ["xx", "xy"])
def test_a_pointer_becomes_a_value_only_if_the_callee_cannot_change_it(first, second):
    spirv = compute(
        f"""OpStore %x %a
        OpStore %y %b
        %result = OpFunctionCall %uint %both %{first} %{second}
        OpStore %slot3 %result""",
        declarations="%to_own = OpTypePointer Function %uint\n%taking = OpTypeFunction %uint %to_own %to_own",
        variables="%x = OpVariable %to_own Function\n%y = OpVariable %to_own Function",
        functions="""%both = OpFunction %uint DontInline %taking
        %written = OpFunctionParameter %to_own
        %read = OpFunctionParameter %to_own
        %start = OpLabel
        OpStore %written %u6
        %value = OpLoad %uint %read
        OpReturnValue %value
        OpFunctionEnd""",
        env=ENV,
    )
    assert remaining_after_run(spirv)["OpFunctionCall"] == 1


def test_a_kernel_argument_by_value_is_a_copy():
    spirv = kernel(
        """OpStore %mine %u1
        %call = OpFunctionCall %void %change %mine
        %result = OpLoad %uint %mine""",
        decorations="OpDecorate %copy FuncParamAttr ByVal",
        declarations="%to_own = OpTypePointer Function %uint\n%taking = OpTypeFunction %void %to_own",
        variables="%mine = OpVariable %to_own Function",
        functions="""%change = OpFunction %void None %taking
        %copy = OpFunctionParameter %to_own
        %start = OpLabel
        OpStore %copy %u2
        OpReturn
        OpFunctionEnd""",
    )
    assert opcodes(run_passes(spirv, env="spv1.2"))["OpFunctionCall"] == 1


def test_a_call_that_must_go_leaves_the_continue_construct_first():
    spirv = hlsl(
        """[[vk::binding(1)]] Texture2D image; [[vk::binding(2)]] SamplerState state;
        struct Material { Texture2D image; float limit; };
        void cut(Material m) { if (m.image.SampleLevel(state, 0, 0).x < m.limit) discard; }
        float4 main(float4 v : COLOR) : SV_Target {
            Material m; m.image = image; m.limit = v.x;
            for (int i = 0; i < v.y; cut(m)) i++;
            return v;
        }""",
        "frag",
    )
    result = transform(spirv)
    validate(result.data, ENV)
    assert result.report.warnings == []
    assert opcodes(result.data)["OpFunctionCall"] == 0
