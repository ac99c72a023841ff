"""What other invocations can see, or take part in, keeps its meaning; and so does the unknown."""

import pytest

from support.optimizing import ENV, glsl, remaining
from support.running import assert_same, run_compute
from support.snippets import compute
from support.tools import opcodes, run_passes, spirv_dis


@pytest.mark.parametrize("qualifier", ["volatile", "coherent"])
@pytest.mark.parametrize("model", ["", "\n#pragma use_vulkan_memory_model\n"], ids=["glsl", "vulkan"])
def test_every_volatile_or_coherent_access_stays(qualifier, model):
    spirv = glsl(
        "flag = 1; flag = 2; uint ignored = flag; data[0] = flag + flag;",
        f"{model}layout(binding = 1) {qualifier} buffer Flag {{ uint flag; }};",
    )
    left = remaining(spirv)
    assert (left["OpLoad"], left["OpStore"]) == (3, 3)


@pytest.mark.parametrize(
    ("between", "name"),
    [
        ("barrier();", "OpControlBarrier"),
        ("memoryBarrierShared();", "OpMemoryBarrier"),
        ("atomicAdd(data[5], 0);", "OpAtomicIAdd"),
        (
            "atomicLoad(data[5], gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire);",
            "OpAtomicLoad",
        ),
    ],
)
def test_nothing_is_known_across_synchronization(between, name):
    left = remaining(glsl(f"cell = 1; {between} data[0] = cell; cell = 2;", "shared uint cell;"))
    assert (left[name], left["OpLoad"], left["OpStore"]) == (1, 1, 3)


def test_invocations_that_exchange_values_through_calls():
    spirv = glsl(
        """uint me = gl_LocalInvocationIndex, x = me + 1;
        [[unroll]] for (uint step = 1; step < 8; step *= 2) x += exchange(x, me ^ step);
        data[8 + me] = x + me;""",
        """layout(local_size_x = 8) in; shared uint cells[8];
        uint exchange(uint x, uint other) {
            cells[gl_LocalInvocationIndex] = x; barrier(); x = cells[other]; barrier(); return x;
        }""",
    )
    assert run_compute(run_passes(spirv, env=ENV))[8:] == list(range(36, 44))


@pytest.mark.parametrize(
    "code",
    [
        "x = subgroupAdd(1); if (me % 2 == 0) x = x * 16 + subgroupAdd(1);",
        "if (me % 2 == 0) x = subgroupAdd(1);",
        "for (uint i = 0; i <= me % 4; i++) x = x * 16 + subgroupAdd(1);",
        "[[unroll]] for (uint i = 0; i < 3; i++) { if (i == me % 4) { x = subgroupAdd(1); break; } }",
        "x = count(me) * 16 + subgroupAdd(1);",
    ],
)
def test_a_subgroup_operation_keeps_its_participants(code):
    spirv = glsl(
        f"uint me = gl_LocalInvocationIndex, x = 0; {code} data[8 + me] = x;",
        """layout(local_size_x = 8) in;
        uint count(uint me) { if (me % 4 == 1) return subgroupAdd(1); return subgroupAdd(1) + 1; }""",
    )
    expected = run_compute(spirv)
    assert len(set(expected[8:])) > 1
    assert run_compute(run_passes(spirv, env=ENV, level="Os")) == expected


FRAGMENT = """layout(location = 0) in vec4 v; layout(location = 0) out vec4 colour;
    layout(binding = 1) uniform texture2D image; layout(binding = 2) uniform sampler state;"""


@pytest.mark.parametrize(
    ("value", "name"),
    [("dFdx(v)", "OpDPdx"), ("texture(sampler2D(image, state), v.xy)", "OpImageSampleImplicitLod")],
)
def test_derivatives_are_shared_within_a_block_and_stay_in_it(value, name):
    code = f"vec4 x = {value} * {value}; if (v.z > 0.5) x += {value}; colour = x;"
    left = remaining(glsl(code, FRAGMENT, "frag"), level="Os")
    assert (left[name], left["OpBranchConditional"]) == (2, 1)


def test_demotion_changes_the_answer_to_a_repeated_question():
    spirv = glsl(
        "colour.x = float(helperInvocationEXT()); data[0] = 1; if (v.x > 0.5) demote; data[0] = 2;"
        "colour.yzw = dFdx(vec3(helperInvocationEXT()));",
        FRAGMENT,
        "frag",
    )
    left = remaining(spirv)
    assert (left["OpIsHelperInvocationEXT"], left["OpDemoteToHelperInvocation"]) == (2, 1)


def test_a_sampled_image_follows_its_use_past_an_inlined_call():
    spirv = glsl(
        "colour = texture(sampler2D(image, state), bend(v.xy));",
        FRAGMENT + "vec2 bend(vec2 p) { for (int i = 0; i < v.z * 3; i++) p = p.yx * 0.5; return p; }",
        "frag",
    )
    result = run_passes(spirv, env=ENV)
    assert opcodes(result)["OpFunctionCall"] == 0
    assert_same(spirv, result)


def test_non_uniform_survives_inlining_and_promotion():
    spirv = glsl(
        "colour = fetch(int(v.w));",
        FRAGMENT
        + """layout(binding = 3) uniform sampler2D images[];
        vec4 fetch(int i) { return texture(images[nonuniformEXT(i)], v.xy); }""",
        "frag",
    )
    lines = [line.split() for line in spirv_dis(run_passes(spirv, env=ENV)).splitlines()]
    (sampled,) = [line[4] for line in lines if "OpImageSampleImplicitLod" in line]
    assert ["OpDecorate", sampled, "NonUniform"] in lines


def test_an_image_is_read_again_after_a_write():
    spirv = glsl(
        "data[0] = imageLoad(image, ivec2(0)).x; imageStore(image, ivec2(a), uvec4(b));"
        "data[1] = imageLoad(image, ivec2(0)).x;",
        "layout(binding = 1, r32ui) uniform uimage2D image;",
    )
    assert remaining(spirv)["OpImageRead"] == 2


@pytest.mark.parametrize(
    ("stage", "declarations", "code", "loads", "stores"),
    [
        (
            "geom",
            "layout(points) in; layout(points, max_vertices = 2) out;",
            "gl_Position = vec4(1); EmitVertex(); gl_Position = vec4(1); EmitVertex();",
            0,
            2,
        ),
        (
            "tesc",
            "layout(vertices = 2) out; layout(location = 0) patch out uint shared_by_all;",
            "shared_by_all = 1; barrier(); data[0] = shared_by_all; barrier(); shared_by_all = 2;",
            1,
            3,
        ),
        (
            "rgen",
            "\n#extension GL_EXT_ray_tracing : require\nlayout(location = 0) callableDataEXT uint word;",
            "word = 1; executeCallableEXT(0, 0); data[0] = word; word = 2;",
            1,
            3,
        ),
        (
            "task",
            "\n#extension GL_EXT_mesh_shader : require\ntaskPayloadSharedEXT uint payload;",
            "payload = 1; EmitMeshTasksEXT(1, 1, 1);",
            0,
            1,
        ),
    ],
    ids=["geometry", "tessellation", "rays", "task"],
)
def test_what_another_stage_reads_or_writes(stage, declarations, code, loads, stores):
    left = remaining(glsl(code, declarations, stage))
    assert (left["OpLoad"], left["OpStore"]) == (loads, stores)


def test_a_ray_query_keeps_its_state_in_a_local():
    spirv = glsl(
        """rayQueryEXT query; rayQueryInitializeEXT(query, scene, 0, 255, vec3(0), 0, vec3(1), 9);
        data[0] = kind(query); while (rayQueryProceedEXT(query)) {} data[1] = kind(query);""",
        """
        #extension GL_EXT_ray_query : require
        layout(binding = 1) uniform accelerationStructureEXT scene;
        uint kind(rayQueryEXT query) { return rayQueryGetIntersectionTypeEXT(query, true); }""",
    )
    left = remaining(spirv)
    assert (left["OpRayQueryGetIntersectionTypeKHR"], left["OpLoopMerge"]) == (2, 1)


def test_a_cooperative_matrix_is_no_ordinary_composite():
    spirv = glsl(
        """Matrix m = Matrix(2); m[0] = 5;
        for (uint i = 0; i < a; i++) m = m * 1.0 + Matrix(1);
        data[0] = uint(m[1]); coopMatStore(m, data, 0, 16, 0); data[1] = data[0];""",
        """
        #extension GL_KHR_cooperative_matrix : require
        #define Matrix coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
        layout(local_size_x = 32) in;""",
    )
    left = remaining(spirv)
    assert (left["OpCooperativeMatrixStoreKHR"], left["OpFAdd"], left["OpConvertFToU"]) == (1, 1, 1)


def test_an_unknown_instruction_may_read_and_write_anything():
    spirv = compute(
        """OpStore %own %u1
        OpStore %slot3 %u1
        %one = OpExtInst %uint %strange 1 %own
        %two = OpExtInst %uint %strange 1 %own
        %x = OpLoad %uint %own
        %y = OpLoad %uint %slot3
        %sum = OpIAdd %uint %x %y
        OpStore %slot3 %sum""",
        header='%strange = OpExtInstImport "NonSemantic.Strange"',
        declarations="%to_own = OpTypePointer Function %uint",
        variables="%own = OpVariable %to_own Function",
        env="vulkan1.3",
    )
    result = run_passes(spirv, env="vulkan1.3")
    assert spirv_dis(result).count("OpExtInst ") == 2
    assert (opcodes(result)["OpLoad"], opcodes(result)["OpStore"]) == (2, 3)
