// A render pass with Vulkan's draw calls.

import { fail, requireUsage } from "./basics.js";
import { VERTEX_SET } from "./fetching.js";
import { CommandCopies } from "./indirect.js";
import { Pass } from "./passes.js";

/** @import { Fetching, Source } from "./fetching.js" */
/** @import { Viewport } from "./library.js" */
/** @import { HostBlock } from "./pipelines.js" */
/** @import { Points } from "./points.js" */
/** @import { Program } from "./program.js" */
/** @import { Chunk } from "./ring.js" */
/** @import { Tape } from "./tape.js" */

const NO_COMMAND = new Uint32Array(4);

export class RenderPass extends Pass {
  #copies = new CommandCopies();
  /** @type {Source[]} */
  #vertices = [];
  /** @type {Source | undefined} */
  #indices;
  /** @type {GPUBuffer | undefined} what WebGPU has in place of those */
  #borrowedIndices;
  /** @type {Tape | undefined} */
  #before;
  /** @type {Viewport[] | undefined} */
  viewports;

  /** @param {Program} program @param {GPUCommandEncoder} encoder @param {GPURenderPassDescriptor} descriptor */
  constructor(program, encoder, descriptor) {
    super(program, encoder);
    this.descriptor = descriptor;
  }

  /** @param {number} slot @param {GPUBuffer} buffer @param {number} [size] */
  setVertexBuffer(slot, buffer, offset = 0, size) {
    const source = (this.#vertices[slot] ??= { buffer, offset });
    source.buffer = buffer;
    source.offset = offset;
    this.tape.setVertexBuffer(slot, buffer, offset, size);
  }

  /** @param {GPUBuffer} buffer @param {GPUIndexFormat} format @param {number} [size] */
  setIndexBuffer(buffer, format, offset = 0, size) {
    const source = (this.#indices ??= { buffer, offset });
    source.buffer = buffer;
    source.offset = offset;
    source.format = format;
    source.size = size;
    this.#borrowedIndices = undefined;
    this.tape.setIndexBuffer(buffer, format, offset, size);
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height */
  setViewport(x, y, width, height, minDepth = 0, maxDepth = 1) {
    if (height < 0) fail("WebGPU has no viewport of negative height; pass --no-flip-y, and give a plain one");
    this.viewports = undefined;
    this.values.viewport_width = width;
    this.values.viewport_height = height;
    this.record((pass) => pass.setViewport(x, y, width, height, minDepth, maxDepth));
  }

  /** @param {number} x @param {number} y @param {number} width @param {number} height */
  setScissorRect(x, y, width, height) {
    this.viewports = undefined;
    this.record((pass) => pass.setScissorRect(x, y, width, height));
  }

  /** @param {Viewport[]} viewports */
  setViewports(viewports) {
    if (!viewports.length) fail("setViewports takes at least one viewport");
    this.useViewport(structuredClone(viewports), 0);
  }

  /** @param {Viewport[]} viewports @param {number} index */
  useViewport(viewports, index) {
    const { x, y, width, height, minDepth, maxDepth, scissor } = viewports[index];
    this.setViewport(x, y, width, height, minDepth, maxDepth);
    this.setScissorRect(scissor.x, scissor.y, scissor.width, scissor.height);
    this.values.viewport_index = index;
    this.viewports = viewports;
  }

  /** @param {number} index */
  setLayer(index) {
    this.values.layer = index;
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
    const points = this.pipeline?.points;
    const kernels = this.pipeline?.kernels;
    if (kernels) return kernels.draw(this, false, vertices, instances, firstVertex, 0, firstInstance);
    if (points) this.#preparePoints(points, false, firstVertex, 0);
    this.prepareDraw(firstVertex, firstInstance, 0);
    if (points) this.tape.draw(vertices * points.plan.verticesPerPoint, instances, 0, firstInstance);
    else this.tape.draw(vertices, instances, firstVertex, firstInstance);
  }

  /** @param {number} indices */
  drawIndexed(indices, instances = 1, firstIndex = 0, baseVertex = 0, firstInstance = 0) {
    const points = this.pipeline?.points;
    const kernels = this.pipeline?.kernels;
    if (kernels) return kernels.draw(this, true, indices, instances, firstIndex, baseVertex, firstInstance);
    if (points) this.#preparePoints(points, true, firstIndex, baseVertex);
    this.#returnIndexBuffer();
    this.prepareDraw(baseVertex, firstInstance, 0);
    if (points) this.tape.draw(indices * points.plan.verticesPerPoint, instances, 0, firstInstance);
    else this.tape.drawIndexed(indices, instances, firstIndex, baseVertex, firstInstance);
  }

  /** @param {GPUBuffer} buffer */
  drawIndirect(buffer, offset = 0, count = 1, stride = 16) {
    this.#drawIndirect(false, buffer, offset, count, stride);
  }

  /** @param {GPUBuffer} buffer */
  drawIndexedIndirect(buffer, offset = 0, count = 1, stride = 20) {
    this.#drawIndirect(true, buffer, offset, count, stride);
  }

  /** @param {number} x */
  drawMeshTasks(x, y = 1, z = 1) {
    this.#meshKernels().drawMeshTasks(this, x, y, z);
  }

  /** @param {GPUBuffer} buffer */
  drawMeshTasksIndirect(buffer, offset = 0, count = 1, stride = 12) {
    for (let n = 0; n < count; n++)
      this.#meshKernels().drawIndirect(this, null, buffer, offset + n * stride, n);
  }

  end() {
    const [{ encoder, program }, before] = [this, this.#before];
    this.#copies.encode(program.ring, encoder);
    this.play(() => {
      if (before) {
        const native = encoder.beginComputePass();
        before.play(native);
        native.end();
        program.closePass(before);
      }
      return encoder.beginRenderPass(this.descriptor);
    });
    program.closePass(this.tape);
  }

  /** For the dispatches that must run before the pass. */
  tapeBefore() {
    return (this.#before ??= this.program.openPass(this.encoder));
  }

  /** @param {GPUBuffer} buffer */
  borrowIndexBuffer(buffer) {
    if (buffer !== this.#borrowedIndices) this.tape.setIndexBuffer(buffer, "uint32", 0);
    this.#borrowedIndices = buffer;
  }

  #returnIndexBuffer() {
    if (!this.#borrowedIndices) return;
    const { buffer, format = "uint32", offset, size } = this.#indices ?? fail("no index buffer is set");
    this.setIndexBuffer(buffer, format, offset, size);
  }

  #meshKernels() {
    return this.pipeline?.kernels ?? fail("drawMeshTasks needs a pipeline with a mesh shader");
  }

  requireViewport() {
    if (this.values.viewport_width === undefined)
      fail("the size of a point depends on the viewport; call setViewport");
  }

  /** @param {Fetching} fetching @param {boolean} isIndexed */
  fetchWith(fetching, isIndexed) {
    if (!fetching.table) return;
    const set = fetching.bind(this.#vertices, isIndexed ? this.#indices : null);
    if (set !== this.sets[VERTEX_SET]) this.setDescriptorSet(VERTEX_SET, set);
  }

  /** @param {number} baseVertex @param {number} baseInstance @param {number} drawIndex */
  prepareDraw(baseVertex, baseInstance, drawIndex) {
    const { values } = this;
    values.base_vertex = baseVertex;
    values.base_instance = baseInstance;
    values.draw_index = drawIndex;
    this.prepare();
  }

  /** @param {Points} points @param {boolean} isIndexed @param {number} first @param {number} vertexOffset */
  #preparePoints(points, isIndexed, first, vertexOffset) {
    const { values } = this;
    this.requireViewport();
    values.first_element = first;
    values.vertex_offset = vertexOffset;
    this.fetchWith(points.fetching, isIndexed);
  }

  /** @type {(isIndexed: boolean, buffer: GPUBuffer, offset: number, count: number, stride: number) => void} */
  #drawIndirect(isIndexed, buffer, offset, count, stride) {
    const { drawParameters, points, kernels } = this.pipeline ?? {};
    if (kernels) {
      for (let n = 0; n < count; n++) kernels.drawIndirect(this, isIndexed, buffer, offset + n * stride, n);
      return;
    }
    if (isIndexed) this.#returnIndexBuffer();
    if (!this.program.device.features.has("indirect-first-instance")) {
      fail("an indirect draw with a first instance would vanish; ask the device for indirect-first-instance");
    }
    if (points) requireUsage(buffer, "a buffer of draws, with --points,", "STORAGE");
    if (drawParameters) requireUsage(buffer, "a buffer of draws whose parameters a shader reads", "STORAGE");
    for (let index = 0; index < count; index++) {
      const start = offset + index * stride;
      const bases = start + (isIndexed ? 12 : 8); // where the base vertex is, and after it the base instance
      if (points) this.#preparePoints(points, isIndexed, 0, 0);
      // The GPU writes to the slots of these blocks, so no other draw can share them.
      if (points?.values) points.values.epoch = -1;
      if (drawParameters) drawParameters.epoch = -1;
      this.prepareDraw(0, 0, index);
      if (drawParameters) this.fill(drawParameters, buffer, bases, 2);
      if (points?.values) this.fill(points.values, buffer, start + 8, isIndexed ? 2 : 1);
      if (points) this.#drawQuadsIndirect(points, buffer, start, bases + 4);
      else this.tape.drawIndirect(isIndexed, buffer, start);
    }
  }

  /**
   * Have some words of a block come from a command.
   * @type {(block: HostBlock, buffer: GPUBuffer, from: number, words: number, to?: number) => void}
   */
  fill(block, buffer, from, words, to = 0) {
    const chunk = /** @type {Chunk} */ (this.chunk);
    for (let at = 0; at < 4 * words; at += 4)
      this.#copies.add(buffer, from + at, chunk, block.offset + to + at);
    block.epoch = -1;
  }

  /** @type {(points: Points, buffer: GPUBuffer, start: number, firstInstanceAt: number) => void} */
  #drawQuadsIndirect(points, buffer, start, firstInstanceAt) {
    const { ring } = this.program;
    const chunk = ring.reserve(ring.step);
    const command = ring.put(NO_COMMAND);
    this.#copies.add(buffer, start, chunk, command, points.plan.verticesPerPoint);
    this.#copies.add(buffer, start + 4, chunk, command + 4);
    this.#copies.add(buffer, firstInstanceAt, chunk, command + 12);
    this.tape.drawIndirect(false, chunk.buffer, command);
  }
}
