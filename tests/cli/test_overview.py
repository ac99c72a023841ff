"""The table that a folder of shaders gets on its way to WebGPU."""

from support.command import spirvkit as command
from support.webgpu import glsl

POINT = "gl_Position = vec4(0); gl_PointSize = 2.0;"


def test_a_blocked_module_has_one_cause_and_only_flags_that_unblock_it(tmp_path):
    shaders = {
        "points": glsl("vert", f"void main() {{ {POINT} }}"),
        "clipped": glsl("vert", f"void main() {{ gl_ClipDistance[0] = 1.0; {POINT} }}"),
        "culled": glsl(
            "vert", f"void main() {{ gl_ClipDistance[0] = 1.0; gl_CullDistance[0] = 1.0; {POINT} }}"
        ),
        "hit": glsl(
            "rchit",
            "layout(location = 0) rayPayloadInEXT int id; void main() { id = gl_PrimitiveID; }",
            "vulkan1.2",
            ["GL_EXT_ray_tracing"],
        ),
    }
    for name, spirv in shaders.items():
        (tmp_path / f"{name}.spv").write_bytes(spirv)
    printed = command("opt", tmp_path, "--emit", "wgsl", "--out-dir", tmp_path / "web").err
    rows = [" ".join(each.split()) for each in printed.partition("are blocked\n")[2].splitlines()[:-1]]
    assert sorted(rows) == [
        "1 ClosestHitKHR stage",
        "1 built-in ClipDistance by default --feature clip-distances --points",
        "1 built-in CullDistance",
        "1 point-size --points",
    ]
