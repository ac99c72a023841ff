// Where push constants and the values of the host live between a draw call and its execution.

import { fail, roundUp } from "./basics.js";

const CHUNK_BYTES = 1 << 20;
const MOST_CHUNKS = 256;

/** Some memory here, and the buffer that gets it when a pass ends. */
export class Chunk {
  /** @param {GPUDevice} device */
  constructor(device) {
    const { UNIFORM, STORAGE, INDIRECT, COPY_DST } = GPUBufferUsage;
    const usage = UNIFORM | STORAGE | INDIRECT | COPY_DST;
    this.buffer = device.createBuffer({ size: CHUNK_BYTES, usage });
    this.words = new Uint32Array(CHUNK_BYTES / 4);
    this.used = 0;
    this.sent = 0;
  }
}

/** Slots are given out in order. The queue orders writes and work, so all are free again after a submit. */
export class Ring {
  /** @type {Chunk[]} */
  #chunks = [];
  #current = -1;
  /** Changes whenever the slots that were given out can no longer be bound with new ones. */
  epoch = 0;
  /** @type {object | undefined} */
  lastPass;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.device = device;
    const { minUniformBufferOffsetAlignment, minStorageBufferOffsetAlignment } = device.limits;
    this.step = Math.max(minUniformBufferOffsetAlignment, minStorageBufferOffsetAlignment);
  }

  /**
   * A chunk that has room for this many more bytes.
   * @param {number} bytes
   */
  reserve(bytes) {
    if (this.#current < 0 || this.#chunks[this.#current].used + bytes > CHUNK_BYTES) {
      if (++this.#current === MOST_CHUNKS) fail("too many draws are waiting; submit with program.submit");
      this.#chunks[this.#current] ??= new Chunk(this.device);
      this.epoch++;
    }
    return this.#chunks[this.#current];
  }

  /**
   * Put words into a new slot of the chunk that was last reserved, and give its offset.
   * @param {Uint32Array} words
   */
  put(words) {
    const chunk = this.#chunks[this.#current];
    const offset = chunk.used;
    chunk.words.set(words, offset >> 2);
    chunk.used += roundUp(words.byteLength, this.step);
    return offset;
  }

  send() {
    for (const chunk of this.#chunks) {
      const { buffer, words, sent, used } = chunk;
      if (used > sent) this.device.queue.writeBuffer(buffer, sent, words.buffer, sent, used - sent);
      chunk.sent = used;
    }
  }

  reset() {
    for (const chunk of this.#chunks) chunk.used = chunk.sent = 0;
    this.#current = -1;
  }
}
