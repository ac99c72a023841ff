"""A texture or sampler is used only in the block that loads it, which spirv-val does not fully check."""

import pytest

from support.references import stray_handles
from support.tools import compile_glsl, opcodes, run_passes

HEAD = """#version 450
layout(binding = 1) uniform sampler2D map;
layout(binding = 2) uniform texture2D maps[4];
layout(binding = 3) uniform sampler nearest;
layout(location = 0) in vec2 at;
layout(location = 1) flat in int n;
layout(location = 0) out vec4 color;
vec2 nudged(vec2 p) { if (p.x > 0.5) { color = vec4(p, p); return p; } return p.yx; }
"""
BODIES = [
    "color = textureLod(map, at, 0.0); if (color.a < 0.5) color += textureLod(map, at.yx, 0.0);",
    "color = texelFetch(map, ivec2(n), 0); while (color.a < 9) color += texelFetch(map, ivec2(color), 0);",
    "color += texture(sampler2D(maps[n], nearest), nudged(at));",
    "color += texture(map, n > 2 ? nudged(at) : at);",
]


@pytest.mark.parametrize("target", [None, "webgpu"])
@pytest.mark.parametrize("body", BODIES)
def test_no_handle_leaves_its_block(body, target):
    spirv = compile_glsl(f"{HEAD} void main() {{ {body} }}", "frag")
    assert stray_handles(run_passes(spirv, target_env=target)) == []


def test_a_load_that_the_compiler_put_too_early_moves():
    spirv = compile_glsl(f"{HEAD} void main() {{ {BODIES[-1]} }}", "frag")
    result = run_passes(spirv, ["localize-handles"])
    assert len(stray_handles(spirv)) == 1 and stray_handles(result) == []
    assert opcodes(result) == opcodes(spirv)
