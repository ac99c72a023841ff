"""`--link-stages` and `--pack-varyings`."""

import pytest

import spirvkit
from spirvkit._internal.base.errors import LinkError
from spirvkit._internal.config.options import Options
from support import dawn
from support.command import spirvkit as command
from support.running import verifier
from support.tools import spirv_dis, validate
from support.webgpu import glsl

VERTEX = """layout(location = 0) in vec4 p; layout(location = 1) in vec4 q; layout(location = 2) in vec4 r;
    layout(binding = 0) uniform Camera { mat4 view; }; layout(binding = 1) uniform Fog { vec4 fog; };
    layout(push_constant) uniform Push { float scale; };
    layout(location = 0) out vec4 unread; layout(location = 1) out vec3 normal;
    layout(location = 2) out vec4 white;
    layout(location = 3) out vec2 uv; layout(location = 4) out vec2 same_uv;
    layout(location = 5) out float depth;
    layout(location = 6) flat out vec2 flat_uv; layout(location = 7) out Block { vec2 used; float idle;
    } block;
    layout(location = 9) out float gate; layout(location = 10) out vec4 gated;
    invariant gl_Position;
    void main() { gl_Position = view * p; unread = fog * r; unread.x += 1; normal = q.xyz * scale;
    white = vec4(1);
        vec2 at = p.xy + q.zw; uv = at; same_uv = at; flat_uv = at; depth = p.z; block.used = q.yx;
        block.idle = r.x;
        gate = 0; gated = r * r; }"""
FRAGMENT = """layout(location = 0) in vec4 unread; layout(location = 1) in vec3 normal;
    layout(location = 2) in vec4 white; layout(location = 3) in vec2 uv; layout(location = 4) in vec2 same_uv;
    layout(location = 5) in float depth; layout(location = 6) flat in vec2 flat_uv;
    layout(location = 7) in Block { vec2 used; float idle; } block;
    layout(location = 9) in float gate; layout(location = 10) in vec4 gated;
    layout(set = 1, binding = 4) uniform sampler2D albedo;
    layout(push_constant) uniform Push { layout(offset = 16) vec4 tint; }; layout(location = 0) out vec4 o;
    void main() { o = white * texture(albedo, uv) + vec4(normal, depth) * tint
        + vec4(same_uv + block.used, flat_uv);
        if (gate > 0.5) o = gated; }"""


def pair(fragment=FRAGMENT):
    return [glsl("vert", VERTEX), glsl("frag", fragment)]


def linked(stages, env="vulkan1.1", **options):
    results = spirvkit.optimize_pipeline(stages, Options(link_stages=True, **options))
    for each in results:
        validate(each.data, env)
    return results


def located(result, side="outputs"):
    variables = getattr(spirvkit.reflect(result.data).entry_points[0], side)
    return {each.name: each.location for each in variables if each.location is not None}


def picture(before, results):
    return verifier().verify_picture(
        before, [each.data for each in results], reports=[each.report for each in results]
    )


def test_unread_constant_and_duplicate_outputs_go_until_nothing_changes():
    vertex, fragment = results = linked(pair())
    assert (
        located(vertex)
        == located(fragment, "inputs")
        == {"normal": 1, "uv": 3, "depth": 5, "flat_uv": 6, "block_used": 7}
    )
    assert "r" not in located(vertex, "inputs")
    assert [(each["set"], each["binding"]) for each in vertex.report.removed_resources] == [(0, 1)]
    assert "Invariant" in spirv_dis(vertex.data)
    assert picture(pair(), results).verdict == "same"


def test_packing_goes_by_interpolation():
    vertex, _ = results = linked(pair(), pack_varyings=True)
    assert located(vertex) == {"normal": 0, "depth": 0, "uv": 1, "block_used": 1, "flat_uv": 2}
    assert picture(pair(), results).verdict == "same"


@pytest.mark.parametrize(("old", "new"), [("uv = at;", "uv = at.yx;"), ("view * p", "p * view")])
def test_a_picture_shows_a_change_in_the_vertex_shader(old, new):
    changed = [glsl("vert", VERTEX.replace(old, new, 1)), pair()[1]]
    assert verifier().verify_picture(pair(), changed).verdict == "different"


def test_the_layer_is_silent_on_the_reported_layout_and_not_on_another():
    results = linked(pair(), pack_varyings=True)
    layout = results[0].report.vulkan
    assert layout["pushConstantRanges"] == [
        {"stageFlags": 1, "offset": 0, "size": 4},
        {"stageFlags": 16, "offset": 16, "size": 16},
    ]
    sampler = {
        "binding": 4,
        "descriptorType": "VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER",
        "descriptorCount": 1,
    }
    assert layout["setLayouts"][1] == {"bindings": [sampler | {"stageFlags": 16}]}
    binaries, reports = [each.data for each in results], [each.report for each in results]
    with spirvkit.Verifier(validate=True) as checking:
        assert checking.verify_picture(binaries, binaries, reports=reports)
        assert checking.messages == []
        layout["pushConstantRanges"][1]["offset"] = 24
        layout["pushConstantRanges"][1]["size"] = 8
        checking.verify_picture(binaries, binaries, reports=reports)
        assert checking.messages != []


def test_packed_stages_reach_dawn():
    for each in spirvkit.optimize_pipeline(pair(), Options(pack_varyings=True, emit="wgsl")):
        dawn.assert_accepted(each.data.decode())
        assert "@location(3)" not in each.data.decode()


def test_stages_that_do_not_fit_are_named():
    unfit = FRAGMENT.replace("in float depth", "flat in int layer").replace("depth)", "layer)")
    with pytest.raises(LinkError, match=r"'layer' \(i32\) at location 5.*'depth' \(f32\) at location 5"):
        linked(pair(unfit))
    with pytest.raises(LinkError, match="both vertex shaders"):
        linked([pair()[0]] * 2)


def test_transform_feedback_keeps_its_output():
    vertex = """layout(location = 3, xfb_buffer = 0, xfb_offset = 0) out vec4 saved;
        layout(location = 1) out vec4 lost;
        void main() { gl_Position = saved = lost = vec4(gl_VertexIndex); }"""
    stages = [glsl("vert", vertex), glsl("frag", "void main() {}")]
    assert located(linked(stages, pack_varyings=True)[0]) == {"saved": 3}


def test_all_five_stages_in_any_order():
    sources = {
        "frag": """layout(location = 0) in float c; layout(location = 0) out vec4 o;
            void main() { o = vec4(c); }""",
        "tesc": """layout(vertices = 3) out; layout(location = 0) in V { float a; float b; } v[];
            layout(location = 0) out float a[]; layout(location = 1) out float b[];
            layout(location = 2) out float own[];
            void main() { a[gl_InvocationID] = v[gl_InvocationID].a; b[gl_InvocationID] = v[0].b;
                own[gl_InvocationID] = v[1].a; barrier(); gl_TessLevelOuter[0] = own[2]; }""",
        "vert": """layout(location = 0) in vec2 p; layout(location = 0) out V { float a; float b; } v;
            void main() { v.a = p.x; v.b = p.y; }""",
        "geom": """layout(triangles) in; layout(points, max_vertices = 1) out;
            layout(location = 0) in float a[];
            layout(location = 1) in float b[]; layout(location = 0) out float c;
            layout(location = 1) out float d;
            void main() { c = a[1]; d = b[2]; EmitVertex(); }""",
        "tese": """layout(triangles) in; layout(location = 0) in float a[]; layout(location = 1) in float b[];
            layout(location = 0) out float a2; layout(location = 1) out float b2; void main() {
            a2 = a[0]; b2 = b[1]; }""",
    }
    results = linked([glsl(stage, source) for stage, source in sources.items()])
    assert [set(located(each)) for each in results] == [{"o"}, {"a", "own"}, {"v_a"}, {"c"}, {"a2"}]


def test_the_command_verifies_the_picture(tmp_path):
    paths = [tmp_path / f"sky.{stage}.spv" for stage in ("vert", "frag")]
    for path, spirv in zip(paths, pair(), strict=True):
        path.write_bytes(spirv)
    out, report = tmp_path / "out", tmp_path / "report.json"
    flags = (
        "--pack-varyings",
        "--compact-bindings",
        "--rename-entry",
        "main=sky",
        "--verify",
        "--report",
        report,
    )
    assert "2 verified" in command("opt", *paths, "--out-dir", out, *flags).err
    vertex, fragment = ((each, out / each.name) for each in paths)
    assert command("verify", *vertex, "--fragment", *fragment, "--report", report).status == 0


def test_a_picture_is_drawn_when_the_stages_see_push_constants_differently():
    vertex = """struct Pair { float low, high; }; layout(push_constant) uniform Push { Pair pair; };
        layout(location = 0) in vec4 p; void main() { gl_Position = p * pair.high; }"""
    fragment = """struct Wide { float r, g, b; int mode; }; layout(push_constant) uniform Push { Wide wide; };
        layout(location = 0) out vec4 o; void main() { o = vec4(wide.r); if (wide.mode == 77) o.y = 2; }"""
    stages = [glsl("vert", vertex), glsl("frag", fragment)]
    result = verifier().verify_picture(stages, [each.data for each in linked(stages)])
    assert result.verdict == "same", str(result)
