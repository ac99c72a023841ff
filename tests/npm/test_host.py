"""Baked pipelines first, and the translator for the others, in Dawn."""

from support.hosting import FULL_SCREEN, host_of, write_shaders
from testkit.host import run_script

KERNEL = "layout(binding = 0) buffer Io { uint x; }; void main() { x = x * 2u + ADDED; }"
BAKED = {"known.comp": KERNEL.replace("ADDED", "1u")}
LATER = {
    "new.comp": "#extension GL_EXT_debug_printf : require\n"
    + KERNEL.replace("ADDED;", '5u; debugPrintfEXT("x is %u", x);'),
    "fill.vert": FULL_SCREEN,
    "fill.frag": """layout(push_constant) uniform Draw { vec4 tint; }; layout(location = 0) out vec4 color;
        void main() { color = tint; }""",
}
SCRIPT = """
const { readFileSync } = await import("node:fs");
const [known, unknown, vertex, fragment] = ["in/known.comp", "new.comp", "fill.vert", "fill.frag"].map(
  (name) => readFileSync(new URL(`${name}.spv`, import.meta.url)));
const [baked, host, { translate }] = await Promise.all(
  [import("./shaders.mjs"), import("spirvkit/host"), import("spirvkit")]);
let translations = 0;
const open = await host.createProgram(device, {
  baked,
  translate: (stages) => (translations++, translate(stages)),
  print: (text) => printed.push(text),
});

const computed = [];
for (const shaders of ["known", known, unknown, await translate(known, { level: "O0" })]) {
  const pipeline = await open.computePipeline(shaders);
  const Io = open.buffer(Uint32Array.of(10), GPUBufferUsage.STORAGE);
  const encoder = device.createCommandEncoder();
  const pass = open.beginComputePass(encoder);
  pass.setPipeline(pipeline);
  pass.setDescriptorSet(0, pipeline.descriptorSet(0, { Io }));
  pass.dispatch(1);
  pass.end();
  await open.submit(encoder);
  computed.push([...(await read(Io)), translations]);
}

const target = texture([1, 1], "rgba8unorm");
const encoder = device.createCommandEncoder();
const colorAttachments = [{ view: target.createView(), loadOp: "clear", storeOp: "store" }];
const pass = open.beginRenderPass(encoder, { colorAttachments });
pass.setPipeline(await open.renderPipeline([fragment, vertex], { targets: [{ format: "rgba8unorm" }] }));
pass.pushConstants({ tint: [1, 0, 1, 1] });
pass.draw(3);
pass.end();
await open.submit(encoder);

const misuses = await Promise.allSettled([
  host.createProgram(device, { baked: { ...baked, version: "0.0.1" } }),
  host.createProgram(device, { baked }).then((closed) => closed.computePipeline(unknown)),
  translate(known, { emit: "spirv" }).then(open.computePipeline),
]);
const errors = misuses.map((each) => each.reason.message);
return { computed, printed, pixel: await read(target, Uint8Array), errors };
"""


def test_only_what_is_not_baked_is_translated_and_may_use_any_part_of_the_library(site):
    module = host_of(write_shaders(site, LATER), BAKED)
    assert "class Log" not in module.read_text()
    found = run_script(module, SCRIPT)
    assert found["computed"] == [[21, 0], [21, 0], [25, 1], [21, 1]]
    assert (found["printed"], found["pixel"]) == (["x is 25"], [[255, 0, 255, 255]])
    for message, words in zip(found["errors"], ["write it again", "not baked", "as WGSL"], strict=True):
        assert words in message
