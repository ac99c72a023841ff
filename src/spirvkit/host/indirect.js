// Bringing words of indirect commands into the ring, on the GPU, before the pass that draws with them.

import { runKernel } from "./basics.js";

/** @import { Chunk, Ring } from "./ring.js" */

const COPY_WORDS = `
struct Copy { source: u32, destination: u32, factor: u32 }
@group(0) @binding(0) var<storage> commands: array<u32>;
@group(0) @binding(1) var<storage, read_write> slots: array<u32>;
@group(0) @binding(2) var<storage, read_write> copies: array<Copy>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x < arrayLength(&copies) {
    let copy = copies[id.x];
    slots[copy.destination] = commands[copy.source] * copy.factor;
  }
}`;

export class CommandCopies {
  /** @type {{buffer: GPUBuffer, chunk: Chunk, words: number[]}[]} */
  #batches = [];

  /** @type {(buffer: GPUBuffer, from: number, chunk: Chunk, to: number, factor?: number) => void} in bytes */
  add(buffer, from, chunk, to, factor = 1) {
    let last = this.#batches.at(-1);
    if (last?.buffer !== buffer || last.chunk !== chunk)
      this.#batches.push((last = { buffer, chunk, words: [] }));
    last.words.push(from >> 2, to >> 2, factor);
  }

  /** @param {Ring} ring @param {GPUCommandEncoder} encoder */
  encode(ring, encoder) {
    for (const { buffer, chunk, words } of this.#batches) {
      const slots = { buffer: chunk.buffer, size: chunk.used }; // which ends before the list of copies
      const size = 4 * words.length;
      const copies = { buffer: ring.reserve(size).buffer, offset: ring.put(new Uint32Array(words)), size };
      runKernel(
        ring.device,
        encoder,
        COPY_WORDS,
        [{ buffer }, slots, copies],
        Math.ceil(words.length / 3 / 64),
      );
    }
  }
}
