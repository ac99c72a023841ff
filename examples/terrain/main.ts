import { createProgram } from "./web/shaders.mjs";

const SIDE = 64; // in patches
const SPACING = 1.5;

const program = await createProgram(await navigator.gpu.requestAdapter());
const { device } = program;
const format = "rgba8unorm";
const canvas = document.querySelector("canvas")!;
const screen = canvas.getContext("webgpu") as GPUCanvasContext;
screen.configure({ device, format });
const size: [number, number] = [canvas.width, canvas.height];

const { COPY_DST, RENDER_ATTACHMENT, TEXTURE_BINDING } = GPUTextureUsage;
const depth = device.createTexture({ size, format: "depth32float", usage: RENDER_ATTACHMENT }).createView();
const texture = device.createTexture({ size: [64, 64], format, usage: TEXTURE_BINDING | COPY_DST });
const texels = Uint32Array.from({ length: 64 * 64 }, (_, n) => Math.imul(n * n * n, 0x9e3779b1) >>> 24);
device.queue.writeTexture({ texture }, texels, { bytesPerRow: 256 }, [64, 64]);

const places: number[] = [];
for (let z = -SIDE / 2; z < SIDE / 2; z++)
  for (let x = -SIDE / 2; x < SIDE / 2; x++) places.push(x, z, x + 1, z, x, z + 1, x + 1, z + 1);
// A kernel reads the vertices, so they are storage too.
const corners = program.buffer(
  Float32Array.from(places, (each) => each * SPACING),
  GPUBufferUsage.VERTEX | GPUBufferUsage.STORAGE,
);

const terrain = await program.renderPipeline("terrain", {
  buffers: [{ arrayStride: 8, attributes: [{ shaderLocation: 0, offset: 0, format: "float32x2" }] }],
  patchControlPoints: 4,
  targets: [{ format }],
  depthStencil: { format: "depth32float", depthWriteEnabled: true, depthCompare: "less" },
});
const sampler = program.sampler({ addressMode: "repeat" });
const set = terrain.descriptorSet(0, { noise: { texture, sampler } });

function draw(milliseconds: number) {
  const encoder = device.createCommandEncoder();
  const view = screen.getCurrentTexture().createView();
  const pass = program.beginRenderPass(encoder, {
    colorAttachments: [{ view, clearValue: [0.7, 0.8, 0.95, 1], loadOp: "clear", storeOp: "store" }],
    depthStencilAttachment: { view: depth, depthClearValue: 1, depthLoadOp: "clear", depthStoreOp: "store" },
  });
  pass.setPipeline(terrain);
  pass.setDescriptorSet(0, set);
  pass.setVertexBuffer(0, corners);
  pass.pushConstants({ eye: [0, 8, 0], heading: milliseconds / 8000, screen: size, edge: 6 });
  pass.draw(4 * SIDE * SIDE);
  pass.end();
  program.submit(encoder);
  dispatchEvent(new Event("drawn"));
  requestAnimationFrame(draw);
}
draw(0);
