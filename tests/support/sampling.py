"""Sampling the same textures on Vulkan, and in Dawn through the host library."""

import base64
import json
from typing import NamedTuple

import numpy as np

from spirvkit._internal.device.formats import FORMATS
from spirvkit._internal.device.job import (
    Attribute,
    Binding,
    Draw,
    Image,
    Job,
    Raster,
    Resource,
    Sampler,
    Shader,
)
from support.hosting import FULL_SCREEN, host_of
from support.running import run_job
from support.webgpu import glsl
from testkit.host import run_script

_SIDE = 16  # of the target
_EXTENSIONS = ("GL_EXT_nonuniform_qualifier",)
# `p` is a random place around the texture, `lod` a level, and `q` a plane in which a pixel is an eighth wide.
_MAIN = """layout(set = 0, binding = 9) buffer Results {{ vec4 results[]; }};
layout(location = 0) out vec4 unused;
{declarations}
void main() {{
    int pixel = int(gl_FragCoord.y) * 16 + int(gl_FragCoord.x), at = pixel * {count};
    vec4 p = results[at] * 1.8 - 0.4;
    float lod = results[at].w * 4.0 - 0.5;
    vec2 q = gl_FragCoord.xy / 8.0 - 0.47;
    {statements}
    unused = vec4(0);
}}"""
_SCRIPT = """const bytes = (text) => new Uint8Array(Buffer.from(text, "base64"));
const made = ({ image, sampler }) => {
  const given = { sampler: sampler && program.sampler(sampler) };
  if (!image) return given.sampler;
  const { size, format, dimension, levels } = image;
  const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST | GPUTextureUsage.COPY_SRC;
  given.texture = device.createTexture({ size, format, dimension, usage, mipLevelCount: levels.length });
  for (const [mipLevel, [extent, text]] of levels.entries()) {
    const layout = { bytesPerRow: bytes(text).length / extent[1] / extent[2], rowsPerImage: extent[1] };
    device.queue.writeTexture({ texture: given.texture, mipLevel }, bytes(text), layout, extent);
  }
  return given;
};
const pipeline = await program.renderPipeline("case", { targets: [{ format: "rgba8unorm" }] });
const found = [];
for (const bindings of rounds) {
  const results = program.buffer(bytes(start), GPUBufferUsage.STORAGE);
  const sets = [{ Results: results }];
  for (const [set, binding, elements] of bindings) (sets[set] ??= {})[binding] = elements.map(made);
  await run((pass) => {
    pass.setPipeline(pipeline);
    sets.forEach((each, set) => pass.setDescriptorSet(set, pipeline.descriptorSet(set, each)));
    pass.draw(3);
  }, texture([16, 16], "rgba8unorm"));
  found.push(await read(results, Float32Array));
}
return found;"""


def image(view="2d", texels="Rgba8", size=(8, 8, 1), levels=1, seed=0):
    """One with random texels."""
    held, random = FORMATS[texels], np.random.default_rng(seed)
    empty = Image(view, texels, size, ())

    def level(number):
        values = random.random(held.channels * np.prod(empty.level_size(number)))
        if held.numeric == "unorm":  # with many at either end, as a shadow map has
            values = np.clip(values * 1.4 - 0.2, 0, 1) * np.iinfo(held.dtype).max
        return (values * (100 if held.numeric.endswith("int") else 1)).astype(held.dtype).tobytes()

    return Image(view, texels, size, tuple(map(level, range(levels))))


def bordered(color="white", **state):
    return Sampler(address="clamp-to-border", border=color, **state)


class Case(NamedTuple):
    """Each round maps a set and a binding to a `Resource`, or to a list of them."""

    declarations: str
    expressions: list[str]
    flags: str
    rounds: list[dict]

    def source(self):
        statements = [f"results[at + {n}] = vec4({each});" for n, each in enumerate(self.expressions)]
        count = len(statements)
        return _MAIN.format(declarations=self.declarations, count=count, statements="\n".join(statements))

    def host(self, folder):
        shaders = {"case.vert": FULL_SCREEN, "case.frag": self.source()}
        return host_of(folder, shaders, *self.flags.split(), extensions=_EXTENSIONS)

    def spirv(self):
        return glsl("frag", self.source(), extensions=_EXTENSIONS)


def assert_samples_agree(case, folder, tolerance=0.02):
    """The tolerance is for a texture unit's weights, which have 8 bits."""
    start = np.random.default_rng(1).random((_SIDE**2, len(case.expressions), 4), np.float32)
    rounds = [
        [(*slot, [_plain(each) for each in _listed(given)]) for slot, given in bound.items()]
        for bound in case.rounds
    ]
    given = f"const [start, rounds] = {json.dumps([_text(start.tobytes()), rounds])};"
    for number, found in enumerate(run_script(case.host(folder), given + _SCRIPT)):
        wanted = _on_vulkan(case, case.rounds[number], start)
        errors = np.abs(np.reshape(np.array(found, float), start.shape) - wanted).max(axis=2)
        # A random place may be within rounding of where a nearest texel changes.
        wrong = {
            each: count
            for each, count in zip(case.expressions, (~(errors <= tolerance)).sum(axis=0), strict=True)
            if count > 2
        }
        assert not wrong and not np.array_equal(wanted, start), f"round {number}: {wrong}"


def _on_vulkan(case, bound, start):
    bindings = [Binding(0, 9, "storage-buffer", (Resource(start.tobytes()),), "read-write")]
    for slot, given in bound.items():
        first = _listed(given)[0]
        kind = (
            "sampler" if not first.image else "combined-image-sampler" if first.sampler else "sampled-image"
        )
        bindings.append(Binding(*slot, kind, tuple(_listed(given))))
    shaders = (Shader("vertex", glsl("vert", FULL_SCREEN), "main"), Shader("fragment", case.spirv(), "main"))
    draw = Draw(3, 1, (), b"", raster=Raster((Attribute(0, "Rgba32f"),)))
    outcome = run_job(Job(shaders, tuple(bindings), draw))
    return np.frombuffer(outcome.resources[0, 9, 0], np.float32).reshape(start.shape)


def _listed(given):
    return given if isinstance(given, list) else [given]


def _text(data):
    return base64.b64encode(data).decode()


def _plain(resource):
    held, sampler = resource.image, resource.sampler
    return {
        "image": held
        and {
            "size": held.size,
            "format": FORMATS[held.format].webgpu,
            "dimension": "3d"
            if held.view == "3d"
            else "1d"
            if held.view == "1d" and len(held.levels) == 1
            else "2d",
            "levels": [(held.level_size(number), _text(each)) for number, each in enumerate(held.levels)],
        },
        "sampler": sampler
        and {
            **dict(zip(("magFilter", "minFilter", "mipmapFilter"), sampler.filters, strict=True)),
            **dict(zip(("addressModeU", "addressModeV", "addressModeW"), sampler.address_modes, strict=True)),
            **dict(zip(("lodMinClamp", "lodMaxClamp"), sampler.lod_range, strict=True)),
            **({"compare": sampler.comparison} if sampler.compare else {}),
            "borderColor": sampler.border_color,
            "lodBias": sampler.lod_bias,
        },
    }
