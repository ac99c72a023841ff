"""Rewrites of inputs and outputs, and the agreement between the stages of a pipeline."""

import pytest

import spirvkit
from spirvkit import optimize, optimize_pipeline
from spirvkit._internal.base.errors import UnsupportedError, UsageError
from spirvkit._internal.config.options import Options
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.reflection.describe import reflect
from spirvkit._internal.report.bindings import layout_entries
from spirvkit.build import ModuleBuilder, u32
from support import dawn
from support.running import assert_same
from support.tools import spirv_as, spirv_dis, validate
from support.webgpu import fed_by, glsl, lower, lower_and_compare, oracle
from testkit.render_pipelines import creation_failure

WEBGPU = Options(target_env="webgpu")


def entry(result):
    (only,) = reflect(read(result.data)).entry_points
    return only


def places(variables):
    return [(each.builtin or each.location, each.type.name) for each in variables]


@pytest.mark.parametrize("level", ["O0", "O"])
def test_each_location_becomes_a_variable(level):
    source = """struct Light { vec3 way; float power[2]; };
        layout(location = 1) in mat2 turn; layout(location = 3) in ivec2 picks[2];
        layout(location = 0) out Block { Light light; layout(location = 5) flat int pick; } block;
        void main() {
            gl_Position = vec4(turn[picks[0].x & 1], 0, 1);
            block.light = Light(vec3(turn * vec2(1, 2), 3), float[](4, turn[1].y));
            block.pick = picks[1].y;
            if (picks[1].x > 0) return;
            block.light.power[picks[0].y & 1] = 6;
        }"""
    lowered = entry(lower_and_compare(glsl("vert", source), level))
    assert places(lowered.inputs) == [(1, "vec2<f32>"), (2, "vec2<f32>"), (3, "vec2<i32>"), (4, "vec2<i32>")]
    assert places(lowered.outputs) == [
        (0, "vec3<f32>"),
        (1, "f32"),
        (2, "f32"),
        (5, "i32"),
        ("Position", "vec4<f32>"),
    ]


def test_components_are_packed_into_their_location():
    source = """layout(location = 0, component = 1) in vec2 middle;
        layout(location = 0, component = 3) in float last;
        layout(location = 0) out vec3 rgb; layout(location = 0, component = 3) out float alpha;
        void main() { rgb = vec3(middle, last); alpha = middle.x * 2.0; }"""
    lowered = entry(lower_and_compare(glsl("frag", source)))
    assert places(lowered.inputs) == places(lowered.outputs) == [(0, "vec4<f32>")]


def test_colors_get_four_lanes():
    source = """layout(location = 0) out vec3 rgb; layout(location = 1) out uint id;
        void main() { rgb = gl_FragCoord.xyx; id = 7u; if (rgb.x > 3.0) return; rgb.y = 0.5; }"""
    result = lower_and_compare(glsl("frag", source))
    assert places(entry(result).outputs) == [(0, "vec4<f32>"), (1, "vec4<u32>")]
    wide = "layout(location = 0) out {0} c; void main() {{ c = {0}(vec4(0.5, 0, 0, 1)); }}"
    narrow = lower(glsl("frag", wide.format("float")))
    assert_same(glsl("frag", wide.format("vec4")), narrow.data, report=narrow.report)


def test_fragment_blocks_arrays_and_built_ins():
    source = """layout(location = 0) in Block {
            noperspective vec2 a[2]; flat uint n; centroid float c; } block;
        layout(location = 0) out vec4 colors[2];
        layout(depth_greater) out float gl_FragDepth;
        void main() {
            colors[0] = vec4(block.a[block.n & 1u], gl_FragCoord.xy);
            colors[1] = vec4(gl_FrontFacing, block.c, 0, 1);
            gl_FragDepth = 0.75;
        }"""
    assert lower_and_compare(glsl("frag", source)).report.warnings == []


@pytest.mark.parametrize(("size", "warnings"), [("1.0", 0), ("4.0", 1)])
def test_point_size_is_dropped(size, warnings):
    source = f"layout(location = 0) in vec4 at; void main() {{ gl_Position = at; gl_PointSize = {size}; }}"
    result = lower_and_compare(glsl("vert", source), excuses=["point-size"] * warnings, allow=["point-size"])
    assert places(entry(result).outputs) == [("Position", "vec4<f32>")]
    assert len(result.report.warnings) == warnings


def test_depth_written_after_early_tests_is_ignored():
    source = """layout(early_fragment_tests) in; layout(location = 0) out vec4 color;
        void main() { gl_FragDepth = 0.25; color = vec4(1); }"""
    result = lower_and_compare(glsl("frag", source))
    assert (places(entry(result).outputs), result.report.warnings) == ([(0, "vec4<f32>")], [])


@pytest.mark.parametrize(
    ("stage", "source", "needs"),
    [
        ("comp", "layout(local_size_x = 16, local_size_y = 16) in; void main() {}", []),
        ("comp", "layout(local_size_x = 32, local_size_y = 32) in; void main() {}", ["1024 invocations"]),
        ("comp", "layout(local_size_z_id = 0) in; void main() {}", ["65 invocations"]),
        ("comp", "shared vec3 tile[1025]; void main() { tile[0] = tile[1]; }", ["16400 bytes"]),
        ("vert", "layout(location = 16) in vec4 at; void main() { gl_Position = at; }", ["17 input"]),
        ("frag", "layout(location = 8) out vec4 color; void main() { color = vec4(1); }", ["9 output"]),
    ],
)
def test_a_stage_above_the_default_limits_gets_a_warning(stage, source, needs):
    warnings = lower(
        glsl(stage, source), front_ends=(), spec_constants={0: 65} if "_id" in source else {}
    ).report.warnings
    assert [" ".join(each.split()[2:4]) for each in warnings if "limit" in each] == needs


def test_tint_takes_a_sample_mask_that_is_copied_whole():
    text = spirv_dis(glsl("frag", "void main() { gl_SampleMask[0] = gl_SampleMaskIn[0]; }"))
    copying = spirv_as(text.replace("OpReturn", "OpCopyMemory %gl_SampleMask %gl_SampleMaskIn\nOpReturn"))
    lower(copying, front_ends=["tint"], features=["tint"])


def test_point_coordinates_are_the_middle():
    result = lower(
        glsl("frag", "layout(location = 0) out vec4 color; void main() { color = gl_PointCoord.xyxy; }"),
        "O",
        allow=["point-coord"],
    )
    assert "(0.5, 0.5)" in result.report.warnings[0]
    middle = glsl("frag", "layout(location = 0) out vec4 color; void main() { color = vec4(0.5); }")
    assert_same(middle, result.data, report=result.report)


def test_a_vertex_shader_gets_a_position():
    result = lower_and_compare(
        glsl("vert", "layout(location = 0) out float x; void main() { x = gl_VertexIndex; }")
    )
    assert ("Position", "vec4<f32>") in places(entry(result).outputs)
    assert "writes no position" in result.report.warnings[0]


def test_draw_parameters_are_zero_or_come_from_a_uniform():
    spirv = glsl(
        "vert",
        "void main() { gl_Position = vec4(gl_BaseVertex, gl_BaseInstance, gl_DrawID, gl_InstanceIndex); }",
    )
    assert len(lower_and_compare(spirv).report.warnings) == 3
    report = lower_and_compare(spirv, draw_parameters_binding=(1, 2)).report
    assert report.warnings == []
    (binding,) = report.bindings
    assert (binding["group"], binding["binding"], binding["source"]["kind"]) == (1, 2, "draw-parameters")
    assert binding["layout"] == {"type": "uniform", "min_binding_size": 12}


@pytest.mark.parametrize(
    ("stage", "source", "feature", "extension"),
    [
        (
            "vert",
            "void main() { gl_Position = vec4(gl_VertexIndex); gl_ClipDistance[0] = 1.0; }",
            "clip-distances",
            None,
        ),
        (
            "frag",
            "layout(location = 0) out vec4 c; void main() { c = vec4(gl_PrimitiveID); }",
            "primitive-index",
            None,
        ),
        (
            "comp",
            "layout(binding = 0) buffer B { uint x[2]; }; void main() { x[0] = subgroupAdd(x[1]); }",
            "subgroups",
            "GL_KHR_shader_subgroup_arithmetic",
        ),
    ],
)
def test_optional_features(stage, source, feature, extension):
    spirv = glsl(stage, source, extensions=[extension] if extension else [])
    with pytest.raises(Exception, match=f"pass --feature {feature} if the device has it"):
        lower(spirv)
    lower_and_compare(spirv, features=[feature], front_ends=())


def test_entry_points_get_names_that_wgsl_allows():
    text = spirv_dis(glsl("vert", "void main() { gl_Position = vec4(1); }")).replace(
        '"main" ', '"sky::main" ', 1
    )
    result = lower(spirv_as(text))
    assert entry(result).name == "sky__main"
    assert "is now 'sky__main'" in result.report.warnings[0]


VERTEX = """layout(binding = 0) uniform Camera { mat4 view; };
    layout(binding = 1) uniform sampler2DShadow depth;
    layout(push_constant) uniform Push { vec4 shift; };
    layout(location = 0) out vec4 wide; layout(location = 1) out float level;
    void main() { gl_Position = view * shift; wide = shift; level = textureLod(depth, shift.xyz, 0.0); }"""
FRAGMENT = """layout(binding = 1) uniform sampler2D depth; layout(binding = 2) uniform sampler2D paint;
    layout(push_constant) uniform Push { layout(offset = 16) vec4 tint; };
    layout(location = 0) in vec2 narrow; layout(location = 1) flat in float level;
    layout(location = 2) in vec3 lost; layout(location = 0) out vec4 color;
    void main() { color = tint * texture(paint, narrow) + texture(depth, lost.xy) * level; }"""


def stages():
    return [glsl("vert", VERTEX), glsl("frag", FRAGMENT)]


def test_stages_that_are_lowered_apart_are_found_to_disagree():
    with pytest.raises(UsageError, match="lower them together"):
        layout_entries([optimize(each, WEBGPU).report.bindings for each in stages()])


def test_a_pipeline_agrees_on_bindings_and_varyings():
    vertex, fragment = optimize_pipeline(stages(), WEBGPU.replace(allow=["unfilterable"]))
    assert creation_failure(vertex, fragment) is None
    for result in (vertex, fragment):
        validate(result.data)
        assert oracle("tint").refusal(result.data) is None
        assert result.report.output_bytes == len(result.data)
    assert_same(glsl("frag", FRAGMENT), fragment.data, report=fragment.report)
    (entries,) = layout_entries([vertex.report.bindings, fragment.report.bindings])
    assert {"binding": 7, "visibility": 3, "buffer": {"type": "uniform", "min_binding_size": 32}} in entries
    assert fed_by(vertex.report)[0, 0] == ("buffer", 0, 0, 0)
    assert fed_by(fragment.report)[0, 2] == ("texture", 0, 2, 0)
    assert places(entry(vertex).outputs)[:3] == places(entry(fragment).inputs)
    assert "location 2" in vertex.report.warnings[0]
    assert "nearest sampler" in fragment.report.warnings[0]


@pytest.mark.parametrize(
    ("reader", "action", "modes"),
    [
        ("vert", "color = at;", ["read-only-storage"]),
        ("comp", "at = color = vec4(1);", ["storage"]),
        ("vert", "at = color = vec4(1);", ["read-only-storage", "storage"]),
    ],
)
def test_stages_share_one_mode_of_a_buffer_where_they_can(reader, action, modes):
    buffer = "layout(binding = 0) {} buffer B {{ vec4 at; }};"
    sink, kept = ("gl_Position", "") if reader == "vert" else ("kept", "shared vec4 kept;")
    sources = [
        glsl(reader, f"{buffer.format('readonly')} {kept} void main() {{ {sink} = at; }}"),
        glsl("frag", f"{buffer.format('')} layout(location = 0) out vec4 color; void main() {{ {action} }}"),
    ]
    results = spirvkit.optimize_pipeline(sources, WEBGPU.replace(level="O0", allow=["conflicting-bindings"]))
    (entries,) = spirvkit.layout_entries([each.report for each in results])
    assert [each["buffer"]["type"] for each in entries] == modes
    assert [each.code == "conflicting-bindings" for each in results[0].report.diagnostics] == [True] * (
        len(modes) - 1
    )
    assert [oracle("naga").refusal(each.data) for each in results] == [None, None]


def test_the_order_of_the_stages_does_not_matter():
    options = WEBGPU.replace(allow=["unfilterable"])
    forward, backward = optimize_pipeline(stages(), options), optimize_pipeline(stages()[::-1], options)
    assert [each.data for each in forward] == [each.data for each in backward[::-1]]


def test_an_abort_buffer_may_not_take_the_binding_of_another_stage():
    module = ModuleBuilder()
    main = module.fragment("main")
    with main.when(main.load(module.input(u32, location=0, flat=True)) == 0):
        main.abort("no material")
    main.ret()
    sources = [glsl("vert", VERTEX), module.to_bytes()]
    options = WEBGPU.replace(abort_strategy="buffer")
    with pytest.raises(UnsupportedError, match=r"abort buffer is at 0:0.*--abort-binding"):
        spirvkit.optimize_pipeline(sources, options)
    _, fragment = spirvkit.optimize_pipeline(sources, options.replace(abort_binding=(0, 9)))
    assert list(fed_by(fragment.report)) == [(0, 9)]


def test_an_entry_point_loses_the_outputs_of_another_stage_that_it_only_lists():
    source = """OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %vertex "vertex_main" %position %depth
        OpEntryPoint Fragment %fragment "fragment_main" %position %depth
        OpExecutionMode %fragment OriginUpperLeft
        OpExecutionMode %fragment DepthReplacing
        OpDecorate %position BuiltIn Position
        OpDecorate %depth BuiltIn FragDepth
        %void = OpTypeVoid
        %plain = OpTypeFunction %void
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %to_float = OpTypePointer Output %float
        %to_vec4 = OpTypePointer Output %vec4
        %one = OpConstant %float 1
        %ones = OpConstantComposite %vec4 %one %one %one %one
        %position = OpVariable %to_vec4 Output
        %depth = OpVariable %to_float Output
        %vertex = OpFunction %void None %plain
        %first = OpLabel
        OpStore %position %ones
        OpReturn
        OpFunctionEnd
        %fragment = OpFunction %void None %plain
        %second = OpLabel
        OpStore %depth %one
        OpReturn
        OpFunctionEnd"""
    result = spirvkit.optimize(source, spirvkit.Options(emit="wgsl"))
    assert dawn.dawn().refusal_as_reported(result.data.decode(), result.report) is None
