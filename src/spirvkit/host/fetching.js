// For a vertex shader that reads its indices and attributes from storage buffers.

import { cached, fail, requireUsage } from "./basics.js";
import { DescriptorSet } from "./sets.js";

/** @import { HostBlock, Pipeline } from "./pipelines.js" */
/** @import { FetchPlan } from "./plan.js" */

/** @typedef {{buffer: GPUBuffer, offset: number, size?: number, format?: GPUIndexFormat}} Source */
/** @typedef {{set?: DescriptorSet, longer: WeakMap<GPUBuffer, Sets>}} Sets by the list of their buffers */

/** Those buffers are a descriptor set, with a number that no Vulkan program has. */
export const VERTEX_SET = 31;
const ROW_WORDS = 4;

export class Fetching {
  /** @type {Sets} */
  #sets = { longer: new WeakMap() };
  /** @type {GPUBuffer[]} those of the draw that is being prepared */
  #buffers = [];

  /**
   * @param {Pipeline} pipeline
   * @param {FetchPlan} plan
   * @param {number[]} locations
   * @param {(GPUVertexBufferLayout | null)[]} buffers
   * @param {string} why what messages add to the name of a buffer
   */
  constructor(pipeline, plan, locations, buffers, why) {
    const { name } = pipeline;
    this.pipeline = pipeline;
    this.plan = plan;
    this.table = pipeline.blockOf("vertex-layout");
    const given = buffers.flatMap((layout, slot) =>
      layout ? Array.from(layout.attributes, (each) => ({ ...layout, ...each, slot })) : [],
    );
    this.attributes = locations.map((location) => {
      const { slot, offset, arrayStride, format, stepMode } =
        given.find((each) => each.shaderLocation === location) ??
        fail(`${name} needs an attribute at location ${location}`);
      const code = plan.formats[format] ?? fail(`${format} is no vertex format`);
      if (arrayStride % 4 || offset % Math.min(((code & 255) * ((code >> 8) & 255)) >> 3, 4))
        fail(`the attribute at location ${location} of ${name} is not aligned`);
      const what = `vertex buffer ${slot} of ${name}${why}`;
      return { slot, offset, arrayStride, what, code: code + plan.stepModes[stepMode ?? "vertex"] };
    });
    this.indexBuffer = `the index buffer of ${name}${why}`;
  }

  /**
   * Fill the table for a draw, and give the set of the buffers that it names.
   * @param {Source[]} vertices by their slots
   * @param {Source | undefined | null} indices null for a draw that has none
   */
  bind(vertices, indices) {
    const { pipeline, plan } = this;
    const buffers = this.#buffers;
    buffers.length = 0;
    const format = indices?.format ?? "uint32";
    if (indices === null) this.#write(2, 0);
    else this.#fillRow(0, indices, this.indexBuffer, 0, format === "uint16" ? 2 : 4, plan.formats[format]);
    let row = 0;
    for (const { slot, what, offset, arrayStride, code } of this.attributes)
      this.#fillRow(++row, vertices[slot], what, offset, arrayStride, code);
    if (buffers.length > plan.buffers) {
      const advice = "merge some, pass --fit-limits, or raise --limit maxStorageBuffersPerShaderStage";
      fail(`${pipeline.name} has room for ${plan.buffers} vertex and index buffers; ${advice}`);
    }
    let sets = this.#sets;
    for (const buffer of buffers) sets = cached(sets.longer, buffer, noSets);
    return (sets.set ??= new DescriptorSet(pipeline, VERTEX_SET, {
      0: buffers.length
        ? [...buffers]
        : pipeline.device.createBuffer({ size: 4, usage: GPUBufferUsage.STORAGE }),
    }));
  }

  /** @type {(row: number, source: Source | undefined, what: string, ...layout: number[]) => void} */
  #fillRow(row, source, what, offset, stride, code) {
    if (!source) fail(`${what} is not set`);
    const { buffer } = source;
    if (!(buffer.usage & GPUBufferUsage.STORAGE)) requireUsage(buffer, what, "STORAGE");
    if (!this.#buffers.includes(buffer)) this.#buffers.push(buffer);
    const at = row * ROW_WORDS;
    this.#write(at, source.offset + offset);
    this.#write(at + 1, stride);
    this.#write(at + 2, code);
    this.#write(at + 3, this.#buffers.indexOf(buffer));
  }

  /** @param {number} at @param {number} word */
  #write(at, word) {
    const table = /** @type {HostBlock} */ (this.table);
    if (table.words[at] !== word) table.epoch = -1;
    table.words[at] = word;
  }
}

/** @returns {Sets} */
const noSets = () => ({ longer: new WeakMap() });
