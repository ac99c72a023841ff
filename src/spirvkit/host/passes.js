// What render and compute passes share: Vulkan's state, and turning it into bind groups for a draw.

import { bytesOf, fail, isBytes } from "./basics.js";
import { checkOverlaps } from "./overlaps.js";
import { Pipeline } from "./pipelines.js";
import { DescriptorSet } from "./sets.js";

/** @import { Upkeep } from "./images.js" */
/** @import { Group } from "./pipelines.js" */
/** @import { Program } from "./program.js" */
/** @import { Chunk } from "./ring.js" */
/** @import { Tape } from "./tape.js" */

const PUSH_BYTES = 4096; // the most that any Vulkan device has
let pushCount = 0;

export class Pass {
  kind = "render";
  /** @type {Pipeline | undefined} */
  pipeline;
  /** @type {(DescriptorSet | undefined)[]} */
  sets = [];
  /** @type {(ArrayLike<number> | undefined)[]} */
  dynamicOffsets = [];
  /** @type {Record<string, number>} what the library supplies, by its name in the plan */
  values = { base_vertex: 0, base_instance: 0, draw_index: 0, view_index: 0 };
  /** @type {Set<Upkeep>} */
  upkeep = new Set();
  /** @type {Chunk | null} */
  chunk = null;
  #push = new Uint32Array(PUSH_BYTES / 4);
  #pushView = new DataView(this.#push.buffer);
  #pushBytes = new Uint8Array(this.#push.buffer);
  #pushes = ++pushCount;
  /** A bit for each set that has changed since the last draw. */
  #changedSets = -1;
  /** @type {import("./sets.js").BoundGroup[]} */
  #bound = [];
  /** @type {import("./sets.js").BoundGroup[]} */
  #boundForKernel = [];

  /** @param {Program} program @param {GPUCommandEncoder} encoder */
  constructor(program, encoder) {
    this.program = program;
    this.encoder = encoder;
    /** @type {Tape} */
    this.tape = program.openPass(encoder);
  }

  /** @param {unknown} pipeline */
  setPipeline(pipeline) {
    if (!(pipeline instanceof Pipeline)) fail("setPipeline takes a pipeline of the program; await it first");
    if (pipeline === this.pipeline) return;
    const kind = pipeline.stages[0].stage === "compute" ? "compute" : "render";
    if (kind !== this.kind) fail(`${pipeline.name} needs a ${kind} pass`);
    this.pipeline = pipeline;
    for (const log of pipeline.logs) this.program.logs.add(log);
    this.bindAnew();
  }

  /** @param {number} set @param {unknown} descriptors @param {ArrayLike<number>} [dynamicOffsets] */
  setDescriptorSet(set, descriptors, dynamicOffsets) {
    if (!(descriptors instanceof DescriptorSet)) fail("setDescriptorSet takes what descriptorSet made");
    this.sets[set] = descriptors;
    this.dynamicOffsets[set] = dynamicOffsets;
    this.#changedSets |= 1 << set;
  }

  /** @param {unknown} values */
  pushConstants(values, offset = 0) {
    if (isBytes(values)) this.#pushBytes.set(bytesOf(values), offset);
    else (this.pipeline ?? fail("set a pipeline before pushing by name")).packPush(this.#pushView, 0, values);
    this.#pushes = ++pushCount;
  }

  /** After something else was bound, or in a new pass of WebGPU. */
  bindAnew() {
    this.#changedSets = -1;
    if (this.pipeline) this.tape.setPipeline(this.pipeline.native);
  }

  /** Bind whatever has changed since the last draw or dispatch. */
  prepare() {
    const pipeline = this.pipeline ?? fail("no pipeline is set");
    const hasNewBlocks = pipeline.blocks.length > 0 && this.#fillBlocks(pipeline);
    const { immediateSize } = pipeline.setup;
    if (immediateSize > 0) this.tape.setImmediates(this.#push, immediateSize >> 2);
    for (let number = 0; number < pipeline.groups.length; number++) {
      const group = pipeline.groups[number];
      let isStale = this.#changedSets === -1 || (hasNewBlocks && group.hasBlocks);
      for (const set of group.sets) isStale ||= (this.#changedSets & (1 << set)) !== 0;
      if (isStale) this.#bound[number] = this.#bind(this.tape, pipeline, number, group);
    }
    if (this.#changedSets !== 0 && pipeline.mayWrite) checkOverlaps(this.#bound, pipeline.groups.length);
    this.#changedSets = 0;
  }

  /**
   * Bind what `prepare` has made ready for a kernel of the same pipeline.
   * @param {Tape} tape
   * @param {Group[]} groups
   */
  bindOn(tape, groups) {
    const pipeline = /** @type {Pipeline} */ (this.pipeline);
    const { immediateSize } = pipeline.setup;
    if (immediateSize > 0) tape.setImmediates(this.#push, immediateSize >> 2);
    const bound = this.#boundForKernel;
    for (let n = 0; n < groups.length; n++) bound[n] = this.#bind(tape, pipeline, n, groups[n]);
    if (pipeline.mayWrite) checkOverlaps(bound, groups.length);
  }

  /** @param {Tape} tape @param {Pipeline} pipeline @param {number} number @param {Group} group */
  #bind(tape, pipeline, number, group) {
    const bound = group.boundTo(this.sets);
    for (const each of bound.upkeep) this.upkeep.add(each);
    for (const entry of group.dynamic)
      tape.addWord(entry.block?.offset ?? this.#dynamicOffset(pipeline, entry));
    tape.setBindGroup(number, bound.bindGroup(group.hasBlocks ? this.chunk : null), group.dynamic.length);
    return bound;
  }

  /** @param {Pipeline} pipeline */
  #fillBlocks(pipeline) {
    const { ring } = this.program;
    this.chunk = ring.reserve(pipeline.ringBytes);
    let hasNew = ring.lastPass !== this; // another that is open may have moved the blocks
    ring.lastPass = this;
    for (const block of pipeline.blocks) {
      const { words } = block;
      let hasChanged = block.update(this.values);
      if (block.isPushConstants && block.pushes !== this.#pushes) {
        for (let n = 0; n < words.length; n++) words[n] = this.#push[n];
        block.pushes = this.#pushes;
        hasChanged = true;
      }
      if (block.isHeapRanges) hasChanged = this.#fillRanges(pipeline, words);
      if (hasChanged || block.epoch !== ring.epoch) {
        block.offset = ring.put(words);
        block.epoch = ring.epoch;
        hasNew = true;
      }
    }
    return hasNew;
  }

  /** Says if any has changed. @param {Pipeline} pipeline @param {Uint32Array} words */
  #fillRanges(pipeline, words) {
    let hasChanged = false;
    for (const tenant of pipeline.tenants) {
      const set = this.sets[tenant.source.set] ?? fail(`no descriptor set is bound for ${tenant.where}`);
      const dynamicOffset = tenant.isDynamic ? this.#dynamicOffset(pipeline, tenant) : 0;
      if (pipeline.heap?.enter(words, tenant, set, dynamicOffset)) hasChanged = true;
    }
    return hasChanged;
  }

  /** @param {Pipeline} pipeline @param {{source: {set: number, binding: number}, where: string}} entry */
  #dynamicOffset(pipeline, { source, where }) {
    let position = 0;
    for (const { set, binding } of pipeline.dynamic)
      if (set === source.set && binding < source.binding) position++;
    return this.dynamicOffsets[source.set]?.[position] ?? fail(`${where} needs a dynamic offset`);
  }

  /**
   * Encode what is recorded so far, with the upkeep of its resources around it.
   * @param {() => GPURenderPassEncoder | GPUComputePassEncoder} begin
   */
  play(begin) {
    for (const each of this.upkeep) each.before(this.encoder);
    const native = begin();
    this.tape.play(native);
    native.end();
    for (const each of this.upkeep) each.after?.(this.encoder);
    this.upkeep.clear();
  }
}

export class ComputePass extends Pass {
  kind = "compute";
  #begin = () => this.encoder.beginComputePass();

  /** @param {number} x */
  dispatch(x, y = 1, z = 1) {
    this.#prepareDispatch();
    this.tape.dispatch(x, y, z);
    this.#finishDispatch();
  }

  /** @param {GPUBuffer} buffer */
  dispatchIndirect(buffer, offset = 0) {
    this.#prepareDispatch();
    this.tape.dispatchIndirect(buffer, offset);
    this.#finishDispatch();
  }

  end() {
    this.play(this.#begin);
    this.program.closePass(this.tape);
  }

  /** A dispatch that needs copies gets a pass of its own, since its neighbours may use the same image. */
  #prepareDispatch() {
    if (this.pipeline?.needsUpkeep) this.#cut();
    this.prepare();
  }

  #finishDispatch() {
    if (this.pipeline?.needsUpkeep) this.#cut();
  }

  #cut() {
    this.play(this.#begin);
    this.bindAnew();
  }
}
