// A render pass with Vulkan's draw calls.

import { fail, requireUsage, runKernel } from "./basics.js";
import { Pass } from "./passes.js";

/** @import { Program } from "./program.js" */
/** @import { Chunk } from "./ring.js" */

// In a slot for draw parameters, the first word says where the commands have them. The GPU puts them there.
const COPY_PARAMETERS = (/** @type {number} */ strideWords) => `
@group(0) @binding(0) var<storage> commands: array<u32>;
@group(0) @binding(1) var<storage, read_write> slots: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  let at = id.x * ${strideWords}u;
  if at < arrayLength(&slots) {
    let source = slots[at];
    slots[at] = commands[source];
    slots[at + 1] = commands[source + 1];
  }
}`;

export class RenderPass extends Pass {
  /** @type {{buffer: GPUBuffer, chunk: Chunk, offset: number, size: number}[]} slots that follow each other */
  #waiting = [];

  /** @param {Program} program @param {GPUCommandEncoder} encoder @param {GPURenderPassDescriptor} descriptor */
  constructor(program, encoder, descriptor) {
    super(program, encoder);
    this.descriptor = descriptor;
  }

  /** @param {number} slot @param {GPUBuffer} buffer @param {number} [size] */
  setVertexBuffer(slot, buffer, offset = 0, size) {
    this.tape.setVertexBuffer(slot, buffer, offset, size);
  }

  /** @param {GPUBuffer} buffer @param {GPUIndexFormat} format @param {number} [size] */
  setIndexBuffer(buffer, format, offset = 0, size) {
    this.tape.setIndexBuffer(buffer, format, offset, size);
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height */
  setViewport(x, y, width, height, minDepth = 0, maxDepth = 1) {
    if (height < 0) fail("WebGPU has no viewport of negative height; pass --no-flip-y, and give a plain one");
    this.record((pass) => pass.setViewport(x, y, width, height, minDepth, maxDepth));
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height */
  setScissorRect(x, y, width, height) {
    this.record((pass) => pass.setScissorRect(x, y, width, height));
  }

  /** @param {number} index */
  setView(index) {
    this.values.view_index = index;
  }

  /** @param {(pass: GPURenderPassEncoder) => void} commands */
  record(commands) {
    this.tape.call(commands);
  }

  /** @param {number} vertices */
  draw(vertices, instances = 1, firstVertex = 0, firstInstance = 0) {
    this.#prepareDraw(firstVertex, firstInstance, 0);
    this.tape.draw(vertices, instances, firstVertex, firstInstance);
  }

  /** @param {number} indices */
  drawIndexed(indices, instances = 1, firstIndex = 0, baseVertex = 0, firstInstance = 0) {
    this.#prepareDraw(baseVertex, firstInstance, 0);
    this.tape.drawIndexed(indices, instances, firstIndex, baseVertex, firstInstance);
  }

  /** @param {GPUBuffer} buffer */
  drawIndirect(buffer, offset = 0, count = 1, stride = 16) {
    this.#drawIndirect(false, buffer, offset, count, stride);
  }

  /** @param {GPUBuffer} buffer */
  drawIndexedIndirect(buffer, offset = 0, count = 1, stride = 20) {
    this.#drawIndirect(true, buffer, offset, count, stride);
  }

  end() {
    const { device, ring } = this.program;
    for (const { buffer, chunk, offset, size } of this.#waiting) {
      const resources = [{ buffer }, { buffer: chunk.buffer, offset, size }];
      runKernel(
        device,
        this.encoder,
        COPY_PARAMETERS(ring.step / 4),
        resources,
        Math.ceil(size / ring.step / 64),
      );
    }
    this.play(() => this.encoder.beginRenderPass(this.descriptor));
    this.program.closePass(this.tape);
  }

  /** @param {number} baseVertex @param {number} baseInstance @param {number} drawIndex */
  #prepareDraw(baseVertex, baseInstance, drawIndex) {
    const { values } = this;
    values.base_vertex = baseVertex;
    values.base_instance = baseInstance;
    values.draw_index = drawIndex;
    this.prepare();
  }

  /** @type {(isIndexed: boolean, buffer: GPUBuffer, offset: number, count: number, stride: number) => void} */
  #drawIndirect(isIndexed, buffer, offset, count, stride) {
    if (!this.program.device.features.has("indirect-first-instance")) {
      fail("an indirect draw with a first instance would vanish; ask the device for indirect-first-instance");
    }
    const block = this.pipeline?.drawParameters;
    if (block) requireUsage(buffer, "a buffer of draws whose parameters a shader reads", "STORAGE");
    for (let index = 0; index < count; index++) {
      const start = offset + index * stride;
      if (block) block.epoch = -1; // the GPU writes to its slot, so no other draw can share that
      this.#prepareDraw((start >> 2) + (isIndexed ? 3 : 2), 0, index);
      if (block) this.#await(buffer, block);
      this.tape.drawIndirect(isIndexed, buffer, start);
    }
  }

  /** @param {GPUBuffer} buffer @param {import("./pipelines.js").HostBlock} block */
  #await(buffer, block) {
    const chunk = /** @type {Chunk} */ (this.chunk);
    const [last, size] = [this.#waiting.at(-1), this.program.ring.step];
    const follows =
      last?.buffer === buffer && last.chunk === chunk && last.offset + last.size === block.offset;
    if (follows) last.size += size;
    else this.#waiting.push({ buffer, chunk, offset: block.offset, size });
    chunk.words[block.offset >> 2] = this.values.base_vertex; // even if the shader reads only the instance
    block.epoch = -1;
  }
}
