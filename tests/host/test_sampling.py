"""What stands in for a sampler gives what Vulkan's own does, at the edges and at every level."""

import re

import pytest

from spirvkit._internal.device.formats import DEPTH
from spirvkit._internal.device.job import Resource, Sampler
from support.sampling import Case, assert_samples_agree, bordered, image
from testkit.host import run_script

FLAT = [
    "texture(t, q)",
    "texture(t, q, 1.25)",
    "textureLod(t, p.xy, lod)",
    "textureLod(t, p.xy, 0.0)",
    "textureLodOffset(t, p.xy, lod, ivec2(2, -1))",
    "textureGrad(t, p.xy, vec2(0.25, 0), vec2(0, 0.125))",
    "textureProjLod(t, vec3(p.xy, 1) * (2 + p.z), lod)",
]
GATHERS = [
    "textureGather(t, p.xy)",
    "textureGatherOffset(t, p.xy, ivec2(pixel % 5 - 2, 1))",
    "textureGatherOffsets(t, p.xy, ivec2[](ivec2(0), ivec2(-2, 1), ivec2(1, 3), ivec2(0, -1)))",
]
SHAPES = """layout(binding = 0) uniform sampler1D line; layout(binding = 1) uniform sampler1DArray lines;
layout(binding = 2) uniform sampler2DArray layers; layout(binding = 3) uniform sampler3D volume;
layout(binding = 4) uniform samplerCube cube;"""
OF_SHAPES = [
    "texture(line, p.x)",
    "textureLod(lines, p.xy * vec2(1, 2), lod)",
    "textureLod(layers, p.xyz * vec3(1, 1, 2), lod)",
    "textureGather(layers, p.xyz * vec3(1, 1, 2), 3)",
    "textureLodOffset(volume, p.xyz, lod, ivec3(1, 0, -1))",
]
COMPARISONS = [
    "texture(t, p.xyz)",
    "texture(t, vec3(p.xy, pixel & 1))",
    "textureLodOffset(t, p.xyz, 0.0, ivec2(-1, 2))",
    "textureProj(t, vec4(p.xyz, 1) * 3)",
    "textureGather(t, p.xy, p.z)",
    "texture(layers, p.xywz)",
]
SHADOWS = (
    "layout(binding = 0) uniform sampler2DShadow t; layout(binding = 1) uniform sampler2DArrayShadow layers;"
)
PLAIN = "layout(binding = 0) uniform sampler2D t;"
INTEGERS = "layout(binding = 0) uniform usampler2D t; layout(binding = 1) uniform isampler3D volume;"
SEPARATE = """layout(binding = 0) uniform texture2D color; layout(binding = 1) uniform texture2D red;
layout(set = 1, binding = 0) uniform sampler s[2];
vec4 tap(texture2D t, sampler s, vec2 at) { return textureLod(sampler2D(t, s), at, 0.5); }"""
MANY = [
    "texture(all_[nonuniformEXT(pixel % COUNT)], q)",
    "textureProjLod(all_[nonuniformEXT(COUNT - 1 - pixel % COUNT)], vec3(p.xy, 1) * 2, lod)",
    "texelFetch(all_[nonuniformEXT(pixel % COUNT)], ivec2(1, 2), 1)",
    "textureGather(all_[3], p.xy, 1)",
    "textureSize(all_[2], 1), textureQueryLevels(all_[1]), 0",
]
MIPMAPPED = image(size=(8, 4, 1), levels=4)
VARIED = [
    bordered("black", lod_bias=0.5, address_v="repeat"),
    bordered("transparent", min_filter="nearest", mipmap_filter="nearest", lod_range=(0, 1.25)),
    bordered(filter="nearest", min_filter="linear", mipmap_filter="linear", lod_range=(1, 2)),
    Sampler(address="mirror-repeat", lod_bias=-1),
]


def rounds(samplers, *images):
    return [{(0, n): Resource(image=each, sampler=one) for n, each in enumerate(images)} for one in samplers]


def shapes(samplers, texels):
    return rounds(
        samplers,
        image("1d", texels, (5, 1, 1)),
        image("1d-array", texels, (8, 1, 3), 3),
        image("2d-array", texels, (7, 5, 3), 3),
        image("3d", texels, (4, 8, 4), 3),
        image("cube", texels, (8, 8, 6), 3),
    )


def shadows(samplers):
    return rounds(samplers, image(texels=DEPTH), image("2d-array", DEPTH, (4, 4, 2), seed=2))


def integers(samplers):
    return rounds(samplers, image("2d", "Rgba8ui", (8, 4, 1), 3), image("3d", "Rgba8i", (5, 6, 3), 2))


def many(count, flags):
    elements = [Resource(image=image(levels=3, seed=n), sampler=bordered()) for n in range(count)]
    declarations = f"const int COUNT = {count}; layout(binding = 0) uniform sampler2D all_[];"
    return Case(declarations, MANY, flags, [{(0, 0): elements}])


OF_INTEGERS = [*FLAT, *GATHERS, "textureLod(volume, p.xyz, lod)"]
UNFILTERABLE = " ".join(f"--texture 0:{n}=unfilterable" for n in range(4))
CASES = {
    "border": Case(PLAIN, FLAT + GATHERS, "--sampler border-white", rounds([bordered()], MIPMAPPED)),
    "nearest-with-bias": Case(
        PLAIN,
        FLAT + GATHERS,
        "--sampler 0:0=border-transparent,nearest,lod-bias=0.75",
        rounds([bordered("transparent", filter="nearest", lod_bias=0.75)], MIPMAPPED),
    ),
    "dynamic": Case(PLAIN, FLAT + GATHERS, "--sampler dynamic", rounds(VARIED, MIPMAPPED)),
    "shapes": Case(
        SHAPES,
        [*OF_SHAPES, "textureLod(cube, p.xyz - 0.5, lod)"],
        "--sampler lod-bias=-0.5,border-black,mipmap-nearest",
        shapes([bordered("black", mipmap_filter="nearest", lod_bias=-0.5)], "Rgba8"),
    ),
    "unfilterable-shapes": Case(
        SHAPES, OF_SHAPES, f"--sampler dynamic {UNFILTERABLE}", shapes(VARIED[::3], "Rgba32f")
    ),
    "depth": Case(
        PLAIN,
        [FLAT[0], *FLAT[2:5], *GATHERS],
        "--texture 0:0=depth --sampler linear",
        rounds([Sampler(), Sampler(address="clamp-to-edge")], image(texels=DEPTH, levels=3)),
    ),
    "depth-with-border": Case(
        PLAIN,
        FLAT,
        "--texture 0:0=depth --sampler border-white,lod-bias=1",
        rounds([bordered(lod_bias=1)], image(texels=DEPTH, levels=4)),
    ),
    "dynamic-depth": Case(
        PLAIN, FLAT, "--texture 0:0=depth --sampler dynamic", rounds(VARIED, image(texels=DEPTH, levels=4))
    ),
    "comparisons": Case(
        SHADOWS,
        COMPARISONS,
        "--sampler border-white",
        shadows([bordered(compare=True, comparison=each) for each in ("less", "greater-equal")]),
    ),
    "dynamic-comparisons": Case(
        SHADOWS,
        COMPARISONS,
        "--sampler dynamic",
        shadows(
            [
                bordered(compare=True, comparison="less-equal"),
                bordered(compare=True, comparison="greater", filter="nearest", address_v="repeat"),
                bordered("black", compare=True),
            ]
        ),
    ),
    "integers": Case(
        INTEGERS,
        OF_INTEGERS,
        "--sampler border-black",
        integers([bordered("black", is_for_integers=True, filter="nearest")]),
    ),
    "dynamic-integers": Case(
        INTEGERS,
        OF_INTEGERS,
        "--sampler dynamic",
        integers(
            [
                bordered(is_for_integers=True, filter="nearest", address_v="mirror-repeat"),
                Sampler("nearest", lod_bias=1, address_v="clamp-to-edge"),
            ]
        ),
    ),
    "separate": Case(
        SEPARATE,
        ["tap(color, s[0], p.xy)", "tap(red, s[0], p.xy)", "tap(color, s[results.length() & 1 ^ 1], p.xy)"],
        "--sampler 1:0=dynamic",
        [
            {
                (0, 0): Resource(image=MIPMAPPED),
                (0, 1): Resource(image=image(texels="R8")),
                (1, 0): [Resource(sampler=bordered()), Resource(sampler=VARIED[0])],
            }
        ],
    ),
    "layers": many(200, "--texture 0:0=layers --sampler border-white"),
    "shared": many(5, "--array-size 5 --sampler shared,border-white"),
}


@pytest.mark.parametrize("name", CASES)
def test_samples_are_those_of_vulkan(name, tmp_path):
    assert_samples_agree(CASES[name], tmp_path)


BUILT = {
    "plain": ("sampler2D plain", "texture(plain, p.xy)", ""),
    "frame": ("sampler2D frame", "texture(frame, p.xy)", "--sampler 0:1=border-white"),
    "depth": ("sampler2D depth", "texture(depth, p.xy)", "--sampler 0:2=nearest --texture 0:2=depth"),
    "shadow": ("sampler2DShadow shadow", "texture(shadow, p.xyz)", "--sampler 0:3=border-white"),
    "all_": ("sampler2D all_[]", "texture(all_[nonuniformEXT(int(p.z))], p.xy)", "--texture 0:4=layers"),
}
# What takes the place of a good resource, and what the library says to that.
MISUSES = {
    "{}": None,
    "{ plain: pair({ lodBias: 2 }) }": r"plain \(0:0\) .* bias of 0; pass --sampler 0:0=nearest,lod-bias=2$",
    "{ frame: pair(linear) }": r"frame \(0:1\) .* white border; pass --sampler 0:1=linear$",
    "{ frame: pair({ ...white, borderColor: undefined }) }": "0:1=border-transparent,linear$",
    "{ frame: pair({ ...white, addressModeV: 'repeat' }) }": "all axes or none.* 0:1=dynamic$",
    "{ frame: pair({ ...white, addressModeW: 'repeat' }) }": None,
    "{ frame: pair({ ...white, minFilter: 'nearest' }) }": "linear filter; pass --sampler 0:1=dynamic$",
    "{ frame: pair(white, 'rgba8unorm', 2) }": "0:1=border-white,linear,mipmap-nearest$",
    "{ frame: pair({ ...white, ...smooth, lodMaxClamp: 0 }, 'rgba8unorm', 2) }": "no clamps.*=dynamic$",
    "{ frame: pair({ ...white, ...smooth, lodMaxClamp: 0.5 }, 'rgba8unorm', 2) }": "clamp between two levels",
    "{ frame: pair({ ...white, ...smooth, maxAnisotropy: 4 }) }": "cannot be exact .* anisotropy",
    "{ frame: pair(white, 'rg8unorm') }": "channels than those of rg8unorm; pass --sampler 0:1=dynamic$",
    "{ frame: pair(white, 'rg11b10ufloat') }": None,
    "{ frame: { ...pair(white), sampler: device.createSampler() } }": "from program.sampler",
    "{ depth: pair(linear, 'depth32float') }": r"depth \(0:2\) .* nearest filter; pass --sampler 0:2=linear$",
    "{ shadow: pair({ ...white, compare: 'less-equal' }, 'depth32float') }": None,
    "{ shadow: pair({ ...white, compare: 'less-equal' }, 'depth16unorm') }": "0:3=dynamic$",
    "{ shadow: pair({ ...white, compare: 'equal' }, 'depth32float') }": "a border and equal",
    "{ shadow: pair({ ...white, compare: 'less' }, 'depth32float', 2) }": "has one level",
    "{ all_: [pair({}), undefined, pair({ addressMode: 'clamp-to-edge' })] }": None,
    "{ all_: [pair({}), pair({}, 'r8unorm')] }": r"all_ \(0:4\) .*0:4=layers.* element 1 is 2x2 r8unorm",
    "{ all_: [pair({}), pair(linear)] }": r"all_ \(0:4\) .* one sampler",
    "{ all_: Array(3000).fill(pair({})) }": "maxTextureArrayLayers",
}


def test_the_library_takes_only_what_the_shader_was_built_for(tmp_path):
    declarations = [f"layout(binding = {n}) uniform {each[0]};" for n, each in enumerate(BUILT.values())]
    case = Case(
        "".join(declarations),
        [each[1] for each in BUILT.values()],
        " ".join(each[2] for each in BUILT.values()),
        [],
    )
    script = f"""const targets = [{{ format: "rgba8unorm" }}];
    const pipeline = await program.renderPipeline("case", {{ targets }});
    const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_SRC;
    const pair = (state, format = "rgba8unorm", mipLevelCount = 1) =>
      ({{ texture: texture([2, 2], format, null, {{ mipLevelCount, usage }}),
         sampler: program.sampler(state) }});
    const linear = {{ magFilter: "linear", minFilter: "linear" }}, smooth = {{ mipmapFilter: "linear" }};
    const white = {{ ...linear, addressMode: "clamp-to-border", borderColor: "opaque-white" }};
    const good = {{
      Results: program.buffer(new Float32Array(4), GPUBufferUsage.STORAGE),
      plain: pair(linear), frame: pair(white), depth: pair({{}}, "depth32float"),
      shadow: pair({{ ...white, compare: "less" }}, "depth16unorm"),
      all_: {{ texture: texture([2, 2, 9], "rgba8unorm"), sampler: device.createSampler() }},
    }};
    return [{", ".join(MISUSES)}].map((change) => {{
      try {{ pipeline.descriptorSet(0, {{ ...good, ...change }}); }} catch (error) {{ return error.message; }}
    }});"""
    for (change, wanted), said in zip(MISUSES.items(), run_script(case.host(tmp_path), script), strict=True):
        assert said is None if wanted is None else re.search(wanted, said or ""), (change, said)
