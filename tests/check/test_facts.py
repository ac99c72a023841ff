"""The facts can fail, and they hold the lowering for WebGPU to its order."""

import collections
import functools

import pytest

from spirvkit import Options, Report
from spirvkit._internal.check.facts import FACTS, applies, contradictions
from spirvkit._internal.context import Context
from spirvkit._internal.driver import runs
from spirvkit._internal.driver.plan import PLAN, TO_WEBGPU
from spirvkit._internal.driver.steps import Do, Group, If
from spirvkit._internal.passes.catalog import CATALOG
from support import snippets
from support.checking import CheckingFacts
from support.webgpu import glsl

COMPUTE = """
layout(local_size_x = 4, local_size_y = 2) in;
layout(constant_id = 0) const int64_t far = 5;
layout(constant_id = 1) const int count = 2;
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4468], 4463, 16);
layout(binding = 0) buffer Io { uint u[4]; float f[4]; uvec2 pair; int64_t wide; uint8_t small; };
layout(binding = 0) buffer View { vec2 pairs[]; };
layout(binding = 1, rgba8) uniform writeonly imageCube sky;
layout(binding = 2) uniform writeonly image2D light;
layout(binding = 3, r32ui) uniform uimage2D depths;
layout(binding = 4) uniform samplerBuffer texels;
layout(binding = 5) uniform samplerBuffer spare;
layout(binding = 7) readonly buffer Given { uint given; };
layout(binding = 6) volatile buffer Flag { uint flag; };
layout(buffer_reference) buffer Counter { float total; };
layout(push_constant) uniform Push { float tight[3]; Counter counter; };
shared uint bins[8] = {};
void main() {
    float own[count];
    own[u[0]] = min(f[1], 1.0 / 0.0) + tight[u[1]] + texelFetch(texels, 0).x;
    precise float sum = own[u[1]] * f[2] + f[3];
    f[0] = inverse(outerProduct(pairs[9], pairs[10]))[1].x + sum + float(isnan(sum));
    wide = wide * far + small + given + int(u[2]) % int(u[3]);
    u[2] = dotPacked4x8EXT(int(u[0]), u[1]);
    u[1] = packFloat2x16(f16vec2(f[0], f[1])) + uint(subgroupAllEqual(flag)) + gl_SubgroupInvocationID;
    atomicAdd(f[1], 1.0);
    atomicAdd(counter.total, 1.0);
    atomicAdd(pair.y, uint(-int(u[0])) / 0u);
    imageStore(sky, ivec3(u[0]), vec4(1));
    imageStore(light, ivec2(u[0]), vec4(1));
    imageAtomicMax(depths, ivec2(u[0]), 1u);
    debugPrintfEXT("%u", u[0]);
    switch (u[0]) { case 1: u[1] = 5; case 2: u[2] = 6; }
    if (bins[u[0]] > 0) { bins[1] = 1; barrier(); u[3] = bins[2]; }
}
"""
FRAGMENT = """
layout(binding = 0) uniform sampler2DArray layers[2];
layout(binding = 2) uniform texture2D map;
layout(binding = 3) uniform samplerShadow compare;
layout(binding = 4, input_attachment_index = 0) uniform subpassInput albedo;
layout(binding = 5) uniform sampler2D flat_map;
layout(binding = 6, std430) uniform Tight { float weights[3]; };
layout(location = 0) in Varyings { mat2 turn; vec4 at; };
layout(location = 0) out vec3 color;
void need(bool ok) { if (!ok) discard; }
vec4 tap(sampler2D from) { return textureProj(from, at.xyz) + textureQueryLod(from, turn[1]).x; }
void main() {
    need(at.w > 0);
    if (at.x < 0) demote;
    for (float t = 0; t < 1; t += at.w) color += textureLod(layers[int(t)], at.xyz, 0).rgb * weights[int(t)];
    color += tap(flat_map).rgb + subpassLoad(albedo).rgb + texture(sampler2DShadow(map, compare), at.xyz);
    color.x += textureSize(layers[0], 0).x + subgroupAdd(at.x);
}
"""
VERTEX = """
layout(location = 0) in mat2 turn;
layout(location = 2) in int16_t count;
layout(location = 0) out mat2 turned;
void main() { turned = turn * (gl_BaseVertex + count); gl_PointSize = 1; }
"""
NOT_IN_GLSL = {
    "header": "OpCapability Int64",
    "decorations": "OpDecorate %map DescriptorSet 0\nOpDecorate %map Binding 1",
    "declarations": """
        %image = OpTypeImage %float 2D 0 0 0 1 Unknown
        %pair = OpTypeSampledImage %image
        %to_pair = OpTypePointer UniformConstant %pair
        %map = OpVariable %to_pair UniformConstant
        %origin = OpConstantNull %vec2""",
    "code": """
        %loaded = OpLoad %pair %map
        %lit = OpImageSampleDrefExplicitLod %float %loaded %origin %f1 Lod %f0
        %bits = OpBitcast %uint %lit
        OpStore %slot2 %bits
        OpCopyMemory %slot3 %slot4
        %anything = OpUndef %uint
        OpStore %slot1 %anything
        %flag = OpLoad %uint %slot3 Volatile
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %done %step None
        OpBranch %body
        %body = OpLabel
        OpSelectionMerge %step_on None
        OpSwitch %a %step_on 2 %leave
        %leave = OpLabel
        OpBranch %done
        %step_on = OpLabel
        OpStore %slot0 %flag
        OpBranch %step
        %step = OpLabel
        OpBranch %loop
        %done = OpLabel""",
}
EXTENSIONS = """GL_EXT_shader_explicit_arithmetic_types GL_EXT_shader_atomic_float GL_EXT_null_initializer
GL_EXT_debug_printf GL_EXT_spirv_intrinsics GL_EXT_integer_dot_product GL_EXT_scalar_block_layout
GL_EXT_demote_to_helper_invocation GL_KHR_shader_subgroup_vote GL_KHR_shader_subgroup_arithmetic
GL_EXT_buffer_reference"""
ALLOWED = "level-query texel-buffer spec-constant-frozen atomic-order-dropped"
WEB = {
    "level": "O0",
    "storage_format": "rgba8",
    "features": ["subgroups", "shader-f16", "tint"],
    "allow": ALLOWED.split(),
}
ROUTES = {"spirv": Options(target_env="webgpu", **WEB), "wgsl": Options(emit="wgsl", **WEB)}


@functools.cache
def rich_shaders():
    sources = {"comp": COMPUTE, "frag": FRAGMENT, "vert": VERTEX}
    return [glsl(stage, source, "vulkan1.2", EXTENSIONS.split()) for stage, source in sources.items()]


def steps_of(group, options):
    """The passes that a run with these options may reach, in order."""
    context = Context(options, Report())
    for step in group.steps:
        if isinstance(step, Do):
            yield step
        elif isinstance(step, Group) and (not isinstance(step, If) or step.holds(context)):
            yield from steps_of(step, options)


def unmet_needs(steps, options):
    target, given = Context(options, Report()).target, set()
    for step in steps:
        yield from (each for each in step.what.needs if each not in given and applies(each, target))
        given.update(step.what.gives)


class Counting(CheckingFacts):
    def at_end(self, module, context):
        self.opcodes = collections.Counter(each.op for one in module.functions for each in one.instructions())


def lowered(options):
    """How often each opcode occurs in each result, which leaves out the order and the names."""
    observers = [Counting() for _ in rich_shaders()]
    for spirv, observer in zip(rich_shaders(), observers, strict=True):
        runs.optimize(spirv, options, observer)
    return [each.opcodes for each in observers]


def test_the_catalog_gives_and_needs_each_fact_and_no_other():
    assert {fact for each in CATALOG for fact in each.gives} == set(FACTS)
    assert {fact for each in CATALOG for fact in each.needs} == set(FACTS)


@pytest.mark.parametrize(
    "options",
    [
        *ROUTES.values(),
        Options(emit="wgsl", link_stages=True),
        Options(target_env="webgpu", flip_y=False),
        Options(target_env="vulkan1.0", emulate=["int64"]),
    ],
)
def test_the_plan_gives_each_fact_before_it_is_needed(options):
    assert list(unmet_needs(steps_of(PLAN, options), options)) == []


def test_each_fact_is_false_at_some_time():
    broken = set()

    class Noting(CheckingFacts):
        def after_pass(self, name, changed, module, context):
            broken.update(
                [each for each in set(FACTS) - broken if contradictions(each, module, context.target)]
            )

    for spirv in [*rich_shaders(), snippets.compute(**NOT_IN_GLSL)]:
        runs.optimize(spirv, ROUTES["spirv"], Noting())
    assert set(FACTS) - broken == set()


@pytest.mark.parametrize("route", ROUTES)
def test_a_swap_of_neighbours_is_caught_or_changes_no_code(route, monkeypatch):
    options = ROUTES[route]
    steps, expected, unnoticed = list(steps_of(TO_WEBGPU, options)), lowered(options), []
    for at in range(len(steps) - 1):
        swapped = [*steps[:at], steps[at + 1], steps[at], *steps[at + 2 :]]
        if any(unmet_needs(swapped, options)):
            continue
        monkeypatch.setattr(TO_WEBGPU, "steps", swapped)
        try:
            found = lowered(options)
        except AssertionError:  # a fact is contradicted
            continue
        if found != expected:
            unnoticed.append((steps[at].what.name, steps[at + 1].what.name))
    assert set(unnoticed) <= {("webgpu-pointers", "webgpu-unused")}  # which only leaves dead code
