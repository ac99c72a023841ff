import { createProgram } from "./web/shaders.mjs";

const program = await createProgram(await navigator.gpu.requestAdapter());
const { device } = program;
const format = "rgba8unorm";
const screen = document.querySelector("canvas")!.getContext("webgpu") as GPUCanvasContext;
screen.configure({ device, format });

const usage = GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST;
const texture = device.createTexture({ size: [8, 8], format, usage });
const checks = Uint32Array.from({ length: 64 }, (_, n) => ((n + (n >> 3)) % 2 ? 0xffffffff : 0xff803010));
device.queue.writeTexture({ texture }, checks, { bytesPerRow: 32 }, [8, 8]);

const card = await program.renderPipeline("card", {
  targets: [{ format }],
  primitive: { topology: "triangle-strip" },
});
const set = card.descriptorSet(0, { pattern: { texture, sampler: program.sampler() } });

const encoder = device.createCommandEncoder();
const view = screen.getCurrentTexture().createView();
const pass = program.beginRenderPass(encoder, {
  colorAttachments: [{ view, clearValue: [0, 0, 0, 1], loadOp: "clear", storeOp: "store" }],
});
pass.setPipeline(card);
pass.setDescriptorSet(0, set);
pass.pushConstants({ turn: [0.65, 0.25, -0.25, 0.65], tint: [1.0, 0.4, 0.1, 0.8] });
pass.draw(4);
pass.end();
program.submit(encoder);
dispatchEvent(new Event("drawn"));
